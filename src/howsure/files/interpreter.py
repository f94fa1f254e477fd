"""From the parts of a source to typed tables, with each column read in one way throughout."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from howsure.columns.table import each_column
from howsure.files.options import VERBATIM, Options
from howsure.files.source import Source
from howsure.files.values import TEXT, Evidence, Sign, Style, TextCells, style_of, style_of_ticks
from howsure.work import each

ROWS_WORTH_THREADS = 20_000


class Part:
    """Some rows of a source, with the text among their cells set apart."""

    def __init__(self, table: pd.DataFrame, wanted: list[str]) -> None:
        self.table = table
        self.each = partial(each, threads=len(table) > ROWS_WORTH_THREADS)
        texts = {}
        for name in wanted:
            series = table[name]
            kind = infer_dtype(series)
            if kind == "string":
                texts[name] = series
            elif kind in ("mixed", "mixed-integer"):  # each cell of a sheet has its own type
                texts[name] = series.where([isinstance(cell, str) for cell in series.to_numpy()])
        self.texts = dict(zip(texts, self.each(TextCells, list(texts.values())), strict=True))

    def evidence(self) -> dict[str, Evidence]:
        return {name: text.evidence() for name, text in self.texts.items()}

    def converted(self, name: str, style: Style) -> pd.Series:
        text = self.texts.get(name)
        if text and text.series.dtype != object:
            return text.converted(style)
        series = self.table[name]
        if series.dtype != object:
            return series
        if text and infer_dtype(series) == "string":
            return text.converted(style)
        if text:
            series = series.mask(text.series.notna(), text.converted(style).astype(object))
        return series.where(series.notna(), np.nan).infer_objects()


@dataclass(frozen=True)
class Interpreter:
    """Which columns of a file to give, and how. It holds plain data, so it can travel."""

    wanted: list[str]
    verbatim: list[str]
    as_text: set[str]
    as_numbers: set[str]
    learned: dict[str, str]  # a model's notation for each column
    decimal: str | None
    dayfirst: bool | None
    separator: str | None
    attrs: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, source: Source, options: Options) -> Self:
        attrs = {
            kind: {name: value for name, value in by_name.items() if value}
            for kind, by_name in source.attrs.items()
        }
        return cls(
            options.wanted(source.names),
            options.verbatim(source.names),
            set(options.as_text(source.names)),
            set(options.as_numbers(source.names)),
            options.notations(source.names),
            options.decimal,
            options.dayfirst,
            source.separator,
            {kind: by_name for kind, by_name in attrs.items() if by_name},
        )

    @property
    def needed(self) -> list[str]:
        return list(dict.fromkeys([*self.wanted, *self.verbatim]))

    def tables(self, source: Source) -> Iterator[pd.DataFrame]:
        """A file of several parts is gone through twice: for its evidence, then for its rows."""

        def parts() -> Iterator[Part]:
            return (Part(table, self.wanted) for table in source.parts(self.needed))

        rest = parts()
        first = list(islice(rest, 2))
        styles = self.styles(part.evidence() for part in chain(first, rest))
        for part in first if len(first) == 1 else parts():
            yield self.table(part, styles)

    def styles(self, found: Iterable[dict[str, Evidence]]) -> dict[str, Style]:
        """Each column's style, from the evidence of every part."""
        totals = {name: Evidence() for name in self.wanted}
        for part in found:
            for name, evidence in part.items():
                totals[name].add(evidence)
        styles = {}
        for name, evidence in totals.items():
            if name in self.as_text:
                styles[name] = Style("labels")
            elif name not in self.as_numbers and (style := style_of_ticks(evidence, self.decimal)):
                styles[name] = style
        rest = {name: evidence for name, evidence in totals.items() if name not in styles}
        # One column's decimal commas raise a doubt about another's 1.234, and never settle it.
        commas = self.separator == ";" or any(e.signs[Sign.DECIMAL_COMMA] for e in rest.values())
        for name, evidence in rest.items():
            learned = self.learned.get(name)
            styles[name] = style_of(evidence, self.decimal, self.dayfirst, commas, learned)
        return styles

    def table(self, part: Part, styles: dict[str, Style]) -> pd.DataFrame:
        typed = each_column(lambda name: part.converted(name, styles[name]), self.wanted, part.each)
        columns = dict(zip(self.wanted, typed, strict=True))
        for name in self.verbatim:
            cells = part.table[name]
            is_arrow = isinstance(cells.dtype, pd.ArrowDtype)
            columns[VERBATIM + name] = cells.astype(TEXT) if is_arrow else cells
        table = pd.DataFrame(columns, index=part.table.index, copy=False)
        notations = {name: style.notation.value for name, style in styles.items() if style.notation}
        notations |= self.attrs.get("notations", {})
        table.attrs = self.attrs | ({"notations": notations} if notations else {})
        return table
