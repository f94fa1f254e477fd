"""The columns of a model: learned from the training table, then found again in any other."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from howsure.arrays import Array, spans_of
from howsure.columns.category import Category
from howsure.columns.codebook import Codebook
from howsure.columns.codes import forms_beyond, without
from howsure.columns.groups import UNNAMED, Groups
from howsure.columns.kinds import Column as Column
from howsure.columns.kinds import learn_column, learn_position
from howsure.columns.labels import Label, fold_name
from howsure.columns.number import Number
from howsure.columns.parsing import unit_of_input
from howsure.columns.skips import Skip, settled
from howsure.columns.table import as_table, each_column
from howsure.columns.ticks import Ticks
from howsure.columns.treatment import learn_treatment, with_terms_for
from howsure.errors import HowsureError, counted, hint, listed

MOST_TERMS = 50_000


@dataclass(frozen=True, eq=False)
class Cells:
    """A table as a model reads it. `values` is (columns, rows), with NaN for a blank, and for a
    cell that is `skipped` because its question does not apply."""

    values: Array
    unfamiliar: Array
    index: pd.Index
    groups: Array | None = None  # see Groups.read
    skipped: Array | None = None
    along: Array | None = None  # each row's depth or time

    @cached_property
    def blank(self) -> Array:
        blank = np.isnan(self.values)
        return blank if self.skipped is None else blank & ~self.skipped

    @property
    def need_fills(self) -> Array:
        """(rows,): which have a blank or a skipped cell."""
        return np.asarray(np.isnan(self.values).any(axis=0))

    def __getitem__(self, rows: Array) -> Cells:
        groups = None if self.groups is None else self.groups[rows]
        skipped = None if self.skipped is None else self.skipped.take(rows, axis=1)
        values, unfamiliar = self.values.take(rows, axis=1), self.unfamiliar.take(rows, axis=1)
        along = None if self.along is None else self.along[rows]
        return Cells(values, unfamiliar, self.index[rows], groups, skipped, along)

    def as_one_new_group(self) -> Cells:
        if self.groups is None:
            return self
        return replace(self, groups=np.full(len(self.index), UNNAMED))


@dataclass(frozen=True, eq=False)
class Schema:
    """A column becomes one or more *terms*: standardised numbers and indicators of levels."""

    names: tuple[str, ...]  # of every column of the training table, in use or not
    named: bool
    columns: tuple[Column, ...]
    left_out: dict[str, str]  # the reason, by name
    groups: Groups | None
    codes: dict[str, tuple[Label, ...]]  # what stands for a blank, by name
    _: KW_ONLY
    ticks: dict[str, Ticks] = field(default_factory=dict)  # tick-all answers, by name
    codebook: Codebook = field(default_factory=Codebook)
    skips: tuple[Skip, ...] = ()  # a gate's own come before those that it opens
    along: Number | None = None  # the depth or time, which is no input
    treatment: str | None = None  # the name of the column that is chosen, and not asked

    @classmethod
    def learn(
        cls,
        table: pd.DataFrame,
        named: bool,
        categorical: Any = None,
        group: Any = None,
        codes: dict[str, tuple[Label, ...]] | None = None,
        codebook: Codebook | None = None,
        as_written: bool = False,
        along: Any = None,
        treatment: Any = None,
        named_terms: Collection[str] = (),
    ) -> Self:
        """`as_written` is for an imputer, whose fills must be cells that the table could hold.

        Then rare labels are not pooled, and tick-all answers are not split.
        """
        declared, codes = names_in(table, categorical, "categorical"), codes or {}
        codebook = codebook or Codebook()
        grouping, running = one_name_in(table, group, "group"), one_name_in(table, along, "along")
        if running is not None and running == grouping:
            raise HowsureError(f"group and along both name {running!r}.")
        chosen = one_name_in(table, treatment, "treatment")
        if chosen is not None and chosen in (grouping, running):
            raise HowsureError(f"The treatment {chosen!r} cannot be the group or along as well.")
        groups = None if grouping is None else Groups.learn(grouping, table[grouping])
        if groups and len(groups.labels) < 2:
            raise HowsureError(f"Column {groups.name!r} needs two groups or more.")

        columns: list[Column] = []
        left_out, ticks, units = {}, {}, dict(codebook.units)

        def add(name: str) -> None:
            series = without(table[name], codes.get(name, ()))
            unit = units.get(name) or unit_of_input(series)
            found: Column | Ticks | str
            if name == chosen:
                found = learn_treatment(name, series)
            else:
                found = learn_column(name, series, unit, name in declared, as_written)
            if isinstance(found, str):
                left_out[name] = found
            elif isinstance(found, Ticks):
                ticks[name] = found
                columns.extend(found.columns(series))
            else:
                columns.append(
                    found if name == chosen else with_terms_for(found, named_terms, series)
                )
                units[name] = "" if isinstance(found, Category) else unit

        each_column(add, [name for name in table.columns if name not in (grouping, running)])
        position = None
        if running is not None:
            series = without(table[running], codes.get(running, ()))
            units[running] = units.get(running) or unit_of_input(series)
            position = learn_position(running, series, units[running])
        if not columns:
            reasons = "".join(f" {name!r}: {why}." for name, why in list(left_out.items())[:5])
            raise HowsureError(
                f"No column can serve as an input, in {counted(len(table), 'sample')}.{reasons}"
            )
        kept = {column.name: column.levels for column in columns if isinstance(column, Category)}
        kept |= dict.fromkeys([*left_out, *ticks], ())
        if groups:
            kept[groups.name] = tuple(groups.listed)
        codebook = replace(codebook, units=units).for_saving(kept)
        names = tuple(table.columns)
        schema = cls(
            names,
            named,
            tuple(columns),
            left_out,
            groups,
            codes,
            ticks=ticks,
            codebook=codebook,
            along=position,
            treatment=chosen,
        )
        if len(schema.terms) > MOST_TERMS:
            raise HowsureError(
                f"The columns and their levels make {len(schema.terms):,} terms, and the limit is "
                f"{MOST_TERMS:,}. Drop some columns."
            )
        return schema

    def leaving_out(self, names: list[str], why: str) -> Self:
        """A tick-all answer goes as a whole, as its boxes are blank together."""
        boxes = {box: name for name, own in self.ticks.items() for box in own.names}
        gone = dict.fromkeys((boxes.get(name, name) for name in names), why)
        return replace(
            self,
            columns=tuple(own for own in self.columns if boxes.get(own.name, own.name) not in gone),
            left_out=self.left_out | gone,
            ticks={name: own for name, own in self.ticks.items() if name not in gone},
            codebook=self.codebook.for_saving(dict.fromkeys(gone, ())),
        )

    @cached_property
    def treatment_place(self) -> int:
        """Among the columns, for a schema that has a treatment."""
        return [column.name for column in self.columns].index(str(self.treatment))

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """The training table's names, with each box in the place of its tick-all answer."""
        own = (self.ticks[name].names if name in self.ticks else [name] for name in self.names)
        return tuple(name for names in own for name in names)

    @cached_property
    def accepted(self) -> tuple[str, ...]:
        """The names that a new table may use: a tick-all answer's own, or its boxes'."""
        return tuple(dict.fromkeys([*self.names, *self.fields]))

    @cached_property
    def terms(self) -> list[str]:
        return [term for column in self.columns for term in column.terms]

    @cached_property
    def widths(self) -> Array:
        return np.array([len(column.centre) for column in self.columns])

    @cached_property
    def centre(self) -> Array:
        return np.concatenate([column.centre for column in self.columns])

    @cached_property
    def scale(self) -> Array:
        return np.concatenate([column.scale for column in self.columns])

    @cached_property
    def spans(self) -> list[slice]:
        """Each column's terms."""
        return spans_of(self.widths.tolist())

    def find(self, table: pd.DataFrame, named: bool, model: str = "the model") -> dict[str, str]:
        """The table's name for each training column, or box, that it has."""
        if not (named and self.named):
            if table.shape[1] != len(self.names):
                raise HowsureError(
                    f"X has {table.shape[1]} features, but {model} is expecting {len(self.names)} "
                    "features as input. Without names, columns match by position."
                )
            return dict(zip(self.names, table.columns, strict=True))
        others: dict[str, list[str]] = {}
        own, given = dict.fromkeys(self.accepted), set(table.columns)
        for name in table.columns:
            if name not in own:
                others.setdefault(fold_name(name), []).append(name)
        found = {}
        for name in own:
            near = [name] if name in given else others.get(fold_name(name), [])
            if len(near) > 1:
                raise HowsureError(f"Columns {listed(near)} could each be {name!r}. Keep one.")
            if near:
                found[name] = near[0]
        if table.shape[1] and not set(found).difference(self.left_out):
            raise HowsureError(
                f"The table has none of the model's columns ({listed(self.names)}). "
                f"It has {listed(table.columns)}."
            )
        return found

    def read(self, X: Any, model: str = "the model") -> Cells:
        """The cells of `X`. An absent column is blank."""
        table, named = as_table(X)
        found = self.find(table, named, model)
        given = Codebook.of(X).renamed(found)
        values = np.full((len(self.columns), len(table)), np.nan)
        unfamiliar = np.zeros(values.shape, dtype=bool)
        boxes: dict[str, tuple[Array, Array]] = {}
        for name, ticks in self.ticks.items():
            if name in found:
                boxes |= ticks.read(without(table[found[name]], self.codes.get(name, ())))

        def read_column(place: int) -> None:
            column = self.columns[place]
            if column.name in found:
                series = table[found[column.name]]
                values[place], unfamiliar[place] = self.cells(column, series, given)
            if column.name in boxes:
                ticked, unknown = boxes[column.name]
                values[place] = np.where(np.isnan(values[place]), ticked, values[place])
                unfamiliar[place] |= unknown

        each_column(read_column, range(len(self.columns)))
        groups = None
        if self.groups:
            name, absent = self.groups.name, pd.Series(np.nan, table.index)
            labels = table.get(found.get(name), absent)
            if self.codebook.labels.get(name):
                labels = self.codebook.as_labels(name, labels, tuple(self.groups.listed), given)
            groups = self.groups.read(labels)
        along = None
        if self.along:
            series = table.get(found.get(self.along.name), pd.Series(np.nan, table.index))
            along, _ = self.cells(self.along, series, given)
        return self.with_skips(Cells(values, unfamiliar, table.index, groups, along=along))

    def with_skips(self, cells: Cells) -> Cells:
        """An answer to a question that does not apply is unfamiliar, and is ignored."""
        if not self.skips:
            return cells
        values, skipped = settled(self.skips, self.columns, cells.values)
        unfamiliar = cells.unfamiliar | (skipped & ~np.isnan(cells.values))
        return replace(cells, values=values, unfamiliar=unfamiliar, skipped=skipped)

    def cells(
        self, column: Column, series: pd.Series, given: Codebook | None = None
    ) -> tuple[Array, Array]:
        """One column's cells, and which were unfamiliar. `given` is their own table's codebook."""
        series = without(series, self.codes.get(column.name, ()))
        if isinstance(column, Category):
            return column.read(self.codebook.as_labels(column.name, series, column.answers, given))
        cells, unfamiliar = column.read(self.codebook.as_amounts(column.name, series, given))
        if (scale := self.codebook.scale(column.name, given)) != 1:
            # A code has its form in the unit that it was written in.
            codes = forms_beyond(column.low / scale, column.high / scale)
            cells = np.where(np.isin(cells, codes * scale), np.nan, cells)
        return cells, unfamiliar

    def among(self, names: list[str]) -> tuple[dict[str, str], list[str]]:
        """A file's name for each input that it has; and a note on those that it lacks."""
        found = replace(self, named=True).find(pd.DataFrame(columns=names), True)
        inputs = [name for name in self.names if name not in self.left_out]
        for name, ticks in self.ticks.items():
            if name not in found and any(box in found for box in ticks.names):
                inputs = [*(other for other in inputs if other != name), *ticks.names]
        spare = [name for name in names if name not in found.values()]
        absent = [name for name in inputs if name not in found]
        near = [f" {name!r}:{tip}" for name in absent[:30] if (tip := hint(name, spare))]
        notes = [f"Absent, and so blank: {listed(absent, 30)}.{''.join(near)}"] if absent else []
        return {name: found[name] for name in inputs if name in found}, notes

    def flags(self, cells: Cells) -> tuple[list[str], Array, Array]:
        """The names of all inputs, the group included; and which are blank, and unfamiliar."""
        names = [column.name for column in self.columns]
        if self.groups is None or cells.groups is None or not self.groups.is_input:
            return names, cells.blank, cells.unfamiliar
        blank, new = np.isnan(cells.groups), (cells.groups < 0) & bool(self.groups.labels)
        return (
            [*names, self.groups.name],
            np.vstack([cells.blank, blank]),
            np.vstack([cells.unfamiliar, new]),
        )

    def fates(self, cells: Cells) -> Counter[tuple[str, str]]:
        """How many cells were unfamiliar, by input and by what became of them."""
        names, blank, unfamiliar = self.flags(cells)
        found: Counter[tuple[str, str]] = Counter()
        for place in np.flatnonzero(unfamiliar.any(axis=1)):
            column = self.columns[place] if place < len(self.columns) else None
            blanked = int((unfamiliar[place] & blank[place]).sum())
            found[names[place], "counts as blank"] = blanked
            ignored = 0
            if column and cells.skipped is not None:
                ignored = int((unfamiliar[place] & cells.skipped[place]).sum())
            found[names[place], "does not apply, and is ignored"] = ignored
            found[names[place], fate_in(column)] = int(unfamiliar[place].sum()) - blanked - ignored
        return +found

    def encode(self, values: Array, dtype: Any = float) -> Array:
        """(terms, rows), with 0 for a blank."""
        terms = np.empty((len(self.terms), values.shape[1]), dtype)
        for column, span, cells in zip(self.columns, self.spans, values, strict=True):
            terms[span] = column.encode(cells)
        return terms


def fate_in(column: Column | None) -> str:
    """What becomes of an unfamiliar cell that is not blanked. None stands for the group."""
    if isinstance(column, Category):
        return "counts as a rare label" if column.pooled else "has a box that is ignored"
    return "is extrapolated" if column else "is a new group"


def names_in(table: pd.DataFrame, wanted: Any, option: str) -> list[str]:
    """The names of the columns that an option lists, by name or by position."""
    if wanted is None:
        return []
    names = []
    for item in (
        wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    ):
        if str(item) in table.columns:
            names.append(str(item))
        elif isinstance(item, int | np.integer) and 0 <= item < table.shape[1]:
            names.append(table.columns[item])
        else:
            raise HowsureError(
                f"{option} names {item!r}, which is not a column.{hint(str(item), table.columns)}"
            )
    return names


def one_name_in(table: pd.DataFrame, wanted: Any, option: str) -> str | None:
    names = names_in(table, wanted, option)
    if len(names) > 1:
        raise HowsureError(f"{option} names one column, not {listed(names)}.")
    return names[0] if names else None
