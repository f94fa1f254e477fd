"""A long form's fields under headings: those of the wording, and else some that suit the models."""

import re
from collections.abc import Mapping
from itertools import chain, groupby, takewhile, zip_longest

from howsure.columns.labels import fold_name
from howsure.model import Model
from howsure.model.ask_next import ask_next
from howsure.web.fields import Field
from howsure.web.wording import in_words, title_of

LONG_FORM, LEAST_SERIES, FIRST_QUESTIONS = 12, 4, 6
STEM = re.compile(r"[^\W\d_]{3,}")


def sections_of(fields: list[Field], models: Mapping[str, Model]) -> dict[str, list[Field]]:
    """By heading. A short form without any has the one heading ""."""
    sections = _worded(fields, models)
    rest = _without(fields, sections)
    if not sections and len(rest) <= LONG_FORM:
        return {"": rest}
    series = _series(rest) if len(rest) > LONG_FORM else {}
    rest = _without(rest, series)
    if not sections and len(rest) > LONG_FORM:
        sections = {"Most telling questions": _most_telling(rest, models)}
        rest = _without(rest, sections)
    for_all = "Other questions" if sections else "Questions"
    for field in sorted(rest, key=lambda field: -len(field.questions)):
        askers = " and ".join(title_of(models[name]) for name in field.questions)
        is_for_all = len(field.questions) == len(models)
        sections.setdefault(for_all if is_for_all else f"For {askers}", []).append(field)
    for heading, own in series.items():
        sections.setdefault(heading, []).extend(own)
    return sections


def _without(fields: list[Field], sections: dict[str, list[Field]]) -> list[Field]:
    placed = set(chain(*sections.values()))
    return [field for field in fields if field not in placed]


def _by_column(fields: list[Field], model: str) -> dict[str, Field]:
    return {field.questions[model].name: field for field in fields if model in field.questions}


def _worded(fields: list[Field], models: Mapping[str, Model]) -> dict[str, list[Field]]:
    sections: dict[str, list[Field]] = {}
    for name, model in models.items():
        ticks = model.schema.ticks
        for heading, columns in model.wording.sections.items():
            free = _by_column(_without(fields, sections), name)
            boxes = chain(*(ticks[own].names if own in ticks else [own] for own in columns))
            if found := [free.pop(box) for box in boxes if box in free]:
                sections.setdefault(heading, []).extend(found)
    return sections


def _series(fields: list[Field]) -> dict[str, list[Field]]:
    """Runs of names that start with the same word, as a questionnaire's items do."""

    def stem(field: Field) -> str:
        return word[0] if (word := STEM.match(fold_name(field.first.name))) else ""

    series: dict[str, list[Field]] = {}
    for word, run in groupby(fields, stem):
        if word and len(own := list(run)) >= LEAST_SERIES:
            series.setdefault(_shared_start(own) or in_words(word), []).extend(own)
    return series


def _shared_start(fields: list[Field]) -> str:
    by_place = zip(*(field.label.split() for field in fields), strict=False)
    shared = takewhile(lambda words: len(set(words)) == 1, by_place)
    return " ".join(words[0] for words in shared).rstrip(":")


def _most_telling(fields: list[Field], models: Mapping[str, Model]) -> list[Field]:
    """The models take turns to name the question that they would ask first."""
    rankings = []
    for name, model in models.items():
        own = _by_column(fields, name)
        blank = model.schema.read([dict.fromkeys(model.schema.names)])
        worth = ask_next(model, blank, model.outcome.place(None)).iloc[0]
        rankings.append([own[c] for c in worth.sort_values(ascending=False).index if c in own])
    in_turn = dict.fromkeys(filter(None, chain(*zip_longest(*rankings))))
    chosen = list(in_turn)[:FIRST_QUESTIONS]
    return [field for field in fields if field in chosen]
