"""The Bayesian estimators."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Literal, Self, cast

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from howsure import bayes
from howsure.arrays import Array
from howsure.bayes.equation import Equation
from howsure.bayes.inference_data import to_arviz
from howsure.bayes.posterior import EFFECTS, LEAST_ESS, MOST_R_HAT
from howsure.bayes.sampling import STALLED_R_HAT
from howsure.bayes.warp_errors import with_warp
from howsure.columns import Classes
from howsure.columns.labels import Label
from howsure.errors import HowsureError, listed, require_choice, require_count
from howsure.estimator.estimator import (
    ALONG_SETTING,
    BOUNDS_SETTING,
    EVENT_SETTING,
    TABLE_SETTINGS,
    TREATMENT_SETTING,
    BoundsSetting,
    Classifier,
    Estimator,
    Learned,
    Regressor,
    model_of,
)
from howsure.estimator.table import RandomState
from howsure.estimator.terms import Columns, Pairs, Priors, interacting, stated, varying
from howsure.families import Gaussian, Student, Transformation
from howsure.model import Model, Training
from howsure.model.choice import class_family, likely_families, number_family
from howsure.model.sanity import is_worse_than_no_inputs

type Auto = Literal["auto"]

FOLD_CHAINS, FOLD_DRAWS = 2, 150

SETTINGS = """\
        prior: "normal", or "sparse" for a few strong inputs among many useless ones.
        prior_scale: "auto" learns it. A number is the sd of a normal prior on the coefficients of
            standardised inputs (and a standardised outcome, if that has units).
        priors: by a term's name, the `(mean, sd)` of a normal prior, in the units of `summary`:
            for a risk, of the log odds ratio. It is for what an earlier study found.
        smooth: whether the effects of numbers may curve. "auto" allows as much as the table can
            afford, and False gives the plain linear model.
        interactions: "auto" finds the few pairs of columns that clearly act together, unless
            `smooth` is False. Or name them, as in `[("age", "sex")]`; `()` gives none.
        factors: 0 for a full covariance of the inputs, or the rank of an approximation to it.
            "auto" approximates only where the table is too wide for the full one.
        group: the column that names each row's site or person, for partially pooled intercepts.
        keep_groups: False saves only the groups' spread, and not their labels or effects.
        slopes: up to three numbers whose effects vary by group, such as `["month"]`.
        chains: how many Markov chains.
        draws: kept from each chain. By default, sampling goes on until R-hat is under 1.01 and ESS
            is over 400, or until a budget of work is spent."""


class Bayesian(Estimator):
    """Regression with a full posterior, sampled jointly with the blank cells."""

    def __init__(
        self,
        *,
        prior: str = "normal",
        prior_scale: float | Auto = "auto",
        priors: Priors | None = None,
        smooth: bool | Auto = "auto",
        interactions: Pairs | Auto = "auto",
        family: str = "auto",
        factors: int | Auto = "auto",
        group: Any = None,
        keep_groups: bool = True,
        slopes: Columns = (),
        treatment: Any = None,
        along: Any = None,
        categorical: Any = None,
        blank: Any = None,
        skips: Any = "auto",
        chains: int = 4,
        draws: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.prior = prior
        self.prior_scale = prior_scale
        self.priors = priors
        self.smooth = smooth
        self.interactions = interactions
        self.family = family
        self.factors = factors
        self.group = group
        self.keep_groups = keep_groups
        self.slopes = slopes
        self.treatment = treatment
        self.along = along
        self.categorical = categorical
        self.blank = blank
        self.skips = skips
        self.chains = chains
        self.draws = draws
        self.random_state = random_state

    @property
    def terms_(self) -> list[str]:
        """The names of the entries of `posterior_["coef"]`."""
        return self._predictor.terms

    @property
    def interactions_(self) -> list[tuple[str, str]]:
        """The pairs of columns that "auto" found."""
        return self._predictor.found_pairs

    @property
    def posterior_(self) -> dict[str, Array]:
        """Draws shaped (chain, draw, ...), in the user's units. They are of the model that
        predicts, as in `summary(shrunk=True)`."""
        return self._predictor.draws(self.model_.outcome)

    @property
    def groups_(self) -> list[Label]:
        """Those of `posterior_["group_effects"]`: the training labels, sorted as text. One that
        could be a person's is only a hash."""
        groups, effects = self.model_.schema.groups, self._predictor.posterior.draws.get(EFFECTS)
        return [] if groups is None or effects is None else list(groups.labels[: effects.shape[-1]])

    @property
    def converged_(self) -> bool:
        """Whether R-hat is under 1.01 and ESS over 400, for all that `summary` shows."""
        return self._predictor.posterior.converged

    def summary(self, level: float = 0.9, shrunk: bool = False) -> pd.DataFrame:
        """Each term's effect in the user's units, with its interval at `level`, R-hat and ESS.

        Each has its own shrinkage taken off, so that its interval covers. `shrunk=True` gives the
        coefficients that predict. Where a number has a curve, its effect is the overall slope; and
        with interactions, it is that at the other input's mean. `attrs["key"]` says how to read
        the table, and `attrs["notes"]` holds what `describe` says as well.
        """
        return model_of(self).summary(level, shrunk)

    def equation(self) -> pd.DataFrame:
        """The whole model as tables of points, from which a complete row's prediction can be worked
        out by hand. `attrs["notes"]` says how."""
        return Equation.of(model_of(self)).to_frame()

    def to_arviz(self, X: Any = None, y: Any = None) -> Any:
        """The draws and each training row's log likelihood, for ArviZ's plots and its `loo`.

        A saved model holds no row. So after `load`, and for a very large table, pass X and y again.
        """
        return to_arviz(model_of(self), X, y)

    def for_folds(self) -> Self:
        """Scores are means over many rows, and need far fewer draws than a coefficient's interval
        does. So if this fit gave the sampler no trouble, the folds get short runs."""
        estimator = super().for_folds()
        if self.draws is None and self.converged_ and not self._predictor.remarks:
            estimator.set_params(chains=min(self.chains, FOLD_CHAINS), draws=FOLD_DRAWS)
        return estimator

    @property
    def _predictor(self) -> bayes.BayesianPredictor:
        return cast(bayes.BayesianPredictor, self.model_.predictor)

    @property
    def _named_terms(self) -> list[str]:
        if not isinstance(self.priors, Mapping | None):
            raise HowsureError(
                f"priors must be a dict, such as {{'age': (0.02, 0.01)}}, not {self.priors!r}."
            )
        return list(self.priors or ())

    @property
    def _is_textbook(self) -> bool:
        return not self.smooth and self.prior_scale != "auto"

    @abstractmethod
    def _forms(self, data: Training) -> list[bayes.Form]: ...

    def _learn(self, data: Training, rng: np.random.Generator) -> Learned:
        predictor = bayes.fit(data, self._settings(data), rng)
        schema = data.schema
        if schema.groups and not self.keep_groups:
            schema = replace(schema, groups=replace(schema.groups, labels=()))
        if schema.groups and schema.along:  # rows along a depth, without a label, are of one well
            schema = replace(schema, groups=replace(schema.groups, is_input=False))
        return Learned(schema, predictor, with_warp(data.outcome, predictor.regression.warp_errors))

    def _check(self, model: Model, data: Training) -> None:
        predictor = cast(bayes.BayesianPredictor, model.predictor)
        if predictor.posterior.converged:
            return
        message = self._not_converged(predictor)
        has_stalled = not predictor.posterior.r_hat < STALLED_R_HAT
        if has_stalled and is_worse_than_no_inputs(model, data):
            raise HowsureError(f"The fit is worse than no inputs, even on its own rows. {message}")
        warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _settings(self, data: Training) -> bayes.Settings:
        require_choice("prior", self.prior, ["normal", "sparse"])
        require_choice("smooth", self.smooth, ["auto", True, False])
        require_count("chains", self.chains)
        if self.draws is not None:
            require_count("draws", self.draws, 10)
        factors = self.factors or 0
        if factors != "auto":
            require_count("factors", factors, 0)
        scale = self.prior_scale
        if scale != "auto" and not (isinstance(scale, Real) and 0 < float(scale) < np.inf):
            raise HowsureError(f"prior_scale must be 'auto' or a positive number, not {scale!r}.")
        word = self.interactions if isinstance(self.interactions, str) else None
        forms = self._forms(data)
        interactions = interacting(
            data.schema, () if word in ("auto", "none") else self.interactions, self.priors
        )
        if self.priors and forms[0].family.locations > 1:
            raise HowsureError(
                f"priors need one effect for each term, and {data.outcome.name!r} has one for each "
                "class. Give the classes an order, or merge them into two."
            )
        return bayes.Settings(
            forms=tuple(forms),
            family_was_picked=self.family == "auto",
            sparse=self.prior == "sparse",
            prior_scale=None if scale == "auto" else float(scale),
            smooth=self.smooth,
            interactions=interactions,
            finds_pairs=word == "auto" and bool(self.smooth),
            factors=factors,
            keep_groups=self.keep_groups,
            slopes=varying(data.schema, self.slopes),
            chains=self.chains,
            draws=self.draws,
            priors=stated(data.schema, interactions, self.priors),
        )

    def _not_converged(self, predictor: bayes.BayesianPredictor) -> str:
        posterior, columns = predictor.posterior, predictor.slowest_columns()
        slowest = f" The slowest are {listed(columns)}." if columns else ""
        when = "after the draws asked for" if self.draws else "when its budget ran out"
        return (
            f"The sampler had not converged {when}: R-hat is up to {posterior.r_hat:.3f} (aim: "
            f"under {MOST_R_HAT}) and ESS down to {posterior.ess:.0f} (aim: over {LEAST_ESS})."
            f"{slowest} Intervals may be off. Ask for more draws, or drop columns that are mostly "
            "blank or repeat others."
        )


