"""The command that compares treatments."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option
lazy import pandas as pd

from howsure.cli import common
from howsure.cli.common import check_output, column, columns, load_estimator, note
from howsure.cli.tables import for_model, reads_a_table
from howsure.cli.thresholds import AtLeast, AtMost, at_threshold
from howsure.errors import HowsureError, about, listed
lazy from howsure.columns import as_weights
lazy from howsure.files.options import Options
lazy from howsure.files.reading import read_whole
lazy from howsure.files.writing import beside, write_table
lazy from howsure.model.contrast import cohort_table, people_table, treatment_of
lazy from howsure.model.expectations import places_of


@reads_a_table
def contrast(
    model: common.Model,
    data: common.Data,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Without it, CSV on standard output."),
    ] = None,
    average: Annotated[
        bool, Option("--average", help="One line for each treatment, over all the rows.")
    ] = False,
    keep: Annotated[
        list[str] | None, Option(metavar="COL|GLOB", help="Copy it to the output. Repeatable.")
    ] = None,
    level: Annotated[
        float, Option(metavar="P", help="The level of the ranges, between 0 and 1.")
    ] = 0.9,
    at_least: AtLeast = None,
    at_most: AtMost = None,
    weight: common.Weight = None,
    *,
    reading: Options,
) -> None:
    """Compare treatments, for each row or for the cohort.

    The model needs --treatment. Each line has a treatment's difference from the reference, its
    range, and the chance that it gives the highest outcome. Rows count from 1.

    \b
    Example:
      howsure contrast trial.howsure patients.csv --average
    """
    check_output(output, model, data)
    if (keep and average) or (weight and not average):
        raise HowsureError("--weight goes with --average, and --keep does not.")
    estimator = load_estimator(model)
    found = at_threshold(estimator.model_, at_least, at_most)
    treatment_of(found)  # before any long reading
    options = for_model(estimator, reading)

    def wanted(names: list[str]) -> list[str]:
        return list(dict.fromkeys([*options.wanted(names), *columns([weight], names, "--weight")]))

    table = read_whole(
        data,
        replace(
            options, wanted=wanted, verbatim=lambda names: columns(keep or [], names, "--keep")
        ),
    )
    with about(data):
        cells, places = found.schema.read(table), places_of(found.outcome, None)
        if average:
            weights = table[column(weight, list(table), "--weight")] if weight else None
            result = cohort_table(found, cells, places, level, as_weights(weights, len(table)))
        else:
            numbered = replace(cells, index=pd.RangeIndex(1, len(table) + 1))
            result = people_table(found, numbered, places, level)
    notes = result.attrs["notes"]
    if names := sorted(set(result["unfamiliar"]) - {""}):
        notes.append(f"Unlike the training data: {listed(names)}. See the column 'unfamiliar'.")
    result = result.assign(measure=result.attrs["measure"], level=level)  # a file outlives notes
    if keep:
        result = beside(table.iloc[result["row"] - 1].reset_index(drop=True), result)
    write_table([result], output)
    note("\n".join(notes))
