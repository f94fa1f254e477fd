"""Doubt away from the data, for any predictor. It joins the `model` part.

A fitted function goes on past its training rows in a way that nothing has checked. A row at a
distance r past the `territory` has a *doubt* s, which grows from 0 to 1:

    s**2 = 1 - (1 + a) exp(-a),   a = sqrt(3) r / LENGTH

This is one less the Matérn 3/2 correlation (Rasmussen and Williams 2006, section 4.2). The row's
draws then change in two ways:

1. Half of them go on with the trend. The others predict for the row as moved a share s of the way
   back to the territory's edge. So far out, a range holds both the trend and the value at the edge.
2. Each location gets a normal error with the variance 2 (s * spread)**2, where `spread` is the
   outcome's sd on the location's scale. A Gaussian process changes by so much over that distance.

Rows within the territory are left exactly as they are.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from howsure.arrays import TINY, Array
from howsure.columns import Cells, Number, Schema
from howsure.families import ClassFamily, NumberFamily, Rescaling
from howsure.model.predictor import Detail, Predictor
from howsure.model.territory import Territory, measured_columns
from howsure.prediction import RowBlock, Source
from howsure.prediction.block import LEAST_DRAWS, enough_draws, normal_deviates
from howsure.prediction.distribution import Distribution

LENGTH = 1.0
"""In sds of the outcome, as distances are. Near the territory, the error's sd is then about twice
the outcome's usual change over that distance. That allows for a trend that turns round."""

FAR = 50
"""From this a on, the doubt is 1 to all its digits."""

LINK_VARIANCE = 1.0
"""Stands for the noise on the scale of log odds or log counts, where it has no variance."""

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
    def learn(
        cls, schema: Schema, predictor: Predictor, cells: Cells, rng: np.random.Generator
    ) -> Self | None:
        """From the training table's cells. None if it has no numbers to be far out in."""
        if not len(columns := measured_columns(schema)):
            return None
        some = cells[rng.permutation(len(cells.index))[:MOST_PROBED_ROWS]].as_one_new_group()
        locations, noise = _locations(predictor, some)
        locations = locations.clip(*np.quantile(locations, [TRIMMED, 1 - TRIMMED], axis=0))
        spreads = np.sqrt(locations.var(axis=0) + np.median(noise, axis=0))
        slopes = _slopes(schema, columns, predictor, some, spreads, rng)
        return cls(Territory.learn(schema, columns, slopes, cells.values, rng), spreads)

    def doubts(self, distances: Array) -> Array:
        """(rows,): s above."""
        a = np.minimum(np.sqrt(3) * distances / LENGTH, FAR)
        return np.asarray(np.sqrt(np.maximum(1 - (1 + a) * np.exp(-a), 0)))


class Extrapolated(Source):
    """`source_of` gives the predictor's own source, for any cells."""

    def __init__(
        self, extrapolation: Extrapolation, source_of: SourceOf, cells: Cells, detail: Detail
    ) -> None:
        self.extrapolation = extrapolation
        self.source_of = source_of
        self.cells = cells
        self.detail = detail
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
        cells, doubts = self.cells[rows], self.doubts(rows)
        territory = self.extrapolation.territory
        sds = np.sqrt(2) * np.outer(doubts, self.extrapolation.spreads)
        at_edge = replace(cells, values=territory.toward_edge(cells.values, doubts))
        edges = self.source_of(at_edge).blocks(np.arange(len(rows)))
        reducible = self.detail is Detail.REDUCED and isinstance(self.family, NumberFamily)
        for trend, edge in zip(self.source.blocks(rows), edges, strict=True):
            own, sds = sds[: len(trend)], sds[len(trend) :]
            outputs, pairs = self._hedged(trend.outputs, edge.outputs, own), None
            if trend.pairs is not None and edge.pairs is not None:  # one for each draw
                pairs = self._hedged(trend.pairs[:, None], edge.pairs[:, None], own)[:, 0]
            yield replace(trend, outputs=outputs, pairs=pairs, reducible=reducible)

    def _hedged(self, trend: Array, edge: Array, sds: Array) -> Array:
        """From two (rows, fills, draws, size) to one, whose draws repeat if they are few."""
        draws = self.draws
        count = draws if draws >= LEAST_DRAWS else enough_draws(2 * draws)
        turn, draw = np.divmod(np.arange(count), draws)
        holds_edge = (turn + draw) % 2 == 1
        outputs = np.where(holds_edge[:, None], edge[:, :, draw], trend[:, :, draw])

        deviates = np.empty((count, self.family.locations))
        for half in (holds_edge, ~holds_edge):
            deviates[half] = normal_deviates(self.family.locations, int(half.sum()), stream=1).T
        shift = sds[:, None, None] * deviates
        return self.family.rescale(outputs, Rescaling.by_shift(shift))

    def _with(self, source_of: SourceOf) -> Source:
        return Extrapolated(self.extrapolation, source_of, self.cells, self.detail)


def _locations(predictor: Predictor, cells: Cells) -> tuple[Array, Array]:
    """Two (rows, locations): each row's mean location, and the variance of its noise."""
    family, source = predictor.family, predictor.source(cells, Detail.MEANS)
    locations, noise = np.full((2, len(cells.index), family.locations), LINK_VARIANCE)
    for rows, block in source.placed_blocks(cells.need_fills):
        if family.has_units:
            parts = Distribution(block).parts()
            locations[rows], noise[rows] = parts.mean, parts.noise + parts.missing
        else:
            locations[rows] = block.outputs[..., : family.locations].mean(axis=(1, 2))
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
    squares = (changes / (steps + TINY))[nudge_of] + LEAST_SLOPES / len(columns)
    return np.asarray(np.sqrt(squares) / sds[:, 0])
