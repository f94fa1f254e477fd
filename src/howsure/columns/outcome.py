"""What is to be predicted: classes or numbers."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from howsure.arrays import Array
from howsure.columns.censoring import Censoring
from howsure.columns.codes import CODE_FORMS, codes_for, is_among, remedy, suspects, written
from howsure.columns.labels import TRUTH, Label, is_yes_no, match, merged_spellings, spelling, tally
from howsure.columns.number import recording_step
from howsure.columns.parsing import as_typed, commonest_unit, finite_numbers, in_unit, limit_signs
from howsure.columns.table import each_column, first_of
from howsure.columns.times import learn_follow_up, looks_like_times, true_times
from howsure.errors import HowsureError, counted, listed, require_choice
from howsure.families import Observations, Support
from howsure.scales import Bounds, Rounding, Scale

MOST_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Classes:
    """Sorted labels. `event` is the place of the one whose probability is *the* risk, if any."""

    name: str
    labels: tuple[Label, ...]
    event: int | None
    ranks: tuple[int, ...] = ()  # of each label, if the classes were declared as ordered

    scales: ClassVar[tuple[Scale, ...]] = ()  # only numbers have any

    @property
    def order(self) -> Array:
        """The labels' places, from the lowest class to the highest if they are ordered."""
        return np.argsort(self.ranks) if self.ranks else np.arange(len(self.labels))

    @property
    def series(self) -> int:
        """How many normal variables decide a class: one, unless there are several unordered."""
        return 1 if self.ranks or len(self.labels) == 2 else len(self.labels)

    @classmethod
    def learn(cls, outcome: pd.DataFrame, event: Any = None) -> Self:
        if outcome.shape[1] != 1:
            raise HowsureError(f"A classifier predicts one column, and y has {outcome.shape[1]}.")
        name, series = outcome.columns[0], outcome.iloc[:, 0]
        if series.dtype.kind == "f":
            values = finite_numbers(series, f"The outcome {name!r}")
            if (fractional := values % 1 > 0).any():
                raise HowsureError(
                    f"Unknown label type: the outcome {name!r} is continuous, with a fraction "
                    f"{first_of(series, fractional)}. A classifier needs classes."
                )
        labels = list(tally(series))
        if is_yes_no(labels):
            labels = list({TRUTH[spelling(label)]: label for label in reversed(labels)}.values())
        if not labels:
            raise HowsureError(f"The outcome {name!r} is blank in every row.")
        if len(labels) == 1:
            raise HowsureError(
                f"The outcome {name!r} has one class only ({listed(labels)}), and it takes two."
            )
        if len(labels) > MOST_CLASSES:
            raise HowsureError(
                f"The outcome {name!r} has {len(labels):,} classes; the limit is {MOST_CLASSES:,}."
            )
        if any(isinstance(label, str) for label in labels):
            labels = [str(label) for label in labels]
        classes = cls.of(name, tuple(sorted(labels)), event)
        if getattr(series.dtype, "ordered", False):
            places = match(pd.Series(series.dtype.categories), classes.labels)[0]
            order = pd.unique(places[~np.isnan(places)])
            return replace(classes, ranks=tuple(np.argsort(order).tolist()))
        return classes

    @classmethod
    def of(cls, name: str, labels: tuple[Label, ...], event: Any = None) -> Self:
        if event is None:
            return cls(name, labels, _reads_as_yes(labels))
        place = match(pd.Series([event]), labels)[0][0]
        if np.isnan(place):
            raise HowsureError(f"The event {event!r} is not a class of {name!r}: {listed(labels)}.")
        if len(labels) > 2:
            raise HowsureError(f"An event needs two classes, and {name!r} has {len(labels)}.")
        return cls(name, labels, int(place))

    def read(self, outcome: pd.DataFrame) -> Array:
        """(rows,): each row's class as its place in `labels`, or NaN for a blank."""
        series = outcome.iloc[:, 0]
        places, unknown = match(series, self.labels)
        if unknown.any():
            raise HowsureError(
                f"The outcome holds an unknown class {first_of(series, unknown)}. "
                f"The classes are {listed(self.labels)}."
            )
        return places

    def observe(self, outcome: pd.DataFrame) -> Observations:
        return Observations.exactly(self.read(outcome))

    def notes(self, outcome: pd.DataFrame) -> list[str]:
        """On the spellings that `read` takes for one class."""
        merged = merged_spellings(outcome.iloc[:, 0], self.labels)
        if not merged or is_yes_no(self.labels):
            return []
        return [f"The outcome {self.name!r}: spellings are merged: {merged}."]

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    def place(self, label: Any) -> int | None:
        """Of this label. Without one: of the event, of the second of two classes, or None."""
        if label is not None:
            return int(self.read(pd.DataFrame([label]))[0])
        return int(self.event != 0) if len(self.labels) == 2 else None

    @property
    def written(self) -> list[str]:
        """The labels as text. A blank turns a column of 0 and 1 into floats, which reads badly."""
        return [spelling(k) if isinstance(k, float) else str(k) for k in self.labels]

    def title(self, place: int) -> str:
        """A class in words, such as `depressed = yes`."""
        return f"{self.name} = {self.written[place]}"


