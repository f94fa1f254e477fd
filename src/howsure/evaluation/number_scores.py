"""How good predicted distributions of numbers are."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from howsure.arrays import Array
from howsure.evaluation.bootstrap import departs
from howsure.families import NegativeBinomial
from howsure.prediction import NumberPrediction

LEVELS = (0.9, 0.5, 0.8, 0.95)


def level_name(name: str, level: float) -> str:
    return name if level == 0.9 else f"{name}_{level:.0%}"[:-1]


class NumberScores:
    """`coverage` and `width` are of the 90% interval. With several targets, `nll` is of their joint
    density, and every other score repeats with the target as a suffix.

    The PIT is where the outcome fell in its predicted distribution. As a normal score it should
    have a mean (`pit_bias`) of 0 and an sd (`pit_spread`) of 1.
    """

    headline = ("nll", "crps", "rmse", "mae", "coverage", "width")
    main = "nll"

    def __init__(self, prediction: NumberPrediction, y: Array) -> None:
        self.prediction, self.y, self.titles = prediction, y, list(prediction.outcome.names)
        self.suffixes = [f"_{name}" if y.shape[1] > 1 else "" for name in self.titles]
        chance = np.random.default_rng(0).random(y.shape)
        self.parts = prediction.in_one_pass(lambda part, at: _by_row(part, y[at], chance[at]))
        self.pit, self.losses = self.parts.pop("pit"), self.parts.pop("nll")[:, 0]

    def __call__(self, rows: Array, weights: Array) -> dict[str, Array]:
        means = {name: weights @ values[rows] for name, values in self.parts.items()}
        means["rmse"] = np.sqrt(means["rmse"])
        means["pit_spread"] = np.sqrt(means["pit_spread"] - means["pit_bias"] ** 2)
        by_target = {
            name + suffix: means[name][:, t]
            for t, suffix in enumerate(self.suffixes)
            for name in means
        }
        return {"nll": weights @ self.losses[rows]} | by_target

    def baseline(self, rows: Array, weights: Array) -> dict[str, float]:
        """Of the observed distribution; for `nll`, of a normal or a negative binomial."""
        weights, scores = weights / weights.sum(), {"nll": 0.0}
        for y, suffix in zip(self.y[rows].T, self.suffixes, strict=True):
            mean, order = weights @ y, np.argsort(y)
            variance, reached = weights @ (y - mean) ** 2 + 1e-300, np.cumsum(weights[order])[:-1]
            if self.prediction.counts and mean > 0:
                outputs = np.log([[mean, mean**2 / max(variance - mean, 1e-6 * mean)]])
                scores["nll"] += weights @ NegativeBinomial().nll(outputs, y)
            else:
                scores["nll"] += 0.5 * np.log(2 * np.pi * variance) + 0.5
            lower, upper = y[order][np.searchsorted(reached, [0.05, 0.95])]
            own = {
                "crps": np.diff(y[order]) @ (reached * (1 - reached)),
                "rmse": np.sqrt(variance),
                "mae": weights @ np.abs(y - mean),
                "coverage": weights @ ((lower <= y) & (y <= upper)),
                "width": upper - lower,
            }
            scores |= {name + suffix: value for name, value in own.items()}
        return scores

    @staticmethod
    def brief(prediction: NumberPrediction, y: Array) -> dict[str, Array]:
        """Row by row, for comparing sets of answers. The interval is the first target's."""

        def work(part: NumberPrediction, at: Array) -> dict[str, Array]:
            lower, upper = np.reshape(part.interval(0.9), (2, len(at), -1))[..., 0]
            return {
                "nll": -part.log_prob(_squeezed(y[at])),
                "coverage": (lower <= y[at, 0]) & (y[at, 0] <= upper),
                "width": upper - lower,
            }

        return prediction.in_one_pass(work)

    def findings(self, scores: pd.DataFrame) -> dict[str, str]:
        found = {}
        for title, suffix in zip(self.titles, self.suffixes, strict=True):
            predicted, observed, coverage = (
                scores.loc[name + suffix, "estimate"]
                for name in ("mean_predicted", "mean_observed", "coverage")
            )
            if way := departs(scores.loc[f"pit_bias{suffix}"], 0, 0.15):
                found[f"shifted{suffix}"] = (
                    f"Predictions of {title} run too {'low' if way > 0 else 'high'}: on average "
                    f"{predicted:.4g} predicted against {observed:.4g} observed."
                )
            if way := departs(scores.loc[f"pit_spread{suffix}"], 1, 0.08):
                name, how = ("overconfident", "narrow") if way > 0 else ("underconfident", "wide")
                found[name + suffix] = (
                    f"The model is {name}: its intervals for {title} are too {how}, "
                    f"and the 90% ones hold {coverage:.0%} of outcomes."
                )
        return found


def _squeezed(y: Array) -> Array:
    return y[:, 0] if y.shape[1] == 1 else y


def _by_row(prediction: NumberPrediction, y: Array, chance: Array) -> dict[str, Array]:
    """What the scores are means of, each (rows, targets or 1).

    Where a value has probability of its own, a count or a zero, `chance` spreads the PIT over it.
    """
    ends = prediction.quantile([(1 + way * level) / 2 for level in LEVELS for way in (-1, 1)])
    top = prediction.cdf(_squeezed(y)).reshape(y.shape)
    bottom = (
        prediction.cdf(_squeezed(y) - 1).reshape(y.shape)
        if prediction.counts
        else top * (y > prediction.outcome.least)
    )
    pit, errors = bottom + (top - bottom) * chance, prediction.expected() - y
    parts = {
        "nll": -prediction.log_prob(_squeezed(y))[:, None],
        "pit": pit,
        "crps": prediction.crps(_squeezed(y)).reshape(y.shape),
        "rmse": errors**2,
        "mae": np.abs(errors),
    }
    for level, (lower, upper) in zip(LEVELS, ends.reshape(len(LEVELS), 2, *y.shape), strict=True):
        parts[level_name("coverage", level)] = (lower <= y) & (y <= upper)
        parts[level_name("width", level)] = upper - lower
    z = ndtri(np.clip(pit, 1e-4, 1 - 1e-4))
    means = {"mean_predicted": errors + y, "mean_observed": y}
    return parts | means | {"pit_bias": z, "pit_spread": z * z}
