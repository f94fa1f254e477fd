"""The Bayesian estimators."""

import warnings
from abc import abstractmethod
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from howsure.arrays import Array
from howsure.bayes.design import interacting
from howsure.bayes.fitting import Posterior, Settings, fit
from howsure.bayes.posterior import LEAST_ESS, MOST_R_HAT, is_converged, summarise
from howsure.bayes.predictor import LinearPredictor
from howsure.columns import Classes, Schema
from howsure.errors import HowsureError, counted, require_choice, require_count
from howsure.estimator import Classifier, Estimator, Regressor, Training
from howsure.estimator.choice import class_family, number_family
from howsure.families import Gaussian, Ordinal, Regression, Student
from howsure.imputation import FactorModel


class Bayesian(Estimator):
    """Regression with a full posterior, sampled jointly with the blank cells.

    Args:
        prior: "normal", or "sparse" for a few strong inputs among many useless ones.
        prior_scale: "auto" learns it. A number is the sd of a normal prior on the coefficients of
            standardised inputs (and a standardised outcome, if that has units).
        smooth: whether the effects of numbers may curve. False gives the plain linear model.
        interactions: pairs of columns, such as `[("age", "sex")]`.
        family: the outcome's distribution. "auto" picks one, and `family_` says which.
        factors: 0 for a full covariance of the inputs, or the rank of an approximation to it.
            "auto" approximates only where the table is too wide for the full one.
        group: the column that names each row's site or person, for partially pooled intercepts.
        keep_groups: False saves only the groups' spread, and not their labels or effects.
        categorical: columns of numbers that stand for categories.
        blank: values that stand for a blank: a list for all columns, or lists by name or pattern.
        draws: per chain. By default, sampling goes on until R-hat < 1.01 and ESS > 400.
    """

    predictor_: LinearPredictor

    def __init__(
        self,
        *,
        prior: str = "normal",
        prior_scale: float | str = "auto",
        smooth: bool | str = "auto",
        interactions: Any = (),
        family: str = "auto",
        factors: int | str = "auto",
        group: Any = None,
        keep_groups: bool = True,
        categorical: Any = None,
        blank: Any = None,
        chains: int = 4,
        draws: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.prior, self.prior_scale = prior, prior_scale
        self.smooth, self.interactions = smooth, interactions
        self.family, self.factors = family, factors
        self.group, self.keep_groups, self.categorical = group, keep_groups, categorical
        self.blank = blank
        self.chains, self.draws, self.random_state = chains, draws, random_state

    @property
    def terms_(self) -> list[str]:
        """The names of the entries of `posterior_["coef"]`."""
        products = self.predictor_.design.names(reduced := self._regressed())[len(reduced.terms) :]
        return self.schema_.terms + products

    @property
    def posterior_(self) -> dict[str, Array]:
        """Draws shaped (chain, draw, ...), in the user's units."""
        draws, inputs = dict(self.sampled_.draws), self.predictor_.inputs
        if isinstance(inputs, FactorModel):
            draws["intercept"], draws["coef"] = inputs.in_terms(
                self.schema_, draws["intercept"], draws["coef"]
            )
        return draws

    @property
    def converged_(self) -> bool:
        return is_converged(self.sampled_.r_hat, self.sampled_.ess)

    def summary(self, level: float = 0.9) -> pd.DataFrame:
        """Each coefficient in the user's units, with its interval at `level`, R-hat and ESS.

        Where a number has a curve, its coefficient is the overall slope. `attrs["notes"]` holds
        what `describe` says.
        """
        check_is_fitted(self)
        family, outcome, draws = self.predictor_.family, self.outcome_, self.posterior_
        classes = outcome.written if isinstance(outcome, Classes) else []
        if isinstance(family, Ordinal) and family.ranks:
            classes = [classes[place] for place in np.argsort(family.ranks)]
        table = summarise(draws, self.terms_, classes, family.ratio, level)
        if isinstance(self.predictor_.inputs, FactorModel):
            table["approximate"] = True
        table.attrs["notes"] = self.describe()
        return table

    def _describe(self) -> list[str]:
        model, sampled = self.predictor_, self.sampled_
        chains, draws = sampled.draws["coef"].shape[:2]
        picked = ", picked from the outcome" if self.family == "auto" else ""
        lines = [f"Bayesian regression of {self._subject()}; family {self.family_}{picked}."]
        if model.design.curves:
            lines.append(
                f"The effects of {counted(len(model.design.curves), 'number')} may curve; "
                "a coefficient is then the overall slope."
            )
        if isinstance(model.inputs, FactorModel):
            lines.append(
                "Approximate: the inputs are reduced to "
                f"{counted(model.inputs.loadings.shape[1], 'factor')} and "
                f"{counted(len(model.inputs.kept), 'single column')}. The loadings and the "
                "choice of columns are estimated, not sampled, so the coefficients' intervals are "
                "too narrow."
            )
        if groups := self.schema_.groups:
            saved = f"Its {len(groups.labels):,} labels are" if groups.labels else "No label is"
            lines.append(
                f"Each {groups.name!r} has its own intercept. {saved} saved with the model."
            )
        if self.cohort_.weighted:
            lines.append(
                "Rows are weighted, so estimates are for the weighted population. Intervals "
                "reflect Kish's effective sample size, and not clusters or strata."
            )
        lines.append(
            f"{chains} chains of {draws:,} kept draws {'' if self.converged_ else 'have NOT '}"
            f"converged: largest R-hat {sampled.r_hat:.3f}, smallest ESS {sampled.ess:,.0f}."
        )
        return lines

    def _subject(self) -> str:
        return str(self.outcome_.name)

    def _regressed(self) -> Schema:
        inputs = self.predictor_.inputs
        return inputs.reduced(self.schema_) if isinstance(inputs, FactorModel) else self.schema_

    @abstractmethod
    def _family(self, data: Training) -> Regression: ...

    def _settings(self, schema: Schema) -> Settings:
        require_choice("prior", self.prior, ["normal", "sparse"])
        require_choice("smooth", self.smooth, ["auto", True, False])
        require_count("chains", self.chains)
        if self.draws is not None:
            require_count("draws", self.draws, 10)
        if self.factors not in ("auto", None, False):
            require_count("factors", self.factors, 0)
        scale = self.prior_scale
        if scale != "auto" and not (isinstance(scale, Real) and 0 < float(scale) < np.inf):
            raise HowsureError(f"prior_scale must be 'auto' or a positive number, not {scale!r}.")
        return Settings(
            self.prior == "sparse",
            None if scale == "auto" else float(scale),
            self.smooth,
            interacting(schema, self.interactions),
            self.factors,
            self.keep_groups,
            self.chains,
            self.draws,
        )

    def _learn(self, data: Training, rng: np.random.Generator) -> tuple[Schema, LinearPredictor]:
        settings, family = self._settings(data.schema), self._family(data)
        schema, predictor, sampled = fit(data, family, settings, rng)
        self.sampled_: Posterior = sampled
        if not self.converged_:
            cause = "after the draws asked for" if self.draws else "when its budget ran out"
            warnings.warn(
                f"The sampler had not converged {cause}: R-hat is up to {sampled.r_hat:.3f} (aim: "
                f"under {MOST_R_HAT}) and ESS down to {sampled.ess:.0f} (aim: over {LEAST_ESS}). "
                "Intervals may be off. Ask for more draws, or drop columns that are mostly blank.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return schema, predictor


class BayesianClassifier(Classifier, Bayesian):
    """Logistic, multinomial or ordinal regression. See `Bayesian` for the settings.

    `family` is "auto", "bernoulli", "categorical" or "ordinal". `event` is the label whose risk
    is reported, where neither of two labels reads as yes.
    """

    def __init__(
        self,
        *,
        prior: str = "normal",
        prior_scale: float | str = "auto",
        smooth: bool | str = "auto",
        interactions: Any = (),
        family: str = "auto",
        factors: int | str = "auto",
        group: Any = None,
        keep_groups: bool = True,
        categorical: Any = None,
        blank: Any = None,
        event: Any = None,
        chains: int = 4,
        draws: int | None = None,
        random_state: Any = 0,
    ) -> None:
        settings = {k: v for k, v in locals().items() if k not in ("self", "event", "__class__")}
        super().__init__(**settings)
        self.event = event

    @property
    def posterior_(self) -> dict[str, Array]:
        draws = super().posterior_
        if self.outcome_.event == 0:  # the sampler models the second class
            draws["intercept"], draws["coef"] = -draws["intercept"], -draws["coef"]
        return draws

    def _subject(self) -> str:
        outcome = self.outcome_
        return outcome.title(int(outcome.event != 0)) if len(outcome.labels) == 2 else outcome.name

    def _family(self, data: Training) -> Regression:
        return class_family(self.family, data.outcome)


class BayesianRegressor(Regressor, Bayesian):
    """Regression of one number. See `Bayesian` for the settings.

    `family` is "auto", "gaussian", "student" or "negative_binomial". "auto" takes the last for
    skewed counts, and "student" where a straight-line fit leaves heavy tails, unless they come
    from a skewed amount, whose mean it would put far too low.
    """

    def _training(self, X: Any, y: Any, sample_weight: Any) -> Training:
        data = super()._training(X, y, sample_weight)
        if not getattr(number_family(self.family, data), "counts", False) and _skewed_amount(data):
            data.notes.append(
                f"The outcome {data.outcome.name!r} is strongly skewed, and this model's errors "
                "are symmetric. Predict its logarithm, or use --method mdn (NeuralRegressor)."
            )
        return data

    def _family(self, data: Training) -> Regression:
        if data.y.shape[1] > 1:
            raise HowsureError(
                "BayesianRegressor predicts one target; NeuralRegressor takes several."
            )
        if family := number_family(self.family, data):
            return family
        return Student() if _heavy_tails(data) and not _skewed_amount(data) else Gaussian()


def _skewed_amount(data: Training) -> bool:
    """By deciles, which a few outliers do not move. A lognormal passes from a log sd of 0.9."""
    least, low, middle, high = np.quantile(data.y[data.known, 0], [0, 0.1, 0.5, 0.9])
    return bool(data.known.sum() >= 50 and least >= 0 and high - middle > 3 * (middle - low) > 0)


def _heavy_tails(data: Training) -> bool:
    rows = np.flatnonzero(data.known)
    rows = rows[:: len(rows) // 20_000 + 1]
    if len(data.schema.terms) > min(len(rows) / 3, 600):
        return False
    terms = np.vstack([np.ones(len(rows)), data.schema.encode(data.cells.values[:, rows])]).T
    y = data.y[rows, 0] / data.y[rows, 0].std()
    left = y - terms @ np.linalg.lstsq(terms, y)[0]
    kurtosis = np.mean(left**4) / (np.mean(left**2) ** 2 + 1e-20) - 3
    return bool(kurtosis > max(1.5, 4 * np.sqrt(24 / len(rows))))
