"""How commands read their table: the options that they share, and the columns that they need."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from howsure.cli.common import column, columns, import_libraries, note
from howsure.errors import HowsureError
lazy from howsure.estimator import Estimator
lazy from howsure.files.expected import expecting
lazy from howsure.files.options import Options
lazy from howsure.files.reading import read_whole


def _options(
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The Excel sheet, if not the first.")
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar=".|,", help="The decimal mark, if the file is ambiguous.")
    ] = None,
    dayfirst: Annotated[
        bool | None,
        Option(
            "--dayfirst/--monthfirst", help="The order in 03/04/2024, if the file is ambiguous."
        ),
    ] = None,
    encoding: Annotated[
        str | None,
        Option(metavar="NAME", help="The text's encoding, if not UTF-8, UTF-16 or Windows-1252."),
    ] = None,
    header_row: Annotated[
        int | None, Option(min=1, metavar="N", help="The header's line, if it is not found.")
    ] = None,
    no_header: Annotated[
        bool, Option("--no-header", help="There is none. Name the columns x0, x1 and so on.")
    ] = False,
    last_row: Annotated[
        int | None, Option(min=1, metavar="N", help="The table's last line, if it is not found.")
    ] = None,
) -> Options:
    if no_header and header_row:
        raise HowsureError("Pass --header-row or --no-header, and not both.")
    return Options(sheet, decimal, dayfirst, encoding, header_row or not no_header, last_row)


def reads_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reader's options, which reach it as its argument `reading`."""
    shared = inspect.signature(_options).parameters
    own = dict(inspect.signature(command).parameters)
    del own["reading"]

    @wraps(command)
    def run(**given: Any) -> None:
        import_libraries()
        reading = _options(**{name: given.pop(name) for name in shared})
        command(**given, reading=reading)

    # Typer finds a command's options in these two.
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own.values(), *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def for_model(model: Estimator, reading: Options) -> Options:
    """Options that read the model's columns as it learned them, and say which are absent."""
    return expecting(
        model.model_.schema, replace(reading, notify=lambda text: note(f"Note: {text}"))
    )


def labelled_rows(
    model: Estimator, path: Path, reading: Options, **others: str | None
) -> tuple[Any, Any, dict[str, Any]]:
    """A file's inputs and outcome, and the columns that options such as `by` name."""
    options, outcome = for_model(model, reading), model.model_.outcome
    own_group = model.model_.cohort.group
    has_words = any(isinstance(label, str) for label in getattr(outcome, "labels", ()))
    has_words &= not model.model_.schema.codebook.has_clashes(outcome.name)  # see `expecting`

    def targets(names: list[str]) -> list[str]:
        censoring = getattr(outcome, "censoring", None)
        own = censoring.columns if censoring else outcome.names
        return columns(own, names, "This needs the outcome. The model")

    def chosen(names: list[str]) -> dict[str, str | None]:
        found = {option: column(name, names, f"--{option}") for option, name in others.items()}
        if "group" in found and not found["group"] and own_group in names:
            found["group"] = own_group
        return found

    def wanted(names: list[str]) -> list[str]:
        needed = [*options.wanted(names), *targets(names), *filter(None, chosen(names).values())]
        return list(dict.fromkeys(needed))

    def as_text(names: list[str]) -> list[str]:
        return [*options.as_text(names), *(targets(names) if has_words else [])]

    table = read_whole(path, replace(options, wanted=wanted, as_text=as_text))
    names = list(table)
    found = {option: table[name] if name else None for option, name in chosen(names).items()}
    return table.drop(columns=targets(names)), table[targets(names)], found
