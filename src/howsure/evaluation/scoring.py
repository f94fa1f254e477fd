"""A table of scores, each beside that of a model without inputs, and paired with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.evaluation.bootstrap import Resamples, Sample, Scorer
from howsure.evaluation.class_scores import ClassScores
from howsure.evaluation.scorers import Scores

HELD_OUT_WEIGHT = 1e-3
"""Not 0, so that no held-out outcome is impossible for the model without inputs."""

SHARES = "auc", "concordance", "coverage"
POSITIVE = "log_loss", "brier", "crps", "rmse", "mae", "width"
"""The starts of the names of scores that lie between 0 and 1, and of those never negative."""

DIFFERENCES = {"estimate": "difference", "lower": "difference_lower", "upper": "difference_upper"}


@dataclass(frozen=True, eq=False)
class Scoring:
    """
    Attributes:
        scorers: one for each repeat of a cross-validation, or else just one.
        folds: for each repeat, each scored row's fold. None if there was no cross-validation.
    """

    scorers: Sequence[Scores]
    sample: Sample
    folds: Sequence[Array] | None = None

    def table(self, rows: Array | None = None) -> pd.DataFrame:
        """Of all the rows, or of a subgroup."""
        own = [self.sample.resampled(scorer, self._or_all(rows)) for scorer in self.scorers]
        baselines = [self.baseline(repeat, rows) for repeat in range(len(own))]
        paired = [model - baseline for model, baseline in zip(own, baselines, strict=True)]
        table = self.within_limits(self._pooled(own).intervals())
        table["baseline"] = self._pooled(baselines).estimate
        return table.join(self._pooled(paired).intervals().rename(columns=DIFFERENCES))

    def baseline(self, repeat: int = 0, rows: Array | None = None) -> Resamples:
        """It learns from the other folds, as the model did. In a subgroup, which may lie within one
        fold, it learns from that subgroup."""
        scorer, scored = self.scorers[repeat], self._or_all(rows)
        weights = self.sample.weights[scored]
        by_row = scorer.without_inputs(scored, weights)
        if self.folds is not None and rows is None:
            for fold in np.unique(self.folds[repeat]):
                is_held_out = self.folds[repeat] == fold
                learned = scorer.without_inputs(
                    scored, np.where(is_held_out, HELD_OUT_WEIGHT, 1) * weights
                )
                by_row = {
                    name: np.where(is_held_out, learned[name], own) for name, own in by_row.items()
                }
        return self.sample.resampled(_averaging(scorer, scored, by_row), scored)

    def within_limits(self, table: pd.DataFrame) -> pd.DataFrame:
        """An interval that was widened may reach past what its score can be."""
        shares = (*SHARES, "mean_") if isinstance(self.scorers[0], ClassScores) else SHARES
        is_share = table.index.str.startswith(shares)
        lowest = np.where(is_share | table.index.str.startswith(POSITIVE), 0, -np.inf)
        return table.clip(lowest, np.where(is_share, 1, np.inf), axis=0)

    def _or_all(self, rows: Array | None) -> Array:
        return np.arange(len(self.sample.weights)) if rows is None else rows

    def _pooled(self, repeats: list[Resamples]) -> Resamples:
        if self.folds is None:
            return repeats[0]
        return Resamples.over_repeats(repeats, len(np.unique(self.folds[0])))


def _averaging(scorer: Scores, scored: Array, by_row: dict[str, Array]) -> Scorer:
    """`by_row` is for the `scored` rows, which are in order."""

    def means(rows: Array, weights: Array) -> dict[str, Array]:
        at = np.searchsorted(scored, rows)
        return scorer.averaged({name: own[at] for name, own in by_row.items()}, rows, weights)

    return means
