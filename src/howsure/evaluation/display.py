"""How a result shows itself: in a terminal, in a notebook, as JSON, and as a report."""

import json
import os
from abc import ABC, abstractmethod
from html import escape

import pandas as pd

from howsure.evaluation.formatting import figure
from howsure.files.atomic import replacing
lazy from howsure.evaluation.report import render


class Result(ABC):
    template: str
    scores: pd.DataFrame

    @abstractmethod
    def sentences(self) -> list[str]: ...

    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]: ...

    @property
    @abstractmethod
    def shown(self) -> pd.DataFrame:
        """The scores, in few enough columns for a terminal."""

    def __repr__(self) -> str:
        return "\n".join([*self.sentences(), "", self.shown.map(figure).to_string()])

    def _repr_html_(self) -> str:
        return f"<p>{escape(' '.join(self.sentences()))}</p>{self.shown.map(figure).to_html()}"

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

    def save_html(
        self, path: str | os.PathLike[str], data: str | None = None, model: str | None = None
    ) -> None:
        """One self-contained page that prints well, and holds no individual's row. `data` and
        `model` are what it calls them."""
        page = render(self.template, self, data, model)
        with replacing(path) as stream:
            stream.write(page.encode())
