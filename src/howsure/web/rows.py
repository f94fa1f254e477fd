"""Rows of answers by name, as a table for one model; and its predictions, as such rows."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from howsure.columns import Number
from howsure.columns.labels import fold_name
from howsure.columns.parsing import numbers
from howsure.errors import HowsureError, hint
from howsure.model import Model
from howsure.prediction.tables import in_words

MOST_DAYS = pd.Timedelta.max.days


def require_known(rows: Sequence[dict[str, Any]], known: list[str]) -> None:
    """A field that no model knows is an error, where a blank would pass unseen."""
    folded = set(map(fold_name, known))
    for name in dict.fromkeys(name for row in rows for name in row):
        if fold_name(name) not in folded:
            raise HowsureError(f"Unknown field {name!r}.{hint(name, known)}")


def as_rows(rows: Sequence[dict[str, Any]], model: Model) -> pd.DataFrame:
    """The answers that this model reads. JSON has no durations, so these come as days."""
    accepted = set(model.schema.accepted)
    own = {fold_name(name): name for name in model.schema.accepted}
    names = {
        name: name if name in accepted else own.get(fold_name(name))
        for name in dict.fromkeys(name for row in rows for name in row)
    }
    for row in rows:
        meant = [names[name] for name in row if names[name]]
        if len(set(meant)) < len(meant):
            raise HowsureError(f"A row gives {max(meant, key=meant.count)!r} twice.")
    own_rows = [{names[name]: value for name, value in row.items() if names[name]} for row in rows]
    # A table needs one of the inputs. The others are blank if absent, and quicker to read so.
    columns = dict.fromkeys([model.schema.columns[0].name, *filter(None, names.values())])
    table = pd.DataFrame(own_rows, columns=list(columns), dtype=object).infer_objects()
    for column in model.schema.columns:
        if isinstance(column, Number) and column.unit == "duration" and column.name in table:
            days = numbers(table[column.name], f"Column {column.name!r}")
            table[column.name] = pd.to_timedelta(days.clip(-MOST_DAYS, MOST_DAYS), unit="D")
    return table


def predictions(rows: Sequence[dict[str, Any]], model: Model) -> list[dict[str, Any]]:
    if not rows:
        return []
    frame = in_words(model.predict_dist(as_rows(rows, model)).to_frame())
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))
