"""What a table says of its columns besides their cells: value labels, and units."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from howsure.columns.codes import CODE_FORMS
from howsure.columns.labels import Label, fold, match, plain, replaced, spelling
from howsure.columns.parsing import in_unit, kind_of, numbers
from howsure.columns.units import factor
from howsure.errors import HowsureError


@dataclass(frozen=True)
class Codebook:
    """A model keeps its training table's, so that a new table may hold codes or their labels.

    Attributes:
        labels: by column, the label of each code, such as {"1": "no", "2": "yes"}.
        units: by column, such as "%" or "g/cm3".
    """

    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, *tables: Any) -> Self:
        """From `attrs`. Where wording has overwritten a file's "units", "measures" has them."""
        labels, units = {}, {}
        for table in tables:
            attrs = getattr(table, "attrs", {})
            for name, own in attrs.get("codes", {}).items():
                labels[str(name)] = {spelling(code): str(label) for code, label in own.items()}
            for name, unit in attrs.get("measures", attrs.get("units", {})).items():
                units[str(name)] = str(unit)
        return cls(labels, units)

    def renamed(self, found: Mapping[str, str]) -> "Codebook":
        """Under a model's names, given the table's name for each."""
        labels = {name: self.labels[own] for name, own in found.items() if own in self.labels}
        units = {name: self.units[own] for name, own in found.items() if own in self.units}
        return Codebook(labels, units)

    def among(self, names: Iterable[str]) -> "Codebook":
        """A file's `attrs` outlive the columns that were dropped from it."""
        return self.renamed({name: name for name in names})

    def for_saving(self, kept: Mapping[str, Iterable[Label]]) -> "Codebook":
        """Of the columns in `kept`, only those labels. The others may be people's names."""
        labels = dict(self.labels)
        for name in labels.keys() & kept.keys():
            levels = set(map(fold, kept[name]))
            pairs = labels[name].items()
            labels[name] = {code: text for code, text in pairs if fold(text) in levels}
        return Codebook(labels, {name: unit for name, unit in self.units.items() if unit})

    def synonyms(self, name: str, values: tuple[Label, ...]) -> tuple[Label, ...]:
        """`values`, with the label of each code among them and the code of each label."""
        keys = set(map(spelling, values))
        pairs = self.labels.get(name, {}).items()
        found = [pair for pair in pairs if keys.intersection(map(spelling, pair))]
        return (*values, *(value for pair in found for value in pair))

    def as_labels(
        self, name: str, series: pd.Series, levels: tuple[Label, ...], given: "Codebook | None"
    ) -> pd.Series:
        """Codes as their labels: by the `given` codebook of their own table, or else by this."""
        own = self.labels.get(name, {})
        theirs = given.labels.get(name, {}) if given else {}
        if not (own or theirs):
            return series
        known = {spelling(level): level for level in levels}
        their_codes = {spelling(label): code for code, label in theirs.items()}

        def label_of(value: Any) -> Any:
            key = spelling(value)
            if key in their_codes:  # it is a label already, which only a model of codes lacks
                return value if key in known else known.get(their_codes[key], value)
            if key in theirs and match(pd.Series([theirs[key]]), levels)[0][0] >= 0:
                return theirs[key]
            if key in known or key in theirs or not own:
                return value
            # Where 1 and 2 are the codes, a stray 0 must not pass for "no".
            return own.get(key, f"code {key}" if key.isdecimal() else value)

        return replaced(series, label_of)

    def as_amounts(self, name: str, series: pd.Series, given: "Codebook | None") -> pd.Series:
        """Labels as their codes, and amounts in the unit that this codebook has."""
        given = given or Codebook()
        labels = [*self.labels.get(name, {}).items(), *given.labels.get(name, {}).items()]
        if labels and series.dtype.kind == "O":
            codes = {fold(label): code for code, label in labels}
            series = replaced(series, lambda value: codes.get(fold(value), plain(value)))
        unit, their_unit = self.units.get(name, ""), given.units.get(name, "")
        scale = factor(their_unit, unit)
        if scale is None:
            raise HowsureError(
                f"Column {name!r} is in {their_unit!r}, and the model learned it in {unit!r}. "
                "Convert it, or if they are the same, write the unit as the model has it."
            )
        if scale == 1 or kind_of(series) != "number":
            return in_unit(series, unit)
        amounts = numbers(in_unit(series, their_unit), f"Column {name!r}")
        # A code has no unit, and must still be known by its form.
        coded = np.isin(amounts, CODE_FORMS) & (amounts <= -999)
        return pd.Series(np.where(coded, amounts, amounts * scale), series.index)
