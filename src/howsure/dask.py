"""Prediction across a cluster. Needs the extra `howsure[dask]`."""

import secrets
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
lazy from dask.distributed import Client

from howsure.errors import HowsureError, about
from howsure.estimator import Estimator
from howsure.files import parquet
from howsure.files.interpreter import Interpreter, Part
from howsure.files.options import Options
from howsure.files.reading import naming
from howsure.files.values import Evidence, Style
from howsure.files.writing import beside, kept_names, write_table
from howsure.model import Model
from howsure.prediction.tables import Columns

try:
    import dask
except ModuleNotFoundError as error:
    raise ModuleNotFoundError('howsure.dask needs Dask: pip install ".[dask]"') from error


def predict(model: Estimator, X: Any, keep: Sequence[str] = (), level: float = 0.9) -> Any:
    """A Dask DataFrame of the `keep` columns, then those of `Prediction.to_frame`.

    A fitted model is a fixed function, so the result is the same however the rows are split, and
    a part that is lost with its worker can simply be computed again.
    """
    blank = pd.DataFrame(float("nan"), [0], X.columns)
    meta = model.predict_dist(blank).to_frame(level).iloc[:0].astype({"unfamiliar": "string"})
    kept = kept_names(list(keep), meta.columns)
    copied = X._meta[list(kept)].rename(columns=kept)
    meta = pd.concat([copied, meta.set_axis(X._meta.index)], axis=1)
    return X.map_partitions(
        _partition, _shared(model), kept, level, meta, meta=meta, align_dataframes=False
    )


def _shared(value: object) -> Any:
    """As one node of the graph, it travels to each worker once."""
    return dask.delayed(value, traverse=False)  # type: ignore[attr-defined]


def _partition(
    table: pd.DataFrame, model: Estimator, kept: dict[str, str], level: float, meta: pd.DataFrame
) -> pd.DataFrame:
    if not len(table):
        return meta
    results = model.predict_dist(table).to_frame(level).astype({"unfamiliar": "string"})
    return pd.concat([table[list(kept)].rename(columns=kept), results], axis=1)


def predict_folder(
    model: Model, data: Path, output: Path, address: str, options: Options, wanted: Columns
) -> None:
    """From one Parquet folder to another, which appears only once it is complete.

    The reader's two steps are those of one process, with one task for each row group.
    """
    if not data.exists():
        raise HowsureError(f"{data} does not exist.")
    with naming(data, "Parquet"):
        dataset = parquet.Dataset.of(data.resolve(), options.limits)
        interpreter = Interpreter.of(dataset.source(options), options)
    if not dataset.pieces:
        raise HowsureError(f"{data} has no rows.")
    needed = interpreter.needed
    job = _Job(model, interpreter, dataset.columns(needed), options.rows(len(needed)), wanted, data)

    draft = output.resolve().with_name(f".{output.name}.{secrets.token_hex(4)}.partial")
    digits = len(str(len(dataset.pieces)))  # so that the files sort in the rows' order
    delayed: Any = dask.delayed  # type: ignore[attr-defined]
    try:
        draft.mkdir()
        with Client(address) as client:  # type: ignore[no-untyped-call]
            shared, pieces = _shared(job), list(map(_shared, dataset.pieces))
            evidence = [delayed(_Job.evidence)(shared, piece) for piece in pieces]
            styles = delayed(_Job.styles)(shared, evidence)
            written = [
                delayed(_Job.write)(shared, piece, styles, draft / f"part.{n:0{digits}}.parquet")
                for n, piece in enumerate(pieces)
            ]
            client.gather(client.compute(written))
        for unfinished in draft.glob(".*"):  # of a worker that died
            unfinished.unlink()
        draft.replace(output)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@dataclass(frozen=True)
class _Job:
    """What each worker needs, to read a piece of `data` and predict for it."""

    model: Model
    interpreter: Interpreter
    columns: Any  # an Arrow schema
    rows_at_once: int | None
    wanted: Columns
    data: Path

    def _parts(self, piece: parquet.Piece) -> Iterator[Part]:
        exact = self.interpreter.verbatim
        for table in parquet.frames(piece, self.columns, self.rows_at_once, exact):
            yield Part(table, self.interpreter.wanted)

    def evidence(self, piece: parquet.Piece) -> list[dict[str, Evidence]]:
        with naming(self.data, "Parquet"):
            return [part.evidence() for part in self._parts(piece)]

    def styles(self, evidence: list[list[dict[str, Evidence]]]) -> dict[str, Style]:
        return self.interpreter.styles(chain.from_iterable(evidence))

    def write(self, piece: parquet.Piece, styles: dict[str, Style], path: Path) -> None:
        tables = (self.interpreter.table(part, styles) for part in self._parts(piece))
        results = (beside(t, self.wanted.of(self.model.predict_dist(t))) for t in tables)
        with about(self.data):
            write_table(results, path)
