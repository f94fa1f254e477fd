"""What comes back for a file: to a program, the predictions; and to the page, a report as well."""

import base64
import codecs
import json
from typing import Any
from urllib.parse import quote

from fastapi.responses import Response

from howsure.errors import HowsureError, counted
from howsure.prediction.tables import notes_on_columns
from howsure.web.cutoffs import shown_model
from howsure.web.messages import TableQuery
from howsure.web.remedies import Route, reworded
from howsure.web.served import Served
from howsure.web.templating import render
from howsure.web.upload import MEDIA_TYPES, Upload

MOST_NOTE_BYTES = 2500
"""With its default settings, nginx answers 502 if all the headers take over 4 KB."""


def for_program(served: Served, query: TableQuery, content: bytes) -> Response:
    upload = Upload(served.at(query), query, copies_inputs=False)
    try:
        results = upload.predict(content)
    except HowsureError as error:
        texts = [str(error), *upload.notes]
        raise HowsureError(reworded("\n".join(texts), Route.TABLE).text) from error
    notes = [reworded(note, Route.TABLE).text for note in upload.notes]
    name = quote(f"{served.name}-predictions.{query.format}", safe="")
    headers = {
        "Content-Disposition": f"attachment; filename=\"{name}\"; filename*=UTF-8''{name}",
        "X-Notes": _as_header([*notes_on_columns(upload.model.outcome), *notes]),
    }
    return Response(upload.written(results), headers=headers, media_type=MEDIA_TYPES[query.format])


def _as_header(notes: list[str]) -> str:
    """A JSON list of as many as fit."""
    kept: list[str] = []
    for note in notes:
        if len(json.dumps([*kept, note])) <= MOST_NOTE_BYTES:
            kept.append(note)
    if left := len(notes) - len(kept):
        kept.append(f"There is no room for {counted(left, 'more note')}.")
    return json.dumps(kept)


def for_page(served: Served, query: TableQuery, content: bytes) -> dict[str, Any]:
    """A report, the boxes that would settle its doubts, and unless it was refused, a file."""
    upload = Upload(shown_model(served, query), query, copies_inputs=True)
    problems, file, returned = [], b"", 0
    try:
        results = upload.predict(content)
        file, returned = upload.written(upload.with_key(results)), len(results)
    except HowsureError as error:
        problems = [reworded(line, Route.PAGE) for line in str(error).splitlines()]
    if file and query.format == "csv":
        file = codecs.BOM_UTF8 + file  # or Excel takes it for the system's own encoding
    notes = [reworded(note, Route.PAGE) for note in upload.notes]
    report = render(
        "report.html",
        upload=upload,
        returned=returned,
        problems=problems,
        notes=notes,
        key=notes_on_columns(upload.model.outcome),
    )
    return {
        "report": report,
        "asked": [name for message in (*problems, *notes) for name in message.parameters],
        "sheets": upload.sheets,
        "sheet": upload.sheet,
        "file": base64.b64encode(file).decode(),
        "type": MEDIA_TYPES[query.format],
    }
