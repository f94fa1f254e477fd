"""What a table says of its columns besides their cells: value labels, units and notations."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

import numpy as np
import pandas as pd

from howsure.columns.codes import CODE_FORMS
from howsure.columns.labels import Label, fold, match, plain, replaced, spelling, tally
from howsure.columns.parsing import in_unit, kind_of, numbers
from howsure.columns.units import factor
from howsure.errors import HowsureError, listed

LEAST_TELLING_CELLS = 2  # one stray cell must not settle how the other rows are read


class Notation(StrEnum):
    """How a file wrote a column, where that can make the same cell mean another value."""

    DECIMAL_COMMA = "decimal comma"
    MONTH_FIRST = "month first"
    SHEET_FRACTIONS = "sheet fractions"  # a workbook holds a cell that shows 90% as 0.9


@dataclass(frozen=True)
class Codebook:
    """A model keeps its training table's, so that a new table may hold codes or their labels.

    Attributes:
        labels: by column, the label of each code, such as {"1": "no", "2": "yes"}.
        units: by column, such as "%" or "g/cm3".
        notations: by column, a `Notation`.
    """

    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    notations: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, *tables: Any) -> Self:
        """From `attrs`. Where wording has overwritten a file's "units", "measures" has them."""
        labels, units = {}, {}
        notations: dict[str, str] = {}
        for table in tables:
            attrs = getattr(table, "attrs", {})
            for name, own in attrs.get("codes", {}).items():
                labels[str(name)] = {spelling(code): str(label) for code, label in own.items()}
            for name, unit in attrs.get("measures", attrs.get("units", {})).items():
                units[str(name)] = str(unit)
            notations |= attrs.get("notations", {})
        return cls(labels, units, notations)

    def renamed(self, found: Mapping[str, str]) -> Codebook:
        """Under a model's names, given the table's name for each."""

        def rename(entries: dict[str, Any]) -> dict[str, Any]:
            return {name: entries[own] for name, own in found.items() if own in entries}

        return Codebook(rename(self.labels), rename(self.units), rename(self.notations))

    def among(self, names: Iterable[str]) -> Codebook:
        """A file's `attrs` outlive the columns that were dropped from it."""
        return self.renamed({name: name for name in names})

    def for_saving(self, kept: Mapping[str, Iterable[Label]]) -> Codebook:
        """Of the columns in `kept`, which hold no amounts, no unit and only those labels.

        The others may be people's names.
        """
        labels = dict(self.labels)
        for name in labels.keys() & kept.keys():
            levels = set(map(fold, kept[name]))
            pairs = labels[name].items()
            labels[name] = {code: text for code, text in pairs if fold(text) in levels}
        units = {name: unit for name, unit in self.units.items() if unit and name not in kept}
        return Codebook(labels, units, self.notations)

    def has_clashes(self, name: str) -> bool:
        """Whether one of a column's codes is the label of another."""
        return bool(_clashes(self.labels.get(name, {})))

    def synonyms(self, name: str, values: tuple[Label, ...]) -> tuple[Label, ...]:
        """`values`, with the label of each code among them and the code of each label."""
        keys = set(map(spelling, values))
        pairs = self.labels.get(name, {}).items()
        found = [pair for pair in pairs if keys.intersection(map(spelling, pair))]
        return (*values, *(value for pair in found for value in pair))

    def as_labels(
        self, name: str, series: pd.Series, levels: tuple[Label, ...], given: Codebook | None
    ) -> pd.Series:
        """Codes as their labels: by the `given` codebook of their own table, or else by this."""
        own = self.labels.get(name, {})
        theirs = given.labels.get(name, {}) if given else {}
        if not (own or theirs):
            return series
        labels = theirs or own
        if _clashes_are_codes(name, series, labels):
            series = replaced(series, lambda value: labels.get(spelling(value), value))
        known = {spelling(level): level for level in levels}
        their_codes = {spelling(label): code for code, label in theirs.items()}

        def is_a_level(label: str) -> bool:
            return bool(match(pd.Series([label]), levels)[0][0] >= 0)

        def label_of(value: Any) -> Any:
            key = spelling(value)
            if key in their_codes and key not in known:  # a label, for a model that learned codes
                return known.get(their_codes[key], value)
            if key in their_codes:
                return value
            if key in theirs and is_a_level(theirs[key]):
                return theirs[key]
            if key in known or key in theirs or not own:
                return value
            if key in own:
                return own[key]
            # Where 1 and 2 are the codes, a stray 0 must not pass for "no".
            return f"code {key}" if key.isdecimal() else value

        return replaced(series, label_of)

    def scale(self, name: str, given: Codebook | None) -> float:
        """What turns a column's amounts from their own table's unit into this codebook's."""
        unit, their_unit = self.units.get(name, ""), given.units.get(name, "") if given else ""
        scale = factor(their_unit, unit)
        if scale is None:
            raise HowsureError(
                f"Column {name!r} is in {their_unit!r}, and the model learned it in {unit!r}. "
                "Convert it, or if they are the same, write the unit as the model has it."
            )
        return scale

    def as_amounts(self, name: str, series: pd.Series, given: Codebook | None) -> pd.Series:
        """Labels as their codes, and amounts in the unit that this codebook has."""
        given = given or Codebook()
        labels = [*self.labels.get(name, {}).items(), *given.labels.get(name, {}).items()]
        if labels and series.dtype.kind == "O":
            codes = {fold(label): code for code, label in labels if not label.isdecimal()}
            series = replaced(series, lambda value: codes.get(fold(value), plain(value)))
        unit, their_unit = self.units.get(name, ""), given.units.get(name, "")
        is_percent = bool(unit) and factor(unit, "%") == 1
        if is_percent and not their_unit and given.notations.get(name) == Notation.SHEET_FRACTIONS:
            raise HowsureError(
                f"The model learned column {name!r} in %, and the workbook holds numbers under 1, "
                "as it does for a cell that shows 90%. Save the sheet as CSV, or add a row of "
                "units under the header, with 'fraction' for cells formatted as percentages."
            )
        scale = self.scale(name, given)
        if scale == 1 or kind_of(series) != "number":
            return in_unit(series, unit)
        amounts = numbers(in_unit(series, their_unit), f"Column {name!r}")
        # A code has no unit, and must still be known by its form.
        coded = np.isin(amounts, CODE_FORMS) & (amounts <= -999)
        return pd.Series(np.where(coded, amounts, amounts * scale), series.index)


