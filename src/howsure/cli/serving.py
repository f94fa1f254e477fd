"""The command that serves the web page."""

from pathlib import Path
from typing import Annotated
lazy import gc
lazy import socket
lazy import warnings

from typer import Argument, Option
lazy import uvicorn

from howsure.cli.common import load_estimator, note
from howsure.cli.thresholds import AtLeast, AtMost, at_threshold
from howsure.errors import HowsureError
lazy from howsure.columns import Classes
lazy from howsure.web import create_app
lazy from howsure.web.guard import LOOPBACK


def serve(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="One or more saved models.")],
    port: Annotated[
        int, Option(min=1, max=65535, metavar="N", help="The port to listen on.")
    ] = 8000,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS", help="Any but the default lets other machines in, with no login."
        ),
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A proxy's name, or another that the page has."),
    ] = None,
    at_least: AtLeast = None,
    at_most: AtMost = None,
) -> None:
    """Serve a web page and a JSON API.

    The prediction follows the answers as they are typed. Several models share one form. A threshold
    applies to all that do not predict a yes/no already.

    \b
    Example:
      howsure serve risk.howsure
    """
    if len({path.stem for path in models}) < len(models):
        raise HowsureError("Models are known by their file names, and two have the same one.")
    name = f"[{host}]" if ":" in host else host
    served = {}
    for path in models:
        model = load_estimator(path).model_
        is_risk = isinstance(model.outcome, Classes) and len(model.outcome.labels) == 2
        is_beside_others = len(models) > 1
        served[path.stem] = (
            model if is_risk and is_beside_others else at_threshold(model, at_least, at_most)
        )
    app = create_app(served, [*({host} - LOOPBACK), *(allow_host or [])])
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise HowsureError(
            f"Cannot listen on {name}:{port} ({error.strerror}). Try another --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    gc.freeze()  # a full collection of all that is loaded would stall an update
    warnings.simplefilter("ignore")  # a note on an upload could quote it
    note(f"Serving on http://{name}:{port}/ until Ctrl-C.")
    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning")).run([listener])
