"""What the page calls a model and its columns."""

from collections.abc import Iterable
from dataclasses import replace

from howsure.columns import Targets
from howsure.columns.labels import fold_name
from howsure.columns.parsing import LONG_CLOCK, SHORT_CLOCK
from howsure.model import Model, Wording


def in_words(name: str) -> str:
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]


def label_of(model: Model, name: str) -> str:
    return model.wording.labels.get(name) or in_words(name)


def unit_of(model: Model, name: str) -> str:
    unit = model.wording.units.get(name) or model.schema.codebook.units.get(name, "")
    return "" if unit in (SHORT_CLOCK, LONG_CLOCK) else unit  # these are forms, and no words


def with_unit(figure: str, unit: str) -> str:
    return f"{figure}{'' if unit in ('', '%') else ' '}{unit}"


def event_of(model: Model) -> str:
    """The label of a time's status column, if it had one."""
    outcome = model.outcome
    if isinstance(outcome, Targets) and outcome.censoring and outcome.censoring.has_status:
        return label_of(model, outcome.censoring.columns[1])
    return ""


def title_of(model: Model) -> str:
    outcomes = ", ".join(label_of(model, name) for name in model.outcome.names)
    return model.wording.title or event_of(model) or outcomes


def completed(model: Model, others: Iterable[Wording]) -> Wording:
    """The model's wording, with what it lacks taken from the models that are served beside it."""
    own = model.wording
    names = {fold_name(name): name for name in (*model.schema.accepted, *model.outcome.names)}
    for other in others:
        labels = {names.get(fold_name(name), name): one for name, one in other.labels.items()}
        levels = {names.get(fold_name(name), name): one for name, one in other.levels.items()}
        own = replace(
            own,
            labels=labels | own.labels,
            levels=levels | own.levels,
            cases=own.cases or other.cases,
        )
    return own
