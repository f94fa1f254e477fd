"""Options that several commands take, and how commands read and print."""

import gc
import os
import re
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Argument, Option
lazy import pandas as pd

from howsure.errors import HowsureError, listed
lazy from howsure.columns.codes import matching
lazy from howsure.estimator import Estimator, load
lazy from howsure.evaluation.formatting import figure

Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="CSV, TSV, Excel, Parquet, JSON, SPSS, Stata, SAS or LAS; - for standard input.",
    ),
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file written by howsure fit.")]
Weight = Annotated[str | None, Option(metavar="COL", help="The column of survey weights.")]

CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def inert(text: str) -> str:
    """Text from a file must not drive the terminal."""
    return CONTROLS.sub("?", text)


def note(text: str) -> None:
    print(inert(text), file=sys.stderr)


def say(text: str = "") -> None:
    print(inert(text))


def aligned(rows: Iterable[Sequence[str]]) -> str:
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in table)


def written(table: pd.DataFrame) -> str:
    return str(table.map(figure).to_string(index_names=False))


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Before any long work."""
    if output is None or os.fspath(output) == "-":
        return
    for path in filter(None, inputs):
        inside = path.is_dir() and output.resolve().is_relative_to(path.resolve())
        if inside or (output.is_file() and _is_same_file(output, path)):
            raise HowsureError(
                f"The output {output} would overwrite the input {path}. Name another."
            )
    if not output.resolve().parent.is_dir():
        raise HowsureError(
            f"The folder {output.parent} does not exist, so {output} cannot be written."
        )


def _is_same_file(output: Path, path: Path) -> bool:
    try:
        given = os.fstat(sys.stdin.fileno()) if os.fspath(path) == "-" else path.stat()
    except OSError, ValueError:
        return False
    return os.path.samestat(output.stat(), given)


def check_report(report: Path | None, *inputs: Path) -> None:
    if report and report.suffix.lower() not in ("", ".html", ".htm"):
        raise HowsureError(
            f"Cannot write {report}: a report is HTML, so use .html. A browser prints it as PDF."
        )
    check_output(report, *inputs)


def columns(patterns: Iterable[str | None], names: list[str], option: str) -> list[str]:
    return list(
        dict.fromkeys(n for p in patterns if p is not None for n in matching(p, names, option))
    )


def column(pattern: str | None, names: list[str], option: str) -> str | None:
    found = columns([pattern], names, option)
    if len(found) > 1:
        raise HowsureError(f"{option} takes one column, and {pattern!r} matches {listed(found)}.")
    return found[0] if found else None


@cache
def import_libraries() -> None:
    """Import the large ones, which is most of a short command's time.

    They make many objects and no garbage, so the collector is kept off them. SciPy also loads
    more slowly from deep in a chain of imports.
    """
    gc.disable()
    gc.freeze()
    gc.enable()


def load_estimator(path: Path) -> Estimator:
    import_libraries()
    model = load(path)
    if not isinstance(model, Estimator):
        raise HowsureError(
            f"{path} holds an imputer, which predicts no outcome. Use it from Python."
        )
    return model
