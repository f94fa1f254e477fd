"""A well's log, written again with the results as more curves."""

import io
import os
import re
from typing import Any

import numpy as np
import pandas as pd
lazy import lasio

from howsure.files.atomic import replacing

USUAL_NULL = -999.25
NUMBER_FORMAT = "%.12g"
"""The input's own values come back as they were written."""

IN_OUTCOME_UNITS = r"mean|sd|lower|upper|median|restricted_mean|follow_up|quantile_.+|mode_\d"
VARIANCES = "noise", "model", "missing"


def write_log(
    log: Any, results: pd.DataFrame, units: dict[str, str], path: str | os.PathLike[str]
) -> None:
    """`log` is lasio's, and is changed. `units` has each target's; or for classes, the outcome's
    name with none."""
    null = next((item for item in log.well if item.mnemonic.upper() == "NULL"), None)
    value = null.value if null and not isinstance(null.value, str) else USUAL_NULL
    if null:
        del log.well[null.mnemonic]
    log.well["NULL"] = lasio.HeaderItem("NULL", value=value, descr="Null value")

    for column, values in results.items():
        target, result, unit = _meaning(str(column), units)
        mnemonic = re.sub(r"[^\w-]+", "_", f"{target}_{result}", flags=re.ASCII).upper()
        while mnemonic in (curve.mnemonic.upper() for curve in log.curves):
            mnemonic += "_NEW"
        numbers = values != "" if column == "unfamiliar" else values
        description = re.sub(r"[\s:]+", " ", f"howsure {result} of {target}")
        finite = numbers.astype(float).replace([np.inf, -np.inf], np.nan)
        log.append_curve(mnemonic, finite.to_numpy(), unit, description)

    text = io.StringIO()
    log.write(text, version=2.0, wrap=False, fmt=NUMBER_FORMAT, len_numeric_field=-1)
    with replacing(path) as stream:
        stream.write(text.getvalue().encode())


def _meaning(column: str, units: dict[str, str]) -> tuple[str, str, str]:
    """A result's target, what it is, and its unit."""
    named = [name for name in units if len(units) > 1 and column.endswith(f"_{name}")]
    target = max(named, key=len) if named else next(iter(units))
    result = column.removesuffix(f"_{target}") if named else column
    unit = re.sub(r"[\s:]+", "", units[target])
    if result in VARIANCES and unit:
        return target, result, f"({unit})^2"
    return target, result, unit if re.fullmatch(IN_OUTCOME_UNITS, result) else ""
