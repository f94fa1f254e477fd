"""The predictive distribution of one block's rows."""

from typing import cast

import numpy as np

from howsure.arrays import Array, log_sum_exp
from howsure.columns.outcome import on_latent_scale
from howsure.families import NumberFamily, Observations
from howsure.prediction.block import RowBlock
from howsure.prediction.moments import moments_of_targets
from howsure.prediction.reduction import reduced, thinned
from howsure.prediction.variance import VarianceParts, decompose, over_fills
from howsure.scales import Scale


class Distribution:
    """Works out from a block what a question needs, and keeps it for the next question.

    Attributes:
        scales: one for each numeric target. Outputs describe the latent variables behind these.
    """

    def __init__(self, block: RowBlock, scales: tuple[Scale, ...] = ()) -> None:
        self.block = block
        self.scales = scales
        self.family = block.family
        self._moments: tuple[Array, Array] | None = None
        self._parts: VarianceParts | None = None
        self._mixture: Array | None = None

    def moments(self) -> tuple[Array, Array]:
        """The outcome's mean and variance, each (rows, fills, draws, targets)."""
        if self._moments is None:
            self._moments = self._moments_of(self.block.outputs)
        return self._moments

    def _moments_of(self, outputs: Array) -> tuple[Array, Array]:
        if not any(self.scales):
            return self.family.moments(outputs)
        return moments_of_targets(cast(NumberFamily, self.family), self.scales, outputs)

    def parts(self) -> VarianceParts:
        if self._parts is None:
            self._parts = decompose(self.block, *self.moments())
        return self._parts

    def means_by_draw(self) -> Array:
        """(rows, draws, targets): the outcome's mean under each draw, averaged over the fills."""
        return over_fills(self.block, self.moments()[0])

    def pairs(self) -> Array:
        """(rows, pairs, size): the outputs of equally likely pairs of a fill and a draw."""
        return _as_pairs(self.block.outputs) if self.block.pairs is None else self.block.pairs

    def pair_means(self) -> Array:
        """(rows, pairs, targets): the outcome's mean under each of `pairs`."""
        if self.block.pairs is None:
            return _as_pairs(self.moments()[0])
        return self._moments_of(self.block.pairs)[0]

    def latent(self) -> Distribution:
        """That of the variables behind the targets' scales."""
        return Distribution(self.block) if any(self.scales) else self

    def mixture(self) -> Array:
        """(rows, n, size): outputs whose equal mixture is the latent distribution."""
        if not self.block.reducible:
            return self.pairs()
        if self._mixture is None:
            latent = self.latent()
            self._mixture = reduced(self.block, self.pairs(), latent.pair_means(), latent.parts())
        return self._mixture

    def thinned_mixture(self, count: int) -> Array:
        """(rows, count, size): a rough `mixture` of a fixed size, for a search that tries many."""
        outputs = self.mixture()
        if outputs.shape[1] < count and count % outputs.shape[1]:
            # Picking 48 of 5 would favour some. Picking from 48 copies of each does not.
            outputs = np.tile(outputs, (1, count, 1))
        return thinned(outputs, outputs[..., 0], count)

    def log_likelihood(self, observed: Observations) -> Array:
        """(rows,), from observations shaped (rows,), or (rows, targets) if there are several."""
        self.family.require_noise()
        outputs = self.mixture()
        is_impossible = self.family.support.excludes(observed.lower) & observed.all_exact
        log_slopes: Array | float = 0.0
        if any(self.scales):
            observed, log_slopes = on_latent_scale(observed, self.scales)
        by_pair = observed.map(lambda ends: ends[:, None])
        with np.errstate(all="ignore"):  # an impossible outcome has a log of -inf
            each = self.family.log_likelihood(by_pair, self.family.split(outputs))
            logs = log_sum_exp(each) - np.log(outputs.shape[1]) + log_slopes
        return np.where(is_impossible.reshape(len(logs), -1).any(axis=1), -np.inf, logs)

    def sample(self, draws: Array, rng: np.random.Generator) -> Array:
        """(rows, len(draws), ...): classes, or latent numbers.

        Complete rows use the given draws. Rows with blanks sample their mixture, in which the draws
        are no longer told apart; see `together`.
        """
        if not self.block.has_blanks:
            return self.family.sample(self.block.outputs[:, 0, draws % self.block.draws], rng)
        outputs, rows = self.mixture(), len(self.block)
        chosen = rng.integers(outputs.shape[1], size=(rows, len(draws)))
        return self.family.sample(outputs[np.arange(rows)[:, None], chosen], rng)


def _as_pairs(values: Array) -> Array:
    """From (rows, fills, draws, k) to (rows, fills * draws, k)."""
    return values.reshape(len(values), -1, values.shape[-1])
