"""Predictions of one or more numbers."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Targets
from howsure.errors import HowsureError
from howsure.prediction.block import Block
from howsure.prediction.crps import crps
from howsure.prediction.mixture import Mixture
from howsure.prediction.peaks import peaks
from howsure.prediction.prediction import PARTS, Prediction, tails

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class NumberPrediction(Prediction):
    """Results are (rows,) for one target, and (rows, targets) for several.

    Where no training outcome was negative, the probability that the mixture puts below zero counts
    as lying at zero. Only `log_prob`, `std` and `components` describe the mixture unclipped.
    """

    outcome: Targets

    @property
    def counts(self) -> bool:
        """Whether the outcome takes whole numbers only."""
        return bool(getattr(self.source.family, "counts", False))

    def mean(self) -> Array:
        return self._shown(self._summary()[:, 0])

    def expected(self) -> Array:
        return self.mean().reshape(len(self), -1)

    def std(self) -> Array:
        return self._shown(np.sqrt(self._summary()[:, 1:].sum(axis=1)))

    def quantile(self, q: Any) -> Array:
        """An array of `q` adds a leading axis."""
        levels = np.asarray(q, dtype=float)
        if not np.all((levels >= 0) & (levels <= 1)):
            raise HowsureError(f"q must lie between 0 and 1, not {q!r}.")

        def work(block: Block) -> Array:
            found = [[m.quantile(one) for one in levels.flat] for m in Mixture.each_target(block)]
            return np.array(found).T

        found = self._with_summary(work).swapaxes(0, 1)
        leading = levels.shape[:1] if levels.shape[1:] == (1,) else levels.shape
        return self._shown(found.reshape(*leading, len(self), -1))

    def interval(self, level: float = 0.9) -> tuple[Array, Array]:
        """The central interval for the outcome itself."""
        lower, upper = self.quantile(tails(level))
        return lower, upper

    def mean_interval(self, level: float = 0.9) -> tuple[Array, Array]:
        """Where the expected outcome would lie, with every answer and unlimited training data."""
        lower, upper = self._shown(self._mean_ends(level).swapaxes(0, 1))
        return lower, upper

    def cdf(self, y: Any) -> Array:
        """P(outcome <= y), target by target. A grid shaped (points, 1) gives (points, rows)."""

        def work(block: Block, grid: Array) -> Array:
            mixtures = list(enumerate(Mixture.each_target(block)))
            found = np.array([[m.cdf(point[:, t]) for point in grid] for t, m in mixtures]).T
            return np.asarray(found * (grid >= self.outcome.least).swapaxes(0, 1))

        return self._squeezed(self._over_grid(y, work))

    def log_prob(self, y: Any) -> Array:
        """The joint log density of all targets. Grids broadcast as in `cdf`."""

        def work(block: Block, grid: Array) -> Array:
            return np.stack([block.log_prob(point) for point in grid], axis=1)

        return self._over_grid(y, work)

    def crps(self, y: Any) -> Array:
        """The continuous ranked probability score of each row, in the outcome's units."""

        def work(block: Block, grid: Array) -> Array:
            mixtures = list(enumerate(Mixture.each_target(block)))
            return np.array([[crps(m, point[:, t]) for point in grid] for t, m in mixtures]).T

        return self._squeezed(self._over_grid(y, work))

    def sample(self, n: int, random_state: Any = 0) -> Array:
        return self._shown(self._sample(n, random_state))

    def draws(self, n: int) -> Array:
        return self._shown(self._draws(n))

    def modes(self) -> pd.DataFrame:
        """One line for each real peak of the density: `row`, `value` and `weight`."""
        table = self._long(["value", "weight"], peaks)
        return table.assign(value=np.maximum(table["value"], self._least(table)))

    def components(self) -> pd.DataFrame:
        """One line for each component of the mixture: `row`, `weight`, `mean` and `sd`."""
        return self._long(
            ["weight", "mean", "sd"], lambda m: list(np.stack([m.weights, *m.components()], -1))
        )

    def plot(self, row: int, ax: "Axes | None" = None, target: int = 0) -> "Axes":
        from howsure.prediction.plots import plot_density

        return plot_density(self.outcome.names[target], *self.outline(row, target), ax)

    def outline(self, row: int, target: int = 0) -> tuple[Array, Array, Array, bool]:
        """For a picture: a grid, the density on it, the 90% interval, and whether it counts."""
        one = self[row]
        mixture = Mixture.each_target(
            next(one.source.blocks(one.rows.places, one.rows.blanks[0] > 0))
        )[target]
        ends = one.quantile([0.002, 0.05, 0.95, 0.998]).reshape(4, -1)[:, target]
        grid = np.linspace(ends[0], ends[3], 300)
        grid = np.unique(np.round(grid)) if mixture.family.counts else grid
        return grid, mixture.density(grid[:, None])[:, 0], ends[1:3], mixture.family.counts

    def _squeezed(self, values: Array) -> Array:
        return values[..., 0] if len(self.outcome.names) == 1 else values

    def _shown(self, values: Array) -> Array:
        return self._squeezed(np.maximum(values, self.outcome.least))

    def _least(self, table: pd.DataFrame) -> Any:
        least = dict(zip(self.outcome.names, self.outcome.least, strict=True))
        return table["target"].map(least) if "target" in table else self.outcome.least[0]

    def _over_grid(self, y: Any, work: Callable[[Block, Array], Array]) -> Array:
        """`work` takes (points, rows, targets), and gives (rows, points, ...)."""
        targets = len(self.outcome.names)
        if isinstance(y, pd.DataFrame) and set(self.outcome.names) <= set(y.columns):
            y = y[list(self.outcome.names)]
        values = np.asarray(y, dtype=float)
        if targets == 1 and not isinstance(y, pd.DataFrame):
            values = (
                values[:, None, None]
                if values.ndim == len(self) == 1 < len(y)
                else values[..., None]
            )
        try:
            grid = np.broadcast_to(values, (*values.shape[:-2], len(self), targets))
        except ValueError:
            raise HowsureError(
                f"y has shape {np.shape(y)}, and there are {len(self):,} rows of {targets} "
                "target(s). Give one value for each row, or a grid such as y[:, None]."
            ) from None
        flat = grid.reshape(-1, len(self), targets)
        found = self.map(lambda block, at: work(block, flat[:, at])).swapaxes(0, 1)
        return found.reshape(*grid.shape[:-2], *found.shape[1:])

    def _long(self, columns: list[str], lines: Callable[[Mixture], list[Array]]) -> pd.DataFrame:
        def work(block: Block, at: Array) -> Array:
            found = np.empty((len(at), len(self.outcome.names)), dtype=object)
            for target, mixture in enumerate(Mixture.each_target(block)):
                for row, values in enumerate(lines(mixture)):
                    found[row, target] = values
            return found

        found = self.map(work)
        counts = [len(values) for values in found.flat]
        row, target = np.divmod(np.repeat(np.arange(found.size), counts), found.shape[1])
        table = pd.DataFrame(np.concatenate(found.ravel().tolist()), columns=columns)
        if found.shape[1] > 1:
            table.insert(0, "target", np.array(self.outcome.names)[target])
        table.insert(0, "row", self.rows.index[row].to_flat_index())
        return table

    def _estimates(self, level: float) -> dict[str, Array]:
        lower, upper = self.interval(level)
        parts = np.stack([self.mean(), self.std(), lower, upper], axis=1)
        return self._by_target(("mean", "sd", "lower", "upper"), parts.reshape(len(self), 4, -1))

    def _part_columns(self, parts: Array) -> dict[str, Array]:
        return self._by_target(PARTS, parts)

    def _by_target(self, names: tuple[str, ...], values: Array) -> dict[str, Array]:
        several = len(self.outcome.names) > 1
        return {
            f"{name}_{target}" if several else name: values[:, part, place]
            for place, target in enumerate(self.outcome.names)
            for part, name in enumerate(names)
        }
