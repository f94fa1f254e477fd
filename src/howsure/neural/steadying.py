"""On a small table, each member makes its own choice of waves and of when to stop.

Many checkpoints of the cross-validation then differ by no more than chance, and taking the best
would be a lottery. So the choice is bagged (Breiman 1996): the rows get Bayesian bootstrap weights
(Rubin 1981), and a checkpoint's share of the members is the share of these under which it wins.
"""

import numpy as np

from howsure.arrays import Array
from howsure.neural.training import Checkpoint

RESAMPLES = 1024


def bagged(checkpoints: list[Checkpoint], count: int, rng: np.random.Generator) -> list[Checkpoint]:
    """One for each of so many members. All the checkpoints have judged the same rows."""
    losses = np.nan_to_num([_weighted_losses(own) for own in checkpoints], nan=np.inf)
    resamples = rng.exponential(size=(losses.shape[1], RESAMPLES))
    winners = np.sort((losses @ resamples).argmin(axis=0))
    evenly_spaced = (2 * np.arange(count) + 1) * RESAMPLES // (2 * count)
    return [checkpoints[place] for place in winners[evenly_spaced]]


def _weighted_losses(checkpoint: Checkpoint) -> Array:
    """(rows,), in the table's order."""
    judge = checkpoint.judge
    return np.asarray((judge.row_losses * judge.weights)[np.argsort(checkpoint.judged)])
