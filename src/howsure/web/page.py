"""The page: its form, and its reply to each change in the form."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from howsure.errors import HowsureError
from howsure.web.cutoffs import boxes_of, shown_model
from howsure.web.doubts import Fate, Reading
from howsure.web.fields import Field, fields_of
from howsure.web.guard import MOST_UPLOAD_BYTES
from howsure.web.messages import MOST_TYPED, Form
from howsure.web.result import result_of
from howsure.web.sections import sections_of
from howsure.web.served import Served
from howsure.web.templating import render
from howsure.web.typed import Answer, read_answer
from howsure.web.wording import title_of


class Page:
    def __init__(self, served: Mapping[str, Served]) -> None:
        models = {name: one.whole for name, one in served.items()}
        self.served = served
        alike = Counter(map(title_of, models.values()))
        self.titles = {
            name: title if alike[title := title_of(model)] == 1 else f"{title} ({name})"
            for name, model in models.items()
        }
        self.fields = fields_of(models, self.titles)
        self.sections = sections_of(list(self.fields.values()), models)

    def html(self) -> str:
        models = {name: one.whole for name, one in self.served.items()}
        return render(
            "index.html",
            models=models,
            titles=self.titles,
            notices=dict.fromkeys(model.wording.notice for model in models.values()),
            sections=self.sections,
            cutoffs={name: boxes_of(one) for name, one in self.served.items()},
            most_typed=MOST_TYPED,
            most_upload_bytes=MOST_UPLOAD_BYTES,
        )

    def update(self, form: Form) -> dict[str, Any]:
        """HTML for each result, their summary and the printed answers; and the fields' notes."""
        answers = self._answers(form)
        readings = [self._reading(name, answers, form) for name in self.served]
        cards = [self._card(reading, form) for reading in readings]
        notes = {
            key: _note(field, answers.get(key), readings) for key, field in self.fields.items()
        }
        return {
            "results": [render("result.html", **card) for card in cards],
            "summary": render("summary.html", cards=cards),
            "answers": render("answers.html", answers=answers.values(), asked=len(self.fields)),
            "notes": {key: note for key, note in notes.items() if note},
        }

    def _answers(self, form: Form) -> dict[str, Answer]:
        """By key, in the order of the form."""
        if form.answers.keys() - self.fields.keys() or form.cutoffs.keys() - self.served.keys():
            raise HowsureError("The server has other models now. Reload the page.")
        return {
            field.key: read_answer(field, typed)
            for fields in self.sections.values()
            for field in fields
            if (typed := (form.answers.get(field.key) or "").strip())
        }

    def _reading(self, name: str, answers: dict[str, Answer], form: Form) -> Reading:
        fields = {f.questions[name].name: f for f in self.fields.values() if name in f.questions}
        own = {column: answers[f.key] for column, f in fields.items() if f.key in answers}
        return Reading(name, self.served[name].whole, fields, own, form.confirmed)

    def _card(self, reading: Reading, form: Form) -> dict[str, Any]:
        """It has a result, unless an answer is held or the threshold is refused."""
        held = [doubt for doubt in reading.doubts if doubt.fate == Fate.HELD]
        card = {
            "title": self.titles[reading.name],
            "cases": reading.model.wording.cases or "cases",
            "has_answers": bool(reading.answers),
            "held": held,
            "doubts": reading.doubts[len(held) :],
            "refusal": "",
            "result": None,
        }
        try:
            model = shown_model(self.served[reading.name], form.cutoffs.get(reading.name))
        except HowsureError as error:
            return card | {"refusal": str(error)}
        return card if held else card | {"result": result_of(reading, model)}


def _note(field: Field, answer: Answer | None, readings: list[Reading]) -> dict[str, str] | None:
    """The gravest thing to say under a field. Its state is "skipped", "wrong", "doubted" or ""."""
    asking = [reading for reading in readings if reading.name in field.questions]
    skipped = [reading.skipped.get(field.questions[reading.name].name, "") for reading in asking]
    if all(skipped):
        return {"state": "skipped", "text": skipped[0]}
    if doubts := [doubt for one in asking for doubt in one.doubts if doubt.answer is answer]:
        doubt = min(doubts, key=lambda doubt: doubt.rank)
        is_wrong = doubt.fate in (Fate.HELD, Fate.UNREADABLE)
        remedy = " Correct it, or confirm it in the result." if doubt.fate == Fate.HELD else ""
        return {"state": "wrong" if is_wrong else "doubted", "text": doubt.reason + remedy}
    if answer and not answer.is_as_typed:
        return {"state": "", "text": f"Read as {answer.written}."}
    return None
