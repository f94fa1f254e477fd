"""Which numbers get a curve, and how much of it is worth keeping afterwards."""

from dataclasses import replace

import numpy as np

from howsure.arrays import Array
from howsure.bayes.design import Design
from howsure.bayes.terms import Curve, DenseBlock, Line, MainEffect
from howsure.columns import SplineBasis, has_outcome
from howsure.imputation import InputSampler
from howsure.imputation.factors import SCORE_UNIT

USUAL_SIZE, LEAST_SIZE = 4, 2
"""Basis functions for each curve. The usual ones hold nearly all of a P-spline's prior variance."""

FEW_NUMBERS, FINE_SIZE = 5, 8
"""A table with so few numbers can afford finer curves."""

MOST_TERMS, MOST_COEFFICIENTS = 240, 400
"""For all the curves together. Each class has its own coefficients, and a step of the sampler costs
the cube of these."""

ROWS_PER_TERM, ALWAYS_AFFORDED_TERMS = 1.5, 16
"""Curves that outnumber the rows mix slowly, and the data cannot show them anyway."""

MOST_CELLS, ALWAYS_AFFORDED_CURVES = 20_000_000, 4
"""Rows times curve terms: 80 MB for each chain, at the usual size."""

MOST_SCREENING_ROWS = 100_000

NEGLIGIBLE_SHARE = 1 / 50
"""Of the location's posterior variance. Losing so much narrows an interval by about 1%."""

VARIANCE_DRAWS = 64
"""They give that variance to within a fifth, which is ample."""


def usual_curves(effects: list[MainEffect], inputs: InputSampler) -> list[Curve]:
    """For `smooth=True`: one for every number."""
    return _curves(_lines_that_may_bend(effects, inputs), inputs, USUAL_SIZE)


def affordable_curves(
    effects: list[MainEffect], inputs: InputSampler, y: Array, effective_rows: float, locations: int
) -> list[Curve]:
    """For `smooth="auto"`: as many, and as fine, as the table's shape allows.

    `y` is (rows, targets or classes), with NaN for a blank.
    """
    lines = _lines_that_may_bend(effects, inputs)
    terms = min(MOST_TERMS, max(int(effective_rows / ROWS_PER_TERM), ALWAYS_AFFORDED_TERMS))
    wanted_size = FINE_SIZE if len(lines) <= FEW_NUMBERS else USUAL_SIZE
    size = min(wanted_size, terms // max(len(lines), 1))
    if size < LEAST_SIZE or not lines:
        return []
    for_each_class = MOST_COEFFICIENTS // locations
    size = min(size, max(for_each_class // len(lines), LEAST_SIZE))
    curves = _curves(lines, inputs, size)
    most = max(MOST_CELLS // (USUAL_SIZE * len(y)), ALWAYS_AFFORDED_CURVES)
    most = min(most, for_each_class // size)
    return curves if len(curves) <= most else _most_useful(curves, most, inputs, y)


def _lines_that_may_bend(effects: list[MainEffect], inputs: InputSampler) -> list[Line]:
    """Those of the user's own numbers, and not of factor scores."""
    lines = [effect for effect in effects if isinstance(effect, Line)]
    is_ever_known = inputs.blanks.per_term < inputs.blanks.rows
    return [
        line for line in lines if is_ever_known[line.span.start] and line.column.unit != SCORE_UNIT
    ]


def _curves(lines: list[Line], inputs: InputSampler, size: int) -> list[Curve]:
    curves = []
    for line in lines:
        term = line.span.start
        if basis := SplineBasis.learn(inputs.known[term, ~inputs.blanks.mask[term]], size):
            curves.append(Curve(line, basis))
    return curves


def _most_useful(curves: list[Curve], count: int, inputs: InputSampler, y: Array) -> list[Curve]:
    """Those that best explain the residuals of a least-squares fit of the straight lines."""
    rows = np.flatnonzero(has_outcome(y))
    rows = rows[:: len(rows) // MOST_SCREENING_ROWS + 1]
    straight = np.vstack([inputs.known[:, rows], np.ones(len(rows))]).T
    residuals = y[rows] - straight @ np.linalg.lstsq(straight, y[rows])[0]

    def explained(curve: Curve) -> float:
        term = curve.line.span.start
        basis = (curve.basis(straight[:, term]) * ~inputs.blanks.mask[term, rows]).T
        return float(np.square(basis @ np.linalg.lstsq(basis, residuals)[0]).sum())

    best = sorted(curves, key=explained, reverse=True)[:count]
    return [curve for curve in curves if curve in best]


def pruned(design: Design, coef: Array, matrix: Array) -> tuple[Design, Array]:
    """The design without the curve terms that do next to nothing, and which terms stay.

    Most curves turn out straight, and would only slow prediction. A term adds E[b**2] Var(z) to the
    location's mean square. The weakest go, until together they reach NEGLIGIBLE_SHARE.

    `coef` is (locations, terms, draws), and `matrix` is (terms, some training rows).
    """
    centred = matrix - matrix.mean(axis=1, keepdims=True)
    contributions = np.square(coef).mean(axis=(0, 2)) * centred.var(axis=1)
    # From whole draws: terms that overlap may each be in great doubt, and their sum in none.
    deviations = (coef - coef.mean(axis=2, keepdims=True))[..., :VARIANCE_DRAWS]
    posterior_variance = np.square(deviations.mT.astype(centred.dtype) @ centred).mean()
    is_curve = [isinstance(block, Curve) for block in design.blocks]
    candidates = np.flatnonzero(np.repeat(is_curve, [block.size for block in design.blocks]))
    weakest_first = candidates[np.argsort(contributions[candidates])]
    lost = np.cumsum(contributions[weakest_first])
    stays = np.ones(design.size, bool)
    stays[weakest_first] = lost > NEGLIGIBLE_SHARE * posterior_variance

    blocks: list[DenseBlock] = []
    for block, span in zip(design.blocks, design.spans, strict=True):
        if not isinstance(block, Curve):
            blocks.append(block)
        elif stays[span].any():
            kept = block.basis.coefficients[:, stays[span]]
            blocks.append(Curve(block.line, replace(block.basis, coefficients=kept)))
    return Design(design.schema, tuple(blocks)), stays
