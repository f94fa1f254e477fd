"""The command that predicts for a file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option
lazy import pandas as pd

from howsure.cli import common
from howsure.cli.common import check_output, columns, load_estimator, note
from howsure.cli.tables import for_model, labelled_rows, reads_a_table
from howsure.cli.thresholds import AtLeast, AtMost, at_threshold
from howsure.errors import HowsureError, about
lazy from howsure.columns import Cells
lazy from howsure.dask import predict_folder
lazy from howsure.files.las_output import write_log
lazy from howsure.files.options import Options
lazy from howsure.files.reading import read_log, read_parts
lazy from howsure.files.writing import PARQUET_ENDINGS, beside, ending_of, write_table
lazy from howsure.model import Model
lazy from howsure.prediction.tables import (
    Columns,
    in_words,
    notes_on_columns,
    notes_on_fates,
    notes_on_strangers,
)

CELLS_AT_ONCE = 1_600_000


@reads_a_table
def predict(
    model: common.Model,
    data: common.Data,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="CSV, TSV, Parquet or Excel; or for a LAS file, LAS. Without it, CSV on standard "
            "output.",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COL|GLOB", help="Copy it to the output. Repeatable.")
    ] = None,
    level: Annotated[
        float, Option(metavar="P", help="The level of the intervals, between 0 and 1.")
    ] = 0.9,
    at_least: AtLeast = None,
    at_most: AtMost = None,
    quantile: Annotated[
        list[float] | None, Option(metavar="Q", help="Add this quantile of a number. Repeatable.")
    ] = None,
    modes: Annotated[
        bool, Option("--modes", help="Add a number's three heaviest peaks, and their weights.")
    ] = False,
    history: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Rows with outcomes, such as earlier visits or cores, that teach their groups' "
            "effects.",
        ),
    ] = None,
    cluster: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="A Dask scheduler. DATA and the output are then Parquet folders.",
        ),
    ] = None,
    *,
    reading: Options,
) -> None:
    """Predict for every row of a table, and say how sure.

    Each row gets an estimate, an interval, and its variance in three parts: noise, model (limited
    training data) and missing (blank answers). Columns match by name, and an absent one is blank.

    \b
    Example:
      howsure predict risk.howsure new.csv --keep id -o risks.csv
    """
    check_output(output, model, data, history)
    estimator = load_estimator(model)
    taught: set[float] = set()  # the groups of the history
    met: set[float] = set()  # those of them that DATA has
    if history:
        X, y, _ = labelled_rows(estimator, history, reading)
        with about(history):
            estimator = estimator.with_history(X, y)
        taught = set(_groups(estimator.model_.schema.read(X)))
    found = at_threshold(estimator.model_, at_least, at_most)
    wanted = Columns(level, tuple(quantile or ()), modes)
    wanted.check(found.outcome)
    options = replace(
        for_model(estimator, reading),
        verbatim=lambda names: columns(keep or [], names, "--keep"),
        cells=CELLS_AT_ONCE,
    )
    if cluster:
        _on_cluster(found, data, output, options, wanted, cluster)
        return
    fates: Counter[tuple[str, str]] = Counter()
    unfamiliar: Counter[str] = Counter()
    log = read_log(data, options) if output and output.suffix.lower() == ".las" else None
    is_parquet = output is not None and log is None and ending_of(output) in PARQUET_ENDINGS

    def results() -> Iterator[pd.DataFrame]:
        rows = 0
        for table in read_parts(data, options):
            if len(table):
                with about(data):
                    cells = found.schema.read(table)
                    frame = wanted.of(found.predict_cells(cells))
                unfamiliar.update(frame["unfamiliar"])
                fates.update(found.schema.fates(cells))
                met.update(taught.intersection(_groups(cells)))
                rows += len(table)
                if log is None:  # a log keeps all its own curves, and holds numbers alone
                    frame = beside(table, frame if is_parquet else in_words(frame))
                yield frame
        if not rows:
            raise HowsureError(f"{data} has no rows.")

    outcome = found.outcome
    if output and log is not None:
        units = found.schema.codebook.units | found.wording.units
        own = {name: units.get(name, "") for name in outcome.names}
        write_log(log, pd.concat(results()), own, output)
    else:
        write_table(results(), output)
    for text in notes_on_columns(found.outcome, has_infinity=is_parquet):
        note(text)
    for text in notes_on_fates(fates) + notes_on_strangers(unfamiliar):
        note(f"Note: {text}")
    if history and not met:
        note(f"Note: No {found.cohort.group!r} of {history} is in {data}, so it changed nothing.")


def _groups(cells: Cells) -> list[float]:
    return [] if cells.groups is None else cells.groups.tolist()


def _on_cluster(
    model: Model,
    data: Path,
    output: Path | None,
    options: Options,
    wanted: Columns,
    address: str,
) -> None:
    if output is None or (output.exists() and not (output.is_dir() and not any(output.iterdir()))):
        raise HowsureError("With --cluster, -o must name a new or empty folder.")
    predict_folder(model, data, output, address, options, wanted)
