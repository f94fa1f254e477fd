"""The Bayesian estimators."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal, TypeAlias, cast

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from howsure import bayes
from howsure.arrays import Array
from howsure.bayes.posterior import EFFECTS, LEAST_ESS, MOST_R_HAT
from howsure.bayes.sampling import STALLED_R_HAT
from howsure.bayes.terms import SLOPE_POOLS
from howsure.bayes.warp_errors import with_warp
from howsure.columns import Classes, Schema
from howsure.columns.labels import Label
from howsure.errors import HowsureError, hint, listed, require_choice, require_count
from howsure.estimator.estimator import (
    ALONG_SETTING,
    BOUNDS_SETTING,
    EVENT_SETTING,
    TABLE_SETTINGS,
    BoundsSetting,
    Classifier,
    Estimator,
    Learned,
    Regressor,
    model_of,
)
from howsure.estimator.table import RandomState
from howsure.families import Gaussian, Transformation
from howsure.model import Model, Training
from howsure.model.choice import class_family, likely_families, number_family
from howsure.model.sanity import is_worse_than_no_inputs

Auto: TypeAlias = Literal["auto"]
Columns: TypeAlias = Sequence[str | int]
Pairs: TypeAlias = Sequence[Sequence[str | int]]

SETTINGS = """\
        prior: "normal", or "sparse" for a few strong inputs among many useless ones.
        prior_scale: "auto" learns it. A number is the sd of a normal prior on the coefficients of
            standardised inputs (and a standardised outcome, if that has units).
        smooth: whether the effects of numbers may curve. "auto" allows as much as the table can
            afford, and False gives the plain linear model.
        interactions: pairs of columns, such as `[("age", "sex")]`.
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
        smooth: bool | Auto = "auto",
        interactions: Pairs = (),
        family: str = "auto",
        factors: int | Auto = "auto",
        group: Any = None,
        keep_groups: bool = True,
        slopes: Columns = (),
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
        self.smooth = smooth
        self.interactions = interactions
        self.family = family
        self.factors = factors
        self.group = group
        self.keep_groups = keep_groups
        self.slopes = slopes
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
    def posterior_(self) -> dict[str, Array]:
        """Draws shaped (chain, draw, ...), in the user's units."""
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

    def summary(self, level: float = 0.9) -> pd.DataFrame:
        """Each coefficient in the user's units, with its interval at `level`, R-hat and ESS.

        Where a number has a curve, its coefficient is the overall slope. `attrs["notes"]` holds
        what `describe` says.
        """
        return model_of(self).summary(level)

    @property
    def _predictor(self) -> bayes.BayesianPredictor:
        return cast(bayes.BayesianPredictor, self.model_.predictor)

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
        return bayes.Settings(
            forms=tuple(self._forms(data)),
            family_was_picked=self.family == "auto",
            sparse=self.prior == "sparse",
            prior_scale=None if scale == "auto" else float(scale),
            smooth=self.smooth,
            interactions=_interacting(data.schema, self.interactions),
            factors=factors,
            keep_groups=self.keep_groups,
            slopes=_varying(data.schema, self.slopes),
            chains=self.chains,
            draws=self.draws,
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
        smooth: bool | Auto = "auto",
        interactions: Pairs = (),
        family: str = "auto",
        factors: int | Auto = "auto",
        group: Any = None,
        keep_groups: bool = True,
        slopes: Columns = (),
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
            smooth=smooth,
            interactions=interactions,
            family=family,
            factors=factors,
            group=group,
            keep_groups=keep_groups,
            slopes=slopes,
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
        smooth: bool | Auto = "auto",
        interactions: Pairs = (),
        family: str = "auto",
        bounds: BoundsSetting = "auto",
        factors: int | Auto = "auto",
        group: Any = None,
        keep_groups: bool = True,
        slopes: Columns = (),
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
            smooth=smooth,
            interactions=interactions,
            family=family,
            factors=factors,
            group=group,
            keep_groups=keep_groups,
            slopes=slopes,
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
        else:
            families = [number_family(self.family, data)]
        may_spread = [Transformation.name, *([Gaussian.name] if self.family == "auto" else [])]
        with_spread = [bayes.Form(own, True) for own in families if own.name in may_spread]
        return [*map(bayes.Form, families), *with_spread]


def _interacting(schema: Schema, interactions: Pairs | None) -> list[tuple[str, str]]:
    """The `interactions` setting, as distinct pairs of the names of columns in use."""
    pairs: list[tuple[str, str]] = []
    for pair in interactions or ():
        if isinstance(pair, str) or len(pair) != 2 or pair[0] == pair[1]:
            raise HowsureError(
                f"interactions holds pairs of two columns, such as [('age', 'sex')], not {pair!r}."
            )
        first, second = (_input_name(schema, column, "interactions") for column in pair)
        if (first, second) not in pairs and (second, first) not in pairs:
            pairs.append((first, second))
    return pairs


def _varying(schema: Schema, slopes: Columns | None) -> list[str]:
    """The `slopes` setting, as distinct names of numbers in use."""
    given = [slopes] if isinstance(slopes, str) else list(() if slopes is None else slopes)
    names = list(dict.fromkeys(_input_name(schema, column, "slopes") for column in given))
    if names and schema.groups is None:
        raise HowsureError("slopes vary by group, so name the column of groups too.")
    if len(names) > len(SLOPE_POOLS):
        raise HowsureError(f"slopes may name {len(SLOPE_POOLS)} columns, not {len(names)}.")
    for column in schema.columns:
        if column.name in names and len(column.terms) > 1:
            raise HowsureError(
                f"slopes names {column.name!r}, which has several levels. It takes numbers, and "
                "columns with two levels."
            )
    return names


def _input_name(schema: Schema, column: str | int, setting: str) -> str:
    """From a name or a position."""
    name = schema.names[int(column)] if column in range(len(schema.names)) else str(column)
    in_use = [own.name for own in schema.columns]
    if name not in in_use:
        why = (
            f"is left out ({schema.left_out[name]})"
            if name in schema.left_out
            else "is not an input"
        )
        raise HowsureError(f"{setting} names {name!r}, which {why}.{hint(name, in_use)}")
    return name
