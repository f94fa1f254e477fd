"""Raw outputs as a source, whichever framework made them."""

import warnings
from collections.abc import Mapping

import numpy as np
from array_api_compat import is_array_api_obj

from howsure.arrays import Array, Tensor, as_numpy
from howsure.columns import Classes, Targets
from howsure.errors import HowsureError, HowsureWarning
from howsure.families import ClassFamily, Family
from howsure.prediction.batches import BatchedOutputs
from howsure.prediction.layout import Layout
from howsure.scales import Rounding, Scale

OUTPUT_NAMES = "logits", "out"
"""Under which Hugging Face's models, and torchvision's for segmentation, give their outputs."""

SUM_TOLERANCE = 0.01
"""Probabilities in bfloat16 add up to 1 only so nearly."""

TELLING_OUTPUTS = 20
"""Fewer logits may well all lie between 0 and 1."""


def main_output(returned: object) -> Tensor:
    """The family's outputs, among all that a module returned."""
    if is_array_api_obj(returned):
        return returned
    for name in OUTPUT_NAMES:
        named = returned.get(name) if isinstance(returned, Mapping) else None
        if is_array_api_obj(named := getattr(returned, name, named)):
            return named
    if isinstance(returned, tuple | list) and returned:
        return main_output(returned[0])
    raise HowsureError(
        "A module must return an array, a tuple that starts with one, or an object or dict with "
        f"`logits`. This one returned a {type(returned).__name__}."
    )


def stored_outputs(family: Family, outputs: Tensor, axis: int) -> tuple[BatchedOutputs, Layout]:
    """`outputs` are (draws, rows, ...). They are copied, so the caller may reuse them."""
    outputs = _as_array(outputs)
    if outputs.ndim < 3 or not len(outputs):
        raise HowsureError(
            f"outputs must have shape (draws, rows, {family.size}), not {outputs.shape}. "
            "For a single network, pass outputs[None]. For one output, pass outputs[..., None]."
        )
    if axis in (0, 1):
        raise HowsureError(f"Axis {axis} holds the {'rows' if axis else 'draws'}, not the outputs.")
    layout = Layout.of(family, outputs.shape[1:], axis - 1 if axis > 0 else axis)
    by_element = layout.by_element(outputs, family.size)
    if family.takes_logits:
        _check_logits(by_element)
    batch = np.array(by_element.T, order="C").reshape(family.size, len(outputs), -1)
    require_finite(batch, layout)
    return BatchedOutputs(family, len(outputs), [batch], [batch.shape[-1]]), layout


def _check_logits(outputs: Array) -> None:
    """Of (elements, size). Logits may lie between 0 and 1 too, so that alone is only a warning."""
    if add_up_to_one(outputs):
        raise HowsureError(
            "These outputs add up to 1, so they are probabilities, and a softmax would squash them "
            "twice. Pass the logits, or np.log(probabilities)."
        )
    if outputs.size >= TELLING_OUTPUTS and 0 <= outputs.min() < outputs.max() <= 1:
        note = (
            f"All {outputs.size:,} outputs lie between 0 and 1, and are taken as logits. If they "
            "are probabilities, they will be squashed twice: pass scipy.special.logit of them."
        )
        warnings.warn(note, HowsureWarning, stacklevel=4)


def add_up_to_one(outputs: Array) -> bool:
    """Whether all of (elements, classes) are probabilities, and not just 0s and 1s."""
    if outputs.shape[-1] == 1 or not outputs.size or outputs.min() < 0 or not (outputs % 1).any():
        return False
    return bool((np.abs(outputs.sum(axis=-1) - 1) < SUM_TOLERANCE).all())


def require_finite(batch: Array, layout: Layout, first_row: int = 0) -> None:
    """`batch` is (size, draws, elements)."""
    if not np.isfinite(batch).all():
        draw, element = np.argwhere(~np.isfinite(batch).all(axis=0))[0]
        row = first_row + element // layout.count
        raise HowsureError(f"The outputs hold NaN or infinity (first in draw {draw}, row {row}).")


def read_outcomes(family: Family, layout: Layout, y: Tensor, rows: int) -> Array:
    """A network's y as floats, (elements,) or (elements, targets), with NaN for a blank."""
    y = layout.outcomes(y, rows, family.targets)
    try:
        y = y.astype(float)
    except TypeError, ValueError:
        raise HowsureError("y must be numbers, with classes counted from 0.") from None
    is_impossible = family.support.excludes(y) | np.isinf(y)
    if isinstance(family, ClassFamily):
        is_impossible |= y >= family.classes
    if is_impossible.any():
        raise HowsureError(
            f"y holds {y[is_impossible][0]:g}, which {family} cannot give. Classes count from 0, "
            "and an outcome that is to be skipped must be NaN."
        )
    return np.asarray(y)


def unnamed_outcome(family: Family) -> Classes | Targets:
    """Classes 0, 1 and so on; or a target "y", or several, "y0", "y1" and so on."""
    if isinstance(family, ClassFamily):
        return Classes.of("y", tuple(range(family.classes)))
    count = family.locations
    names = ("y",) if count == 1 else tuple(f"y{target}" for target in range(count))
    return Targets(names, (Scale(),) * count, roundings=(Rounding(),) * count)


def _as_array(outputs: Tensor) -> Array:
    if isinstance(outputs, list | tuple):
        return np.array([_as_array(part) for part in outputs])
    return as_numpy(outputs)
