"""Several wells' logs as one table."""

import os
import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import pandas as pd

from howsure.columns.labels import fold_name
from howsure.columns.units import factor
from howsure.errors import HowsureError, listed
from howsure.files.las import WELL
from howsure.files.source import Source, with_row_numbers

MOST_OVERLAP = 0.5
"""Of a file's depths, with another file of the same well."""


def logs_among(paths: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """The LAS files that several paths name, or that a folder holds. One file alone gives none."""
    logs = []
    for path in map(Path, paths):
        inside = sorted(own for own in path.iterdir() if is_log(own)) if path.is_dir() else []
        if len(paths) > 1 and not (inside or is_log(path)):
            raise HowsureError(f"Only LAS files can be read together, and {path} is none.")
        logs += inside or ([path] if len(paths) > 1 else [])
    return list({log.resolve(): log for log in logs}.values())


def is_log(path: Path) -> bool:
    return bool(re.fullmatch(r"[^.].*\.las(\.(gz|bz2|xz|zip))?", path.name, re.IGNORECASE))


def joined(logs: dict[Path, Source]) -> Source:
    """Curves match by name, and take the unit of the first file that has one. The first curve of
    each is its depth, whatever it is called. `attrs["roles"]` names the group and the depth."""
    depth = next(iter(logs.values())).names[0]
    names: dict[str, str] = {}
    labels: dict[str, str] = {}
    units: dict[str, str] = {}
    tables = []
    for path, log in logs.items():
        (table,), columns = log.parts(log.names), {}
        for own in log.names:
            name = names.setdefault(fold_name(own), depth if own == log.names[0] else own)
            name = own if name in columns else name  # two curves of one file are never the same
            labels[name] = labels.get(name) or log.attrs["labels"].get(own, "")
            unit = log.attrs["units"].get(own, "")
            units[name] = units.get(name) or unit
            columns[name] = _converted(table[own], unit, units[name], path)
        tables.append(pd.DataFrame(columns))
    _require_no_copies(dict(zip(logs, tables, strict=True)), depth)
    whole = pd.concat(tables)
    attrs = {"labels": labels, "units": units, "roles": {WELL: "group", depth: "along"}}
    return Source(list(whole), lambda _: with_row_numbers([whole]), attrs)


def _require_no_copies(tables: dict[Path, pd.DataFrame], depth: str) -> None:
    """Two runs in one well may overlap a little."""
    for (first, one), (second, other) in combinations(tables.items(), 2):
        is_same_well = one[WELL].iloc[0] == other[WELL].iloc[0]
        if is_same_well and other[depth].isin(one[depth]).mean() > MOST_OVERLAP:
            raise HowsureError(
                f"{first} and {second} hold the same depths of the well {one[WELL].iloc[0]!r}. "
                "Leave one out; or if they are two wells, name them so in their headers."
            )


def _converted(curve: pd.Series, unit: str, wanted: str, path: Path) -> pd.Series:
    scale = factor(unit, wanted)
    if scale is None or (scale != 1 and curve.dtype.kind != "f"):
        raise HowsureError(
            f"{path}: {curve.name!r} is in {listed([unit])}, and an earlier file has it in "
            f"{listed([wanted])}. Convert it, or if they are the same, write the unit alike."
        )
    return curve if scale == 1 else curve * scale
