"""A regression's outputs under every fill and every draw.

It suits any family, and is exact for the fitted input model. That model's own small error, which
`projection` adds, is left out.
"""

from collections.abc import Iterator

import numpy as np

from howsure.arrays import Array, slices
from howsure.bayes.regression import FilledRows, Regression
from howsure.columns import Cells
from howsure.prediction import RowBlock, Source


class Crossing(Source):
    def __init__(self, regression: Regression, cells: Cells) -> None:
        super().__init__(regression.family, regression.coefficients.draws, regression.fills)
        self.regression = regression
        self.cells = cells

    def for_threshold(self, latent: float | None) -> Source:
        return Crossing(self.regression.exact_at(latent), self.cells)

    def blocks(self, rows: Array) -> Iterator[RowBlock]:
        regression = self.regression
        filled = regression.fill(self.cells[rows])
        has_blanks = len(filled.blanks) > 0
        # With one draw, a sparse product over the whole batch is quicker, and is small enough.
        of_batch = self._sparse_shifts(filled) if has_blanks and self.draws == 1 else None
        for part in slices(len(rows), self.rows_per_block(has_blanks)):
            location = regression.mean_fill_location(filled, part)[:, :, None]
            if of_batch is not None:
                location = location + of_batch[:, part]
            elif has_blanks:
                location = location + self._dense_shifts(filled, part)
            in_halves = self.family.locations > 1  # as `fitting` draws the fills
            yield RowBlock.crossed(self.family, regression.outputs(location), in_halves)

    def _dense_shifts(self, filled: FilledRows, rows: slice) -> Array:
        """(predictors, rows, fills, draws): delta[f] . coef[d], over the blank terms alone."""
        blanks = filled.blanks
        own = np.flatnonzero((rows.start <= blanks.row) & (blanks.row < rows.stop))
        blank_terms, place_of_blank = np.unique(blanks.term[own], return_inverse=True)
        delta = np.zeros((rows.stop - rows.start, self.fills, len(blank_terms)))
        delta[blanks.row[own] - rows.start, :, place_of_blank] = filled.deviations[own]
        return np.asarray(delta @ self.regression.coef_with_group_terms[:, None, blank_terms])

    def _sparse_shifts(self, filled: FilledRows) -> Array:
        """The same for all the rows, under the only draw."""
        blanks = filled.blanks
        by_location = [
            blanks.sum_by_row(coef[blanks.term, 0], filled.deviations)
            for coef in self.regression.coef_with_group_terms
        ]
        return np.array(by_location)[..., None]
