"""What predictions of classes and of numbers have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.errors import HowsureError, require_count
from howsure.families import Family
from howsure.prediction.block import Block, Held, Source
from howsure.work import each, progress

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PARTS = ("noise", "model", "missing")


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of a prediction: their places in its source, and what was amiss in their inputs."""

    places: Array
    index: pd.Index
    blanks: Array
    unfamiliar: Array  # of text

    @classmethod
    def of(cls, index: pd.Index, names: list[str], blank: Array, unfamiliar: Array) -> Self:
        """`blank` and `unfamiliar` are (columns, rows)."""
        text = np.full(len(index), "", dtype=object)
        for name, flagged in zip(names, unfamiliar, strict=True):
            if flagged.any():
                text[flagged & (text != "")] += ", "
                text[flagged] += name
        return cls(np.arange(len(index)), index, blank.sum(axis=0), text)

    @classmethod
    def complete(cls, count: int) -> Self:
        none = np.zeros((0, count), dtype=bool)
        return cls.of(pd.RangeIndex(count), [], none, none)

    def __getitem__(self, rows: Any) -> "Rows":
        at = np.atleast_1d(np.arange(len(self.places))[rows])
        return Rows(self.places[at], self.index[at], self.blanks[at], self.unfamiliar[at])


class Prediction(ABC):
    """A complete predictive distribution for each row.

    Let m and v be the outcome's mean and variance given all inputs and one *draw* of the model.
    A *fill* is one plausible completion of a row's blanks.
    """

    def __init__(self, source: Source, rows: Rows, outcome: Any) -> None:
        self.source, self.rows, self.outcome = source, rows, outcome
        self._known_summary: Array | None = None

    @staticmethod
    def from_outputs(family: Family, outputs: Any) -> "Prediction":
        """From any framework's raw outputs, shaped (draws, rows, family.size)."""
        from howsure.prediction.outputs import from_outputs

        return from_outputs(family, outputs)

    def __len__(self) -> int:
        return len(self.rows.places)

    def __getitem__(self, rows: Any) -> Self:
        """The prediction for some rows, chosen by position, slice or mask."""
        return type(self)(self.source, self.rows[rows], self.outcome)

    def __repr__(self) -> str:
        title = f"Prediction of {self.outcome.name} for {len(self):,} rows"
        return f"{title}\n{self[:5].to_frame()}" + ("\n..." if len(self) > 5 else "")

    @abstractmethod
    def log_prob(self, y: Any) -> Array:
        """(rows,): the log probability, or log density in the outcome's own units, of `y`."""

    @abstractmethod
    def sample(self, n: int, random_state: Any = 0) -> Array:
        """(n, rows): outcomes. The complete rows of one sample share a draw of the model."""

    @abstractmethod
    def draws(self, n: int) -> Array:
        """(n, rows, ...): m under n draws, each shared by all rows, averaged over the fills.

        Past the number of draws that the model keeps, they repeat.
        """

    @abstractmethod
    def expected(self) -> Array:
        """(rows, classes or targets): the probabilities, or the means."""

    def uncertainty(self) -> pd.DataFrame:
        """Three variances that add up to the outcome's.

        noise: the mean of v. Better inputs would shrink it.
        model: the variance between draws of m. More training rows would shrink it.
        missing: the variance between fills of m. Answering the blanks would remove it.
        """
        return pd.DataFrame(self._parts(), index=self.rows.index)

    def _parts(self) -> dict[str, Array]:
        parts = self._summary()[:, 1:].copy()
        if self.source.draws == 1:
            parts[:, 1] = np.nan
        return self._part_columns(parts)

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """The estimates with their intervals at `level`, the uncertainty, and notes on inputs."""
        table = self._estimates(level) | self._parts()
        table |= {"blanks": self.rows.blanks, "unfamiliar": self.rows.unfamiliar}
        return pd.DataFrame(table, index=self.rows.index)

    @abstractmethod
    def plot(self, row: int, ax: "Axes | None" = None) -> "Axes":
        """Draw the prediction for the row at this position."""

    @abstractmethod
    def _estimates(self, level: float) -> dict[str, Array]: ...

    @abstractmethod
    def _part_columns(self, parts: Array) -> dict[str, Array]: ...

    def map(self, work: Callable[[Block, Array], Array]) -> Array:
        """Run `work(block, positions)` over all rows, and join its results along the first axis."""
        batches = []
        for blanks in (False, True):
            at = np.flatnonzero((self.rows.blanks > 0) == blanks)
            size = self.source.rows_at_once(blanks)
            batches += [at[start : start + size] for start in range(0, len(at), size)]
        if not batches:
            raise HowsureError("There are no rows to predict.")

        def run(at: Array) -> Array:
            parts, done = [], 0
            for block in self.source.blocks(self.rows.places[at], self.rows.blanks[at[0]] > 0):
                parts.append(work(block, at[done : done + len(block.outputs)]))
                done += len(block.outputs)
            return np.concatenate(parts)

        results = None
        with progress("Predicting", len(self)) as advance:
            for part, at in zip(each(run, batches), batches, strict=True):
                if results is None:
                    results = np.empty((len(self), *part.shape[1:]), part.dtype)
                results[at] = part
                advance(len(at))
        return np.asarray(results)

    def in_one_pass(self, work: Callable[[Self, Array], dict[str, Array]]) -> dict[str, Array]:
        """Run `work(part, positions)` over parts of the prediction, and join its results by name.

        Each question put to a prediction runs the model again. Those put to a part do not.
        """
        names: list[str] = []

        def run(block: Block, at: Array) -> Array:
            held = Held(self.source.family, self.source.draws, block)
            found = work(type(self)(held, Rows.complete(len(at)), self.outcome), at)
            names[:] = found
            return np.stack(np.broadcast_arrays(*found.values()), axis=1)

        results = self.map(run)
        return dict(zip(names, results.swapaxes(0, 1), strict=True))

    def _summary(self) -> Array:
        if self._known_summary is None:
            self._known_summary = self.map(lambda block, _: block.summary)
        return self._known_summary

    def _with_summary(self, work: Callable[[Block], Array]) -> Array:
        """Run `work`, which gives (rows, n, targets), and take the summary in the same pass."""
        if self._known_summary is not None:
            return self.map(lambda block, _: work(block))
        both = self.map(lambda block, _: np.concatenate([block.summary, work(block)], axis=1))
        self._known_summary = both[:, :4]
        return both[:, 4:]

    def _mean_ends(self, level: float) -> Array:
        """(rows, 2, targets): the central interval of m over draws and fills."""
        ends = tails(level)
        found: Array = self._with_summary(
            lambda block: quantiles(block.equally_likely_means(), ends)
        )
        if self.source.draws == 1:
            found[:] = np.nan
        return found

    def _draws(self, n: int) -> Array:
        require_count("n", n)
        chosen = np.arange(n) % self.source.draws
        return self.map(lambda block, _: block.by_draw[:, chosen]).swapaxes(0, 1)

    def _sample(self, n: int, random_state: Any) -> Array:
        require_count("n", n)
        rng = np.random.default_rng(random_state)
        draws, seed = rng.integers(self.source.draws, size=n), int(rng.integers(2**63))
        samples = self.map(lambda b, at: b.sample(draws, np.random.default_rng([seed, at[0]])))
        return samples.swapaxes(0, 1)


def tails(level: float) -> Array:
    """The probabilities at the two ends of a central interval."""
    if not 0 < level < 1:
        raise HowsureError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")
    return np.array([(1 - level) / 2, (1 + level) / 2])


def quantiles(values: Array, q: Array) -> Array:
    """Along axis 1. A full sort is several times quicker than `np.quantile`'s partition."""
    ordered = np.sort(values.swapaxes(1, -1), axis=-1)
    count = ordered.shape[-1]
    at = np.clip(q * count - 0.5, 0, count - 1)
    below, above = ordered[..., np.floor(at).astype(int)], ordered[..., np.ceil(at).astype(int)]
    return np.asarray((below + (above - below) * (at % 1)).swapaxes(1, -1))
