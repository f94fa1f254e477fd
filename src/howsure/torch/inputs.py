"""Batches, from a tensor, an array or a DataLoader."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils import data

from howsure.arrays import slices
from howsure.errors import HowsureError

MOST_ROWS, MOST_NUMBERS = 1024, 2**22
"""In a batch's inputs, and in its outputs over all the draws, unless `batch_size` is given."""

SHUFFLERS = (
    data.RandomSampler,
    data.SubsetRandomSampler,
    data.WeightedRandomSampler,
    data.DistributedSampler,
)


class Loaded(NamedTuple):
    """`y` is whatever a DataLoader yields after the inputs, or None."""

    x: Any
    y: Any = None


def loaded(X: Any) -> Iterator[Loaded]:
    """A DataLoader's own batches, or all of an array at once. None is empty."""
    parts = (_from_loader(batch) for batch in X) if isinstance(X, data.DataLoader) else [Loaded(X)]
    is_empty = True
    for x, y in parts:
        if len(x := _numbers(x)):
            is_empty = False
            yield Loaded(x, y)
    if is_empty:
        raise HowsureError("There are no rows to predict.")


def rows_at_once(*numbers_per_row: int) -> int:
    return int(np.clip(MOST_NUMBERS // max(*numbers_per_row, 1), 1, MOST_ROWS))


def in_parts(x: Any, rows: int) -> Iterator[tuple[slice, torch.Tensor]]:
    for part in slices(len(x), rows):
        yield part, as_tensor(x[part])


def as_tensor(x: Any) -> torch.Tensor:
    return x.detach() if isinstance(x, torch.Tensor) else torch.from_numpy(x.copy())


def require_order(X: Any) -> None:
    """That a DataLoader yields each of its rows once, and in order."""
    if not isinstance(X, data.DataLoader):
        return
    if not _is_in_order(X):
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


def _from_loader(batch: Any) -> Loaded:
    return Loaded(*batch[:2]) if isinstance(batch, list | tuple) else Loaded(batch)


def _numbers(x: Any) -> Any:
    if isinstance(x, Mapping):
        raise HowsureError(
            "The inputs must be one tensor, not a dict. Wrap the module in one that takes a tensor."
        )
    values = x if isinstance(x, torch.Tensor) else np.asarray(x)
    if not values.ndim or (isinstance(values, np.ndarray) and values.dtype.kind not in "fiubc"):
        raise HowsureError(
            "X must be a DataLoader, or numbers shaped (rows, ...), and this is a "
            f"{type(x).__name__} of {values.dtype} shaped {tuple(values.shape)}."
        )
    return values
