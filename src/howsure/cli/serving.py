"""The command that serves the web page."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from howsure.cli.common import load_estimator, note
from howsure.errors import HowsureError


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
        list[str] | None, Option(metavar="NAME", help="Another name that the page is reached by.")
    ] = None,
) -> None:
    """Serve a web page and a JSON API.

    The prediction follows the answers as they are typed. Several models share one form.

    \b
    Example:
      howsure serve risk.howsure
    """
    import gc
    import socket
    import warnings

    import uvicorn

    from howsure.web import create_app

    if len({path.stem for path in models}) < len(models):
        raise HowsureError("Models are known by their file names, and two have the same one.")
    name = f"[{host}]" if ":" in host else host
    app = create_app(
        {path.stem: load_estimator(path) for path in models}, [name, *(allow_host or [])]
    )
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
