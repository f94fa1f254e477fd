"""Options that several commands take, and how commands read and print."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from howsure.errors import HowsureError, listed

if TYPE_CHECKING:
    import pandas as pd

    from howsure.files.options import Options

Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="CSV, TSV, Excel, Parquet, JSON Lines, SPSS, Stata, SAS or LAS; - for standard input.",
    ),
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file written by howsure fit.")]
Weight = Annotated[str | None, Option(metavar="COL", help="The column of survey weights.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The Excel sheet, if not the first.")]
Decimal = Annotated[
    str | None, Option(metavar=".|,", help="The decimal mark, if the file is ambiguous.")
]
DayFirst = Annotated[
    bool | None,
    Option("--dayfirst/--monthfirst", help="The order in 03/04/2024, if the file is ambiguous."),
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="The text's encoding, if not UTF-8, UTF-16 or Windows-1252."),
]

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
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def written(table: "pd.DataFrame") -> str:
    from howsure.evaluation.display import figure

    return str(table.map(figure).to_string(index_names=False))


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Before any long work."""
    if output is None or os.fspath(output) == "-":
        return
    for path in filter(None, inputs):
        inside = path.is_dir() and output.resolve().is_relative_to(path.resolve())
        if inside or (output.exists() and path.exists() and output.samefile(path)):
            raise HowsureError(
                f"The output {output} would overwrite the input {path}. Name another."
            )
    if not output.resolve().parent.is_dir():
        raise HowsureError(
            f"The folder {output.parent} does not exist, so {output} cannot be written."
        )


def columns(patterns: Iterable[str | None], names: list[str], option: str) -> list[str]:
    from howsure.columns.codes import matching

    return list(
        dict.fromkeys(n for p in patterns if p is not None for n in matching(p, names, option))
    )


def column(pattern: str | None, names: list[str], option: str) -> str | None:
    found = columns([pattern], names, option)
    if len(found) > 1:
        raise HowsureError(f"{option} takes one column, and {pattern!r} matches {listed(found)}.")
    return found[0] if found else None


def load_estimator(path: Path) -> Any:
    from howsure.loading import load

    model = load(path)
    if not hasattr(model, "predict_dist"):
        raise HowsureError(
            f"{path} holds an imputer, which predicts no outcome. Use it from Python."
        )
    return model


def inputs_of(
    model: Any, extra: Callable[[list[str]], list[str]] = lambda names: []
) -> Callable[[list[str]], list[str]]:
    """Picks a file's columns for `Options.wanted`, and says which of the model's are absent."""

    def pick(names: list[str]) -> list[str]:
        found, notes = model.schema_.among(names)
        for text in notes:
            note(f"Note: {text}")
        return list(dict.fromkeys([*found, *extra(names)]))

    return pick


def labelled_rows(
    model: Any, path: Path, options: "Options", **others: str | None
) -> tuple[Any, Any, dict[str, Any]]:
    """A file's inputs and outcome, and the columns that options such as `by` name."""
    from dataclasses import replace

    from howsure.files.reading import read_whole

    targets: list[str] = []
    chosen: dict[str, str | None] = {}

    def extra(names: list[str]) -> list[str]:
        targets[:] = columns(model.outcome_.names, names, "This needs the outcome. The model")
        chosen.update(
            {option: column(name, names, f"--{option}") for option, name in others.items()}
        )
        if (
            model.group is not None
            and "group" in others
            and not chosen["group"]
            and model.group in names
        ):
            chosen["group"] = model.group
        return [*targets, *filter(None, chosen.values())]

    table = read_whole(path, replace(options, wanted=inputs_of(model, extra)))
    found = {option: table[name] if name else None for option, name in chosen.items()}
    return table.drop(columns=targets), table[targets], found
