"""The routes. Answers travel in request bodies only, and never reach a log or the disk."""

import io
import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Annotated, Any

import jinja2
from fastapi import FastAPI, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr

from howsure.errors import HowsureError, listed
from howsure.estimator import Estimator, model_of
from howsure.evaluation.formatting import figure, title
from howsure.files.expected import expecting
from howsure.files.options import Limits, Options
from howsure.files.reading import read_whole
from howsure.files.writing import beside, write_csv
from howsure.model import Model
from howsure.prediction.tables import in_words
from howsure.version import VERSION
from howsure.web import times, view
from howsure.web.form import as_rows, fields_of
from howsure.web.guard import MOST_JSON_BYTES, MOST_UPLOAD_BYTES, Guard

MOST_ROWS = 10_000
UPLOAD_LIMITS = Limits(cells=5_000_000, rows=200_000, unpacked=5 * MOST_UPLOAD_BYTES)
Answer = StrictBool | StrictInt | StrictFloat | StrictStr | None
Chosen = Annotated[str | None, Query(description="The model's name; needed if there are several.")]
AtMost = Annotated[
    float | None,
    Query(description="Give the chance of this value or less; for a time, the risk by then."),
]


class Answers(BaseModel):
    model_config = ConfigDict(extra="forbid")
    rows: list[dict[str, Answer]] = Field(
        max_length=MOST_ROWS, description="Answers by field. Every field is optional."
    )


class Predictions(BaseModel):
    rows: list[dict[str, Answer]] = Field(
        description="The columns of Prediction.to_frame, one for each row sent."
    )


