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


def completed(model: Model, others: Iterable[Model]) -> Wording:
    """The model's wording, with what its inputs lack taken from the models served beside it.

    Inputs of one name share a field, and so mean the same. Outcomes of one name, such as "time",
    need not.
    """
    own = model.wording
    names = {fold_name(name): name for name in model.schema.accepted}
    for other in others:
        shared = {
            theirs: names[key]
            for theirs in other.schema.accepted
            if (key := fold_name(theirs)) in names
        }
        own = replace(
            own,
            labels=_renamed(other.wording.labels, shared) | own.labels,
            levels=_renamed(other.wording.levels, shared) | own.levels,
            cases=own.cases or other.wording.cases,
        )
    return own


def _renamed[T](entries: dict[str, T], names: dict[str, str]) -> dict[str, T]:
    return {names[name]: entry for name, entry in entries.items() if name in names}


def cautions_of(model: Model) -> list[str]:
    """What is wrong with the model itself, whatever the answers."""
    lines = [model.validation.caution if model.validation else ""]
    if not model.predictor.converged:
        lines.append("Its fit has not converged, so its ranges may be off.")
    return list(filter(None, lines))
