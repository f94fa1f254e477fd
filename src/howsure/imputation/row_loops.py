"""The distribution of a row's blanks, given its answers and a Gaussian over all the terms.

With mean mu and precision Q, and d = x - mu, a row's blanks b given its known terms k have

    precision Q[b, b] = L L'   and   L' E[d[b]] = y,   where   L y = -Q[b, k] d[k]

Line i of the second equation is the regression of blank i on the later blanks j (Rue and Held 2005,
section 2.4):

    d[i] = (y[i] - sum of L[j, i] d[j]) / L[i, i],   with an sd of 1 / L[i, i]

Blanks are drawn from the last to the first, each with its column's own shape. So a row's blanks
are drawn jointly and afresh, and a total that is blank along with its items cannot get stuck.

Tables are `known`, (terms, rows), and `is_blank`, likewise. Loops over their rows are compiled.
"""

from typing import NamedTuple, Self

import numpy as np

from howsure.arrays import Array
from howsure.imputation.compiled import compiled
from howsure.imputation.shapes import POINTS, Shapes, draw_column
from howsure.imputation.uniforms import FEW_FILLS, RESOLUTION


class Gaussians(NamedTuple):
    """One or more, over the same terms."""

    means: Array  # (components, terms)
    covariances: Array  # (components, terms, terms)
    precisions: Array
    log_determinants: Array  # (components,), of the covariances

    @classmethod
    def of(cls, means: Array, covariances: Array) -> Self:
        """In one layout, so that one compiled version serves every caller."""
        covariances = np.array(covariances, float, order="C", ndmin=3)
        factors = np.linalg.cholesky(covariances)
        inverses = np.linalg.inv(factors)
        log_determinants = 2 * np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
        means = np.array(means, float, order="C", ndmin=2)
        return cls(means, covariances, inverses.mT @ inverses, log_determinants)


class _Row(NamedTuple):
    """Room for the work on one row, in the terms of the formulas above."""

    places: Array  # b
    deviations: Array  # d, with 0 for a blank
    factor: Array  # L
    y: Array
    factored: Array  # the component, the count and the places that L is now for


@compiled
def _room(terms: int) -> _Row:
    places, factored = np.empty(terms, np.int64), np.full(2 + terms, -1)
    return _Row(places, np.empty(terms), np.empty((terms, terms)), np.empty(terms), factored)


@compiled
def _find(is_blank: Array, row: int, wanted: bool, places: Array) -> int:
    """List in `places` the row's blanks, or else its answers; and count them."""
    count = 0
    for term in range(len(is_blank)):
        places[count] = term
        count += is_blank[term, row] == wanted
    return count


@compiled
def _solve(matrices: Array, component: int, count: int, room: _Row, is_factored: bool) -> None:
    """Put in `factor` the Cholesky factor L of a matrix's block at the first `count` of `places`,
    unless it `is_factored` already; and replace y by the solution of L x = y."""
    places, factor, y = room.places, room.factor, room.y
    for j in range(count):  # by columns, so that no sum waits for the one before
        if not is_factored:
            for i in range(j, count):
                rest = matrices[component, places[j], places[i]]
                for earlier in range(j):
                    rest -= factor[i, earlier] * factor[j, earlier]
                factor[i, j] = rest
            per_root = 1 / np.sqrt(factor[j, j])
            for i in range(j, count):
                factor[i, j] *= per_root
        solved = y[j] = y[j] / factor[j, j]
        for i in range(j + 1, count):
            y[i] -= factor[i, j] * solved


@compiled
def _is_as_before(component: int, count: int, room: _Row) -> bool:
    """Whether the last row had the same blanks and component, and so the same L."""
    factored = room.factored
    is_same = factored[0] == component and factored[1] == count
    factored[0], factored[1] = component, count
    for i in range(count):
        is_same &= factored[2 + i] == room.places[i]
        factored[2 + i] = room.places[i]
    return bool(is_same)


@compiled
def _condition(
    gaussians: Gaussians, component: int, known: Array, row: int, count: int, room: _Row
) -> None:
    """Work out d, L and y for a row with `count` blanks, which `room` lists."""
    blanks, deviations, y = room.places, room.deviations, room.y
    for term in range(len(deviations)):
        deviations[term] = known[term, row] - gaussians.means[component, term]
    for i in range(count):
        deviations[blanks[i]] = 0
    for i in range(count):
        total = 0.0
        for term in range(len(deviations)):
            total -= gaussians.precisions[component, blanks[i], term] * deviations[term]
        y[i] = total
    _solve(gaussians.precisions, component, count, room, _is_as_before(component, count, room))


@compiled
def expected_terms(gaussians: Gaussians, known: Array, is_blank: Array, shares: Array) -> Array:
    """(terms, rows), with each blank's mean. `shares` is (rows, components)."""
    expected, room = np.where(is_blank, 0.0, known), _room(len(known))
    blanks, factor, y = room.places, room.factor, room.y
    for row in range(known.shape[1]):
        count = _find(is_blank, row, True, blanks)
        for component in range(shares.shape[1] if count else 0):
            _condition(gaussians, component, known, row, count, room)
            for i in range(count - 1, -1, -1):
                for j in range(i + 1, count):
                    y[i] -= factor[j, i] * y[j]
                y[i] /= factor[i, i]
                mean = gaussians.means[component, blanks[i]] + y[i]
                expected[blanks[i], row] += shares[row, component] * mean
    return expected


