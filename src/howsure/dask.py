"""Prediction across a cluster. Needs the extra `howsure[dask]`."""

import secrets
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from howsure.errors import HowsureError

try:
    import dask
except ModuleNotFoundError as error:
    raise ModuleNotFoundError('howsure.dask needs Dask: pip install ".[dask]"') from error

Picker = Callable[[list[str]], list[str]]


def predict(model: Any, X: Any, keep: Sequence[str] = (), level: float = 0.9) -> Any:
    """A Dask DataFrame of the `keep` columns, then those of `Prediction.to_frame`.

    A fitted model is a fixed function, so the result is the same however the rows are split, and
    a part that is lost with its worker can simply be computed again.
    """
    blank = pd.DataFrame(float("nan"), [0], X.columns)
    meta = model.predict_dist(blank).to_frame(level).iloc[:0].astype({"unfamiliar": "string"})
    meta = pd.concat([X._meta[list(keep)], meta.set_axis(X._meta.index)], axis=1)
    # As one node of the graph, the model travels to each worker once.
    shared = dask.delayed(model, traverse=False)  # type: ignore[attr-defined]
    return X.map_partitions(
        _part, shared, list(keep), level, meta, meta=meta, align_dataframes=False
    )


def _part(
    table: pd.DataFrame, model: Any, keep: list[str], level: float, meta: pd.DataFrame
) -> pd.DataFrame:
    if not len(table):
        return meta
    results = model.predict_dist(table).to_frame(level).astype({"unfamiliar": "string"})
    return pd.concat([table[keep], results], axis=1)


def predict_folder(
    model: Any, data: Path, output: Path, address: str, inputs: Picker, keep: Picker, level: float
) -> None:
    """From one Parquet folder to another, which appears only once it is complete."""
    import dask.dataframe
    from dask.distributed import Client

    if not data.exists():
        raise HowsureError(f"{data} does not exist.")
    draft = output.resolve().with_name(f".{output.name}.{secrets.token_hex(4)}.partial")
    try:
        with Client(address):  # type: ignore[no-untyped-call]
            table = dask.dataframe.read_parquet(data.resolve())
            kept = keep(list(table.columns))
            table = table[list(dict.fromkeys([*kept, *inputs(list(table.columns))]))]
            digits = len(str(table.npartitions))  # so that the files sort in the rows' order
            predict(model, table, kept, level).to_parquet(
                draft,
                write_index=False,
                name_function=lambda part: f"part.{part:0{digits}}.parquet",
            )
        draft.replace(output)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
