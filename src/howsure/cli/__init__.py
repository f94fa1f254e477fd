"""The command line. Its heavy imports are lazy, so that help is instant."""

import os
import signal
import sys
import warnings

import typer
from platformdirs import user_cache_path

import howsure
from howsure.cli import checking, contrasting, demo, imputing, models, predicting, serving
from howsure.cli.common import inert, note
from howsure.errors import HowsureError

app = typer.Typer(
    help="Predict an outcome from a table with blanks, and say how sure the prediction is and why.",
    epilog="Start with howsure demo. Every command has --help.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    models.fit,
    predicting.predict,
    models.show,
    checking.validate,
    checking.evaluate,
    checking.compare,
    models.recalibrate,
    contrasting.contrast,
    checking.shortlist,
    imputing.impute,
    serving.serve,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _root(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    if version:
        print(howsure.__version__)
        raise typer.Exit


def main() -> None:
    # Networks compiled by one command serve the next. Compiled code holds no data.
    os.environ.setdefault(
        "JAX_COMPILATION_CACHE_DIR", os.fspath(user_cache_path("howsure") / "jax")
    )
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # As an exception, so that half-written files are removed on the way out.
    for stop in {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}:
        if signal.getsignal(stop) == signal.SIG_DFL:  # nohup's choice stands
            signal.signal(stop, lambda number, frame: sys.exit(128 + number))
    warnings.showwarning = lambda message, *where, **more: note(f"Note: {message}")
    try:
        app(prog_name="howsure")
    except (HowsureError, ModuleNotFoundError) as error:
        sys.exit(inert(f"Error: {error}"))
    except OSError as error:
        sys.exit(
            f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}"
        )
    except MemoryError:
        sys.exit("Error: There is not enough memory. Use fewer rows or columns.")
