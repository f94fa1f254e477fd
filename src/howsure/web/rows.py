"""Rows of answers by name, as a table for one model; and its predictions, as such rows."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from howsure.columns.labels import fold_name
from howsure.errors import HowsureError, hint
from howsure.model import Model
from howsure.prediction.tables import in_words


def require_known(rows: Sequence[dict[str, Any]], known: list[str]) -> None:
    """A field that no model knows is an error, where a blank would pass unseen."""
    folded = set(map(fold_name, known))
    for name in dict.fromkeys(name for row in rows for name in row):
        if fold_name(name) not in folded:
            raise HowsureError(f"Unknown field {name!r}.{hint(name, known)}")


def as_rows(rows: Sequence[dict[str, Any]], model: Model) -> pd.DataFrame:
    """The answers that this model reads."""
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
    # A tick-all answer comes whole, or box by box.
    columns = dict.fromkeys([*model.schema.fields, *filter(None, names.values())])
    return pd.DataFrame(own_rows, columns=list(columns), dtype=object).infer_objects()


def predictions(rows: Sequence[dict[str, Any]], model: Model) -> list[dict[str, Any]]:
    if not rows:
        return []
    frame = in_words(model.predict_dist(as_rows(rows, model)).to_frame())
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))
