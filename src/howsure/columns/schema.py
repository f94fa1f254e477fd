"""The columns of a model: learned from the training table, then found again in any other."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.category import Category
from howsure.columns.codes import without
from howsure.columns.groups import Groups
from howsure.columns.labels import Label, distinct, fold_name, is_yes_no, spelling
from howsure.columns.number import Number, as_dates, parse_numbers
from howsure.columns.table import as_table
from howsure.errors import HowsureError, counted, hint, listed

Column: TypeAlias = Number | Category

MOST_TERMS = 50_000
IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|seqn|mrn|sno|uid)($|[\W_])|^unnamed: \d+$)|[a-z]I[dD]$"
    r"|(?i:^(no|nr|index|row|record|case|who|subject|patient|participant|respondent)([\W_]?(no|nr|number|id))?$)"
)


@dataclass(frozen=True, eq=False)
class Cells:
    """A table as a model reads it. `values` is (columns, rows), with NaN for a blank."""

    values: Array
    unfamiliar: Array
    index: pd.Index
    groups: Array | None = None  # see Groups.read

    @cached_property
    def blank(self) -> Array:
        return np.isnan(self.values)

    def __getitem__(self, rows: Array) -> "Cells":
        groups = None if self.groups is None else self.groups[rows]
        values, unfamiliar = self.values.take(rows, axis=1), self.unfamiliar.take(rows, axis=1)
        return Cells(values, unfamiliar, self.index[rows], groups)


@dataclass(frozen=True, eq=False)
class Schema:
    """A column becomes one or more *terms*: standardised numbers and indicators of levels."""

    names: tuple[str, ...]  # of every column of the training table, in use or not
    named: bool
    columns: tuple[Column, ...]
    left_out: dict[str, str]  # the reason, by name
    groups: Groups | None
    codes: dict[str, tuple[Label, ...]]  # what stands for a blank, by name

    @classmethod
    def learn(
        cls,
        table: pd.DataFrame,
        named: bool,
        categorical: Any = None,
        group: Any = None,
        codes: dict[str, tuple[Label, ...]] | None = None,
        pool: bool = True,
    ) -> Self:
        """Without `pool`, rare labels count as blank."""
        listed_names, codes = names_in(table, categorical, "categorical"), codes or {}
        grouping = names_in(table, group, "group")
        if len(grouping) > 1:
            raise HowsureError(f"group names one column, not {listed(grouping)}.")
        groups = Groups.learn(grouping[0], table[grouping[0]]) if grouping else None
        if groups and len(groups.labels) < 2:
            raise HowsureError(f"Column {groups.name!r} needs two groups or more.")
        columns, left_out = [], {}
        for name, series in table.drop(columns=grouping).items():
            column = learn_column(
                name, without(series, codes.get(name, ())), name in listed_names, pool
            )
            if isinstance(column, str):
                left_out[name] = column
            else:
                columns.append(column)
        if not columns:
            reasons = "".join(f" {name!r}: {why}." for name, why in list(left_out.items())[:5])
            raise HowsureError(
                f"No column can serve as an input, in {counted(len(table), 'sample')}.{reasons}"
            )
        schema = cls(tuple(table.columns), named, tuple(columns), left_out, groups, codes)
        if len(schema.terms) > MOST_TERMS:
            raise HowsureError(
                f"The columns and their levels make {len(schema.terms):,} terms, and the limit is "
                f"{MOST_TERMS:,}. Drop some columns."
            )
        return schema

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
        ends = np.cumsum(self.widths).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    def find(self, table: pd.DataFrame, named: bool, model: str = "the model") -> dict[str, str]:
        """The table's name for each training column that it has."""
        if not (named and self.named):
            if table.shape[1] != len(self.names):
                raise HowsureError(
                    f"X has {table.shape[1]} features, but {model} is expecting {len(self.names)} "
                    "features as input. Without names, columns match by position."
                )
            return dict(zip(self.names, table.columns, strict=True))
        others: dict[str, list[str]] = {}
        for name in table.columns.difference(self.names, sort=False):
            others.setdefault(fold_name(name), []).append(name)
        found = {}
        for name in self.names:
            near = [name] if name in table.columns else others.get(fold_name(name), [])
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

    def read(self, X: Any, model: str = "the model", training: bool = False) -> Cells:
        """The cells of `X`. An absent column is blank."""
        table, named = as_table(X)
        found = self.find(table, named, model)
        values = np.full((len(self.columns), len(table)), np.nan)
        unfamiliar = np.zeros(values.shape, dtype=bool)
        for place, column in enumerate(self.columns):
            if column.name in found:
                values[place], unfamiliar[place] = self.cells(
                    column, table[found[column.name]], training
                )
        groups = None
        if self.groups:
            absent = pd.Series(np.nan, table.index)
            groups = self.groups.read(table.get(found.get(self.groups.name), absent))
        return Cells(values, unfamiliar, table.index, groups)

    def cells(
        self, column: Column, series: pd.Series, training: bool = False
    ) -> tuple[Array, Array]:
        return column.read(without(series, self.codes.get(column.name, ())), training)

    def among(self, names: list[str]) -> tuple[dict[str, str], list[str]]:
        """A file's name for each input that it has; and a note on those that it lacks."""
        found = replace(self, named=True).find(pd.DataFrame(columns=names), True)
        inputs = [name for name in self.names if name not in self.left_out]
        spare = [name for name in names if name not in found.values()]
        absent = [name for name in inputs if name not in found]
        near = [f" {name!r}:{tip}" for name in absent[:30] if (tip := hint(name, spare))]
        notes = [f"Absent, and so blank: {listed(absent, 30)}.{''.join(near)}"] if absent else []
        return {name: found[name] for name in inputs if name in found}, notes

    def flags(self, cells: Cells) -> tuple[list[str], Array, Array]:
        """The names of all inputs, the group included; and which are blank, and unfamiliar."""
        names = [column.name for column in self.columns]
        if self.groups is None or cells.groups is None:
            return names, cells.blank, cells.unfamiliar
        blank, new = np.isnan(cells.groups), (cells.groups < 0) & bool(self.groups.labels)
        return (
            [*names, self.groups.name],
            np.vstack([cells.blank, blank]),
            np.vstack([cells.unfamiliar, new]),
        )

    def encode(self, values: Array, dtype: Any = float) -> Array:
        """(terms, rows), with 0 for a blank."""
        terms = np.empty((len(self.terms), values.shape[1]), dtype)
        for column, span, cells in zip(self.columns, self.spans, values, strict=True):
            terms[span] = column.encode(cells)
        return terms


