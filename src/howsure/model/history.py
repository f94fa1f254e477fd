"""Learning the effects of some groups from a few of their rows, with all else as it is.

Under each draw, a group's effects b already have a value b0 and a precision P: the prior's, plus
what its earlier rows have shown. The new rows then move them to

    b = the maximum of [log likelihood(b) - (b - b0)' P (b - b0) / 2],  plus  inverse(P + H) e

where H is the rows' information, and e is normal with the covariance H. This is randomised maximum
likelihood (Oliver, He and Reynolds 1996). It gives an exact posterior draw if the likelihood is
normal, and Laplace's approximation to one otherwise.
"""

import warnings
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from howsure.arrays import TINY, Array, log_sum_exp
from howsure.columns import Cells, has_outcome
from howsure.columns.outcome import on_latent_scale
from howsure.errors import HowsureError, HowsureWarning
from howsure.families import Family, Observations, Rescaling
from howsure.model.group_effects import GroupEffects
from howsure.model.model import Model
from howsure.model.predictor import Detail
from howsure.prediction import RowBlock
from howsure.prediction.variance import over_fills

MOST_GROUP_ROWS = 400
"""So many, evenly spread, fix an effect to a twentieth of the noise."""

ROWS_AT_ONCE = 256
MOST_STEPS, TOLERANCE = 30, 1e-3
"""Of Newton's method. It stops once no step would gain so many nats."""

MOST_USUAL_SDS = 6
"""Between groups. An effect further out is likelier to come from a slip in the history."""

DIFFERENCE_STEP = 0.02
"""For derivatives, in sds between groups."""


def with_history(
    model: Model, X: object, observed: Observations, rng: np.random.Generator
) -> Model:
    effects, groups, labels = (
        model.predictor.group_effects,
        model.schema.groups,
        model.read_groups(X),
    )
    if effects is None or groups is None:
        raise HowsureError(
            "A history teaches the effects of groups, and this model has none. Fit it with a "
            "group, such as the patient or the well, of which many have several rows."
        )
    if labels is None:
        raise HowsureError(f"The history needs the column {groups.name!r}.")
    used = np.flatnonzero(has_outcome(observed.points) & groups.are_given(labels))
    if not len(used):
        raise HowsureError(f"No row of the history has both a {groups.name!r} and an outcome.")
    if model.predictor.family.support.excludes(observed.points[used]).any():
        support = model.predictor.family.support.name
        raise HowsureError(f"The model predicts {support}, and y holds other numbers.")

    before = model.schema.read(X)[used]
    schema = replace(model.schema, groups=groups.including(labels.iloc[used], may_list=False))
    cells = schema.read(X)[used]
    assert before.groups is not None and cells.groups is not None
    places, first_rows = np.unique(cells.groups.astype(int), return_index=True)
    effects = effects.with_new(before.groups[first_rows[places >= effects.count]])
    model = replace(model, schema=schema, predictor=model.predictor.with_group_effects(effects))

    # A second history must not meet the same errors e as the first.
    rng = np.random.default_rng([int(rng.integers(2**31)), crc32(effects.information.tobytes())])
    observed = _as_latent(model, observed[used])
    known, information = effects.known.copy(), effects.information.copy()
    for rows in _lots(cells.groups):
        history = History.of(model, effects, cells[rows], observed[rows])
        changes, gained = history.learned(rng)
        known[:, :, history.places] += changes
        information[:, history.places] += gained
    effects = replace(effects, known=known, information=information)
    _point_out_strays(effects, places)
    return replace(model, predictor=model.predictor.with_group_effects(effects))


def _point_out_strays(effects: GroupEffects, places: Array) -> None:
    sds = np.abs(effects.known[:, :, places].mean(axis=3)) / (
        effects.sd.mean(axis=2)[..., None] + TINY
    )
    if sds.max() > MOST_USUAL_SDS:
        note = (
            f"The history puts a group {sds.max():.0f} sds from the usual one, unlike any in "
            "training. Check its outcomes, and their unit."
        )
        warnings.warn(note, HowsureWarning, stacklevel=4)


def _as_one_fill(block: RowBlock) -> RowBlock:
    """Of the same mean and variance under each draw. Where the noise is small, a few fills would
    make a likelihood with a peak for each, and Newton's method would stop at the nearest."""
    family = block.family
    if not (block.has_blanks and family.has_units):
        return block
    means, variances = family.moments(block.outputs)
    mean = over_fills(block, means)[:, None]
    variance = over_fills(block, variances + np.square(means - mean))[:, None]
    stretch = np.sqrt(variance / variances[:, :1])
    rescaling = Rescaling(mean - stretch * means[:, :1], stretch, np.log(stretch))
    return RowBlock.crossed(family, family.rescale(block.outputs[:, :1], rescaling))


def _as_latent(model: Model, observed: Observations) -> Observations:
    if any(model.outcome.scales):
        observed, _ = on_latent_scale(observed, model.outcome.scales)
    return observed.map(lambda ends: ends[:, 0]) if observed.lower.shape[1:] == (1,) else observed


