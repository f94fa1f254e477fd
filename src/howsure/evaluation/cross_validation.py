"""Fitting a model to all but one fold at a time, with all its preparation inside."""

import time
import warnings
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from howsure.arrays import Array
from howsure.columns import (
    Cells,
    Censoring,
    Classes,
    Targets,
    as_outcome,
    as_table,
    as_weights,
    has_outcome,
)
from howsure.columns.labels import LEAST_ROWS, match, tally
from howsure.errors import HowsureError, HowsureWarning, about, listed, require_count
from howsure.estimator import Estimator
from howsure.evaluation.bootstrap import Sample
from howsure.evaluation.labels import group_numbers, labels_of, require_outcome
from howsure.evaluation.stitched import stitched
from howsure.families import Observations
from howsure.model import Model
from howsure.model.folds import balanced_folds
from howsure.model.training import STRETCHES
from howsure.prediction import Prediction
from howsure.work import progress

NUMBER_STRATA = 4
"""Folds of whole groups are balanced over so many quantiles of a number."""


@dataclass(frozen=True, eq=False)
class Splits:
    """A table, and how it is cut.

    Attributes:
        rows: those that have an outcome and a weight. `observed` and `sample` are for these.
        folds: for each repeat, the fold of every row of the table.
        together: what the folds are made of, in the plural; or "" for single rows.
    """

    X: pd.DataFrame | Array
    y: pd.DataFrame | pd.Series | Array
    weights: Array | None
    outcome: Classes | Targets
    rows: Array
    observed: Observations
    sample: Sample
    folds: list[Array]
    together: str

    @classmethod
    def of(
        cls,
        estimator: Estimator,
        X: Any,
        y: Any,
        group: Any,
        sample_weight: Any,
        folds: int,
        repeats: int,
    ) -> Self:
        """`estimator` reads the outcome. Without `group`, it also says which rows go together."""
        require_count("folds", folds, 2)
        require_count("repeats", repeats)
        require_outcome(y)
        X, names = _as_inputs(X, estimator)
        if not Censoring.of(y) and np.ndim(y) > 2:
            raise HowsureError("This takes one outcome a row. Use evaluate for dense outputs.")
        y = y if Censoring.of(y) else as_outcome(y, len(X), True).squeeze(axis=1)
        outcomes = estimator.read_outcomes(y, sample_weight, len(X), names)
        known = has_outcome(outcomes.observed.points)
        rows, observed = np.flatnonzero(outcomes.used)[known], outcomes.observed[known]
        if len(rows) < 2 * folds:
            raise HowsureError(
                f"{folds} folds take {2 * folds} rows with an outcome, not {len(rows)}."
            )

        groups, together = _clusters(estimator, X, group)
        strata = _strata(outcomes.outcome, observed)
        if groups is None:
            are_classes = isinstance(outcomes.outcome, Classes)
            cuts = [
                _of_rows(len(X), rows, strata, are_classes, folds, seed) for seed in range(repeats)
            ]
        else:
            cuts = _of_groups(groups, rows, strata, outcomes.outcome, folds, repeats)
        if isinstance(outcomes.outcome, Classes):
            _require_every_class(outcomes.outcome, strata, [cut[rows] for cut in cuts])
        sample = Sample(outcomes.weights[known], None if groups is None else groups[rows])
        weights = None if sample_weight is None else as_weights(sample_weight, len(X))
        splits = cls(X, y, weights, outcomes.outcome, rows, observed, sample, cuts, together)
        if (arms := labels_of(X, estimator.treatment, len(X), "treatment")) is not None:
            _require_every_arm(arms, splits)
        return splits

    @property
    def count(self) -> int:
        """Of the folds in one repeat."""
        return int(self.folds[0].max()) + 1

    def describe(self) -> str:
        """As in "5 repeats of 5-fold cross-validation"."""
        repeats = f"{len(self.folds)} repeats of " if len(self.folds) > 1 else ""
        of_what = f" of whole {self.together}" if self.together else ""
        return f"{repeats}{self.count}-fold cross-validation{of_what}"

    def ranked_within(self, repeat: int) -> Array | None:
        """Each scored row's fold, if the folds are of whole groups; see `ranking`."""
        return self.folds[repeat][self.rows] if self.together else None

    def training_rows(self, repeat: int, fold: int) -> Array:
        """A row without an outcome can give none away, so it always trains, unless its group is
        held out."""
        is_held_out = self.folds[repeat] == fold
        if not self.together:
            is_held_out &= np.isin(np.arange(len(self.X)), self.rows)
        return np.flatnonzero(~is_held_out)


