"""Doubt away from the data, for any predictor. It joins the `model` part.

A fitted function goes on past its training rows in a way that nothing has checked. A row at a
distance r past the `territory` has a *doubt* s, which grows from 0 to 1:

    s**2 = 1 - (1 + a) exp(-a),   a = sqrt(3) r / LENGTH

This is one less the Matérn 3/2 correlation (Rasmussen and Williams 2006, section 4.2). The row's
draws then change in two ways:

1. Half of them go on with the trend. The others level off: they predict for the row as moved back
   to the distance r / (1 + r / HELD) from the territory.
2. Each location gets a normal error with the variance 2 (s * spread)**2, where `spread` is the
   outcome's sd on the location's scale. A Gaussian process changes by so much over that distance.
   The errors are `centred`, so far out a range holds both the trend and the value at the edge.

Rows within the territory are left exactly as they are.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from howsure.arrays import TINY, Array
from howsure.columns import Cells, Number, Schema
from howsure.families import ClassFamily, NumberFamily, Rescaling
from howsure.model.centring import centred
from howsure.model.predictor import Detail, Predictor, Sketch
from howsure.model.territory import Territory, measured_columns
from howsure.model.training import Training
from howsure.prediction import RowBlock, Source
from howsure.prediction.block import LEAST_DRAWS, enough_draws, normal_deviates
from howsure.prediction.distribution import Distribution
from howsure.scales import Scale

LENGTH = 1.0
"""In sds of the outcome, as distances are. Near the territory, the error's sd is then about twice
the outcome's usual change over that distance. That allows for a trend that turns round."""

HELD = 0.5
"""In the same units: how far past the territory the draws that level off may go."""

FAR = 50
"""From this a on, the doubt is 1 to all its digits."""

LINK_VARIANCE = 1.0
"""Stands for the noise on the scale of log odds, where it has no variance."""

TRIMMED = 0.02
"""At each end of the locations. A row that is sure to reach a bound may have any at all."""

NUDGE = 0.25
"""In sds of an input: the step over which its slope is measured."""

LEAST_SLOPES = 0.5
"""An input that does nothing among the training rows may yet do so outside them. So each squared
slope, for an sd of its input, gains this over the number of inputs."""

PROBES, MOST_PROBED_ROWS, MOST_NUDGES = 1024, 128, 64
"""Predictions for the slopes. In a wide table, each nudge moves several columns at once."""

type SourceOf = Callable[[Cells], Source]


@dataclass(frozen=True, eq=False)
class Extrapolation:
    territory: Territory
    spreads: Array  # (locations,)

    @classmethod
    def learn(cls, data: Training, predictor: Predictor, rng: np.random.Generator) -> Self | None:
        """None if the table has no numbers to be far out in."""
        schema, cells = data.schema, data.cells
        if not len(columns := measured_columns(schema)):
            return None
        some = cells[rng.permutation(len(cells.index))[:MOST_PROBED_ROWS]].as_one_new_group()
        locations, noise = _locations(predictor, some)
        locations = locations.clip(*np.quantile(locations, [TRIMMED, 1 - TRIMMED], axis=0))
        spreads = np.sqrt(locations.var(axis=0) + np.median(noise, axis=0))
        slopes = _slopes(schema, columns, predictor, some, spreads, rng)
        return cls(Territory.learn(data, columns, slopes, rng), spreads)

    def doubts(self, distances: Array) -> Array:
        """(rows,): s above."""
        a = np.minimum(np.sqrt(3) * distances / LENGTH, FAR)
        return np.asarray(np.sqrt(np.maximum(1 - (1 + a) * np.exp(-a), 0)))


