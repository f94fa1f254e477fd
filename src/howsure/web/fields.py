"""One form for several models. Each model asks *questions*, and those alike share a *field*."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import chain

from howsure.columns import Category, Column, Number
from howsure.columns.labels import fold_name, spelling
from howsure.columns.units import factor
from howsure.model import Model
from howsure.web.levels import in_order, meaning, shown
from howsure.web.wording import label_of, unit_of, with_unit


class Kind(StrEnum):
    CHOICE = "choice"
    NUMBER = "number"
    DATE = "date"
    GROUP = "group"  # typed and not listed, as the labels may be people


@dataclass(frozen=True, eq=False)
class Question:
    """One input of one model. `column` is None for the group."""

    model: Model
    name: str
    column: Column | None

    @cached_property
    def kind(self) -> Kind:
        if self.column is None:
            return Kind.GROUP
        if self.choices:
            return Kind.CHOICE
        return Kind.DATE if self.holds("date") else Kind.NUMBER

    def holds(self, unit: str) -> bool:
        return isinstance(self.column, Number) and self.column.unit == unit

    @property
    def unit(self) -> str:
        return "days" if self.holds("duration") else unit_of(self.model, self.name)

    @property
    def label(self) -> str:
        for name, ticks in self.model.schema.ticks.items():
            if self.name in ticks.names:
                box = ticks.boxes[ticks.names.index(self.name)]
                return f"{label_of(self.model, name)}: {shown(box)}"
        return label_of(self.model, self.name)

    @cached_property
    def choices(self) -> dict[str, str | float]:
        """By its text, each level as the model takes it. No two have the same text."""
        levels = self._levels()
        alike = Counter(shown(text) for text, _ in levels)
        return {shown(text) if alike[shown(text)] == 1 else text: value for text, value in levels}

    def value_of(self, text: str) -> str | float | None:
        """That of the choice with this text, or else of the only one that means the same."""
        if text in self.choices:
            return self.choices[text]
        alike = [value for own, value in self.choices.items() if meaning(own) == meaning(text)]
        return alike[0] if len(alike) == 1 else None

    def _levels(self) -> list[tuple[str, str | float]]:
        """Each one's text and value. A number has some if it is a scale with a label for each."""
        column = self.column
        if isinstance(column, Category):
            texts = ["no", "yes"] if column.yes_no else map(_written, column.answers)
            return list(zip(texts, map(str, column.answers), strict=True))
        labels = self.model.schema.codebook.labels.get(self.name, {})
        if column and column.discrete and all(spelling(v) in labels for v in column.values):
            return [(labels[spelling(value)], float(value)) for value in column.values]
        return []

    @property
    def declared_order(self) -> list[str]:
        """Of the levels, if the training table had one."""
        is_treatment = self.name == self.model.schema.treatment
        if isinstance(self.column, Category) and not (self.column.ordered or is_treatment):
            return list(self.model.schema.codebook.labels.get(self.name, {}).values())
        return list(self.choices)

    def is_like(self, other: Question) -> bool:
        """Whether one answer can serve both."""
        same_name = fold_name(self.name) == fold_name(other.name)
        return same_name and self.kind == other.kind and factor(self.unit, other.unit) is not None


def _written(level: object) -> str:
    return spelling(level) if isinstance(level, float) else str(level)


@dataclass(frozen=True, eq=False)
class Field:
    """
    Attributes:
        questions: by the name of the model that asks each.
        owners: the titles of these models, if another field has the same label.
    """

    key: str
    questions: dict[str, Question]
    owners: str = ""

    @property
    def first(self) -> Question:
        return next(iter(self.questions.values()))

    @property
    def kind(self) -> Kind:
        return self.first.kind

    @property
    def is_treatment(self) -> bool:
        return any(own.name == own.model.schema.treatment for own in self.questions.values())

    @cached_property
    def label(self) -> str:
        return self.first.label + (f" (for {self.owners})" if self.owners else "")

    @cached_property
    def unit(self) -> str:
        return next(filter(None, (question.unit for question in self.questions.values())), "")

    def scale(self, question: Question) -> float:
        """What turns a number in the field's unit into one in the question's."""
        return factor(self.unit, question.unit) or 1.0

    @cached_property
    def choices(self) -> list[str]:
        """In order. Levels that one model tells apart, such as BB and Bb, stay apart."""
        questions = self.questions.values()
        by_meaning: dict[str, list[str]] = {}
        for question in questions:
            own: dict[str, list[str]] = {}
            for text in question.choices:
                own.setdefault(meaning(text), []).append(text)
            for key, texts in own.items():
                by_meaning[key] = max(by_meaning.get(key, []), texts, key=len)
        orders = [question.model.wording.levels.get(question.name) for question in questions]
        orders += [question.declared_order for question in questions]
        return in_order(chain(*by_meaning.values()), next(filter(None, orders), ()))

    def extent(self, *questions: Question) -> str:
        """The range of the training data, for these questions or else for all. Numbers have one."""
        ends = [
            (end / self.scale(question), column)
            for question in questions or self.questions.values()
            if isinstance(column := question.column, Number)
            for end in (column.low, column.high)
        ]
        ends.sort(key=lambda pair: pair[0])
        low, high = (column.written(end) for end, column in (ends[0], ends[-1]))
        return with_unit(f"{low} to {high}", self.unit)

    @property
    def hint(self) -> str:
        return self.extent() if self.kind in (Kind.NUMBER, Kind.DATE) else ""


def questions_of(model: Model) -> Iterator[Question]:
    for column in model.schema.columns:
        yield Question(model, column.name, column)
    if (groups := model.schema.groups) and groups.labels:
        yield Question(model, groups.name, None)


def fields_of(
    models: Mapping[str, Model], titles: Mapping[str, str] | None = None
) -> dict[str, Field]:
    """By key, which is the name of the column unless another field has taken that."""
    fields: dict[str, Field] = {}
    namesakes: dict[str, list[Field]] = {}
    for name, model in models.items():
        for question in questions_of(model):
            candidates = namesakes.setdefault(fold_name(question.name), [])
            for field in candidates:
                others = field.questions
                if name not in others and all(map(question.is_like, others.values())):
                    others[name] = question
                    break
            else:
                key = f"{name}: {question.name}" if question.name in fields else question.name
                fields[key] = Field(key, {name: question})
                candidates.append(fields[key])

    alike = Counter(fold_name(field.label) for field in fields.values())
    for key, field in fields.items():
        if alike[fold_name(field.label)] > 1 and len(field.questions) < len(models):
            fields[key] = replace(
                field,
                owners=" and ".join(titles[name] if titles else name for name in field.questions),
            )
    return fields
