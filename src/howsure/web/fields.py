"""One form for several models. Each model asks *questions*, and those alike share a *field*."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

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


@dataclass(frozen=True)
class Choice:
    text: str
    value: str | float  # as the model takes it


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
    def choices(self) -> dict[str, Choice]:
        """By meaning. Levels that only this model tells apart, such as BB and Bb, stay apart."""
        levels = self._levels()
        alike = Counter(meaning(text) for text, _ in levels)
        choices = {}
        for text, value in levels:
            if alike[meaning(text)] == 1:
                choices[meaning(text)] = Choice(shown(text), value)
            else:
                choices[text] = Choice(text, value)
        return choices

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
        if isinstance(self.column, Category) and not self.column.ordered:
            return list(self.model.schema.codebook.labels.get(self.name, {}).values())
        return [choice.text for choice in self.choices.values()]

    def is_like(self, other: "Question") -> bool:
        """Whether one answer can serve both."""
        same_name = fold_name(self.name) == fold_name(other.name)
        return same_name and self.kind == other.kind and factor(self.unit, other.unit) is not None


def _written(level: object) -> str:
    return spelling(level) if isinstance(level, float) else str(level)


@dataclass(frozen=True, eq=False)
class Field:
    """`questions` go by the name of the model that asks each."""

    key: str
    questions: dict[str, Question]

    @property
    def first(self) -> Question:
        return next(iter(self.questions.values()))

    @property
    def kind(self) -> Kind:
        return self.first.kind

    @cached_property
    def label(self) -> str:
        return self.first.label

    @cached_property
    def unit(self) -> str:
        return next(filter(None, (question.unit for question in self.questions.values())), "")

    def scale(self, question: Question) -> float:
        """What turns a number in the field's unit into one in the question's."""
        return factor(self.unit, question.unit) or 1.0

    @cached_property
    def choices(self) -> dict[str, str]:
        """The text of each, by its meaning, in order."""
        questions = self.questions.values()
        keys: dict[str, str] = {}
        for question in questions:
            for key, choice in question.choices.items():
                if key not in keys.values():
                    keys[choice.text] = key
        orders = [question.model.wording.levels.get(question.name) for question in questions]
        orders += [question.declared_order for question in questions]
        return {keys[text]: text for text in in_order(keys, next(filter(None, orders), ()))}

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


def fields_of(models: Mapping[str, Model]) -> dict[str, Field]:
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
    return fields
