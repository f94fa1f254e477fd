"""Batches, from a tensor, an array or a DataLoader."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch.utils import data

from howsure.arrays import Array, as_numpy, slices
from howsure.errors import HowsureError

MOST_ROWS, MOST_NUMBERS = 1024, 2**22
"""In a batch's inputs, and in its outputs over all the draws, unless `batch_size` is given."""

SHUFFLERS = (
    data.RandomSampler,
    data.SubsetRandomSampler,
    data.WeightedRandomSampler,
    data.DistributedSampler,
)


def in_order(X: Any) -> Iterator[Any]:
    """The inputs: in a DataLoader's own batches, or all at once."""
    _require_order(X)
    for x, _ in _loaded(X):
        yield x


def with_outcomes(X: Any, y: Any) -> Iterator[tuple[Any, Array]]:
    """The inputs and their part of y. If y is None, a DataLoader yields both, in any order."""
    if y is None:
        yield from _with_own_outcomes(X)
        return
    y, rows = np.atleast_1d(as_numpy(y)), 0
    for x in in_order(X):
        rows += len(x)
        if rows <= len(y):  # otherwise they are only counted, for the error
            yield x, y[rows - len(x) : rows]
    if rows != len(y):
        raise HowsureError(f"X has {rows:,} rows, and y has {len(y):,}.")


def _with_own_outcomes(X: Any) -> Iterator[tuple[Any, Array]]:
    for x, y in _loaded(X):
        if y is None:
            raise HowsureError("y is None, so X must be a DataLoader that yields (inputs, y).")
        if len(y := np.atleast_1d(as_numpy(y))) != len(x):
            raise HowsureError(f"A batch has {len(x):,} rows, and {len(y):,} outcomes.")
        yield x, y


def _loaded(X: Any) -> Iterator[tuple[Any, Any]]:
    """Inputs that are not empty, and whatever a DataLoader yields after them, or None."""
    batches = map(_split, X) if isinstance(X, data.DataLoader) else [(X, None)]
    is_empty = True
    for x, y in batches:
        if len(x := _numbers(x)):
            is_empty = False
            yield x, y
    if is_empty:
        raise HowsureError("There are no rows to predict.")


def rows_at_once(*numbers_per_row: int) -> int:
    return int(np.clip(MOST_NUMBERS // max(*numbers_per_row, 1), 1, MOST_ROWS))


def in_parts(x: Any, rows: int) -> Iterator[tuple[slice, torch.Tensor]]:
    for part in slices(len(x), rows):
        yield part, as_tensor(x[part])


def as_tensor(x: Any) -> torch.Tensor:
    return x.detach() if isinstance(x, torch.Tensor) else torch.from_numpy(x.copy())


def _require_order(X: Any) -> None:
    """That a DataLoader yields each of its rows once, and in order."""
    if isinstance(X, data.DataLoader) and not _is_in_order(X):
        raise HowsureError(
            "Rows must come whole and in order: use shuffle=False and drop_last=False, and no "
            "sampler that shuffles or shares out the rows, as a DistributedSampler does."
        )


def _is_in_order(loader: data.DataLoader[Any]) -> bool:
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    drops_rows = getattr(loader.batch_sampler, "drop_last", False)
    if drops_rows or isinstance(sampler, SHUFFLERS) or not getattr(loader, "in_order", True):
        return False
    is_users_order = isinstance(sampler, list | range | np.ndarray)
    if is_users_order or isinstance(loader.dataset, data.IterableDataset):
        return True
    batches = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
    rows = list(chain.from_iterable(np.atleast_1d(batch).tolist() for batch in batches))
    return rows == list(range(len(loader.dataset)))  # type: ignore[arg-type]


def _split(batch: Any) -> tuple[Any, Any]:
    x, *others = batch if isinstance(batch, list | tuple) else [batch]
    return x, others[0] if others else None


def _numbers(x: Any) -> Any:
    if isinstance(x, Mapping):
        raise HowsureError(
            "The inputs must be one tensor, not a dict. Wrap the module in one that takes a tensor."
        )
    try:
        values = x if isinstance(x, torch.Tensor) else np.asarray(x)
    except ValueError:
        raise HowsureError(
            f"The items of this {type(x).__name__} differ in shape. X must be numbers shaped "
            "(rows, ...), or a DataLoader: pass a Dataset as DataLoader(dataset, batch_size=...)."
        ) from None
    if not values.ndim or (isinstance(values, np.ndarray) and values.dtype.kind not in "fiubc"):
        raise HowsureError(
            "X must be a DataLoader, or numbers shaped (rows, ...), and this is a "
            f"{type(x).__name__} of {values.dtype} shaped {tuple(values.shape)}."
        )
    return values
