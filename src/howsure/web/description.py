"""The API of these models, described for people and in OpenAPI."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlencode

import numpy as np

from howsure.columns import Number
from howsure.web import arms
from howsure.web.fields import Field, Kind, Question, questions_of
from howsure.web.guard import MOST_JSON_BYTES, MOST_UPLOAD_BYTES
from howsure.web.messages import (
    MOST_CONTRASTED_ROWS,
    MOST_ROWS,
    Cutoff,
    ModelQuery,
    Refusal,
    TableQuery,
)
from howsure.web.rows import predictions
from howsure.web.served import Served
from howsure.web.templating import render
from howsure.web.upload import MEDIA_TYPES, UPLOAD_LIMITS

EXAMPLE_ANSWERS = 3
MEANINGS = {
    "probability": "The chance of the event, or of the class that ends the key.",
    "probability_lower": "The lower end of that chance's 90% range; null for a single network.",
    "probability_upper": "The upper end of that chance's 90% range; null for a single network.",
    "mean": "The expected outcome.",
    "sd": "The outcome's standard deviation.",
    "lower": "The lower end of the outcome's 90% interval.",
    "upper": "The upper end of the outcome's 90% interval.",
    "restricted_mean": "The expected time without the event, within the longest follow-up.",
    "median": 'The median time. A time past the longest follow-up is text, such as ">365".',
    "event_free": "The chance of no event by the longest follow-up.",
    "follow_up": "The longest follow-up in training.",
    "noise": "The variance from chance, which no answer or training would remove.",
    "model": "The variance from limited training data; null for a single network.",
    "missing": "The variance from blank answers.",
    "blanks": "How many inputs were blank, or counted as blank.",
    "unfamiliar": "The inputs that are unlike the training data. Check it before using a result.",
    "novelty": "From 0 to 1: the share of familiar rows that are more typical than this one.",
}
"""A key of the reply is one of these, and then any class or target."""

STATUSES = {
    400: "The Host is not allowed.",
    403: "The request came from another site's page.",
    404: "There is no such model.",
    413: f"JSON of over {MOST_JSON_BYTES // 10**6} MB, or a file of over "
    f"{MOST_UPLOAD_BYTES // 10**6} MB.",
    422: f"A bad value or an unknown field; over {MOST_ROWS:,} rows of JSON "
    f"({MOST_CONTRASTED_ROWS} for a contrast); "
    "or a file of over "
    f"{UPLOAD_LIMITS.rows:,} rows or {UPLOAD_LIMITS.cells:,} cells.",
}
REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": text} for status, text in STATUSES.items()
}
BYTES = {"schema": {"type": "string", "format": "binary"}}
FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": BYTES}}}
FILE_REPLY = {
    "description": "The file's ids and other columns that are no inputs, and the predictions.",
    "content": dict.fromkeys(MEDIA_TYPES.values(), BYTES),
    "headers": {
        "X-Notes": {
            "description": "A JSON list of what was absent, left out or unfamiliar.",
            "schema": {"type": "string"},
        }
    },
}


@dataclass(frozen=True)
class Example:
    """A call to one model, and the model's own reply."""

    query: str
    row: dict[str, Any]
    reply: dict[str, Any]
    values: dict[str, tuple[str, str]]  # by name: each input's label, and what it takes
    has_treatment: bool

    @classmethod
    def of(cls, served: Served) -> Self:
        questions = list(questions_of(served.whole))
        inputs = [question for question in questions if question.column]
        row = {question.name: _typical(question) for question in inputs[:EXAMPLE_ANSWERS]}
        (reply,) = predictions([row], served.at(Cutoff()))
        values = {question.name: (question.label, _takes(question)) for question in questions}
        return cls(
            urlencode({"model": served.name}),
            row,
            reply,
            values,
            bool(served.whole.schema.treatment),
        )

    @property
    def shell_body(self) -> str:
        return shlex.quote(json.dumps({"rows": [self.row]}))

    @property
    def written_reply(self) -> str:
        return json.dumps({"rows": [self.reply]}, indent=2, ensure_ascii=False)

    @property
    def meanings(self) -> dict[str, str]:
        starts = sorted(MEANINGS, key=len, reverse=True)
        return {
            key: next((MEANINGS[start] for start in starts if key.startswith(start)), "")
            for key in self.reply
        }


def _typical(question: Question) -> str | float:
    column = question.column
    if question.choices or not isinstance(column, Number):
        return next(iter(question.choices.values()))
    median = float(column.quantile(np.array([0.5]))[0])
    return column.written(median) if question.kind == Kind.DATE else float(f"{median:.6g}")


def _takes(question: Question) -> str:
    if question.choices:
        return ", ".join(map(str, question.choices.values()))
    alone = Field(question.name, {"": question})
    return f"A {question.kind}; in training, {alone.hint}" if alone.hint else "A group's label"


def manual(examples: Mapping[str, Example]) -> str:
    parameters = {name: field.description for name, field in TableQuery.model_fields.items()}
    return render(
        "docs.html",
        examples=examples,
        common={name: parameters.pop(name) for name in ModelQuery.model_fields},
        for_files=parameters,
        statuses=STATUSES,
        of_contrast=arms.MEANINGS,
    )


def add_models(document: dict[str, Any], examples: Mapping[str, Example]) -> None:
    """Name the models, their fields and the keys of their replies in an OpenAPI document."""
    schemas = document["components"]["schemas"]
    asked, told = (schemas[name]["properties"]["rows"] for name in ("Answers", "Predictions"))
    cell = asked["items"]["additionalProperties"]
    asked["items"]["properties"] = {
        name: cell | {"title": label, "description": takes}
        for example in examples.values()
        for name, (label, takes) in example.values.items()
    }
    told["items"]["properties"] = {
        key: cell | {"description": meaning}
        for example in examples.values()
        for key, meaning in example.meanings.items()
    }
    schemas["Answers"]["examples"] = [{"rows": [example.row]} for example in examples.values()]
    if "Contrasts" in schemas:
        schemas["People"]["properties"]["rows"]["items"] = asked["items"]
        schemas["Contrasts"]["properties"]["lines"]["items"]["properties"] = {
            key: cell | {"description": meaning} for key, meaning in arms.MEANINGS.items()
        }
    for path in document["paths"].values():
        for parameter in path["post"]["parameters"]:
            if parameter["name"] == "model":
                parameter["schema"] = {"type": "string", "enum": list(examples)}
                parameter["required"] = len(examples) > 1
