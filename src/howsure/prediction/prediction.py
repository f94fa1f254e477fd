"""What predictions of classes and of numbers have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product
from numbers import Integral
from typing import Any, ClassVar, Self, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from matplotlib.axes import Axes

from howsure.arrays import Array, Tensor, slices
from howsure.columns import Classes, Targets, as_weights
from howsure.columns.labels import Label
from howsure.errors import HowsureError, require_count
from howsure.families import Family, Observations
from howsure.prediction.batches import BatchedOutputs
from howsure.prediction.block import DenseSource, Source, laid_out
from howsure.prediction.distribution import Distribution
from howsure.prediction.layout import Layout
from howsure.prediction.outputs import stored_outputs, unnamed_outcome
from howsure.prediction.rows import Rows
from howsure.prediction.thresholds import Threshold, ThresholdSource
from howsure.prediction.together import Chance, Series, sampled_classes, sampled_numbers
from howsure.prediction.variance import VarianceParts
from howsure.prediction.zones import Zones
from howsure.work import each, progress

type Seed = int | np.random.Generator | None

type Chosen = ArrayLike | slice
ALL = slice(None)

type Results = Mapping[str, Array]
"""Arrays by name, each with an entry for every row along its first axis."""

LEAST_SAMPLES = 64
"""Rows go together by the ranks of their samples, so fewer are cut from so many."""

AVERAGED_SAMPLES, SAMPLES_AT_ONCE = 2000, 4_000_000
"""The first puts the ends of a 90% range within 3% of its half-width."""


class Prediction(ABC):
    """A complete predictive distribution for each row.

    Let m and v be the outcome's mean and variance given all inputs and one *draw* of the model.
    A *fill* is one plausible completion of a row's blanks.

    Each question runs the model over the rows, a block at a time. Only the mean and the three
    parts are kept. A row's *position* is its number in this prediction, counted from 0.

    >>> from howsure.families import Gaussian
    >>> two_draws = [[[1.0, 0.0]], [[3.0, 0.0]]]  # means of 1 and 3, each with an sd of 1
    >>> Prediction.from_outputs(Gaussian(), two_draws).uncertainty()
       noise  model  missing
    0    1.0    1.0      0.0
    """

    is_dense: ClassVar[bool] = False
    """Whether each row has many elements, such as pixels; see `DensePrediction`."""

    def __init__(
        self,
        source: Source,
        rows: Rows,
        outcome: Classes | Targets,
        held: Distribution | None = None,
    ) -> None:
        """`held` is the distribution of just these rows, if `in_one_pass` has made it already."""
        self.source = source
        self.rows = rows
        self.outcome = outcome
        self._held = held
        self._known_parts: VarianceParts | None = None

    @staticmethod
    def of(source: Source, rows: Rows, outcome: Classes | Targets) -> Prediction:
        """An instance of the subclass that serves this kind of outcome."""
        if isinstance(outcome, Targets):
            outcome = outcome.within(source.family.support)
        if any(outcome.scales):
            source = source.for_curved_means()
        kind: type[Prediction] = Prediction
        is_dense = isinstance(source, DenseSource)
        while narrower := [
            own for own in kind.__subclasses__() if own.is_dense == is_dense and own.serves(outcome)
        ]:
            kind = narrower[0]
        return kind(source, rows, outcome)

    @classmethod
    @abstractmethod
    def serves(cls, outcome: Classes | Targets) -> bool: ...

    @staticmethod
    def from_outputs(family: Family, outputs: Tensor, axis: int = -1) -> Prediction:
        """From any framework's raw outputs, shaped (draws, rows, family.size).

        With more axes, such as pixels, the prediction is dense. `axis` is the one of `outputs`
        that holds the family's.
        """
        elements, layout = stored_outputs(family, outputs, axis)
        return Prediction.from_elements(elements, layout)

    @staticmethod
    def from_elements(elements: BatchedOutputs, layout: Layout) -> Prediction:
        rows = Rows.complete(len(elements) // layout.count)
        return Prediction.of(laid_out(elements, layout), rows, unnamed_outcome(elements.family))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Chosen) -> Self:
        """The prediction for some rows, chosen by position, slice or mask."""
        return type(self)(self.source, self.rows[rows], self.outcome)

    def __repr__(self) -> str:
        title = f"Prediction of {self.outcome.name} for {len(self):,} rows"
        if not len(self):
            return title
        return f"{title}\n{self[:5].to_frame()}" + ("\n..." if len(self) > 5 else "")

    # What users ask.

    @abstractmethod
    def expected(self) -> Array:
        """(rows, classes or targets): the probabilities, or the means."""

    @abstractmethod
    def log_prob(self, y: ArrayLike) -> Array:
        """(rows,): the log probability, or log density in the outcome's own units, of `y`."""

    @abstractmethod
    def sample(self, n: int, random_state: Seed = 0) -> Array:
        """(n, rows): outcomes. One sample's rows share a draw of the model and of each group's
        effect, and their errors run `along` together."""

    @abstractmethod
    def draws(self, n: int) -> Array:
        """(n, rows, ...): m under n draws, each shared by all rows, averaged over the fills.

        Past the number of draws that the model keeps, they repeat.
        """

    @abstractmethod
    def plot(self, row: Chosen = ALL, ax: Axes | None = None) -> Axes:
        """Draw the prediction for the row at this position. A slice or a mask, or by default all
        the rows, gives a track `along` depth or time."""

    def uncertainty(self) -> pd.DataFrame:
        """Three variances that add up to the outcome's.

        noise: the mean of v. Better inputs would shrink it.
        model: the variance between draws, of m's mean over the fills. More training rows would
            shrink it. A single draw cannot tell, so it is then NaN.
        missing: the mean over draws, of m's variance between fills. Answering the blanks would
            remove it.
        """
        return pd.DataFrame(self._uncertainty_columns(), index=self.rows.index)

    def average(self, by: ArrayLike | None = None, level: float = 0.9) -> pd.DataFrame:
        """The average outcome over the rows: its `mean`, and the `lower` and `upper` of its range.

        `by` has a label for each row, such as its zone, and gives a line for each. For a yes/no
        it is the share, so net to gross is `at_least(0.2).average(by=zone)`. Several classes or
        targets get a line each. The range allows for errors that go together, as `sample` does.
        """
        levels = tails(level)
        zones = Zones.of(by, self.rows.index)
        totals = zones.no_totals(AVERAGED_SAMPLES, self.expected().shape[1])
        for positions, samples in self._samples(AVERAGED_SAMPLES, random_state=0):
            zones.add(totals, positions, self._as_amounts(samples))
        return zones.table(self.expected(), totals, levels, self.outcome)

    def novelty(self) -> Array:
        """(rows,), from 0 to 1: the share of familiar rows that are more typical than this one, on
        the answers given. It is NaN for inputs that are no table."""
        return self.notes().get("novelty", np.full(len(self), np.nan))

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """The estimates with their intervals at `level`, the uncertainty, and notes on inputs."""
        columns = self._estimate_columns(level) | self._uncertainty_columns() | self.notes()
        return pd.DataFrame(columns, index=self.rows.index)

    def at_least(self, value: Label, target: str | None = None) -> Prediction:
        """The yes/no prediction of whether the outcome is `value` or higher.

        `value` is a number, or the label of an ordered class. `target` names one of several. Where
        the training outcomes were rounded, so is this one: a score of 10 or more starts at 9.5.

        >>> from howsure.families import Gaussian
        >>> Prediction.from_outputs(Gaussian(), [[[0.0, 0.0]]]).at_least(1.0).proba().round(2)
        array([[0.84, 0.16]])
        """
        return self._reaches(Threshold.of(self.outcome, True, value, target))

    def at_most(self, value: Label, target: str | None = None) -> Prediction:
        """As `at_least`, for `value` or lower. For a time to an event, it is the risk by then."""
        return self._reaches(Threshold.of(self.outcome, False, value, target))

    def _reaches(self, threshold: Threshold) -> Prediction:
        self.source.family.require_noise()
        source = ThresholdSource(self.source, threshold)
        return Prediction.of(source, self.rows, threshold.as_outcome())

    # What scores are built on.

    @property
    def elements(self) -> Prediction:
        """The same, with a row for each element. Only a dense prediction has several in a row."""
        return self

    def notes(self) -> dict[str, Array]:
        """The last columns of `to_frame`, which say what was amiss with each row's inputs."""
        return self.rows.notes(self.source.doubts(self.rows.places))

    def by_element(self, y: Any, sample_weight: Any) -> tuple[Any, Array]:
        """The user's outcomes and weights, for `elements`."""
        return y, as_weights(sample_weight, len(self))

    @abstractmethod
    def log_likelihood(self, observed: Observations) -> Array:
        """(rows,): `log_prob` of outcomes as the model reads them, which may be intervals."""

    def in_one_pass(self, question: Callable[[Self, Array], Results]) -> Results:
        """Put several questions to the prediction, and run the model only once.

        `question(part, positions)` is given the prediction for one block of rows at a time.
        """

        def on_block(distribution: Distribution, positions: Array) -> Results:
            part = type(self)(self.source, self.rows.take(positions), self.outcome, distribution)
            return question(part, positions)

        return self._gather(on_block)

    def map(self, question: Callable[[Distribution, Array], Array]) -> Array:
        """Run `question(distribution, positions)` on every block, and join its results by row."""
        return self._gather(lambda *block: {"result": question(*block)})["result"]

    # How questions are run.

    def _gather(self, question: Callable[[Distribution, Array], Results]) -> Results:
        """`map` for several results. Batches run on all cores."""
        if self._held is not None:
            return question(self._held, np.arange(len(self)))

        def on_batch(positions: Array) -> list[tuple[Array, Results]]:
            done = []
            for block in self.source.blocks(self.rows.places[positions]):
                own, positions = positions[: len(block)], positions[len(block) :]
                done.append((own, question(Distribution(block, self.outcome.scales), own)))
            return done

        joined: dict[str, Array] = {}
        with progress("Predicting", len(self)) as advance:
            for done in each(on_batch, self._batches()):
                for positions, results in done:
                    for name, values in results.items():
                        if name not in joined:
                            joined[name] = np.empty((len(self), *values.shape[1:]), values.dtype)
                        joined[name][positions] = values
                    advance(len(positions))
        return joined

    def _batches(self) -> list[Array]:
        """The rows' positions. Complete rows go apart from the others, as they need no fills; and
        so do those away from the training data."""
        self._require_rows()
        batches, are_far = [], self.source.are_far(self.rows.places)
        for has_blanks, is_far in product((False, True), repeat=2):
            positions = np.flatnonzero(((self.rows.blanks > 0) == has_blanks) & (are_far == is_far))
            # In the source's order, as it may make neighbouring rows together.
            positions = positions[np.argsort(self.rows.places[positions], kind="stable")]
            size = self.source.rows_per_batch(has_blanks)
            batches += [positions[part] for part in slices(len(positions), size)]
        return batches

    def _require_rows(self) -> None:
        if not len(self):
            raise HowsureError("There are no rows to predict.")

    def _parts(self) -> VarianceParts:
        """The one result that is kept, as nearly every question needs it and it is small."""
        if self._known_parts is None:
            results = self._gather(lambda distribution, _: distribution.parts()._asdict())
            self._known_parts = VarianceParts(**results)
        return self._known_parts

    def _map_with_parts(self, question: Callable[[Distribution], Array]) -> Array:
        """`map`, which keeps the variance parts on the way, so that `to_frame` takes one pass."""
        if self._known_parts is not None:
            return self.map(lambda distribution, _: question(distribution))

        def both(distribution: Distribution, positions: Array) -> Results:
            return {"result": question(distribution), **distribution.parts()._asdict()}

        results = self._gather(both)
        self._known_parts = VarianceParts(*(results[name] for name in VarianceParts._fields))
        return results["result"]

    # What the subclasses share.

    @abstractmethod
    def _estimate_columns(self, level: float) -> dict[str, Array]: ...

    @abstractmethod
    def _variance_columns(self, parts: dict[str, Array]) -> dict[str, Array]:
        """From variances shaped (rows, targets or classes), to the columns of a table."""

    def _uncertainty_columns(self) -> dict[str, Array]:
        _, noise, model, missing = self._parts()
        model = np.where(self._have_one_draw()[:, None], np.nan, model)
        return self._variance_columns({"noise": noise, "model": model, "missing": missing})

    def _interval_of_means(self, level: float) -> tuple[Array, Array]:
        """The central interval of m over draws and fills, as two (rows, targets or classes)."""
        levels = tails(level)
        ends = self._map_with_parts(lambda own: _quantiles(own.pair_means(), levels))
        ends[self._have_one_draw()] = np.nan
        return ends[..., 0], ends[..., 1]

    def _have_one_draw(self) -> Array:
        """The rows whose `model` part cannot be told."""
        if self.source.draws > 1:
            return np.zeros(len(self), bool)
        return ~self.source.are_far(self.rows.places)

    def _draws(self, n: int) -> Array:
        require_count("n", n)
        by_row = self.map(lambda own, _: own.means_by_draw()[:, np.arange(n) % own.block.draws])
        return by_row.swapaxes(0, 1)

    def _sample(self, n: int, random_state: Seed) -> Array:
        """(n, rows, ...)."""
        require_count("n", n)
        joined = np.empty(0)
        for positions, samples in self._samples(max(n, LEAST_SAMPLES), random_state):
            if not joined.size:
                joined = np.empty((len(self), n, *samples.shape[2:]), samples.dtype)
            joined[positions] = samples[:, :n]
        return joined.swapaxes(0, 1)

    def _samples(self, n: int, random_state: Seed) -> Iterator[tuple[Array, Array]]:
        """Some rows at a time: their positions, and their samples (rows, n, ...)."""
        self.source.family.require_noise()
        self._require_rows()
        rng, outcome = np.random.default_rng(random_state), self.outcome
        targets = outcome.series if isinstance(outcome, Classes) else len(outcome.names)
        draws, seed = rng.integers(2**31, size=n), int(rng.integers(2**63))
        noise, fills = (Series(own, n * targets, rng) for own in self.rows.neighbours.dependence)
        order, distances = self.rows.in_series()
        for part in slices(len(self), SAMPLES_AT_ONCE // (n * targets) + 1):
            errors = [own.next(distances[part]).reshape(-1, n, targets) for own in (noise, fills)]
            on_block = partial(self._sampled_block, Chance(draws, *errors), [seed, part.start])
            yield order[part], self[order[part]].map(on_block)

    def _sampled_block(
        self, chance: Chance, seed: list[int], distribution: Distribution, positions: Array
    ) -> Array:
        # A stream for each block, so that the order in which threads run does not matter.
        rng = np.random.default_rng([*seed, positions[0]])
        own = Chance(chance.draws, chance.noise[positions], chance.fills[positions])
        if isinstance(self.outcome, Classes):
            return sampled_classes(distribution, own, self.outcome.order)
        samples = sampled_numbers(distribution, own, rng)
        for target, scale in enumerate(self.outcome.scales):
            if scale:
                samples[..., target] = scale.outcome(samples[..., target])
        return samples

    def _as_amounts(self, samples: Array) -> Array:
        """(rows, n, classes or targets), whose mean over the samples is `expected`."""
        if isinstance(self.outcome, Classes):
            return np.asarray(samples[..., None] == np.arange(len(self.outcome.labels)))
        return np.minimum(samples, self.outcome.follow_up) if self.outcome.is_time else samples


def is_one(row: Chosen) -> TypeGuard[int]:
    return isinstance(row, Integral)


def tails(level: float) -> Array:
    """The probabilities at the two ends of a central interval."""
    if not 0 < level < 1:
        raise HowsureError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")
    return np.array([(1 - level) / 2, (1 + level) / 2])


def _quantiles(values: Array, levels: Array) -> Array:
    """From (rows, n, k) to (rows, k, levels), as `np.quantile` with `method="hazen"` gives them.

    A full sort is several times quicker than that function's partition.
    """
    ordered = np.sort(values.swapaxes(1, 2), axis=-1)
    count = ordered.shape[-1]
    places = np.clip(levels * count - 0.5, 0, count - 1)
    below = ordered[..., np.floor(places).astype(int)]
    above = ordered[..., np.ceil(places).astype(int)]
    return np.asarray(below + (above - below) * (places % 1))