class BayesianClassifier(Classifier, Bayesian):
    __doc__ = f"""Bayesian logistic, multinomial or ordinal regression, for a table with blanks.

    Args:
        family: "bernoulli", "categorical" or "ordinal". "auto" goes by the number of classes, and
            by whether y is an ordered categorical. `family_` says which it took.
{EVENT_SETTING}
{SETTINGS}
{TREATMENT_SETTING}
{ALONG_SETTING}
{TABLE_SETTINGS}

    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({{"age": rng.uniform(20, 80, 500), "smoker": rng.random(500) < 0.3}})
    >>> ill = rng.random(500) < X["age"] / 100
    >>> model = BayesianClassifier().fit(X, ill)
    >>> model.predict_proba({{"age": 70}}).round(1)  # whether they smoke is not known
    array([[0.3, 0.7]])
    """

    def __init__(
        self,
        *,
        prior: str = "normal",
        prior_scale: float | Auto = "auto",
        priors: Priors | None = None,
        smooth: bool | Auto = "auto",
        interactions: Pairs | Auto = "auto",
        family: str = "auto",
        factors: int | Auto = "auto",
        group: Any = None,
        keep_groups: bool = True,
        slopes: Columns = (),
        treatment: Any = None,
        along: Any = None,
        categorical: Any = None,
        blank: Any = None,
        skips: Any = "auto",
        event: Label | None = None,
        chains: int = 4,
        draws: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        super().__init__(
            prior=prior,
            prior_scale=prior_scale,
            priors=priors,
            smooth=smooth,
            interactions=interactions,
            family=family,
            factors=factors,
            group=group,
            keep_groups=keep_groups,
            slopes=slopes,
            treatment=treatment,
            along=along,
            categorical=categorical,
            blank=blank,
            skips=skips,
            chains=chains,
            draws=draws,
            random_state=random_state,
        )
        self.event = event

    def _forms(self, data: Training) -> list[bayes.Form]:
        return [bayes.Form(class_family(self.family, cast(Classes, data.outcome)))]


class BayesianRegressor(Regressor, Bayesian):
    __doc__ = f"""Bayesian regression of one number, for a table with blanks.

    Args:
        family: "gaussian", "student", "negative_binomial", "transformation" or
            "proportional_hazards". "auto" takes the last for times to an event. Otherwise it takes
            the simplest of the others that predicts held-out rows as well as any, and lets the
            noise depend on the inputs where that helps. `family_` says which it took.
{BOUNDS_SETTING}
{SETTINGS}
{TREATMENT_SETTING}
{ALONG_SETTING}
{TABLE_SETTINGS}

    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({{"dose": rng.uniform(0, 10, 500)}})
    >>> model = BayesianRegressor().fit(X, 2 * X["dose"] + rng.normal(0, 3, 500))
    >>> model.summary().loc[["dose", "sigma"], "mean"].round().tolist()
    [2.0, 3.0]
    """

    def __init__(
        self,
        *,
        prior: str = "normal",
        prior_scale: float | Auto = "auto",
        priors: Priors | None = None,
        smooth: bool | Auto = "auto",
        interactions: Pairs | Auto = "auto",
        family: str = "auto",
        bounds: BoundsSetting = "auto",
        factors: int | Auto = "auto",
        group: Any = None,
        keep_groups: bool = True,
        slopes: Columns = (),
        treatment: Any = None,
        along: Any = None,
        categorical: Any = None,
        blank: Any = None,
        skips: Any = "auto",
        chains: int = 4,
        draws: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        super().__init__(
            prior=prior,
            prior_scale=prior_scale,
            priors=priors,
            smooth=smooth,
            interactions=interactions,
            family=family,
            factors=factors,
            group=group,
            keep_groups=keep_groups,
            slopes=slopes,
            treatment=treatment,
            along=along,
            categorical=categorical,
            blank=blank,
            skips=skips,
            chains=chains,
            draws=draws,
            random_state=random_state,
        )
        self.bounds = bounds

    def _forms(self, data: Training) -> list[bayes.Form]:
        if data.y.shape[1] > 1:
            raise HowsureError(
                "BayesianRegressor predicts one target; NeuralRegressor takes several."
            )
        if self.family == "auto":
            families = likely_families(data)
            if self.priors and len(families) > 1:  # the others' coefficients have other units
                families = [own for own in families if isinstance(own, Gaussian | Student)]
        else:
            families = [number_family(self.family, data)]
        may_spread = [Transformation.name, *([Gaussian.name] if self.family == "auto" else [])]
        with_spread = [bayes.Form(own, True) for own in families if own.name in may_spread]
        return [*map(bayes.Form, families), *with_spread]
