"""How good predicted probabilities are."""

import numpy as np
import pandas as pd
from scipy.special import logit

from howsure.arrays import Array, effective, sigmoid
from howsure.evaluation.bootstrap import Sample, departs
from howsure.prediction import ClassPrediction


class ClassScores:
    """With more than two classes, each is checked against the rest. `auc` and the slope are then
    means over the classes, and `calibration_intercept` is that of the class furthest off."""

    headline = ("log_loss", "brier", "auc", "calibration_slope", "calibration_intercept")
    main = "log_loss"

    def __init__(self, prediction: ClassPrediction, y: Array) -> None:
        self.prediction, outcome = prediction, prediction.outcome
        place = outcome.place(None)
        self.places = list(range(len(outcome.labels))) if place is None else [place]
        self.titles = [outcome.title(place) for place in self.places]
        self.suffixes = [f"_{outcome.written[p]}" if place is None else "" for p in self.places]
        self.risks = prediction.proba().T[self.places]
        self.logits = logit(np.clip(self.risks, 1e-12, 1 - 1e-12))
        self.events = (y == np.array(self.places)[:, None]).astype(float)
        self.losses = -prediction.log_prob(prediction.classes_[y.astype(int)])

    def __call__(self, rows: Array, weights: Array) -> dict[str, Array]:
        risks, events, logits = self.risks[:, rows], self.events[:, rows], self.logits[:, rows]
        auc, slope, intercept = np.swapaxes(
            [
                (_auc(x, y, weights), *_calibration(x, y, weights))
                for x, y in zip(logits, events, strict=True)
            ],
            0,
            1,
        )
        scores = {
            "log_loss": weights @ self.losses[rows],
            "brier": weights @ np.square(risks - events).sum(axis=0),
            "auc": auc.mean(axis=0),
            "calibration_slope": slope.mean(axis=0),
            "calibration_intercept": intercept[
                np.nan_to_num(np.abs(intercept)).argmax(axis=0), range(len(weights))
            ],
        }
        for place, suffix in enumerate(self.suffixes):
            scores[f"mean_predicted{suffix}"] = weights @ risks[place]
            scores[f"mean_observed{suffix}"] = weights @ events[place]
            scores[f"calibration_intercept{suffix}"] = intercept[place]
        return scores

    def baseline(self, rows: Array, weights: Array) -> dict[str, float]:
        """Of giving every row the observed rate."""
        rates = self.events[:, rows] @ weights / weights.sum()
        every = rates if len(rates) > 1 else np.append(rates, 1 - rates)
        entropy = -np.sum(every * np.log(np.maximum(every, 1e-300)))
        return {
            "log_loss": entropy,
            "brier": np.sum(rates * (1 - rates)),
            "auc": 0.5,
            "calibration_intercept": 0.0,
        }

    @staticmethod
    def brief(prediction: ClassPrediction, y: Array) -> dict[str, Array]:
        """Row by row, for comparing sets of answers."""
        lower, upper = prediction.proba_interval(0.9)
        place = prediction.outcome.place(None)
        place = len(prediction.classes_) - 1 if place is None else place
        return {
            "log_loss": -prediction.log_prob(prediction.classes_[y.astype(int)]),
            "mean_predicted": prediction.proba()[:, place],
            "mean_observed": y == place,
            "width": (upper - lower)[:, place],
        }

    def findings(self, scores: pd.DataFrame) -> dict[str, str]:
        found = {}
        for title, suffix in zip(self.titles, self.suffixes, strict=True):
            predicted, observed = (
                scores.loc[f"mean_{w}{suffix}", "estimate"] for w in ("predicted", "observed")
            )
            if way := departs(scores.loc[f"calibration_intercept{suffix}"], 0, 0.1):
                digits = int(min(predicted, observed) < 0.03 or abs(predicted - observed) < 0.02)
                found[f"shifted{suffix}"] = (
                    f"Risks of {title} run too {'low' if way > 0 else 'high'}: about "
                    f"{predicted:.{digits}%} predicted against {observed:.{digits}%} observed."
                )
        slope = scores.loc["calibration_slope"]
        if way := departs(slope, 1, 0.1):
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
        units, weights = sample.units(np.arange(len(self.losses))), effective(sample.weights)
        curves = [
            _curve(x, y, weights, units) for x, y in zip(self.logits, self.events, strict=True)
        ]
        return pd.concat(curves, keys=self.titles, names=["class", None]).droplevel(1)

    def net_benefit(self, sample: Sample) -> pd.DataFrame:
        """Of acting on every risk at or above a threshold, and of acting for all (Vickers 2006)."""
        thresholds, weights, tables = (
            np.arange(1, 100) / 100,
            sample.weights / sample.weights.sum(),
            [],
        )
        for risks, events in zip(self.risks, self.events, strict=True):
            passed = np.searchsorted(thresholds, risks, side="right")
            true, false = (
                np.bincount(passed, weights * w, 100)[::-1].cumsum()[::-1]
                for w in (events, 1 - events)
            )
            odds = thresholds / (1 - thresholds)
            columns = {
                "threshold": thresholds,
                "model": true[1:] - odds * false[1:],
                "all": true[0] - odds * false[0],
            }
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, keys=self.titles, names=["class", None]).droplevel(1)