@compiled
def distances(gaussians: Gaussians, known: Array, is_blank: Array) -> tuple[Array, Array]:
    """Two (rows, components): the answers' squared Mahalanobis distance, and the log determinant of
    their covariance S[k, k].

    Where the blanks are fewer than the answers, it is quicker to go by those. The distance is then
    d' Q d - y' y, and the determinant |S| |Q[b, b]|.
    """
    (terms, rows), components = known.shape, len(gaussians.means)
    squares, log_determinants = np.zeros((rows, components)), np.zeros((rows, components))
    room = _room(terms)
    places, deviations, factor, y, _ = room
    for row in range(rows):
        count = _find(is_blank, row, True, places)
        by_blanks = 2 * count < terms
        if not by_blanks:
            count = _find(is_blank, row, False, places)
        for component in range(components):
            square, log_determinant = 0.0, 0.0
            if by_blanks:
                _condition(gaussians, component, known, row, count, room)
                log_determinant = gaussians.log_determinants[component]
                for i in range(terms):
                    for j in range(terms):
                        square += (
                            deviations[i] * gaussians.precisions[component, i, j] * deviations[j]
                        )
            else:
                for i in range(count):
                    y[i] = known[places[i], row] - gaussians.means[component, places[i]]
                _solve(gaussians.covariances, component, count, room, False)
                room.factored[0] = -1
            for i in range(count):
                square += -y[i] * y[i] if by_blanks else y[i] * y[i]
                log_determinant += 2 * np.log(factor[i, i])
            squares[row, component] = max(square, 0.0)
            log_determinants[row, component] = log_determinant
    return squares, log_determinants


@compiled
def draw(
    gaussians: Gaussians,
    shapes: Shapes,
    known: Array,
    is_blank: Array,
    components: Array,
    uniforms: Array,
    by_column: bool,
    possible: bool,
) -> Array:
    """(blanks, fills), numbered as `Blanks` does.

    Terms that come before those of `shapes` inform the blanks, and are never drawn.

    Args:
        components: (rows, fills), which Gaussian each fill is from; or (0, fills) for the only one.
        uniforms: (blanks, fills); or, `by_column`, (columns, fills) for all the rows alike.
        possible: keep to values that the columns could hold, at some cost to the means and the
            covariance.
    """
    (terms, rows), fills = known.shape, uniforms.shape[1]
    skipped = terms - len(shapes.gap)
    strata = fills if by_column and fills <= FEW_FILLS else POINTS
    next_places, total = np.zeros(terms, np.int64), 0
    for term in range(skipped, terms):
        next_places[term] = total
        for row in range(rows):
            total += is_blank[term, row]
    values = np.empty((total, fills), np.float32)

    room, drawn = _room(terms), np.empty((terms, fills))
    blanks, factor = room.places, room.factor
    chosen, own_uniforms = np.empty(fills, np.uint64), np.empty(fills, uniforms.dtype)
    is_done = np.empty(fills, np.bool_)
    for row in range(rows):
        count = _find(is_blank, row, True, blanks)
        is_done[:] = count == 0
        for first in range(fills):
            if is_done[first]:
                continue
            # All the fills from one component are drawn together.
            component, size = components[row, first] if len(components) else 0, 0
            for fill in range(first, fills):
                chosen[size] = fill
                is_same = not len(components) or components[row, fill] == component
                is_done[fill] |= is_same
                size += is_same
            _condition(gaussians, component, known, row, count, room)
            mean = gaussians.means[component]

            stop = count
            while stop and blanks[stop - 1] >= skipped:
                column = shapes.column_of[blanks[stop - 1] - skipped]
                start = stop - shapes.columns[column].width
                _regress(room, start, stop, count, mean, drawn, size)
                source = column if by_column else next_places[blanks[start]]
                for place in range(size):
                    own_uniforms[place] = uniforms[source, chosen[place]]
                sd = 1 / factor[start, start]
                draw_column(
                    shapes, column, drawn[start:stop], sd, own_uniforms[:size], possible, strata
                )
                for i in range(start, stop):
                    blank, own_mean = np.uint64(next_places[blanks[i]]), mean[blanks[i]]
                    for place in range(size):
                        values[blank, chosen[place]] = drawn[i, place]
                        drawn[i, place] -= own_mean
                stop = start
        for i in range(count):
            next_places[blanks[i]] += 1
    return values


@compiled
def _regress(
    room: _Row, start: int, stop: int, count: int, mean: Array, drawn: Array, fills: int
) -> None:
    """Put in `drawn` the means of one column's blanks, given the later ones' d, which are there."""
    blanks, factor, y = room.places, room.factor, room.y
    for i in range(stop - 1, start - 1, -1):
        sd, at_zero = 1 / factor[i, i], y[i] / factor[i, i]
        for fill in range(fills):
            drawn[i, fill] = at_zero
        for j in range(i + 1, count):
            slope = -factor[j, i] * sd
            for fill in range(fills):
                drawn[i, fill] += slope * drawn[j, fill]
    for i in range(start, stop):
        own_mean = mean[blanks[i]]
        for fill in range(fills):
            drawn[i, fill] += own_mean


@compiled
def pick(shares: Array, uniforms: Array) -> Array:
    """(rows, fills): components, by their `shares` (rows, components).

    `uniforms` is (rows, fills), or (1, fills) for all the rows alike.
    """
    rows, count = shares.shape
    components, ends = np.empty((rows, uniforms.shape[1]), np.int16), np.empty(count)
    for row in range(rows):
        end = 0.0
        for component in range(count):
            end += shares[row, component] * RESOLUTION
            ends[component] = end
        for fill, uniform in enumerate(uniforms[row % len(uniforms)]):
            components[row, fill] = np.searchsorted(ends[:-1], uniform + 0.5)
    return components
