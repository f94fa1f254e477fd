"""How good predicted probabilities are."""

import numpy as np
import pandas as pd
from scipy.special import logit, stdtrit

from howsure.arrays import TINY, Array, effective_weights, sigmoid
from howsure.errors import listed
from howsure.evaluation import ranking
from howsure.evaluation.bootstrap import LEAST_EVENTS, Sample, departs
from howsure.evaluation.row_scores import averaged, class_losses
from howsure.families import Observations
from howsure.prediction import ClassPrediction, Prediction
from howsure.prediction.prediction import Results

LEAST_MISCALIBRATION = 0.1
"""In the intercept or the slope. Less changes a risk by about a tenth of itself at most."""

CURVE_KNOTS = 0.05, 0.35, 0.65, 0.95
"""As quantiles, where Harrell (2015) puts the four knots of a natural spline."""

CURVE_RANGE, CURVE_POINTS, CURVE_RIDGE = (0.005, 0.995), 60, 1e-2

MOST_NEWTON_STEPS, LONGEST_STEP, TOLERANCE = 40, 1.5, 1e-4
"""For logistic fits. A longer step could overshoot, where the risks are near 0 or 1."""


class ClassScores:
    """With more than two classes, each is checked against the rest. `auc` is then the mean over the
    classes that can be checked, the slope is their mean weighted by their rows, and
    `calibration_intercept` is that of the class furthest off."""

    headline: tuple[str, ...] = (
        "log_loss",
        "brier",
        "auc",
        "calibration_slope",
        "calibration_intercept",
    )
    main = "log_loss"
    least_rows = 2 * LEAST_EVENTS
    brief_rows = 16_000  # that `brief` can score in a moment

    def __init__(self, prediction: ClassPrediction, observed: Observations, folds: Array) -> None:
        """`folds` are as in `ranking`."""
        self.prediction, outcome = prediction, prediction.outcome
        place = outcome.place(None)
        self.places = list(range(len(outcome.labels))) if place is None else [place]
        self.titles = [outcome.title(place) for place in self.places]
        self.suffixes = [f"_{outcome.written[p]}" if place is None else "" for p in self.places]
        self.risks = prediction.proba().T[self.places]
        self.logits = logit(np.clip(self.risks, 1e-12, 1 - 1e-12))
        self.events = (observed.points == np.array(self.places)[:, None]).astype(float)
        self.losses = class_losses(prediction, observed)
        self.observed = observed
        self.folds = folds
        self.is_known = np.ones(len(folds), bool)
        self.remarks: list[str] = []
        if place is None:
            written, occurs = np.array(outcome.written, object), self.events.any(axis=1)
            if len(absent := written[~occurs]):
                self.remarks.append(f"No row had {listed(absent)}, so that could not be checked.")
            if len(rare := written[occurs & ~self.can_check(np.arange(len(folds)))]):
                self.remarks.append(
                    f"Under {LEAST_EVENTS} rows had, or lacked, {listed(rare)}, so that could not "
                    "be checked."
                )

    def can_check(self, rows: Array) -> Array:
        """For each class: whether enough of these rows had it, and enough did not."""
        known = rows[self.is_known[rows]]
        cases = self.events[:, known].sum(axis=1)
        return np.asarray(np.minimum(cases, len(known) - cases) >= LEAST_EVENTS)

    def why_unchecked(self) -> str:
        """A sentence if the rows are too few to judge the model by, and otherwise nothing."""
        if self.can_check(np.arange(len(self.folds))).any():
            return ""
        place = int(self.events.sum(axis=1).argmax())
        return (
            "Calibration and discrimination could not be checked. That takes "
            f"{LEAST_EVENTS} rows with an outcome and {LEAST_EVENTS} without it, and "
            f"{self.events[place].sum():,.0f} of {self.is_known.sum():,} had {self.titles[place]}. "
            f"The model expected {self.risks[place].sum():,.1f} of all the rows to."
        )

    def means(self, rows: Array, weights: Array) -> tuple[Array, Array]:
        """The predicted and the observed, each (classes, repeats)."""
        return self.risks[:, rows] @ weights.T, self.events[:, rows] @ weights.T

    def __call__(self, rows: Array, weights: Array) -> dict[str, Array]:
        risks, events, logits = self.risks[:, rows], self.events[:, rows], self.logits[:, rows]
        auc, slope, intercept = np.full((3, len(self.places), len(weights)), np.nan)
        is_known = self.is_known[rows]
        for place in np.flatnonzero(self.can_check(rows)).tolist():
            auc[place] = ranking.auc(logits[place], events[place], weights, self.folds[rows])
            slope[place], intercept[place] = _calibration(logits[place], events[place], weights)
            if _is_separated(logits[place, is_known], events[place, is_known]):
                slope[place] = np.nan
        furthest_off = np.nan_to_num(np.abs(intercept)).argmax(axis=0)
        scores = {name: weights @ losses[rows] for name, losses in self.losses.items()}
        is_present = ~np.isnan(auc)
        shares = events @ weights.T * ~np.isnan(slope)
        scores["auc"] = np.nansum(auc, axis=0) / is_present.sum(axis=0)
        scores["calibration_slope"] = np.nansum(slope * shares, axis=0) / shares.sum(axis=0)
        scores["calibration_intercept"] = intercept[furthest_off, np.arange(len(weights))]
        for place, suffix in enumerate(self.suffixes):
            scores[f"mean_predicted{suffix}"] = weights @ risks[place]
            scores[f"mean_observed{suffix}"] = weights @ events[place]
            scores[f"auc{suffix}"] = auc[place]
            scores[f"calibration_slope{suffix}"] = slope[place]
            scores[f"calibration_intercept{suffix}"] = intercept[place]
        return scores

    def without_inputs(self, rows: Array, weights: Array) -> dict[str, Array]:
        """Each row's scores, if all were given the rates that hold under these `weights`."""
        events = self.events[:, rows]
        rates = events @ weights / weights.sum()
        chances = rates @ events if len(rates) > 1 else np.where(events[0], rates, 1 - rates)
        return {
            "log_loss": -np.log(np.maximum(chances, TINY)),
            "brier": np.square(events - rates[:, None]).sum(axis=0),
            "auc": np.full(len(rows), 0.5),
            "calibration_intercept": np.zeros(len(rows)),
        }

    def averaged(self, by_row: dict[str, Array], rows: Array, weights: Array) -> dict[str, Array]:
        """From what `without_inputs` gives, to scores."""
        return averaged(by_row, weights)

    def weighted(self, sample: Sample) -> Sample:
        """With the weight that each row's outcome has in these scores."""
        return sample

    def brief(self, prediction: Prediction, rows: Array) -> Results:
        """Row by row, for comparing sets of answers. With several classes, the chances are those of
        each row's likeliest."""
        assert isinstance(prediction, ClassPrediction)
        observed, (lower, upper), proba = (
            self.observed[rows],
            prediction.proba_interval(),
            prediction.proba(),
        )
        is_risk = len(self.places) == 1
        places = np.full(len(rows), self.places[0]) if is_risk else proba.argmax(axis=1)
        own = np.arange(len(rows)), places
        return {
            "log_loss": class_losses(prediction, observed)["log_loss"],
            "mean_predicted" if is_risk else "confidence": proba[own],
            "mean_observed" if is_risk else "accuracy": observed.points == places,
            "width": (upper - lower)[own],
        }

    def findings(self, scores: pd.DataFrame) -> dict[str, str]:
        found = {}
        for title, suffix in zip(self.titles, self.suffixes, strict=True):
            predicted, observed = (
                scores.loc[f"mean_{w}{suffix}", "estimate"] for w in ("predicted", "observed")
            )
            if way := departs(
                scores.loc[f"calibration_intercept{suffix}"], 0, LEAST_MISCALIBRATION
            ):
                digits = int(min(predicted, observed) < 0.03 or abs(predicted - observed) < 0.02)
                found[f"shifted{suffix}"] = (
                    f"Risks of {title} run too {'low' if way > 0 else 'high'}: about "
                    f"{predicted:.{digits}%} predicted against {observed:.{digits}%} observed."
                )
        slope = scores.loc["calibration_slope"]
        if way := departs(slope, 1, LEAST_MISCALIBRATION):
            name, how = (
                ("underconfident", "too near the average")
                if way > 0
                else ("overconfident", "too extreme")
            )
            found[name] = (
                f"The model is {name}: its risks are {how} "
                f"(calibration slope {slope['estimate']:.2f}, where 1 is right)."
            )
        return found

    def calibration_curve(self, sample: Sample) -> pd.DataFrame:
        """Observed against predicted risk, by a logistic spline, with a 95% band."""
        units, weights = (
            sample.units(np.arange(len(sample.weights))),
            effective_weights(sample.weights),
        )
        curves = [
            _curve(x, y, weights, units) for x, y in zip(self.logits, self.events, strict=True)
        ]
        for curve, can_check in zip(curves, self.can_check(np.arange(len(units))), strict=True):
            if not can_check:
                curve[["observed", "lower", "upper"]] = np.nan
        return pd.concat(curves, keys=self.titles, names=["class", None]).droplevel(1)

    def net_benefit(self, sample: Sample) -> pd.DataFrame:
        """Of acting on every risk at or above a threshold, and of acting for all (Vickers and Elkin
        2006)."""
        thresholds = np.arange(1, 100) / 100
        odds = thresholds / (1 - thresholds)
        weights = sample.weights / sample.weights.sum()
        tables = []
        for risks, events in zip(self.risks, self.events, strict=True):
            thresholds_reached = np.searchsorted(thresholds, risks, side="right")
            true = _at_least(thresholds_reached, weights * events)
            false = _at_least(thresholds_reached, weights * (1 - events))
            benefits = {"model": true[1:] - odds * false[1:], "all": true[0] - odds * false[0]}
            tables.append(pd.DataFrame({"threshold": thresholds, **benefits}))
        return pd.concat(tables, keys=self.titles, names=["class", None]).droplevel(1)


