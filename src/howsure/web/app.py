"""The routes. Answers travel in request bodies only, and never reach a log or the disk."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response

from howsure.errors import HowsureError
from howsure.estimator import Estimator, model_of
from howsure.model import Model
from howsure.model.contrast import caveat
from howsure.version import VERSION
from howsure.web import description, replies
from howsure.web.arms import contrasts
from howsure.web.description import FILE_BODY, FILE_REPLY, REFUSALS, Example
from howsure.web.guard import Guard
from howsure.web.messages import (
    Answers,
    Contrasts,
    Form,
    ModelQuery,
    People,
    Predictions,
    TableQuery,
)
from howsure.web.page import Page
from howsure.web.remedies import Route, reworded
from howsure.web.rows import predictions, require_known
from howsure.web.served import chosen, served_of

STATIC_TYPES = {".js": "text/javascript", ".css": "text/css"}


def create_app(models: Mapping[str, Estimator | Model], hosts: Sequence[str] = ()) -> FastAPI:
    """An ASGI app for fitted models, by name. It answers to localhost and to `hosts`."""
    served = served_of({name: model_of(estimator) for name, estimator in models.items()})
    known = [name for one in served.values() for name in one.whole.schema.accepted]
    examples = {name: Example.of(one) for name, one in served.items()}
    page = Page(served)
    page.update(Form())  # compiles and caches, so that the first visitor does not wait

    # The usual documentation pages load scripts from other hosts.
    app = FastAPI(title="howsure", version=VERSION, servers=[{"url": "."}], openapi_url=None)
    app.add_middleware(Guard, hosts=list(hosts))
    app.add_exception_handler(HowsureError, _bad_value)
    app.add_exception_handler(RequestValidationError, _bad_shape)

    @app.post("/api/predict", responses=REFUSALS)
    def predict(answers: Answers, query: Annotated[ModelQuery, Query()]) -> Predictions:
        """Predict for each row. An empty row gets the base rate."""
        model = chosen(served, query.model).at(query)
        require_known(answers.rows, known)
        try:
            return Predictions(rows=predictions(answers.rows, model))
        except HowsureError as error:
            raise HowsureError(reworded(str(error), Route.ROWS).text) from error

    has_treatment = any(one.whole.schema.treatment for one in served.values())

    @app.post("/api/contrast", responses=REFUSALS, include_in_schema=has_treatment)
    def contrast(people: People, query: Annotated[ModelQuery, Query()]) -> Contrasts:
        """Compare the treatments for each row, if the model has any."""
        model = chosen(served, query.model).at(query)
        require_known(people.rows, known)
        try:
            return Contrasts(lines=contrasts(people.rows, model), note=caveat(model))
        except HowsureError as error:
            raise HowsureError(reworded(str(error), Route.ROWS).text) from error

    @app.post(
        "/api/table",
        response_class=Response,
        responses={200: FILE_REPLY} | REFUSALS,
        openapi_extra=FILE_BODY,
    )
    async def table(request: Request, query: Annotated[TableQuery, Query()]) -> Response:
        """Predict for a file, which is the request's body."""
        one = chosen(served, query.model)
        return await run_in_threadpool(replies.for_program, one, query, await request.body())

    @app.post("/api/view", include_in_schema=False)
    def view(form: Form) -> Response:
        return JSONResponse(page.update(form))

    @app.post("/api/upload", include_in_schema=False)
    async def upload(request: Request, query: Annotated[TableQuery, Query()]) -> Response:
        one = chosen(served, query.model)
        reply = await run_in_threadpool(replies.for_page, one, query, await request.body())
        return JSONResponse(reply)

    description.add_models(document := app.openapi(), examples)
    fixed = {
        "/": Response(page.html(), media_type="text/html"),
        "/docs": Response(description.manual(examples), media_type="text/html"),
        "/openapi.json": JSONResponse(document),
        **dict(_static_files()),
    }
    for path, response in fixed.items():
        app.add_route(path, response, ["GET"], include_in_schema=False)  # type: ignore[arg-type]
    return app


def _static_files() -> Iterator[tuple[str, Response]]:
    for file in (files("howsure.web") / "static").iterdir():
        if kind := STATIC_TYPES.get(PurePath(file.name).suffix):
            yield f"/static/{file.name}", Response(file.read_bytes(), media_type=kind)


def _bad_value(request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error)}, 422)


def _bad_shape(request: Request, error: Any) -> Response:
    first = error.errors()[0]
    where, problem = first["loc"], first["msg"]
    if where[-1] == "bool":  # the first of the types that an answer may have
        where, problem = where[:-1], "An answer is a number, text or null"
    elif where[0] == "query" and first["type"] == "extra_forbidden":
        problem = "This route has no such parameter. See /docs for those that it has"
    elif where == ("body",):
        problem = "Send a JSON object, with the header Content-Type: application/json"
    return JSONResponse({"detail": f"{'/'.join(map(str, where))}: {problem}."}, 422)
