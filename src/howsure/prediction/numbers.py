"""Predictions of one or more numbers."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from matplotlib.axes import Axes

from howsure.arrays import Array
from howsure.columns import Censoring, Classes, Targets, as_outcome
from howsure.errors import HowsureError, require_choice
from howsure.families import Observations
from howsure.prediction.crps import crps
from howsure.prediction.distribution import Distribution
from howsure.prediction.marginal import Marginal
from howsure.prediction.outline import Outline, outline_of
from howsure.prediction.peaks import peaks
from howsure.prediction.prediction import ALL, Chosen, Prediction, Seed, is_one, tails
lazy from howsure.prediction.plots import PALE, WASH, plot_density
lazy from howsure.prediction.tracks import Track

TRACKED_PEAKS = 3


class NumberPrediction(Prediction):
    """Results are (rows,) for one target, and (rows, targets) for several.

    A floor or a ceiling holds probability of its own. There `log_prob` is the log of that
    probability, and `cdf` jumps.
    """

    outcome: Targets

    @classmethod
    def serves(cls, outcome: Classes | Targets) -> bool:
        return isinstance(outcome, Targets)

    @property
    def is_count(self) -> bool:
        """Whether the outcome takes whole numbers only."""
        return self.source.family.support.whole

    def mean(self) -> Array:
        return self._squeezed(self._parts().mean.copy())

    def expected(self) -> Array:
        return self.mean().reshape(len(self), -1)

    def std(self) -> Array:
        return self._squeezed(np.sqrt(self._parts().variance))

    def quantile(self, q: ArrayLike) -> Array:
        """`q` shaped (levels,) or (levels, 1) gives (levels, rows)."""
        levels = np.asarray(q, dtype=float)
        if not np.all((levels >= 0) & (levels <= 1)):
            raise HowsureError(f"q must lie between 0 and 1, not {q!r}.")

        def on_block(distribution: Distribution) -> Array:
            marginals = Marginal.of_each_target(distribution)
            by_target = [
                [marginal.quantile(level) for level in levels.flat] for marginal in marginals
            ]
            return np.array(by_target).T  # (rows, levels, targets)

        by_level = self._map_with_parts(on_block).swapaxes(0, 1)
        is_column = levels.shape[1:] == (1,)
        leading = levels.shape[:1] if is_column else levels.shape
        return self._squeezed(by_level.reshape(*leading, len(self), -1))

    def interval(self, level: float = 0.9) -> tuple[Array, Array]:
        """The central interval for the outcome itself.

        Where that is recorded coarsely, as a rating is, the ends move out to recorded values.
        """
        ends = self.quantile(tails(level)).reshape(2, len(self), -1)
        if not (self.is_count or self.outcome.is_time):
            for target, rounding in enumerate(self.outcome.roundings):
                ends[..., target] = rounding.widened(*ends[..., target])
        return self._squeezed(ends[0]), self._squeezed(ends[1])

    def mean_interval(self, level: float = 0.9) -> tuple[Array, Array]:
        """Where the expected outcome would lie, with every answer and unlimited training data."""
        lower, upper = self._interval_of_means(level)
        return self._squeezed(lower), self._squeezed(upper)

    def cdf(self, y: ArrayLike) -> Array:
        """P(outcome <= y), target by target. A grid shaped (points, 1) gives (points, rows)."""
        return self._squeezed(self._by_target(Marginal.cdf, self._as_grid(y)))

    def crps(self, y: ArrayLike) -> Array:
        """The continuous ranked probability score of each row, in the outcome's units."""
        return self._squeezed(self._by_target(crps, self._as_grid(y)))

    def log_prob(self, y: ArrayLike) -> Array:
        """The joint log density of all targets. Grids broadcast as in `cdf`.

        For a `censored` y, it is the log probability of each row's interval.
        """
        if censoring := Censoring.of(y):
            intervals = censoring.as_intervals(as_outcome(y, len(self)), self.outcome.name)
            return self.log_likelihood(self.outcome.observe(intervals))

        def on_block(distribution: Distribution, points: Array) -> Array:
            each = (Observations.exactly(point) for point in self._squeezed(points))
            return np.array([distribution.log_likelihood(observed) for observed in each])

        grid = self._as_grid(y)
        is_impossible = self.outcome.excludes(grid).any(axis=-1)
        return np.where(is_impossible, -np.inf, self._over_grid(on_block, grid))

    def log_likelihood(self, observed: Observations) -> Array:
        """Here an outcome past a bound counts as one at it."""
        observed = observed.map(self._squeezed)
        return self.map(lambda distribution, at: distribution.log_likelihood(observed[at]))

    def sample(self, n: int, random_state: Seed = 0) -> Array:
        return self._squeezed(self._sample(n, random_state))

    def draws(self, n: int) -> Array:
        return self._squeezed(self._draws(n))

    def modes(self) -> pd.DataFrame:
        """One line for each real peak of the density: `row`, `value` and `weight`."""
        return self._long_table(["value", "weight"], peaks)

    def heaviest_modes(self, count: int) -> Array:
        """(rows, targets, count, 2): the value and weight of peaks, heaviest first; then NaN."""

        def on_block(distribution: Distribution, positions: Array) -> Array:
            found = np.full((len(positions), len(self.outcome.names), count, 2), np.nan)
            for target, marginal in enumerate(Marginal.of_each_target(distribution)):
                for row, lines in enumerate(peaks(marginal)):
                    heaviest = lines[np.argsort(-lines[:, 1])[:count]]
                    found[row, target, : len(heaviest)] = heaviest
            return found

        return self.map(on_block)

    def components(self) -> pd.DataFrame:
        """One line for each component of the mixture: `row`, `weight`, `mean` and `sd`."""

        def lines(marginal: Marginal) -> list[Array]:
            means, sds = marginal.component_means_and_sds()
            return list(np.stack([marginal.latent.weights, means, sds], axis=-1))

        return self._long_table(["weight", "mean", "sd"], lines)

    def plot(self, row: Chosen = ALL, ax: Axes | None = None, target: int | str = 0) -> Axes:
        if isinstance(target, str):
            require_choice("target", target, list(self.outcome.names))
            target = self.outcome.names.index(target)
        if not is_one(row):
            return self[row]._track(ax, target)
        return plot_density(
            self.outcome.names[target], self.outline(row, target), self.is_count, ax
        )

    def _track(self, ax: Axes | None, target: int) -> Axes:
        """The mean within two intervals; and the peaks, where a row has several."""
        track = Track(self.rows, ax)
        highest = self.outcome.follow_up if self.outcome.is_time else np.inf
        for level, colour in ((0.9, PALE), (0.5, WASH)):
            ends = np.reshape(self.interval(level), (2, len(self), -1))[..., target]
            lower, upper = np.minimum(ends, highest)
            track.band(lower, upper, colour, f"{level:.0%} interval")
        track.line(self.expected()[:, target], "mean")
        found = self.heaviest_modes(TRACKED_PEAKS)[:, target]
        found[np.isnan(found[:, 1, 0])] = np.nan
        if not np.isnan(found).all():
            track.dots(found[..., 0], found[..., 1], "peaks")
        return track.finished(self.outcome.names[target])

    def outline(self, row: int, target: int = 0) -> Outline:
        lower, upper = np.reshape(self[row].interval(), (2, -1))[:, target].tolist()

        def on_block(distribution: Distribution, positions: Array) -> Array:
            found = np.empty(1, dtype=object)
            found[0] = outline_of(Marginal.of_each_target(distribution)[target], lower, upper)
            return found

        outline: Outline = self[row].map(on_block)[0]
        return outline

    def _squeezed(self, values: Array) -> Array:
        """Without the last axis, that of the targets, if there is only one."""
        return values[..., 0] if len(self.outcome.names) == 1 else values

    def _as_grid(self, y: ArrayLike) -> Array:
        """The user's y, broadcast to (..., rows, targets)."""
        if Censoring.of(y):
            raise HowsureError("This takes exact values. A censored y has log_prob and evaluate.")
        names = list(self.outcome.names)
        is_table = isinstance(y, pd.DataFrame)
        if isinstance(y, pd.DataFrame) and set(names) <= set(y.columns):
            y = y[names]
        values = np.asarray(y, dtype=float)
        if len(names) == 1 and not is_table:
            is_grid_for_one_row = len(self) == 1 and values.ndim == 1 and len(values) > 1
            values = values[:, None, None] if is_grid_for_one_row else values[..., None]
        try:
            return np.broadcast_to(values, (*values.shape[:-2], len(self), len(names)))
        except ValueError:
            raise HowsureError(
                f"y has shape {np.shape(y)}, and there are {len(self):,} rows of {len(names)} "
                "target(s). Give one value for each row, or a grid such as y[:, None]."
            ) from None

    def _over_grid(self, work: Callable[[Distribution, Array], Array], grid: Array) -> Array:
        """Run `work` on every block. The result has the grid's leading axes, then the rows.

        `work` takes y shaped (points, rows, targets), and gives (points, rows, ...).
        """
        points = grid.reshape(-1, *grid.shape[-2:])
        by_row = self.map(lambda own, at: work(own, points[:, at]).swapaxes(0, 1))
        by_point = by_row.swapaxes(0, 1)
        return by_point.reshape(*grid.shape[:-2], *by_point.shape[1:])

    def _by_target(self, function: Callable[[Marginal, Array], Array], grid: Array) -> Array:
        """`function(marginal, y)` for each target by itself. The result is shaped as `grid`."""

        def on_block(distribution: Distribution, points: Array) -> Array:
            by_target = [
                [function(marginal, y) for y in points[..., target]]
                for target, marginal in enumerate(Marginal.of_each_target(distribution))
            ]
            return np.stack(by_target, axis=-1)

        return self._over_grid(on_block, grid)

    def _long_table(
        self, columns: list[str], lines: Callable[[Marginal], list[Array]]
    ) -> pd.DataFrame:
        """A table in which a row may have many lines.

        `lines` gives an array (lines, columns) for each of a mixture's rows.
        """
        targets = len(self.outcome.names)

        def on_block(distribution: Distribution, positions: Array) -> Array:
            found = np.empty((len(positions), targets), dtype=object)
            for target, marginal in enumerate(Marginal.of_each_target(distribution)):
                for row, own_lines in enumerate(lines(marginal)):
                    found[row, target] = own_lines
            return found

        parts = self.map(on_block).ravel().tolist()  # by row, then by target
        part_of_line = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        row, target = np.divmod(part_of_line, targets)
        table = pd.DataFrame(np.concatenate(parts), columns=columns)
        if targets > 1:
            table.insert(0, "target", np.array(self.outcome.names)[target])
        table.insert(0, "row", self.rows.index[row].to_flat_index())
        return table

    def _estimate_columns(self, level: float) -> dict[str, Array]:
        # The interval is first, as it takes the mean and the variance parts on the way.
        knows_noise = self.source.family.knows_noise
        lower, upper = self.interval(level) if knows_noise else np.full((2, len(self)), np.nan)
        estimates = {"mean": self.mean(), "sd": self.std(), "lower": lower, "upper": upper}
        return self.columns_by_target(
            {name: v.reshape(len(self), -1) for name, v in estimates.items()}
        )

    def _variance_columns(self, parts: dict[str, Array]) -> dict[str, Array]:
        return self.columns_by_target(parts)

    def columns_by_target(self, results: dict[str, Array]) -> dict[str, Array]:
        """From arrays (rows, targets), to columns that name their target if there are several."""
        several = len(self.outcome.names) > 1
        return {
            f"{name}_{target}" if several else name: values[:, place]
            for place, target in enumerate(self.outcome.names)
            for name, values in results.items()
        }
