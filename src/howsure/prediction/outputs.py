"""Raw outputs as a source, whichever framework made them."""

from collections.abc import Iterator

import numpy as np
from array_api_compat import is_torch_array

from howsure.arrays import Array, Tensor
from howsure.columns import Classes, Targets
from howsure.errors import HowsureError
from howsure.families import ClassFamily, Family
from howsure.prediction.block import RowBlock, Source
from howsure.scales import Rounding, Scale


class StoredOutputs(Source):
    """`outputs` are (draws, rows, family.size). They are copied, so the caller may reuse them."""

    def __init__(self, family: Family, outputs: Tensor) -> None:
        self.outputs = _checked(family, _copied(outputs))
        super().__init__(family, draws=len(self.outputs), fills=1)

    def rows_per_batch(self, has_blanks: bool) -> int:
        return self.rows_per_block(has_blanks)

    def blocks(self, rows: Array) -> Iterator[RowBlock]:
        by_row = self.outputs[:, rows].swapaxes(0, 1).astype(float)
        yield RowBlock.crossed(self.family, by_row[:, None])


def unnamed_outcome(family: Family) -> Classes | Targets:
    """Classes 0, 1 and so on; or a target "y", or several, "y0", "y1" and so on."""
    if isinstance(family, ClassFamily):
        return Classes.of("y", tuple(range(family.classes)))
    count = family.locations
    names = ("y",) if count == 1 else tuple(f"y{target}" for target in range(count))
    return Targets(names, (Scale(),) * count, roundings=(Rounding(),) * count)


def _copied(outputs: Tensor) -> Array:
    if isinstance(outputs, list | tuple):
        return np.array([_copied(part) for part in outputs])
    if is_torch_array(outputs):
        outputs = outputs.detach().cpu()
        is_half_precision = outputs.element_size() <= 2  # NumPy has no bfloat16
        outputs = (outputs.float() if is_half_precision else outputs).numpy()
    return np.array(outputs)


def _checked(family: Family, outputs: Array) -> Array:
    if outputs.ndim != 3 or not len(outputs):
        raise HowsureError(
            f"outputs must have shape (draws, rows, {family.size}), not {outputs.shape}. "
            "For a single network, pass outputs[None]."
        )
    family.check(outputs)
    if not np.isfinite(outputs).all():
        draw, row, _ = np.argwhere(~np.isfinite(outputs))[0]
        raise HowsureError(f"The outputs hold NaN or infinity (first in draw {draw}, row {row}).")
    return outputs