def _at_least(thresholds_reached: Array, weights: Array) -> Array:
    """The weight of the rows that reach at least 0, 1, and so on to 99 thresholds."""
    return np.bincount(thresholds_reached, weights, 100)[::-1].cumsum()[::-1]


def _is_separated(logits: Array, events: Array) -> bool:
    """Whether a cut parts the cases from the controls. No finite slope then fits best."""
    cases, controls = logits[events == 1], logits[events == 0]
    return bool(cases.min() >= controls.max() or cases.max() <= controls.min())


def _calibration(logits: Array, events: Array, weights: Array) -> tuple[Array, Array]:
    """The slope on the predicted log odds; and the intercept with that slope held at 1 (Cox
    1958)."""
    ones, sd = np.ones((1, len(logits))), logits.std()
    standardised = (logits - logits.mean()) / (sd + TINY)
    with_offset, _ = _logistic(ones, logits, events, weights)
    with_slope, _ = _logistic(np.vstack([ones, standardised]), 0, events, weights)
    has_both_outcomes = np.abs(weights @ events - 0.5) < 0.5 - 1e-12
    slope = np.where(has_both_outcomes & (sd > 1e-9), with_slope[:, 1] / sd, np.nan)
    return slope, np.where(has_both_outcomes, with_offset[:, 0], np.nan)


