"""Tables on disk."""

import os
import sys

import pandas as pd

from howsure.errors import HowsureError
from howsure.files.atomic import replacing


def read_table(path: str | os.PathLike[str], text: tuple[str, ...] = ()) -> pd.DataFrame:
    """A CSV file. The columns in `text` stay exactly as written."""
    try:
        return pd.read_csv(
            path,
            converters=dict.fromkeys(text, str),
            keep_default_na=False,
            na_values=["", "NA"],
            skip_blank_lines=False,
            index_col=False,
            low_memory=False,
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError, UnicodeDecodeError) as error:
        raise HowsureError(f"{path} cannot be read as CSV: {str(error).strip()}") from error


def write_table(table: pd.DataFrame, path: str | os.PathLike[str] | None) -> None:
    """To standard output, without a path."""
    if path is None:
        table.to_csv(sys.stdout, index=False, float_format="%.6g")
        return
    with replacing(path) as stream:
        table.to_csv(stream, index=False, float_format="%.6g")