class Fold(NamedTuple):
    """A model, and the rows that it has not seen: their positions in the table, and their cells."""

    model: Model
    positions: Array
    cells: Cells
    fit_seconds: float


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """One repeat."""

    folds: list[Fold]
    outcome: Classes | Targets

    def prediction(self) -> Prediction:
        """For every row of the table."""
        parts = [fold.model.predict_cells(fold.cells) for fold in self.folds]
        return stitched(parts, [fold.positions for fold in self.folds], self.outcome)

    def blanked(self, rows: Array, masks: dict[str, Array]) -> Prediction:
        """For some rows, without the answers that `masks` mark. These go by column, and are each
        (rows,)."""
        parts, positions = [], []
        for model, own, cells, _ in self.folds:
            if len(at := np.flatnonzero(np.isin(rows, own))):
                cells, none = cells[np.searchsorted(own, rows[at])], np.zeros(len(rows), bool)
                mask = np.array(
                    [masks.get(column.name, none)[at] for column in model.schema.columns]
                )
                parts.append(
                    model.predict_cells(replace(cells, values=np.where(mask, np.nan, cells.values)))
                )
                positions.append(at)
        return stitched(parts, positions, self.outcome)


def cross_validated(
    estimators: Sequence[Estimator], splits: Splits, n_jobs: int | None, may_warn: bool
) -> list[list[OutOfFold]]:
    """For each estimator, each repeat. `may_warn` is of chains that have not converged."""
    shape = len(estimators), len(splits.folds), splits.count
    tasks = (
        delayed(_fitted_fold)(estimators[at], splits, *where, may_warn)
        for at, *where in np.ndindex(shape)
    )
    results = [[OutOfFold([], splits.outcome) for _ in splits.folds] for _ in estimators]
    with progress("Cross-validating", int(np.prod(shape))) as advance:
        folds = Parallel(n_jobs, return_as="generator")(tasks)
        for (at, repeat, _), fold in zip(np.ndindex(shape), folds, strict=True):
            results[at][repeat].folds.append(fold)
            advance(1)
    return results


def _fitted_fold(
    estimator: Estimator, splits: Splits, repeat: int, fold: int, may_warn: bool
) -> Fold:
    train, test = splits.training_rows(repeat, fold), np.flatnonzero(splits.folds[repeat] == fold)
    inputs, outcomes = (
        getattr(table, "iloc", table) for table in (splits.X, splits.y)
    )  # by position
    weights = None if splits.weights is None else splits.weights[train]
    with warnings.catch_warnings(), about(f"Without fold {fold + 1} of {splits.count}"):
        warnings.simplefilter("ignore", HowsureWarning)  # the same notes, for every fold
        if not may_warn:
            warnings.simplefilter("ignore", ConvergenceWarning)
        start = time.perf_counter()
        model = clone(estimator).fit(inputs[train], outcomes[train], weights).model_
        seconds, cells = time.perf_counter() - start, model.schema.read(inputs[test])
    if model.predict_cells(cells).is_dense:
        raise HowsureError("This takes one outcome a row. Use evaluate for dense outputs.")
    # A copy of a predictor leaves its training rows behind.
    return Fold(replace(model, predictor=copy(model.predictor)), test, cells, seconds)


def _as_inputs(X: Any, estimator: Estimator) -> tuple[pd.DataFrame | Array, list[str]]:
    """X in a form whose rows can be picked, and the names of its columns."""
    if getattr(estimator, "network", None):
        return np.asarray(X), []
    table, named = as_table(X)
    table.attrs = getattr(X, "attrs", {})  # value labels and units
    return table if named else table.to_numpy(), list(table)