def _logistic(
    terms: Array, offset: Array | float, events: Array, weights: Array, ridge: float = 1e-9
) -> tuple[Array, Array]:
    """One Newton fit for each row of `weights`: the coefficients, and the information matrices."""
    size = len(terms)
    coef = np.zeros((len(weights), size))
    products = (terms[:, None] * terms).reshape(size * size, -1)
    for _ in range(MOST_NEWTON_STEPS):
        risks = sigmoid(coef @ terms + offset)
        information = ((weights * risks * (1 - risks)) @ products.T).reshape(-1, size, size)
        information += ridge * np.eye(size)
        gradient = (weights * (events - risks)) @ terms.T - ridge * coef
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        length = np.abs(step).max(axis=1, keepdims=True)
        coef += step / np.maximum(length / LONGEST_STEP, 1)
        if length.max() < TOLERANCE:
            break
    return coef, information


def _curve(logits: Array, events: Array, weights: Array, units: Array) -> pd.DataFrame:
    """The band has sandwich standard errors, which allow for weights and groups."""
    first, last = np.quantile(logits, CURVE_RANGE)
    grid = np.linspace(first, last, CURVE_POINTS)
    knots = np.unique(np.quantile(logits, CURVE_KNOTS))
    terms, grid_terms = _natural_spline(logits, knots), _natural_spline(grid, knots)
    (coef,), (information,) = _logistic(terms, 0, events, weights[None], CURVE_RIDGE)

    residuals = weights * (events - sigmoid(coef @ terms))
    scores = np.array([np.bincount(units, term * residuals) for term in terms])
    bread = np.linalg.solve(information, grid_terms)
    variances = np.sum(bread * (scores @ scores.T @ bread), axis=0)
    count = units.max() + 1
    margin = stdtrit(count - 1, 0.975) * np.sqrt(np.maximum(variances, 0) * count / (count - 1))
    centre = coef @ grid_terms
    logs = {
        "predicted": grid,
        "observed": centre,
        "lower": centre - margin,
        "upper": centre + margin,
    }
    return pd.DataFrame({name: sigmoid(values) for name, values in logs.items()})


def _natural_spline(x: Array, knots: Array) -> Array:
    """(terms, len(x)), in units of the knots' range (Hastie et al. 2009, section 5.2.1)."""
    span = knots[-1] - knots[0] + 1e-9
    cubes = np.maximum(x - knots[:, None], 0) ** 3
    d = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None]) / span**2
    return np.vstack([np.ones(len(x)), (x - knots[0]) / span, *(d[:-1] - d[-1:])])