def _reads_as_yes(labels: tuple[Label, ...]) -> int | None:
    """The 1 of codes such as 1 and 2 could mean either answer, so it needs its 0."""
    keys = [spelling(label) for label in labels]
    yes = {"yes", "true", "y", "1"} if is_yes_no(labels) or "-1" in keys else {"yes", "true"}
    places = [place for place, key in enumerate(keys) if key in yes]
    return places[0] if len(labels) == 2 and len(places) == 1 else None


@dataclass(frozen=True, eq=False)
class Targets:
    """One or more numbers.

    Attributes:
        scales: for each target, its bounds, and any warp that the model learned.
        codes: for each target, the values that would be codes beside those of training.
        roundings: for each target, what its recorded values stand for.
        is_time: whether the one target is a time to an event. See `times`.
        censoring: the two columns that the one target came in, if it did.
    """

    names: tuple[str, ...]
    scales: tuple[Scale, ...]
    codes: tuple[Array, ...] = ()
    roundings: tuple[Rounding, ...] = ()
    is_time: bool = False
    censoring: Censoring | None = None

    @classmethod
    def learn(
        cls, outcome: pd.DataFrame, bounds: object = "auto", censoring: Censoring | None = None
    ) -> Self:
        """`bounds` is the regressors' setting: for all the targets, or by name."""
        names, recorded = tuple(outcome.columns), _recorded(outcome)
        codes = tuple(codes_for(np.sort(recorded[:, t].finite_ends)) for t in range(len(names)))
        had_censoring = np.isposinf(recorded.upper).any()
        recorded = cls(names, (), codes)._without_codes(recorded)
        if had_censoring and censoring and not np.isposinf(recorded.upper).any():
            raise HowsureError(
                f"Every row without an event has a code such as 999 for its {names[0]!r}. Give the "
                "time for which each was followed instead, or all risks would be far too high."
            )
        y = recorded.points
        known = y[has_outcome(y)]
        if not len(known):
            raise HowsureError(f"The outcome {listed(names)} is blank in every row.")
        settings = _bounds_by_target(bounds, names)
        is_auto = isinstance(settings[0], str)
        if censoring and (censoring.has_status or (is_auto and looks_like_times(recorded))):
            if not is_auto:
                raise HowsureError(
                    f"{names[0]!r} is a time to an event, which runs from 0 to the longest "
                    "follow-up, and takes no other bounds."
                )
            follow_up, rounding = learn_follow_up(names[0], recorded)
            return cls(names, (Scale(follow_up),), codes, (rounding,), True, censoring)
        learned = [
            _bounds_and_rounding(names[t], recorded[:, t], settings[t]) for t in range(len(names))
        ]
        scales, roundings = zip(*((Scale(own), rounding) for own, rounding in learned), strict=True)
        return cls(names, scales, codes, roundings, censoring=censoring)

    @property
    def steps(self) -> tuple[float, ...]:
        """For each target, the step that it was recorded in, or 0 if that is not known."""
        return tuple(rounding.step for rounding in self.roundings)

    @property
    def follow_up(self) -> float:
        """The longest in training, for a time. Nothing is known past it."""
        return self.scales[0].bounds.high

    @property
    def name(self) -> str:
        return ", ".join(self.names)

    def place(self, name: Any) -> int:
        """Of this target, or else of the first."""
        require_choice("The target", name, [None, *self.names])
        return 0 if name is None else self.names.index(name)

    def observe(self, outcome: pd.DataFrame) -> Observations:
        """(rows, targets), with NaN for a blank."""
        recorded = self._without_codes(_recorded(outcome))
        if self.is_time:
            return true_times(self.name, recorded, self.roundings[0], self.follow_up)
        return recorded

    def with_shared_as_intervals(self, observed: Observations) -> Observations:
        """For the first target, shaped (rows,); see `Rounding`.

        A flexible density would otherwise win by putting spikes on the values that rows share. An
        interval's probability cannot be won so, and is comparable with that of a count.
        """
        if self.is_time:  # `observe` has done so
            return observed
        down, up = self.roundings[0].reach(observed.lower, of_all=False)
        is_shared = (observed.lower == observed.upper) & (up > 0)
        lower = np.where(is_shared, observed.lower - down, observed.lower)
        # Just short of the next one's interval, so that a count on the boundary is not in both.
        upper = np.where(is_shared, np.nextafter(observed.upper + up, -np.inf), observed.upper)
        return Observations.between(lower, upper)

    def within(self, support: Support) -> Self:
        """Without any floor that a family with this support keeps to by itself."""

        def needed(scale: Scale) -> Scale:
            if not -np.inf < scale.bounds.low <= support.lowest:
                return scale
            return replace(scale, bounds=replace(scale.bounds, low=-np.inf, low_gap=0.0))

        return replace(self, scales=tuple(needed(scale) for scale in self.scales))

    def excludes(self, y: Array) -> Array:
        """Which of (..., targets) the bounds rule out."""
        by_target = [scale.bounds.excludes(y[..., t]) for t, scale in enumerate(self.scales)]
        return np.stack(by_target, axis=-1)

    def notes(self, outcome: pd.DataFrame) -> list[str]:
        """On the values that `observe` takes for codes, on those that might be, and on those that
        lie beyond a bound."""
        recorded, notes = _recorded(outcome), []
        y = np.where(self._coded(recorded.upper), recorded.upper, recorded.points)
        for name, values, coded in zip(self.names, y.T, self._coded(y).T, strict=True):
            if coded.any():
                notes.append(
                    f"The outcome {name!r}: {written(values[coded])} is taken for a code, and "
                    f"counts as blank in {counted(int(coded.sum()), 'row')}."
                )
            # A lone 7 or 9 in the tail of a count is too common to be worth a word.
            doubtful = suspects(np.unique(values[~coded & ~np.isnan(values)]))
            if len(doubtful := doubtful[is_among(doubtful, CODE_FORMS)]):
                notes.append(
                    f"The outcome {name!r}: {written(doubtful)} may be a code for a missing "
                    f"answer. {remedy(name, doubtful[0])}"
                )
        for name, values, scale in zip(
            self.names, np.where(self._coded(y), np.nan, y).T, self.scales, strict=True
        ):
            if count := int(scale.bounds.is_beyond(values).sum()):
                notes.append(
                    f"The outcome {name!r} lies outside {scale.bounds.low:.6g} to "
                    f"{scale.bounds.top:.6g} in {counted(count, 'row')}. The model allows no such "
                    "value, and counts it as one at the bound. To allow it, fit with wider bounds."
                )
        return notes

    def _without_codes(self, recorded: Observations) -> Observations:
        """A code leaves its end of the interval open, and two open ends are a blank."""
        lower = np.where(self._coded(recorded.lower), -np.inf, recorded.lower)
        upper = np.where(self._coded(recorded.upper), np.inf, recorded.upper)
        is_blank = np.isinf(lower) & np.isinf(upper)
        lower[is_blank] = upper[is_blank] = np.nan
        return Observations.between(lower, upper)

    def _coded(self, y: Array) -> Array:
        coded = np.zeros(y.shape, dtype=bool)
        for place, codes in enumerate(self.codes):
            coded[:, place] = is_among(y[:, place], codes)
        return coded


