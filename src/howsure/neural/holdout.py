"""Which rows each member must not train on."""

import numpy as np

from howsure.arrays import Array

MOST_ROWS = 2048


def holdouts(
    members: int, strata: Array, groups: Array | None, rng: np.random.Generator
) -> list[Array]:
    """A mask of rows for each *fold*. Member m holds out fold m % folds.

    Members that share a fold can be judged as a pool, which is wider than any one of them. With
    groups, a fold is made of whole groups, so that it stands for a new one.
    """
    rows = len(strata)
    if groups is None:
        order = np.lexsort((rng.random(rows), strata))
        parts = int(np.clip(rows // 20, 6, 14)) if members > 3 else 6
        parts = min(max(parts, rows // MOST_ROWS), rows)
        part = np.empty(rows, dtype=int)
        part[order] = rng.permutation(parts)[np.arange(rows) % parts]
        return [part == fold for fold in range(min(max(members // 2, 1), parts))]
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    parts = min(len(sizes), max(members, 4))
    totals, part = np.zeros(parts), np.zeros(len(sizes), dtype=int)
    for group in np.lexsort((rng.random(len(sizes)), -sizes)):  # the largest first, to the emptiest
        part[group] = totals.argmin()
        totals[part[group]] += sizes[group]
    return [
        part[groups] == fold for fold in np.argsort(totals, kind="stable")[: min(members, parts)]
    ]
