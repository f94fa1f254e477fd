"""What a model remembers, besides how to predict. It is counts and words, and never rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from howsure.arrays import Array
from howsure.columns import Classes, Targets
from howsure.errors import counted
from howsure.model.digest import digest_of
from howsure.model.training import Training


@dataclass(frozen=True, eq=False)
class Cohort:
    """The training table."""

    rows: int  # with an outcome
    blank_outcomes: int
    class_counts: tuple[int, ...]  # empty for a number
    blank_shares: Array  # by column
    notes: tuple[str, ...]
    weighted: bool
    group: str | None  # the column that named each row's site, well or person
    censored_rows: int = 0  # whose outcome is not exact; for a time, those that had no event
    digest: str | None = None  # see `digest`; a model of format 1 has none
    later_digests: tuple[str, ...] = ()  # of the tables of recalibrations and histories

    @classmethod
    def of(cls, data: Training, weighted: bool) -> Self:
        classes = data.y[data.known] if isinstance(data.outcome, Classes) else np.zeros(0)
        is_censored = data.observed.lower < data.observed.upper
        if isinstance(data.outcome, Targets) and data.outcome.is_time:
            is_censored = np.isposinf(data.observed.upper)
        return cls(
            rows=int(data.known.sum()),
            blank_outcomes=int((~data.known).sum()),
            class_counts=tuple(np.bincount(classes.astype(int)).tolist()),
            blank_shares=data.cells.blank.mean(axis=1),
            notes=tuple(data.notes),
            weighted=weighted,
            group=data.schema.groups.name if data.schema.groups else None,
            censored_rows=int(is_censored.reshape(len(data.y), -1).any(axis=1).sum()),
            digest=digest_of(data.cells, data.observed),
        )

    def was_trained_on(self, digest: str) -> bool:
        return digest == self.digest

    def has_learned_from(self, digest: str) -> bool:
        return digest in (self.digest, *self.later_digests)


@dataclass(frozen=True)
class Wording:
    """What to call things on a page. Labels, units and levels go by the column's name.

    Attributes:
        levels: a column's levels, in the order to show them.
        sections: by heading, the columns under it.
        cases: what the rows are, in the plural, such as "people".
        notice: a sentence for the top of the page.
    """

    title: str
    labels: dict[str, str]
    units: dict[str, str]
    levels: dict[str, list[str]] = field(default_factory=dict)
    sections: dict[str, list[str]] = field(default_factory=dict)
    cases: str = ""
    notice: str = ""

    @classmethod
    def of(cls, attrs: Mapping[str, object], names: list[str]) -> Self:
        """From a DataFrame's `attrs`, for these columns alone."""

        def entries(kind: str) -> Mapping[object, object]:
            given = attrs.get(kind)
            return given if isinstance(given, Mapping) else {}

        def texts(kind: str) -> dict[str, str]:
            return {name: str(entries(kind)[name]) for name in names if name in entries(kind)}

        def lists(kind: str) -> dict[str, list[str]]:
            pairs = entries(kind).items()
            return {
                str(k): list(map(str, own)) for k, own in pairs if isinstance(own, list | tuple)
            }

        return cls(
            title=str(attrs.get("title", "")),
            labels=texts("labels"),
            units=texts("units"),
            levels={name: own for name, own in lists("levels").items() if name in names},
            sections={
                heading: [name for name in own if name in names]
                for heading, own in lists("sections").items()
            },
            cases=str(attrs.get("cases", "")),
            notice=str(attrs.get("notice", "")),
        )


class Score(NamedTuple):
    estimate: float
    lower: float
    upper: float
    baseline: float


@dataclass(frozen=True)
class Validation:
    """The headline of an evaluation, kept for `howsure show` and the web page.

    `findings` are its sentences, with the verdict first.
    """

    rows: int
    scores: dict[str, Score]
    findings: tuple[str, ...]
    method: str = ""  # such as "5-fold cross-validation"; empty for rows that were held out
    caution: str = ""  # what must be read beside any result, if anything

    @property
    def basis(self) -> str:
        """Such as "254 rows, by 5-fold cross-validation"."""
        return counted(self.rows, "row") + (f", by {self.method}" if self.method else "")
