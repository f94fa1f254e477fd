"""An input model in which the treatment is chosen, and so says nothing of the blanks.

Sicker people may have been given one treatment more often. If its name informed the fills, then
choosing it for someone would make them look sicker. So blanks are filled as if the treatment were
not known, and then it is put in: Pearl's (2009) do-operator. The same fills serve every arm.
"""

import numpy as np

from howsure.arrays import Array
from howsure.columns import Schema
from howsure.imputation import Blanks, Fills, InputModel

CAUSAL = (
    "A difference between treatments is their effect only if treatment was randomised, or if "
    "nothing but these inputs explains who got it."
)


class Assigned(InputModel):
    """It is for prediction alone. `inner` is what was learned, and what is saved."""

    def __init__(self, inner: InputModel) -> None:
        self.inner = inner
        self.schema = inner.schema

    def fill(self, values: Array, uniforms: Array, possible: bool = False) -> Fills:
        fills = self.inner.fill(self._unassigned(values), uniforms, possible)
        return self._assigned(fills, values, self.regressors)

    def fill_columns(self, values: Array, uniforms: Array) -> Fills:
        fills = self.inner.fill_columns(self._unassigned(values), uniforms)
        return self._assigned(fills, values, self.schema)

    def distances(self, values: Array, were_learned_from: bool = False) -> Array:
        return self.inner.distances(values, were_learned_from)

    @property
    def regressors(self) -> Schema:
        return self.inner.regressors

    @property
    def uniforms_for_fill(self) -> int:
        return self.inner.uniforms_for_fill

    @property
    def uniforms_needed(self) -> int:
        return self.inner.uniforms_needed

    def _unassigned(self, values: Array) -> Array:
        """A complete row has nothing to fill, and stays as it is."""
        values = values.copy()
        values[self.schema.treatment_place, np.isnan(values).any(axis=0)] = np.nan
        return values

    def _assigned(self, fills: Fills, values: Array, filled: Schema) -> Fills:
        """`fills` are of the terms of `filled`."""
        cells, place = values[self.schema.treatment_place], filled.treatment_place
        is_given, span = ~np.isnan(cells), filled.spans[place]
        known, mask = fills.known.copy(), fills.blanks.mask.copy()
        known[span, is_given] = filled.columns[place].encode(cells[is_given])
        mask[span, is_given] = False
        return Fills(known, Blanks(mask), fills.values[mask.take(fills.blanks.flat)])