def _clashes(labels: dict[str, str]) -> set[str]:
    """The codes that are also the label of another code, as 1 is in {1: "0", 2: "1"}."""
    keys = {code: spelling(label) for code, label in labels.items()}
    return {key for code, key in keys.items() if key != code and key in labels}


def _clashes_are_codes(name: str, series: pd.Series, labels: dict[str, str]) -> bool:
    """For cells that could be a code or a label, the column's other cells decide, or nothing does.

    A pandas category holds labels, and so does text in which every cell is one.
    """
    clashes = _clashes(labels)
    if not clashes or isinstance(series.dtype, pd.CategoricalDtype):
        return False
    rows = {spelling(value): count for value, count in tally(series).items()}
    label_keys = set(map(spelling, labels.values()))
    is_text = pd.api.types.infer_dtype(series) == "string"
    if clashes.isdisjoint(rows) or (is_text and label_keys.issuperset(rows)):
        return False
    plain_codes = sum(rows.get(key, 0) for key in labels.keys() - label_keys)
    plain_labels = sum(rows.get(key, 0) for key in label_keys - labels.keys())
    are_codes = plain_codes >= LEAST_TELLING_CELLS
    are_labels = plain_labels >= LEAST_TELLING_CELLS
    if are_codes != are_labels:
        return are_codes
    code = min(clashes.intersection(rows))
    raise HowsureError(
        f"In column {name!r}, {code} could be a label, or the code for {labels[code]!r}. "
        "Use a file that has the value labels, or in Python pass the labels as text: "
        f"{listed(labels.values())}."
    )