def _lots(groups: Array) -> list[Array]:
    """Up to MOST_GROUP_ROWS of each group, in lots of about ROWS_AT_ONCE that split none."""
    by_group = pd.Series(np.arange(len(groups))).groupby(groups).indices.values()
    lots: list[list[int]] = [[]]
    for rows in by_group:
        if len(lots[-1]) >= ROWS_AT_ONCE:
            lots.append([])
        lots[-1].extend(rows[:: -(-len(rows) // MOST_GROUP_ROWS)])
    return [np.array(rows) for rows in lots]


@dataclass(frozen=True, eq=False)
class History:
    """Some groups' rows. A *change* of their effects is (locations, groups, draws, group terms).

    Attributes:
        places: of these groups among the known ones.
        group_of_row: a place among `places`.
        blocks: each with its rows. Their outputs hold the effects b0.
        terms: (group terms, rows).
        weights: how many independent rows each counts for.
    """

    family: Family
    effects: GroupEffects
    places: Array
    group_of_row: Array
    blocks: list[tuple[Array, RowBlock]]
    observed: Observations
    terms: Array
    weights: Array

    @classmethod
    def of(
        cls, model: Model, effects: GroupEffects, cells: Cells, observed: Observations
    ) -> History:
        assert cells.groups is not None
        places, group_of_row = np.unique(cells.groups.astype(int), return_inverse=True)
        source = model.predictor.source(cells, Detail.REDUCED).for_curved_means()
        blocks = [(rows, _as_one_fill(own)) for rows, own in source.placed_blocks(cells.need_fills)]
        # Away from the data, a row's error is the model's, and says little of its group.
        doubts = model.source(cells, Detail.MEANS).doubts(np.arange(len(group_of_row)))
        weights = 1 - np.square(doubts)
        if model.dependence and cells.along is not None:
            for rows in pd.Series(weights).groupby(group_of_row).indices.values():
                weights[rows] *= model.dependence.noise.independent_shares(cells.along[rows])
        terms = effects.terms(cells.values)
        return cls(source.family, effects, places, group_of_row, blocks, observed, terms, weights)

    def learned(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """What to add to these groups' `known` and `information`."""
        of_prior = np.eye(len(self.terms)) / (np.square(self.effects.sd).mT[..., None] + TINY)
        precision = self.effects.information[:, self.places, None] + of_prior[:, None]
        change, information = self._maximum(precision)

        gains, axes = np.linalg.eigh(information)
        normal = rng.standard_normal(change.shape)
        normal = (normal - normal.mean(axis=2, keepdims=True)) / normal.std(axis=2, keepdims=True)
        errors = np.matvec(axes, np.sqrt(np.maximum(gains, 0)) * normal)
        change += _solved(precision + information, errors)
        return change.transpose(0, 3, 1, 2), information.mean(axis=2)

    def _maximum(self, precision: Array) -> tuple[Array, Array]:
        """And H there. A step that does not gain is halved, for its own group and draw."""

        def objective(change: Array) -> Array:
            penalty = np.vecdot(change, np.matvec(precision, change)).sum(axis=0) / 2
            return np.asarray(self._by_group(self._log_likelihoods(change)) - penalty)

        change = np.zeros(precision.shape[:-1])
        best, shares = objective(change), np.ones(change.shape[1:3])
        for _ in range(MOST_STEPS):
            gradient, information = self._derivatives(change)
            gradient -= np.matvec(precision, change)
            step = shares[..., None] * _solved(precision + information, gradient)
            if not np.vecdot(step, gradient).sum(axis=0).max() > TOLERANCE:
                break
            reached = objective(change + step)
            gains = reached > best
            change = np.where(gains[..., None], change + step, change)
            best, shares = np.where(gains, reached, best), np.where(gains, 1, shares / 2)
        return change, information

    def _derivatives(self, change: Array) -> tuple[Array, Array]:
        """Of the log likelihood: its gradient, and minus its second derivatives. Each location has
        its own, and a row that is not concave there adds none."""
        middle, firsts, seconds = self._log_likelihoods(change), [], []
        for location, sd in enumerate(self.effects.sd[:, 0].mean(axis=1)):
            step = np.zeros_like(change)
            step[location, ..., 0] = size = DIFFERENCE_STEP * sd + TINY
            above, below = (self._log_likelihoods(change + way * step) for way in (1, -1))
            firsts.append(self._by_group((above - below) / (2 * size), self.terms))
            curvature = np.maximum(2 * middle - above - below, 0) / size**2
            seconds.append(self._by_group(curvature, self.terms[:, None] * self.terms))
        return np.array(firsts), np.array(seconds)

    @np.errstate(all="ignore")
    def _log_likelihoods(self, change: Array) -> Array:
        """(rows, draws), of the mixture over each row's fills."""
        shifts = np.einsum("lrdk,kr->rdl", change[:, self.group_of_row], self.terms)
        logs = np.empty(shifts.shape[:2])
        for rows, block in self.blocks:
            shift = Rescaling.by_shift(shifts[rows, None])
            outputs = self.family.split(self.family.rescale(block.outputs, shift))
            observed = self.observed[rows].map(lambda ends: ends[:, None, None])
            by_fill = self.family.log_likelihood(observed, outputs)
            logs[rows] = log_sum_exp(by_fill + np.log(block.fill_weights)[:, None], axis=1)
        return np.nan_to_num(logs, nan=-1e30, neginf=-1e30)

    def _by_group(self, values: Array, factors: Array | None = None) -> Array:
        """From (rows, draws) and (..., rows), to the weighted sums (groups, draws, ...)."""
        rows = len(values)
        if factors is not None:
            values = np.einsum("rd,...r->rd...", values, factors)
        indicators = csr_array((self.weights, (self.group_of_row, np.arange(rows))))
        return np.asarray(indicators @ values.reshape(rows, -1)).reshape(-1, *values.shape[1:])


def _solved(matrices: Array, vectors: Array) -> Array:
    return np.asarray(np.linalg.solve(matrices, vectors[..., None])[..., 0])
