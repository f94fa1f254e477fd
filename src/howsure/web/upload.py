"""Predictions for a whole file, and all that was noticed on the way."""

import io
from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from howsure.errors import HowsureError
from howsure.files.expected import expecting
from howsure.files.options import Limits, Options
from howsure.files.reading import read_whole
from howsure.files.writing import beside, kept_names, write_csv, write_excel
from howsure.model import Model
from howsure.model.expectations import measure_name, places_of
from howsure.prediction.tables import in_words, notes_on_fates, notes_on_strangers
from howsure.web.guard import MOST_UPLOAD_BYTES
from howsure.web.messages import TableQuery

LEVEL = 0.9
UPLOAD_LIMITS = Limits(cells=5_000_000, rows=200_000, unpacked=5 * MOST_UPLOAD_BYTES)
PLAIN_NUMBER = r"-?(0|[1-9]\d{0,10})(\.0|\.\d*[1-9])?"
MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


@dataclass
class Upload:
    """What is found out stays here, even if the file is then refused.

    Attributes:
        copies_inputs: whether the model's inputs come back. Other columns and the group always do.
        matched, unused: the file's names for the columns that the model reads, and for the rest.
    """

    model: Model
    query: TableQuery
    copies_inputs: bool
    notes: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    sheet: str = ""
    matched: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    rows: int = 0

    def predict(self, content: bytes) -> pd.DataFrame:
        table = self._read(content)
        if not len(table):
            raise HowsureError("The file has no rows.")
        self.rows = len(table)
        cells = self.model.schema.read(table)
        frame = self.model.predict_cells(cells).to_frame(LEVEL)
        self.notes += notes_on_fates(self.model.schema.fates(cells))
        self.notes += notes_on_strangers(Counter(frame["unfamiliar"]))
        return beside(table, in_words(frame))

    def with_key(self, results: pd.DataFrame) -> pd.DataFrame:
        """With a last column that says what the figures are, as a file outlives the page."""
        outcome = self.model.outcome
        key = f"{measure_name(outcome, places_of(outcome, None))}, with {LEVEL:.0%} ranges"
        name = kept_names(["measure"], results.columns)["measure"]
        return results.assign(**{name: key})

    def written(self, results: pd.DataFrame) -> bytes:
        stream = io.BytesIO()
        if self.query.format == "xlsx":
            write_excel([results.apply(_plain_numbers)], stream)
        else:
            write_csv([results], stream)
        return stream.getvalue()

    def _read(self, content: bytes) -> pd.DataFrame:
        query, name = self.query, f"upload{self.query.ending}"
        options = Options(
            sheet=query.sheet,
            decimal=query.decimal,
            dayfirst=query.dayfirst,
            encoding=query.encoding,
            header=query.header_row or query.header_row is None,
            last_row=query.last_row,
            verbatim=self._copied,
            limits=UPLOAD_LIMITS,
            notify=self.notes.append,
            on_sheets=self._on_sheets,
        )
        try:
            return read_whole(name, expecting(self.model.schema, options), io.BytesIO(content))
        except HowsureError as error:  # the name is not the user's
            text = str(error).removeprefix(f"{name}: ").replace(name, "The file", 1)
            raise HowsureError(text) from error

    def _copied(self, names: list[str]) -> list[str]:
        found = self.model.schema.among(names)[0]
        inputs = set(found.values())
        self.matched = [name for name in names if name in inputs]
        self.unused = [name for name in names if name not in inputs]
        if self.copies_inputs:
            return names
        group = found.get(self.model.cohort.group or "")
        return [name for name in names if name not in inputs or name == group]

    def _on_sheets(self, names: list[str], chosen: str) -> None:
        self.sheets, self.sheet = names, chosen


def _plain_numbers(cells: pd.Series) -> pd.Series:
    """Copied text as numbers, which Excel can sort and add; but no codes like 007 or 250.10."""
    is_text = pd.api.types.infer_dtype(cells) == "string"
    if is_text and cells.dropna().str.fullmatch(f"({PLAIN_NUMBER})?").all():
        return pd.to_numeric(cells, errors="coerce")
    return cells