def learn_column(name: str, series: pd.Series, categorical: bool, pool: bool) -> Column | str:
    """What the column is, or why it is of no use."""
    if series.dtype.kind == "c":
        raise HowsureError(f"Complex data not supported: column {name!r}.")
    categorical = categorical or isinstance(series.dtype, pd.CategoricalDtype)
    series = series if categorical else as_dates(series)
    cells, text = parse_numbers(series)
    known, words = cells[~np.isnan(cells)], int(text.sum())
    if not len(known) and not words:
        return "wholly blank"
    if categorical or (words and is_yes_no(filter(spelling, distinct(series)[1]))):
        numeric = False
    elif words:  # a stray word among numbers is for Number to report
        stray = words <= max(2, len(known) // 100) or len(np.unique(known)) > 10
        numeric = len(known) > 4 * words and stray
    elif (
        IDENTIFIER.search(name)
        and not (known % 1).any()
        and len(np.unique(known)) > max(len(known) / 2, 20)
    ):
        return "identifiers or free text"
    else:
        numeric = series.dtype.kind in "mM" or not np.isin(known, (0, 1)).all()
    column = Number.learn(name, series) if numeric else Category.learn(name, series, pool)
    if column is None:
        return "identifiers or free text"
    return column if column.varies else "constant"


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