class Site:
    """Some models behind one form."""

    def __init__(self, models: Mapping[str, Model]) -> None:
        self.models, self.fields = models, fields_of(list(models.values()))
        self.known = [name for model in models.values() for name in model.schema.accepted]
        self.pages = jinja2.Environment(
            loader=jinja2.PackageLoader("howsure.web"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        self.pages.filters |= {
            "percent": view.percent,
            "in_hundred": view.in_hundred,
            "rounded": view.rounded,
        }
        self.pages.filters |= {"title_of": view.title_of, "figure": figure, "named": title}
        self.pages.filters |= {"time_field": times.time_field}
        self.pages.tests["timed"] = times.predicts_time
        self.view({})  # compiles and caches, so that the first visitor does not wait

    def page(self, name: str) -> str:
        limits = {
            "rows": MOST_ROWS,
            "json": MOST_JSON_BYTES // 10**6,
            "upload": MOST_UPLOAD_BYTES // 10**6,
        }
        return self.pages.get_template(name).render(
            models=self.models, fields=self.fields.values(), limits=limits
        )

    def model(self, name: str | None, at_most: float | None = None) -> Model:
        if at_most is not None:
            return times.at_most(self.model(name), at_most)
        if name is None and len(self.models) == 1:
            return next(iter(self.models.values()))
        if name is None or name not in self.models:
            start = "Choose a model" if name is None else f"There is no model {name!r}. Choose"
            raise HTTPException(
                422 if name is None else 404, f"{start} with ?model=: {listed(self.models)}."
            )
        return self.models[name]

    def view(self, answers: dict[str, Any], chosen_times: Sequence[str] = ()) -> dict[str, Any]:
        """The times are as typed, in the order of the models that predict a time."""
        typed = iter(chosen_times)
        errors: dict[str, str] = {}
        flags: dict[str, str] = {}
        skipped: dict[str, str] = {}
        asked: set[str] = set()
        results = []
        for model in self.models.values():
            unread, odd = view.faults(model, answers)
            errors, flags = errors | unread, flags | odd
            row = as_rows(
                [{k: v for k, v in answers.items() if k not in unread}], model, self.known
            )
            skipped |= (own := view.skipped_fields(model, row))
            asked |= {column.name for column in model.schema.columns}.difference(own)
            if times.predicts_time(model):
                shown = times.view_by_time(model, row, next(typed, ""))
            else:
                shown = view.view(model, row)
            results.append(self.pages.get_template("result.html").render(shown))
        skipped = {name: why for name, why in skipped.items() if name not in asked}
        return {"results": results, "errors": errors, "flags": flags, "skipped": skipped}

    def table(self, model: Model, content: bytes, ending: str) -> Response:
        """Columns that are not inputs, such as ids, are copied to the result."""
        notes: list[str] = []

        def others(names: list[str]) -> list[str]:
            inputs = set(model.schema.among(names)[0].values())
            return [name for name in names if name not in inputs]

        options = Options(verbatim=others, limits=UPLOAD_LIMITS, notify=notes.append)
        options = expecting(model.schema, options)
        table, result = read_whole(f"upload{ending}", options, io.BytesIO(content)), io.BytesIO()
        write_csv([beside(table, in_words(model.predict_dist(table).to_frame()))], result)
        headers = {
            "Content-Disposition": 'attachment; filename="predictions.csv"',
            "X-Notes": json.dumps(notes),
        }
        return Response(result.getvalue(), media_type="text/csv", headers=headers)


def create_app(models: Mapping[str, Estimator | Model], hosts: Sequence[str] = ()) -> FastAPI:
    """An ASGI app for fitted models, by name. It answers to localhost and to `hosts`."""
    site = Site({name: model_of(estimator) for name, estimator in models.items()})
    # The usual documentation pages load scripts from other hosts.
    app = FastAPI(title="howsure", version=VERSION, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, hosts=list(hosts))
    static = files("howsure.web") / "static"
    for path, content, kind in (
        ("/", site.page("index.html"), "text/html"),
        ("/docs", site.page("docs.html"), "text/html"),
        ("/page.js", (static / "page.js").read_text("utf-8"), "text/javascript"),
        ("/page.css", (static / "page.css").read_text("utf-8"), "text/css"),
    ):
        app.add_route(path, Response(content, media_type=kind), ["GET"], include_in_schema=False)  # type: ignore[arg-type]

    @app.post("/api/predict")
    def predict(answers: Answers, model: Chosen = None, at_most: AtMost = None) -> Predictions:
        """Predict for each row. An empty row gets the base rate."""
        chosen = site.model(model, at_most)
        if not answers.rows:
            return Predictions(rows=[])
        frame = chosen.predict_dist(as_rows(answers.rows, chosen, site.known)).to_frame()
        frame = in_words(frame)
        return Predictions(rows=frame.astype(object).where(frame.notna(), None).to_dict("records"))

    @app.post("/api/table", response_class=Response)
    async def table(
        request: Request,
        model: Chosen = None,
        ending: Annotated[
            str, Query(pattern=r"^(\.\w{1,8}){1,2}$", description="Of the file's name.")
        ] = ".csv",
        at_most: AtMost = None,
    ) -> Response:
        """Predict for a file, sent as the request's body. The answer is CSV."""
        chosen = site.model(model, at_most)
        return await run_in_threadpool(site.table, chosen, await request.body(), ending)

    @app.post("/api/view", include_in_schema=False)
    def update(
        answers: dict[str, Answer], time: Annotated[list[str] | None, Query()] = None
    ) -> Any:
        return site.view(answers, time or ())

    @app.exception_handler(HowsureError)
    def bad_value(request: Request, error: Exception) -> Response:
        return _refusal(str(error))

    @app.exception_handler(RequestValidationError)
    def bad_shape(request: Request, error: Any) -> Response:
        first = error.errors()[0]
        is_answer = first["loc"][-1] == "bool"  # the first of the types that an answer may have
        where = "/".join(map(str, first["loc"][: -1 if is_answer else None]))
        return _refusal(
            f"{where}: {'An answer is a number, text or null' if is_answer else first['msg']}."
        )

    return app


def _refusal(detail: str) -> Response:
    return Response(json.dumps({"detail": detail}), 422, media_type="application/json")