class Extrapolated(Source):
    """`source_of` gives the predictor's own source, for any cells."""

    def __init__(
        self,
        extrapolation: Extrapolation,
        source_of: SourceOf,
        cells: Cells,
        detail: Detail | Sketch,
        scales: tuple[Scale, ...],
    ) -> None:
        self.extrapolation = extrapolation
        self.source_of = source_of
        self.cells = cells
        self.detail = detail
        self.scales = scales
        self.source = source_of(cells)
        self._distances = np.full(len(cells.index), np.nan)  # each is found when first needed
        super().__init__(self.source.family, self.source.draws, self.source.fills)

    def for_curved_means(self) -> Source:
        return self._with(lambda cells: self.source_of(cells).for_curved_means())

    def for_threshold(self, latent: float | None) -> Source:
        return self._with(lambda cells: self.source_of(cells).for_threshold(latent))

    def rows_per_batch(self, has_blanks: bool) -> int:
        return self.source.rows_per_batch(has_blanks)

    def doubts(self, rows: Array) -> Array:
        new = rows[np.isnan(self._distances[rows])]
        if len(new):
            values = self.cells.values[:, new]
            self._distances[new] = self.extrapolation.territory.distances_past(values)
        return self.extrapolation.doubts(self._distances[rows])

    def blocks(self, rows: Array) -> Iterator[RowBlock]:
        return self._far_blocks(rows) if self.are_far(rows)[0] else self.source.blocks(rows)

    def _far_blocks(self, rows: Array) -> Iterator[RowBlock]:
        sds = np.sqrt(2) * np.outer(self.doubts(rows), self.extrapolation.spreads)
        cells, shares_left = self.cells[rows], 1 / (1 + self._distances[rows] / HELD)
        values = self.extrapolation.territory.toward_edge(cells.values, shares_left)
        held_blocks = self.source_of(replace(cells, values=values)).blocks(np.arange(len(rows)))
        reducible = self.detail is Detail.REDUCED and isinstance(self.family, NumberFamily)
        for trend, held in zip(self.source.blocks(rows), held_blocks, strict=True):
            own, sds = sds[: len(trend)], sds[len(trend) :]
            outputs, pairs = self._by_turns(trend.outputs, held.outputs), None
            if trend.pairs is not None and held.pairs is not None:  # one for each draw
                pairs = self._by_turns(trend.pairs, held.pairs)
            draws = np.arange(outputs.shape[2])
            typical = outputs[:, draws % outputs.shape[1], draws] if pairs is None else pairs
            errors = centred(self.family, self.scales, typical, own[:, None] * self._deviates)
            outputs = self.family.rescale(outputs, Rescaling.by_shift(errors[:, None]))
            if pairs is not None:
                pairs = self.family.rescale(pairs, Rescaling.by_shift(errors))
            yield replace(trend, outputs=outputs, pairs=pairs, reducible=reducible)

    @cached_property
    def _turns(self) -> tuple[Array, Array]:
        """For each of a far row's draws: which of the predictor's it is, and whether it levels off.
        The predictor's repeat if they are few."""
        count = self.draws if self.draws >= LEAST_DRAWS else enough_draws(2 * self.draws)
        turn, draw = np.divmod(np.arange(count), self.draws)
        return draw, (turn + draw) % 2 == 1

    def _by_turns(self, trend: Array, held: Array) -> Array:
        """From two (..., draws, size) to one."""
        draw, is_held = self._turns
        return np.where(is_held[:, None], held[..., draw, :], trend[..., draw, :])

    @cached_property
    def _deviates(self) -> Array:
        """(draws, locations). Each half of the draws has a whole set of normal quantiles."""
        (_, is_held), locations = self._turns, self.family.locations
        deviates = np.empty((len(is_held), locations))
        for half in (is_held, ~is_held):
            deviates[half] = normal_deviates(locations, int(half.sum()), stream=1).T
        return deviates

    def _with(self, source_of: SourceOf) -> Source:
        return Extrapolated(self.extrapolation, source_of, self.cells, self.detail, self.scales)


def _locations(predictor: Predictor, cells: Cells) -> tuple[Array, Array]:
    """Two (rows, locations): each row's mean location, and the variance of its noise."""
    family, source = predictor.family, predictor.source(cells, Detail.MEANS)
    locations, noise = np.full((2, len(cells.index), family.locations), LINK_VARIANCE)
    for rows, block in source.placed_blocks(cells.need_fills):
        locations[rows] = block.outputs[..., : family.locations].mean(axis=(1, 2))
        if isinstance(family, NumberFamily):
            parts = Distribution(block).parts()
            variance = parts.noise + parts.missing
            if family.has_units:
                locations[rows], noise[rows] = parts.mean, variance
            else:  # the variance of the log, as for a lognormal
                noise[rows] = np.log1p(variance / (np.square(parts.mean) + TINY))
    if isinstance(family, ClassFamily) and family.locations > 1:  # only differences count
        locations -= locations.mean(axis=1, keepdims=True)
    return locations, noise


def _slopes(
    schema: Schema,
    columns: Array,
    predictor: Predictor,
    cells: Cells,
    spreads: Array,
    rng: np.random.Generator,
) -> Array:
    """For each of `columns`: the root mean square slope of the location, in `spreads`."""
    numbers = [cast(Number, schema.columns[place]) for place in columns]
    sds, lows, highs = np.array([(own.sd, own.low, own.high) for own in numbers]).T[..., None]
    nudges = min(len(columns), MOST_NUDGES)
    nudge_of, count = np.arange(len(columns)) % nudges, min(PROBES // nudges, len(cells.index))

    # The same few rows come once for each nudge, and once more as they are.
    probes = cells[np.tile(np.arange(count), nudges + 1)]
    x = cells.values[columns, :count]
    nudged = (x + NUDGE * sds * rng.choice([-1, 1], x.shape)).clip(
        np.fmin(lows, x), np.fmax(highs, x)
    )
    probes.values.reshape(-1, nudges + 1, count)[columns, nudge_of] = nudged
    locations = _locations(predictor, probes)[0].reshape(nudges + 1, count, -1) / spreads

    # No one row counts for more than a whole spread.
    changes = np.minimum(np.square(locations[:-1] - locations[-1]), 1).mean(axis=2).sum(axis=1)
    steps = np.bincount(nudge_of, np.nansum(np.square((nudged - x) / sds), axis=1))
    steps = np.maximum(steps, NUDGE**2)  # a column that these rows lack has only rounding errors
    squares = (changes / steps)[nudge_of] + LEAST_SLOPES / len(columns)
    return np.asarray(np.sqrt(squares) / sds[:, 0])
