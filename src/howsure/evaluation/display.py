"""How a result shows itself: in a terminal, in a notebook, as JSON, and as a report."""

import json
import os
from abc import ABC, abstractmethod
from html import escape
from typing import Any

import pandas as pd

from howsure.files.atomic import replacing

TITLES = {
    "log_loss": "Log loss",
    "brier": "Brier score",
    "auc": "AUC",
    "nll": "NLL",
    "crps": "CRPS",
    "rmse": "RMSE",
    "mae": "MAE",
    "coverage": "Coverage of the 90% interval",
    "width": "Width of the 90% interval",
    "pit_bias": "PIT bias (0 is right)",
    "pit_spread": "PIT spread (1 is right)",
    "calibration_slope": "Calibration slope (1 is right)",
    "calibration_intercept": "Calibration intercept (0 is right)",
    "r_hat": "R-hat",
    "ess": "ESS",
    "sd": "SD",
}
TITLES |= {
    f"{name}_{level}": f"{name.title()} of the {level}% interval"
    for name in ("coverage", "width")
    for level in (50, 80, 95)
}


def title(name: object) -> str:
    text = str(name).replace("_", " ")
    return TITLES.get(str(name), text[:1].upper() + text[1:])


def figure(value: Any) -> str:
    """A number to three or four figures."""
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    if value != value:
        return ""
    if abs(value) >= 100:
        return f"{value:,.0f}" if abs(value) < 1e9 else f"{value:.3g}"
    return f"{value:.3f}" if 0.01 <= abs(value) < 10 or value == 0 else f"{value:.3g}"


class Result(ABC):
    template: str
    scores: pd.DataFrame

    @abstractmethod
    def sentences(self) -> list[str]: ...

    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]: ...

    def __repr__(self) -> str:
        return "\n".join([*self.sentences(), "", self.scores.map(figure).to_string()])

    def _repr_html_(self) -> str:
        return f"<p>{escape(' '.join(self.sentences()))}</p>{self.scores.map(figure).to_html()}"

    def to_json(self) -> str:
        """The sentences under "summary", and each table by its name."""
        tables = {
            name: json.loads(
                table.to_json(orient="index")
                if table.index.nlevels == 1
                else table.reset_index().to_json(orient="records")
            )
            for name, table in self.tables().items()
        }
        return json.dumps({"summary": self.sentences(), **tables}, indent=2)

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """One self-contained page that prints well, and holds no individual's row."""
        from howsure.evaluation.report import render

        page = render(self.template, self)
        with replacing(path) as stream:
            stream.write(page.encode())
