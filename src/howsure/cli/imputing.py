"""The command that completes a table."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option
lazy import pandas as pd

import howsure
from howsure.cli import common, study
from howsure.cli.common import check_output, columns, note
from howsure.cli.tables import reads_a_table
from howsure.errors import about, counted
lazy from howsure.columns.codebook import Codebook
lazy from howsure.files.options import VERBATIM, Options
lazy from howsure.files.reading import read_whole
lazy from howsure.files.writing import ending_of, kept_names, write_table
lazy from howsure.model.reading import without_codes

NUMBERING = "imputation", "row"
"""The columns that tell several tables apart, and tie their rows together."""


@reads_a_table
def impute(
    data: common.Data,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="CSV, TSV, Parquet or Excel. Without it, CSV on standard output.",
        ),
    ] = None,
    tables: Annotated[int, Option(min=1, metavar="N", help="How many completed tables.")] = 20,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COL|GLOB", help="Copy it as it is, and do not learn from it. Repeatable."),
    ] = None,
    blank: study.Blank = None,
    categorical: study.Categorical = None,
    skip: study.Skip = None,
    applies: study.Applies = None,
    seed: study.Seed = 0,
    *,
    reading: Options,
) -> None:
    """Fill a table's blanks several times over.

    The tables differ as much as the blanks are in doubt. They come one under another, numbered in
    the columns imputation and row. Analyse each, and pool the results by Rubin's rules. Leave the
    outcome in the table, or its associations will be weakened.

    \b
    Example:
      howsure impute survey.csv --keep id -o completed.csv
    """
    check_output(output, data)
    if output and str(output) != "-":
        ending_of(output)
    options = replace(
        reading,
        verbatim=lambda names: columns(keep or [], names, "--keep"),
        as_text=lambda names: columns(categorical or [], names, "--categorical"),
    )
    table = read_whole(data, options)
    names = [name for name in table if not name.startswith(VERBATIM)]
    kept = {name: table[VERBATIM + name] for name in names if VERBATIM + name in table}
    used = [name for name in names if name not in kept]
    codes, codebook = study.blank_codes(blank or [], names, used), Codebook.of(table)
    X = without_codes(
        table[used], {n: codebook.synonyms(n, tuple(own)) for n, own in codes.items()}
    )
    X.attrs = table.attrs
    imputer = howsure.BayesianImputer(
        categorical=[n for n in columns(categorical or [], names, "--categorical") if n in used],
        skips=study.skips_setting(skip or [], applies or [], used),
        random_state=seed,
    )
    with about(data):
        completed = imputer.fit(X).sample(X, tables)

    def numbered() -> Iterator[pd.DataFrame]:
        for number, own in enumerate(completed, start=1):
            own = own.assign(**kept)[names].rename(columns=kept_names(names, NUMBERING))
            own.insert(0, NUMBERING[1], range(1, len(own) + 1))
            own.insert(0, NUMBERING[0], number)
            yield own

    write_table(numbered(), output)
    filled = int((X.isna() & completed[0].notna()).to_numpy().sum())
    note(f"Filled {counted(filled, 'blank')}, in each of {counted(tables, 'table')}.")
