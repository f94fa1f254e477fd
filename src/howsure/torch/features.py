"""The linear layer that gives a module's outputs, and the features that it is given."""

from collections import deque
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from howsure.arrays import Array, as_numpy, in_full_precision
from howsure.errors import HowsureError
from howsure.families import Family
from howsure.prediction import Layout
from howsure.torch.running import outputs_of, uncompiled

Linear = nn.Linear | nn.Conv1d | nn.Conv2d | nn.Conv3d

LAST_CALLS = 4
"""The layer behind the outputs is among the last few to run. Other heads may follow it."""

LEAST_TOLERANCE, ROUNDINGS = 1e-2, 4
"""Between two ways to work out one number. A GPU multiplies float32 to only three digits."""


class Features(NamedTuple):
    """`values` are (rows or elements, features), and end in a 1 if the layer has a bias."""

    layer: Linear
    values: torch.Tensor
    layout: Layout


class Call(NamedTuple):
    """What a layer was given and what it returned, each as (rows or elements, width)."""

    layer: Linear
    given: torch.Tensor
    returned: torch.Tensor


def linear_layers(module: nn.Module) -> list[Linear]:
    """Those that do the same to each element, and to each by itself."""
    layers = [layer for layer in module.modules() if isinstance(layer, Linear)]
    return [
        layer
        for layer in layers
        if isinstance(layer, nn.Linear) or {*layer.kernel_size, *layer.stride, layer.groups} == {1}
    ]


def weights_of(layer: Linear) -> Array:
    """(outputs, features), with any bias last."""
    weights = as_numpy(layer.weight).reshape(len(layer.weight), -1).astype(float)
    return weights if layer.bias is None else np.column_stack([weights, as_numpy(layer.bias)])


def features_of(
    module: nn.Module, layers: list[Linear], x: torch.Tensor, family: Family, axis: int
) -> Features:
    """Run the module, and find which of `layers` gave its outputs, and from what."""
    outputs, calls = _last_calls(module, layers, x)
    layout = Layout.of(family, tuple(outputs.shape), axis)
    if not outputs.isfinite().all():
        raise HowsureError("The module's outputs hold NaN or infinity. See whether X does.")
    for layer, given, returned in reversed(calls):
        if not _become_outputs(returned, layout.by_element(outputs, family.size), family):
            continue
        values = in_full_precision(given)
        if layer.bias is not None:
            values = nn.functional.pad(values, (0, 1), value=1.0)
        if _is_product(returned, values, layer):
            return Features(layer, values, layout)
    raise HowsureError(
        "The module does not end in a linear layer. Its outputs must be those of an nn.Linear or "
        "of a convolution with a kernel of 1, followed at most by a softmax or sigmoid for classes."
        " Pick out steps, rescale, upsample or add a skip connection before that layer. "
        "TorchScript hides its layers."
    )


def _last_calls(
    module: nn.Module, layers: list[Linear], x: torch.Tensor
) -> tuple[torch.Tensor, list[Call]]:
    """The module's outputs, and the last calls of `layers` on the way."""
    calls: deque[tuple[Linear, torch.Tensor, torch.Tensor]] = deque(maxlen=LAST_CALLS)

    def record(layer: Any, inputs: tuple[torch.Tensor, ...], returned: Any) -> None:
        if inputs and isinstance(returned, torch.Tensor):
            calls.append((layer, inputs[0], returned.clone()))  # a later step may work in place

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(record))
        outputs = outputs_of(uncompiled(module), x)
    return outputs, [Call(own, _flat(own, given), _flat(own, got)) for own, given, got in calls]


def _flat(layer: Linear, values: torch.Tensor) -> torch.Tensor:
    values = values if isinstance(layer, nn.Linear) else values.movedim(1, -1)
    return values.reshape(-1, values.shape[-1])


def _become_outputs(returned: torch.Tensor, outputs: torch.Tensor, family: Family) -> bool:
    """Whether `outputs` (elements, size) are what a layer returned, or its probabilities."""
    if returned.numel() != outputs.numel() or returned.shape[-1] % family.size:
        return False
    linear = returned.reshape(outputs.shape).to(outputs.dtype)
    if torch.equal(linear, outputs):
        return True
    if not family.takes_logits:
        return False
    forms = [linear.sigmoid(), nn.functional.logsigmoid(linear)]
    forms += [linear.softmax(-1), linear.log_softmax(-1)]
    tolerance = _tolerance(returned, outputs)
    return any(torch.allclose(own, outputs, tolerance, tolerance) for own in forms)


def _is_product(returned: torch.Tensor, features: torch.Tensor, layer: Linear) -> bool:
    """Whether the layer only multiplied by its weights. A subclass may mask or normalise them."""
    if len(features) != len(returned):
        return False
    weights = torch.as_tensor(weights_of(layer)).to(features)
    gap = (features @ weights.T - returned).abs().max()
    largest_sum = (features.abs() @ weights.abs().T).max()
    return bool(gap <= _tolerance(returned) * largest_sum)


def _tolerance(*tensors: torch.Tensor) -> float:
    return max(LEAST_TOLERANCE, *(ROUNDINGS * torch.finfo(own.dtype).eps for own in tensors))
