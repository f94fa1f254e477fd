"""How good predicted distributions of numbers are."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from howsure.arrays import TINY, Array
from howsure.evaluation.bootstrap import LEAST_NUMBERS, departs
from howsure.evaluation.histogram import baseline_nll
from howsure.evaluation.row_scores import USUAL_LEVEL, as_given, averaged, crps, number_losses
from howsure.families import NegativeBinomial, Observations
from howsure.prediction import NumberPrediction, Prediction
from howsure.prediction.prediction import Results
from howsure.scales import Scale

LEVELS = (0.9, 0.5, 0.8, 0.95)

LEAST_PIT_BIAS, LEAST_PIT_SPREAD = 0.15, 0.08
"""Either would take a 90% interval's coverage, or one of its tails, about two points off."""

LEAST_SHORTFALL = 0.03
"""Of the 90% interval's coverage, among the lowest or the highest third of the predictions."""

LEAST_PIT = 1e-4
"""So that one gross miss cannot make a finding by itself."""


class NumberScores:
    """`coverage` and `width` are of the 90% interval. With several targets, `nll` is of their joint
    density, and every other score repeats with the target as a suffix, over the rows that have it.
    `coverage_low` and `coverage_high` are among the third of the rows with the lowest, and the
    highest, predictions.

    The PIT is where the outcome fell in its predicted distribution. As a normal score it should
    have a mean (`pit_bias`) of 0 and an sd (`pit_spread`) of 1.
    """

    headline = ("nll", "crps", "rmse", "mae", "coverage", "width")
    least_rows = LEAST_NUMBERS
    brief_rows = 2500  # that `brief` can score in a moment

    def __init__(self, prediction: NumberPrediction, observed: Observations) -> None:
        self.prediction = prediction
        self.observed, self.y = observed, observed.points
        self.remarks: list[str] = []
        self.titles = list(prediction.outcome.names)
        self.suffixes = [f"_{name}" if len(self.titles) > 1 else "" for name in self.titles]
        # The NLL's baseline is only roughly the outcome's own shape. That of the CRPS is exactly.
        self.main = "crps" if len(self.titles) == 1 else "nll"
        uniform = np.random.default_rng(0).random(self.y.shape)
        by_row = prediction.in_one_pass(lambda part, at: _by_row(part, observed[at], uniform[at]))
        self.parts = dict(by_row)
        self.pit = self.parts.pop("pit")
        self.losses = self.parts.pop("nll")[:, 0]
        self.has_target = ~np.isnan(self.y)
        self.parts = {name: np.where(self.has_target, own, 0) for name, own in self.parts.items()}
        predicted = np.where(self.has_target, self.parts["mean_predicted"], np.inf)
        ranks = np.argsort(np.argsort(predicted, axis=0, kind="stable"), axis=0)
        third = np.where(self.has_target, 3 * ranks // (self.has_target.sum(axis=0).clip(1)), -1)
        self.is_in_third = {"low": third == 0, "high": third == third.max(axis=0).clip(0)}

    def why_unchecked(self) -> str:
        """A sentence if the rows are too few to judge the model by, and otherwise nothing."""
        return too_few_numbers(len(self.y))

    def means(self, rows: Array, weights: Array) -> tuple[Array, Array]:
        """The predicted and the observed, each (targets, repeats)."""
        shares = weights @ self.has_target[rows]
        predicted = weights @ self.parts["mean_predicted"][rows] / shares
        observed = weights @ self.parts["mean_observed"][rows] / shares
        return predicted.T, observed.T

    def __call__(self, rows: Array, weights: Array) -> dict[str, Array]:
        shares = weights @ self.has_target[rows]
        means = {name: weights @ values[rows] / shares for name, values in self.parts.items()}
        means["rmse"] = np.sqrt(means["rmse"])
        means["pit_spread"] = np.sqrt(means["pit_spread"] - means["pit_bias"] ** 2)
        for end, is_in_third in self.is_in_third.items():
            covered = self.parts["coverage"][rows] * is_in_third[rows]
            means[f"coverage_{end}"] = (weights @ covered) / (weights @ is_in_third[rows])
        by_target = {
            name + suffix: means[name][:, t]
            for t, suffix in enumerate(self.suffixes)
            for name in means
        }
        return {"nll": weights @ self.losses[rows]} | by_target

    def without_inputs(self, rows: Array, weights: Array) -> dict[str, Array]:
        """Each row's scores, if all were given the outcome's distribution under these `weights`."""
        scores = {"nll": np.zeros(len(rows))}
        scales = self.prediction.outcome.scales
        for y, suffix, scale in zip(self.y[rows].T, self.suffixes, scales, strict=True):
            if not (known := ~np.isnan(y)).any():
                continue
            shares = weights[known] / weights[known].sum()
            scores["nll"][known] += _plain_nll(y[known], shares, scale, self.prediction.is_count)
            for name, own in _empirical_scores(y[known], shares).items():
                scores[name + suffix] = np.full(len(rows), np.nan)
                scores[name + suffix][known] = own
        return scores

    def averaged(self, by_row: dict[str, Array], rows: Array, weights: Array) -> dict[str, Array]:
        """From what `without_inputs` gives, to scores."""
        return averaged(by_row, weights)

    def brief(self, prediction: Prediction, rows: Array) -> Results:
        """Row by row, for comparing sets of answers. The interval is the first target's."""
        assert isinstance(prediction, NumberPrediction)
        observed = self.observed[rows]
        scores = prediction.in_one_pass(lambda part, at: number_losses(part, observed[at]))
        first = {name: by_target[:, 0] for name, by_target in scores.items()}
        return first | {
            "coverage": np.where(np.isnan(observed.points[:, 0]), np.nan, first["coverage"])
        }

    def findings(self, scores: pd.DataFrame) -> dict[str, str]:
        found = {}
        counts = self.has_target.sum(axis=0)
        for title, suffix, rows in zip(self.titles, self.suffixes, counts, strict=True):
            if rows < self.least_rows:
                continue
            predicted, observed, coverage = (
                scores.loc[name + suffix, "estimate"]
                for name in ("mean_predicted", "mean_observed", "coverage")
            )
            if way := departs(scores.loc[f"pit_bias{suffix}"], 0, LEAST_PIT_BIAS):
                found[f"shifted{suffix}"] = (
                    f"Predictions of {title} run too {'low' if way > 0 else 'high'}: on average "
                    f"{predicted:.4g} predicted against {observed:.4g} observed."
                )
            found |= spread_finding(scores, title, suffix)
            for end in self.is_in_third:
                score = scores.loc[f"coverage_{end}{suffix}"]
                # Too narrow throughout is said above. This is for a spread that has the wrong
                # shape.
                if departs(score, min(USUAL_LEVEL, coverage), LEAST_SHORTFALL) < 0:
                    found[f"narrow_{end}{suffix}"] = (
                        f"Where {title} is predicted to be {end}, the intervals are too narrow: in "
                        f"that third of the rows, the 90% ones hold {score['estimate']:.0%}."
                    )
        return found


def too_few_numbers(rows: int) -> str:
    if rows >= LEAST_NUMBERS:
        return ""
    return (
        f"Calibration could not be checked, as that takes {LEAST_NUMBERS} rows. The intervals of "
        "the scores are too narrow with so few."
    )


def _plain_nll(y: Array, shares: Array, scale: Scale, is_count: bool) -> Array:
    """Under a normal or a negative binomial; or a histogram, where there are piles or a warp."""
    mean = shares @ y
    variance = shares @ (y - mean) ** 2 + TINY
    if is_count and mean > 0:
        outputs = np.log([[mean, mean**2 / max(variance - mean, 1e-6 * mean)]])
        return np.asarray(NegativeBinomial().nll(outputs, y))
    if scale.warp is not None or np.isin([scale.bounds.low, scale.bounds.high], y).any():
        return baseline_nll(Observations.exactly(y), scale.bounds, shares)
    return np.asarray((np.log(2 * np.pi * variance) + (y - mean) ** 2 / variance) / 2)


def _empirical_scores(y: Array, shares: Array) -> dict[str, Array]:
    """Under the distribution that gives each y its share. The CRPS is E|Y - y| - E|Y - Y'| / 2."""
    errors, order = y - shares @ y, np.argsort(y)
    reached, sums = np.cumsum(shares[order]), np.cumsum((shares * errors)[order])
    distances = np.empty(len(y))
    distances[order] = errors[order] * (2 * reached - 1) - 2 * sums
    lower, upper = y[order][np.searchsorted(reached[:-1], [0.05, 0.95])]
    return {
        "crps": distances - shares @ distances / 2,
        "rmse": errors**2,
        "mae": np.abs(errors),
        "coverage": (lower <= y) & (y <= upper),
        "width": np.full(len(y), upper - lower),
    }


def spread_finding(scores: pd.DataFrame, title: str, suffix: str) -> dict[str, str]:
    """Whether one target's intervals are too narrow, or too wide."""
    if not (way := departs(scores.loc[f"pit_spread{suffix}"], 1, LEAST_PIT_SPREAD)):
        return {}
    name, how = ("overconfident", "narrow") if way > 0 else ("underconfident", "wide")
    coverage = scores.loc[f"coverage{suffix}", "estimate"]
    if way < 0 and coverage < 0.9:  # the errors are alike because they are all to one side
        return {}
    return {
        name + suffix: f"The model is {name}: its intervals for {title} are too {how}, "
        f"and the 90% ones hold {coverage:.0%} of outcomes."
    }


def _by_row(prediction: NumberPrediction, observed: Observations, uniform: Array) -> Results:
    """What the scores are means of, each (rows, targets or 1)."""
    y = observed.points
    losses = number_losses(prediction, observed, LEVELS)
    errors, pit = prediction.expected() - y, randomised_pit(prediction, observed, uniform)
    z = ndtri(np.clip(pit, LEAST_PIT, 1 - LEAST_PIT))
    return {
        "pit": pit,
        "crps": crps(prediction, y),
        "rmse": errors**2,
        "mae": np.abs(errors),
        **losses,
        "mean_predicted": prediction.expected(),
        "mean_observed": y,
        "pit_bias": z,
        "pit_spread": z * z,
    }


def randomised_pit(prediction: NumberPrediction, observed: Observations, uniform: Array) -> Array:
    """The probability integral transform. Where an outcome has probability of its own, as a count,
    a bound or an interval does, `uniform` spreads the result over that (Dunn and Smyth 1996)."""

    def cdf(y: Array) -> Array:
        finite = prediction.cdf(as_given(np.where(np.isinf(y), 0, y))).reshape(y.shape)
        return np.where(np.isinf(y), y > 0, finite)

    below, at_most = cdf(np.nextafter(observed.lower, -np.inf)), cdf(observed.upper)
    return np.asarray(below + (at_most - below) * uniform)