def on_latent_scale(
    observed: Observations, scales: tuple[Scale, ...]
) -> tuple[Observations, Array]:
    """What is known of the latent variables, from outcomes shaped (rows,) or (rows, targets).

    Also gives (rows,): what to add to a latent log likelihood, to have it in the user's units.
    """
    shape, log_slopes = observed.lower.shape, np.zeros(len(observed.lower))
    lower, upper = (
        np.array(ends, float).reshape(-1, len(scales)) for ends in (observed.lower, observed.upper)
    )
    for target, scale in enumerate(scales):
        slopes = scale.slope(lower[:, target])
        lower[:, target], upper[:, target] = scale.latent_interval(
            lower[:, target], upper[:, target]
        )
        log_slopes += np.log(np.where(lower[:, target] == upper[:, target], slopes, 1))
    return Observations.between(lower.reshape(shape), upper.reshape(shape)), log_slopes


def _bounds_by_target(bounds: object, names: tuple[str, ...]) -> list[object]:
    if not isinstance(bounds, Mapping):
        return [bounds] * len(names)
    for name in bounds:
        require_choice("A name in bounds", name, list(names))
    return [bounds.get(name, "auto") for name in names]


def _bounds_and_rounding(
    name: str, recorded: Observations, setting: object
) -> tuple[Bounds, Rounding]:
    """Of one target that is no time."""
    values = recorded.finite_ends
    if not len(values):
        raise HowsureError(f"The outcome {name!r} is blank in every row.")
    if values.min() == values.max():
        rows = int(has_outcome(recorded.points).sum())
        raise HowsureError(
            f"The outcome {name!r} is {values[0]:g} in all {counted(rows, 'sample')}, "
            "so there is nothing to learn."
        )
    if recorded.has_intervals and isinstance(setting, str) and setting == "auto":
        setting = (0 if values.min() >= 0 else None, None)  # rows at a limit are no pile
    exact = recorded.lower[recorded.lower == recorded.upper]
    rounding = Rounding.learn(exact, recording_step(np.unique(values)))
    bounds = Bounds.learn(setting, name, exact, rounding)
    if recorded.has_intervals:
        bounds.require_within(name, values)
    return bounds, rounding