def _auc(scores: Array, events: Array, weights: Array) -> Array:
    order = np.argsort(scores)
    ties = np.flatnonzero(np.diff(scores[order], prepend=-np.inf))
    weights = weights.take(order, axis=1)
    cases, controls = (
        np.add.reduceat(weights * w[order], ties, axis=1) for w in (events, 1 - events)
    )
    below = np.cumsum(controls, axis=1) - controls / 2
    return np.asarray(np.vecdot(cases, below) / (cases.sum(axis=1) * controls.sum(axis=1)))


def _calibration(logits: Array, events: Array, weights: Array) -> tuple[Array, Array]:
    """The slope on the predicted log odds; and the intercept with that slope held at 1."""
    ones, sd = np.ones((1, len(logits))), logits.std()
    intercept = _logistic(ones, logits, events, weights)[0][:, 0]
    both = np.abs(weights @ events - 0.5) < 0.5 - 1e-12
    slope = (
        _logistic(np.vstack([ones, (logits - logits.mean()) / (sd + 1e-300)]), 0, events, weights)[
            0
        ][:, 1]
        / sd
    )
    return np.where(both & (sd > 1e-9), slope, np.nan), np.where(both, intercept, np.nan)


def _logistic(
    terms: Array, offset: Array | float, events: Array, weights: Array, ridge: float = 1e-9
) -> tuple[Array, Array]:
    """One fit for each row of `weights`: the coefficients, and the information matrices."""
    coef, pairs = (
        np.zeros((len(weights), len(terms))),
        (terms[:, None] * terms).reshape(-1, len(events)),
    )
    for _ in range(40):
        risks = sigmoid(coef @ terms + offset)
        information = ((weights * risks * (1 - risks)) @ pairs.T).reshape(
            -1, len(terms), len(terms)
        )
        information += ridge * np.eye(len(terms))
        step = np.linalg.solve(
            information, ((weights * (events - risks)) @ terms.T - ridge * coef)[..., None]
        )[..., 0]
        size = np.abs(step).max(axis=1, keepdims=True)
        coef += step / np.maximum(size / 1.5, 1)
        if size.max() < 1e-4:
            break
    return coef, information


def _curve(logits: Array, events: Array, weights: Array, units: Array) -> pd.DataFrame:
    grid = np.linspace(np.quantile(logits, 0.005), np.quantile(logits, 0.995), 60)
    knots = np.unique(np.quantile(logits, [0.05, 0.35, 0.65, 0.95]))

    def basis(x: Array) -> Array:
        """A natural cubic spline, in units of the knots' range."""
        span = knots[-1] - knots[0] + 1e-9
        cubes = np.maximum(x - knots[:, None], 0) ** 3
        rises = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None]) / span**2
        return np.vstack([np.ones(len(x)), (x - knots[0]) / span, *(rises[:-1] - rises[-1:])])

    terms = basis(logits)
    (coef,), (information,) = _logistic(terms, 0, events, weights[None], 1e-2)
    scores = np.array(
        [np.bincount(units, term * weights * (events - sigmoid(coef @ terms))) for term in terms]
    )
    errors = np.linalg.solve(
        information, basis(grid)
    )  # a sandwich, which allows for weights and groups
    centre, sd = (
        coef @ basis(grid),
        np.sqrt(np.maximum(np.vecdot(errors.T, (scores @ scores.T @ errors).T), 0)),
    )
    ends = {"observed": centre, "lower": centre - 1.96 * sd, "upper": centre + 1.96 * sd}
    return pd.DataFrame(
        {name: sigmoid(values) for name, values in ({"predicted": grid} | ends).items()}
    )
