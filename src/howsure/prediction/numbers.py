"""Predictions of one or more numbers."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from howsure.arrays import Array
from howsure.columns import Targets
from howsure.errors import HowsureError
from howsure.families import Observations
from howsure.prediction.crps import crps
from howsure.prediction.distribution import Distribution
from howsure.prediction.mixture import Mixture
from howsure.prediction.peaks import peaks
from howsure.prediction.prediction import Prediction, Seed, tails

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OUTLINE_POINTS = 300
OUTLINE_LEVEL = 0.996
"""A picture spans the central interval at this level."""


class Outline(NamedTuple):
    """One row's density on a grid, and its 90% interval: what a picture needs."""

    grid: Array
    density: Array
    lower: float
    upper: float


class NumberPrediction(Prediction):
    """Results are (rows,) for one target, and (rows, targets) for several.

    Where no training outcome was negative, quantiles, samples, means and peaks are raised to zero,
    and `cdf` is 0 below it. `log_prob`, `crps`, `std`, `uncertainty` and `components` describe the
    mixture unclipped.
    """

    outcome_type = Targets
    outcome: Targets

    @property
    def is_count(self) -> bool:
        """Whether the outcome takes whole numbers only."""
        return self.source.family.support.whole

    def mean(self) -> Array:
        return self._shown(self._parts().mean)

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
            mixtures = Mixture.of_each_target(distribution)
            by_target = [[mixture.quantile(level) for level in levels.flat] for mixture in mixtures]
            return np.array(by_target).T  # (rows, levels, targets)

        by_level = self._map_with_parts(on_block).swapaxes(0, 1)
        is_column = levels.shape[1:] == (1,)
        leading = levels.shape[:1] if is_column else levels.shape
        return self._shown(by_level.reshape(*leading, len(self), -1))

    def interval(self, level: float = 0.9) -> tuple[Array, Array]:
        """The central interval for the outcome itself."""
        lower, upper = self.quantile(tails(level))
        return lower, upper

    def mean_interval(self, level: float = 0.9) -> tuple[Array, Array]:
        """Where the expected outcome would lie, with every answer and unlimited training data."""
        lower, upper = self._interval_of_means(level)
        return self._shown(lower), self._shown(upper)

    def cdf(self, y: ArrayLike) -> Array:
        """P(outcome <= y), target by target. A grid shaped (points, 1) gives (points, rows)."""
        grid = self._as_grid(y)
        cdf = self._by_target(Mixture.cdf, grid)
        return self._squeezed(cdf * (grid >= self.outcome.least))

    def crps(self, y: ArrayLike) -> Array:
        """The continuous ranked probability score of each row, in the outcome's units."""
        return self._squeezed(self._by_target(crps, self._as_grid(y)))

    def log_prob(self, y: ArrayLike) -> Array:
        """The joint log density of all targets. Grids broadcast as in `cdf`."""

        def on_block(distribution: Distribution, points: Array) -> Array:
            each = (Observations.exactly(point) for point in self._squeezed(points))
            return np.array([distribution.log_likelihood(observed) for observed in each])

        return self._over_grid(on_block, self._as_grid(y))

    def log_likelihood(self, observed: Observations) -> Array:
        observed = observed.map(self._squeezed)
        return self.map(lambda distribution, at: distribution.log_likelihood(observed[at]))

    def sample(self, n: int, random_state: Seed = 0) -> Array:
        return self._shown(self._sample(n, random_state))

    def draws(self, n: int) -> Array:
        return self._shown(self._draws(n))

    def modes(self) -> pd.DataFrame:
        """One line for each real peak of the density: `row`, `value` and `weight`."""
        table, target = self._long_table(["value", "weight"], peaks)
        return table.assign(value=np.maximum(table["value"], self.outcome.least[target]))

    def heaviest_modes(self, count: int) -> Array:
        """(rows, targets, count, 2): the value and weight of peaks, heaviest first; then NaN."""

        def on_block(distribution: Distribution, positions: Array) -> Array:
            found = np.full((len(positions), len(self.outcome.names), count, 2), np.nan)
            for target, mixture in enumerate(Mixture.of_each_target(distribution)):
                for row, lines in enumerate(peaks(mixture)):
                    heaviest = lines[np.argsort(-lines[:, 1])[:count]]
                    found[row, target, : len(heaviest)] = heaviest
            return found

        found = self.map(on_block)
        found[..., 0] = np.maximum(found[..., 0], self.outcome.least[:, None])
        return found

    def components(self) -> pd.DataFrame:
        """One line for each component of the mixture: `row`, `weight`, `mean` and `sd`."""

        def lines(mixture: Mixture) -> list[Array]:
            means, sds = mixture.component_means_and_sds()
            return list(np.stack([mixture.weights, means, sds], axis=-1))

        table, _ = self._long_table(["weight", "mean", "sd"], lines)
        return table

    def plot(self, row: int, ax: "Axes | None" = None, target: int = 0) -> "Axes":
        from howsure.prediction.plots import plot_density  # Matplotlib is slow to import

        return plot_density(
            self.outcome.names[target], *self.outline(row, target), self.is_count, ax
        )

    def outline(self, row: int, target: int = 0) -> Outline:
        one = self[row]
        ends = one.quantile([*tails(OUTLINE_LEVEL), *tails(0.9)])
        first, last, lower, upper = ends.reshape(4, -1)[:, target]
        grid = np.linspace(first, last, OUTLINE_POINTS)
        if self.is_count:
            grid = np.unique(np.round(grid))

        def on_block(distribution: Distribution, positions: Array) -> Array:
            mixture = Mixture.of_each_target(distribution)[target]
            return mixture.density(grid[:, None]).T

        return Outline(grid, one.map(on_block)[0], lower, upper)

    def _squeezed(self, values: Array) -> Array:
        """Without the last axis, that of the targets, if there is only one."""
        return values[..., 0] if len(self.outcome.names) == 1 else values

    def _shown(self, values: Array) -> Array:
        """Values of the outcome, (..., targets), as users get them."""
        return self._squeezed(np.maximum(values, self.outcome.least))

    def _as_grid(self, y: ArrayLike) -> Array:
        """The user's y, broadcast to (..., rows, targets)."""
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

    def _by_target(self, function: Callable[[Mixture, Array], Array], grid: Array) -> Array:
        """`function(mixture, y)` for each target by itself. The result is shaped as `grid`."""

        def on_block(distribution: Distribution, points: Array) -> Array:
            by_target = [
                [function(mixture, y) for y in points[..., target]]
                for target, mixture in enumerate(Mixture.of_each_target(distribution))
            ]
            return np.stack(by_target, axis=-1)

        return self._over_grid(on_block, grid)

    def _long_table(
        self, columns: list[str], lines: Callable[[Mixture], list[Array]]
    ) -> tuple[pd.DataFrame, Array]:
        """A table in which a row may have many lines; and the place of each line's target.

        `lines` gives an array (lines, columns) for each of a mixture's rows.
        """
        targets = len(self.outcome.names)

        def on_block(distribution: Distribution, positions: Array) -> Array:
            found = np.empty((len(positions), targets), dtype=object)
            for target, mixture in enumerate(Mixture.of_each_target(distribution)):
                for row, own_lines in enumerate(lines(mixture)):
                    found[row, target] = own_lines
            return found

        parts = self.map(on_block).ravel().tolist()  # by row, then by target
        part_of_line = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        row, target = np.divmod(part_of_line, targets)
        table = pd.DataFrame(np.concatenate(parts), columns=columns)
        if targets > 1:
            table.insert(0, "target", np.array(self.outcome.names)[target])
        table.insert(0, "row", self.rows.index[row].to_flat_index())
        return table, target

    def _estimate_columns(self, level: float) -> dict[str, Array]:
        lower, upper = self.interval(
            level
        )  # first, as it takes the mean and variance parts on the way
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
