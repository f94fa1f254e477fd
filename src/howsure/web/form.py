"""The questions that one or more models ask, and answers to them as a table."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from howsure.columns import Category, Column, Number
from howsure.columns.category import natural
from howsure.columns.labels import fold_name, spelling
from howsure.errors import HowsureError, hint
from howsure.model import Model


def label_of(model: Model, name: str) -> str:
    words = name.replace("_", " ")
    return str(model.wording.labels.get(name) or words[:1].upper() + words[1:])


def choices_of(column: Column) -> list[str]:
    """Empty for a number."""
    if not isinstance(column, Category):
        return []
    if column.yes_no:
        return ["no", "yes"]
    return [
        str(level)
        for level in (column.answers if column.ordered else sorted(column.answers, key=natural))
    ]


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: str  # "choice", "number", "date" or "text"
    choices: list[str]
    hint: str


def fields_of(models: list[Model]) -> dict[str, Field]:
    """Models that ask the same question share its field."""
    fields: dict[str, Field] = {}
    for model in models:
        for column in model.schema.columns:
            name, choices = column.name, choices_of(column)
            is_date = isinstance(column, Number) and column.unit == "date"
            kind = "choice" if choices else "date" if is_date else "number"
            field = Field(name, label_of(model, name), kind, choices, "")
            if kind == "number":
                field = replace(
                    field,
                    hint=f"{column.describe()[1]} {model.wording.units.get(name, '')}".strip(),
                )
            if first := fields.get(name):
                if first.kind != kind:
                    raise HowsureError(
                        f"{name!r} is a {first.kind} in one model and a {kind} in another."
                    )
                more = [c for c in choices if spelling(c) not in map(spelling, first.choices)]
                field = replace(first, choices=first.choices + more)
            fields[name] = field
        if groups := model.schema.groups:  # typed and not listed, as the labels may be people
            fields.setdefault(
                groups.name, Field(groups.name, label_of(model, groups.name), "text", [], "")
            )
    return fields


def as_rows(rows: list[dict[str, Any]], model: Model, known: list[str]) -> pd.DataFrame:
    """The answers that this model reads. A field that no model knows is an error."""
    own, everyone = (
        {fold_name(name): name for name in model.schema.accepted},
        set(map(fold_name, known)),
    )
    names = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        if fold_name(name) not in everyone:
            raise HowsureError(f"Unknown field {name!r}.{hint(name, known)}")
        names[name] = name if name in model.schema.accepted else own.get(fold_name(name))
    for row in rows:
        meant = [names[name] for name in row if names[name]]
        if len(set(meant)) < len(meant):
            raise HowsureError(f"A row gives {max(meant, key=meant.count)!r} twice.")
    own_rows = [{names[name]: value for name, value in row.items() if names[name]} for row in rows]
    # A tick-all answer comes whole, or box by box.
    columns = dict.fromkeys([*model.schema.fields, *filter(None, names.values())])
    return pd.DataFrame(own_rows, columns=list(columns), dtype=object).infer_objects()