def _recorded(outcome: pd.DataFrame) -> Observations:
    """(rows, targets), from numbers, limits such as <2.0, or intervals."""

    def ends(name: str) -> tuple[Array, Array]:
        if isinstance(intervals := outcome[name].array, pd.arrays.IntervalArray):
            return intervals.left.to_numpy(float), intervals.right.to_numpy(float)
        series = as_typed(outcome[name])
        series = in_unit(series, commonest_unit(series))
        y, signs = finite_numbers(series, f"The outcome {name!r}"), limit_signs(series)
        # The ends are closed, and a count of <5 is not 5.
        y = np.where(signs == "<", np.nextafter(y, -np.inf), y)
        y = np.where(signs == ">", np.nextafter(y, np.inf), y)
        is_below, is_above = np.isin(signs, ["<", "<=", "≤"]), np.isin(signs, [">", ">=", "≥"])
        return np.where(is_below, -np.inf, y), np.where(is_above, np.inf, y)

    lower, upper = np.stack(each_column(ends, outcome.columns), axis=-1)
    return Observations.between(lower, upper)


def as_outcome(y: Any, rows: int, several: bool = False) -> pd.DataFrame:
    """`y` as a table. Its rows match those of X by position."""
    if y is None:
        raise HowsureError("fit requires y to be passed, but the target y is None.")
    if hasattr(y, "to_pandas"):
        y = y.to_pandas()
    if not isinstance(y, pd.Series | pd.DataFrame | pd.Categorical | list):
        y = y if isinstance(y, np.ma.MaskedArray) else np.asarray(y)
    if np.ndim(y) not in (1, 2):
        raise HowsureError(f"y must have one value for each row, and its shape is {np.shape(y)}.")
    if np.ndim(y) == 2 and np.shape(y)[1] == 1 and not several:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    outcome = pd.DataFrame(y).infer_objects()
    if len(outcome) != rows:
        raise HowsureError(f"X has {rows:,} rows, and y has {len(outcome):,}.")
    if outcome.columns.equals(pd.RangeIndex(width := outcome.shape[1])):
        return outcome.set_axis(["y"] if width == 1 else [f"y{i}" for i in range(width)], axis=1)
    return outcome.rename(columns=lambda name: str(name) or "y")


def has_outcome(y: Array) -> Array:
    """Which rows have an outcome: with several targets, any one of them."""
    return np.asarray(~np.isnan(y).all(axis=tuple(range(1, y.ndim))))