def _clusters(estimator: Estimator, X: Any, group: Any) -> tuple[Array | None, str]:
    """Rows with like errors: each row's number, and what they are called."""
    own = estimator.group[0] if isinstance(estimator.group, list | tuple) else estimator.group
    if (labels := labels_of(X, own if group is None else group, len(X), "group")) is not None:
        return group_numbers(labels), "groups"
    if (along := labels_of(X, estimator.along, len(X), "along")) is not None:
        ranks = along.rank(method="first", na_option="bottom").to_numpy(int) - 1
        return ranks * STRETCHES // len(X), "stretches"
    return None, ""


def _strata(outcome: Classes | Targets, observed: Observations) -> Array:
    """What the folds are balanced by. A row without an event counts as later than all with one."""
    y = observed.points.reshape(len(observed.points), -1)[:, 0]
    if isinstance(outcome, Targets) and outcome.is_time:
        return np.asarray(y + np.isinf(observed.upper[:, 0]) * (y.max() + 1))
    return np.asarray(y)


def _of_rows(size: int, rows: Array, y: Array, are_classes: bool, count: int, seed: int) -> Array:
    folds = np.arange(size) % count
    for fold, own in enumerate(balanced_folds(y, are_classes, count, seed)):
        folds[rows[own]] = fold
    return folds


def _of_groups(
    groups: Array, rows: Array, y: Array, outcome: Classes | Targets, count: int, repeats: int
) -> list[Array]:
    """With few groups, repeats would only shuffle them among folds. So each is left out once."""
    scored = np.unique(groups[rows])
    if len(scored) < 3:
        raise HowsureError(
            f"Cross-validating by group takes three groups or more, not {len(scored)}."
        )
    if len(scored) <= count or (repeats > 1 and len(scored) < 2 * count):
        count, repeats = len(scored), 1
    if not isinstance(outcome, Classes):
        y = np.argsort(np.argsort(y, kind="stable")) * NUMBER_STRATA // len(y)
    counts = np.zeros((groups.max() + 1, int(y.max()) + 1))
    np.add.at(counts, (groups[rows], y.astype(int)), 1)
    shares = np.column_stack([counts / counts.sum(axis=0).clip(1), counts.sum(axis=1) / len(y)])
    return [_dealt(shares, count, np.random.default_rng(seed))[groups] for seed in range(repeats)]


def _dealt(shares: Array, count: int, rng: np.random.Generator) -> Array:
    """Each group's fold. In a random order, each joins the fold that has the least of what it
    brings. `shares` is (groups, strata)."""
    held, folds = np.zeros((count, shares.shape[1])), np.zeros(len(shares), int)
    for group in rng.permutation(len(shares)):
        folds[group] = np.argmin(held @ shares[group]) if shares[group].any() else group % count
        held[folds[group]] += shares[group]
    return folds


def _require_every_class(outcome: Classes, y: Array, cuts: list[Array]) -> None:
    for folds in cuts:
        lost = [
            label
            for place, label in enumerate(outcome.labels)
            if len(np.unique(folds[y == place])) < 2
        ]
        if lost:
            raise HowsureError(
                f"The class {listed(lost)} is in one fold only, so it cannot be both learned and "
                "tested. Merge it with another."
            )


def _require_every_arm(arms: pd.Series, splits: Splits) -> None:
    """An arm that is too small in the whole table is left for the fit to refuse."""
    counts = {label: count for label, count in tally(arms).items() if count >= LEAST_ROWS}
    places, _ = match(arms, tuple(counts))
    for repeat, fold in np.ndindex(len(splits.folds), splits.count):
        in_training = places[splits.training_rows(repeat, fold)]
        for place, (label, count) in enumerate(counts.items()):
            if 0 < (left := int((in_training == place).sum())) < LEAST_ROWS:
                raise HowsureError(
                    f"The arm {label!r} is too small to cross-validate: a fold leaves {left} of "
                    f"its {count} rows to learn from, and a fit takes {LEAST_ROWS}. Use more "
                    "folds, or merge that arm with another, or leave its rows out."
                )
