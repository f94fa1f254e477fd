"""Predictions from raw outputs, whichever framework made them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import is_torch_array

from howsure.arrays import Array
from howsure.columns import Classes, Targets
from howsure.errors import HowsureError
from howsure.families import ClassFamily, Family, NumberFamily
from howsure.prediction.block import BLOCK_NUMBERS, Block
from howsure.prediction.classes import ClassPrediction
from howsure.prediction.numbers import NumberPrediction
from howsure.prediction.prediction import Prediction, Rows


@dataclass(frozen=True, eq=False)
class Stored:
    family: Family
    outputs: Array  # (draws, rows, size)

    @property
    def draws(self) -> int:
        return len(self.outputs)

    def rows_at_once(self, blanks: bool) -> int:
        return BLOCK_NUMBERS // (self.draws * self.family.size) + 1

    def blocks(self, rows: Array, blanks: bool) -> Iterator[Block]:
        yield Block(self.family, self.outputs[:, rows].swapaxes(0, 1)[:, None].astype(float))


def _copied(outputs: Any) -> Array:
    if isinstance(outputs, list | tuple):
        return np.array([_copied(part) for part in outputs])
    if is_torch_array(outputs):
        outputs = outputs.detach().cpu()
        outputs = (outputs if outputs.element_size() > 2 else outputs.float()).numpy()
    return np.array(outputs)


def from_outputs(family: Family, outputs: Any) -> Prediction:
    outputs = _copied(outputs)
    if outputs.ndim != 3 or not len(outputs):
        raise HowsureError(
            f"outputs must have shape (draws, rows, {family.size}), not {outputs.shape}. "
            "For a single network, pass outputs[None]."
        )
    family.check(outputs)
    if not np.isfinite(outputs).all():
        draw, row, _ = np.argwhere(~np.isfinite(outputs))[0]
        raise HowsureError(f"The outputs hold NaN or infinity (first in draw {draw}, row {row}).")
    source, rows = Stored(family, outputs), Rows.complete(outputs.shape[1])
    if isinstance(family, ClassFamily):
        return ClassPrediction(source, rows, Classes.of("y", tuple(range(family.classes))))
    assert isinstance(family, NumberFamily)
    names = ("y",) if family.targets == 1 else tuple(f"y{t}" for t in range(family.targets))
    return NumberPrediction(source, rows, Targets(names, np.full(len(names), -np.inf)))
