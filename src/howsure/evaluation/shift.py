"""How a table's columns differ from those that the model was trained on."""

from typing import Any

import numpy as np
import pandas as pd

from howsure.columns import Cells, Number


def shift(model: Any, cells: Cells) -> pd.DataFrame:
    """One line for each input. `differs` names what is both clear and large enough to matter.

    `distance` is, for numbers, the change of the mean in training sds; and for categories, the
    share of rows that would have to change level.
    """
    lines, trained = {}, model.cohort_.rows + model.cohort_.blank_outcomes
    parts = zip(
        model.schema_.columns,
        cells.values,
        cells.unfamiliar,
        model.cohort_.blank_shares,
        strict=True,
    )
    for column, values, unfamiliar, blank_before in parts:
        known, differs, distance, now = values[~np.isnan(values)], [], np.nan, ""
        blank = float(np.mean(np.isnan(values) & ~unfamiliar))
        chance = 3 * np.sqrt(1 / max(len(known), 1) + 1 / trained)
        if isinstance(column, Number):
            before = column.written(column.mean)
            if len(known):
                now, distance = (
                    column.written(known.mean()),
                    (known.mean() - column.mean) / column.sd,
                )
                differs += ["level"] * bool(abs(distance) > max(0.2, chance))
        else:
            shares = np.bincount(known.astype(int), minlength=len(column.levels)) / max(
                len(known), 1
            )
            gaps = np.abs(shares - column.shares)[: len(column.answers)]
            most = 1 if column.yes_no else int(gaps.argmax())
            before = f"{column.shares[most]:.0%} {column.levels[most]}"
            if len(known):
                now, distance = f"{shares[most]:.0%} {column.levels[most]}", gaps.sum() / 2
                differs += ["categories"] * bool(
                    distance > max(0.08, chance * np.sqrt(len(gaps)) / 3)
                )
        if abs(blank - blank_before) > max(0.1, 1.5 / np.sqrt(min(len(values), trained))):
            differs.append("blanks")
        if (
            unfamiliar.mean()
            > 0.05 + 2 * getattr(column, "pooled", 0) * getattr(column, "shares", [0])[-1]
        ):
            differs.append("unfamiliar values")
        lines[column.name] = (
            before,
            now,
            distance,
            blank_before,
            blank,
            "absent" if blank == 1 else ", ".join(differs),
        )
    columns = ["training", "now", "distance", "blank_training", "blank_now", "differs"]
    return pd.DataFrame.from_dict(lines, orient="index", columns=columns).rename_axis("input")
