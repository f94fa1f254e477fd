"""Uncertainty for a module that is trained already, from its last layer."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import nn

from howsure.arrays import Array, as_numpy, in_full_precision
from howsure.errors import HowsureError, require_count
from howsure.families import Family
from howsure.laplace import Laplace, Posterior
from howsure.prediction import Layout
from howsure.prediction.outputs import read_outcomes
from howsure.torch.inputs import in_parts, loaded, require_order, rows_at_once
from howsure.torch.running import home_of, moved_to, outputs_of, running

Linear: TypeAlias = nn.Linear | nn.Conv1d | nn.Conv2d | nn.Conv3d

LAST_CALLS = 4
"""The layer behind the outputs is among the last few to run. Other heads may follow it."""

LEAST_TOLERANCE, ROUNDINGS = 1e-2, 8
"""Between the module's outputs and its layer's. A GPU multiplies float32 to only three digits."""


@dataclass(frozen=True, eq=False)
class LastLayer:
    """A module, and the posterior of its last layer. `predict_dist` takes it in the module's place.

    Attributes:
        axis: of the module's outputs, as it was given to `last_layer`.
    """

    module: nn.Module
    layer: Linear
    posterior: Posterior
    axis: int

    @property
    def family(self) -> Family:
        """For a `PointEstimate`, with the `sd` that was found."""
        return self.posterior.family

    @property
    def prior_precision(self) -> float:
        return self.posterior.prior_precision

    def __repr__(self) -> str:
        return f"LastLayer({self.layer}, {self.family}, prior_precision={self.prior_precision:.4g})"

    def features(self, x: torch.Tensor) -> "Features":
        found = _features(self.module, [self.layer], x, self.family, self.axis)
        if not np.array_equal(_weights(self.layer), self.posterior.mean):
            raise HowsureError("The module has changed since last_layer saw it. Call that again.")
        return found


class Features(NamedTuple):
    """`values` are (rows or elements, features), and end in a 1 if the layer has a bias."""

    layer: Linear
    values: torch.Tensor
    layout: Layout


def last_layer(
    module: nn.Module,
    X: Any,
    y: Any,
    family: Family,
    *,
    axis: int = -1,
    batch_size: int | None = None,
) -> LastLayer:
    """A Laplace approximation of a trained module's last layer, from one pass over its data.

    That layer is an `nn.Linear`, or a convolution with a kernel of 1. The prior is chosen by the
    marginal likelihood, and so is the noise of a `PointEstimate`. The module is not changed.

    Args:
        X, y: the rows that it was trained on. With a DataLoader that yields both, y may be None,
            and the rows may then come in any order.
        axis, batch_size: as in `predict_dist`.
    """
    if not isinstance(module, nn.Module):
        raise HowsureError(f"last_layer takes one module, not a {type(module).__name__}.")
    if batch_size is not None:
        require_count("batch_size", batch_size)
    layers = [
        layer for layer in module.modules() if isinstance(layer, Linear) and _is_linear(layer)
    ]
    laplace, home = None, home_of(module)
    with running([module], dropout=False, seed=0):
        for x, outcomes in _with_outcomes(X, y, batch_size):
            layer, values, layout = _features(module, layers, moved_to(home, x), family, axis)
            if laplace is None:
                laplace, layers = Laplace(family, _weights(layer)), [layer]
            laplace.add(as_numpy(values), read_outcomes(family, layout, outcomes, len(x)))
    assert laplace is not None
    return LastLayer(module, layers[0], laplace.posterior(), axis)


def _with_outcomes(X: Any, y: Any, batch_size: int | None) -> Iterator[tuple[torch.Tensor, Array]]:
    if y is not None:
        require_order(X)
        y = np.atleast_1d(as_numpy(y))
    rows = 0
    for x, yielded in loaded(X):
        if y is None and yielded is None:
            raise HowsureError("y is None, so X must be a DataLoader that yields (inputs, y).")
        outcomes = as_numpy(yielded) if y is None else y[rows : rows + len(x)]
        rows += len(x)
        if len(outcomes) == len(x):  # otherwise the rows are only counted, for the error below
            for part, own in in_parts(x, batch_size or rows_at_once(math.prod(x.shape[1:]))):
                yield own, outcomes[part]
        elif y is None:
            raise HowsureError(f"A batch has {len(x):,} rows, and {len(outcomes):,} outcomes.")
    if y is not None and rows != len(y):
        raise HowsureError(f"X has {rows:,} rows, and y has {len(y):,}.")


def _is_linear(layer: Linear) -> bool:
    """Whether it does the same to each element, and to each by itself."""
    if isinstance(layer, nn.Linear):
        return True
    return {*layer.kernel_size, *layer.stride, layer.groups} == {1}


def _weights(layer: Linear) -> Array:
    """(outputs, features), with any bias last."""
    weights = as_numpy(layer.weight).reshape(len(layer.weight), -1).astype(float)
    return weights if layer.bias is None else np.column_stack([weights, as_numpy(layer.bias)])


def _features(
    module: nn.Module, layers: list[Linear], x: torch.Tensor, family: Family, axis: int
) -> Features:
    """Run the module, and find which of `layers` gave its outputs, and from what."""
    calls: deque[tuple[Linear, torch.Tensor]] = deque(maxlen=LAST_CALLS)

    def record(layer: Any, inputs: tuple[torch.Tensor, ...]) -> None:
        calls.extend((layer, given) for given in inputs)

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(record))
        outputs = outputs_of(getattr(module, "_orig_mod", module), x)  # compiled code skips hooks
    layout = Layout.of(family, tuple(outputs.shape), axis)
    if not outputs.isfinite().all():
        raise HowsureError("The module's outputs hold NaN or infinity. See whether X does.")
    for layer, given in reversed(calls):
        values = given if isinstance(layer, nn.Linear) else given.movedim(1, -1)
        values = in_full_precision(values.reshape(-1, values.shape[-1]))
        if layer.bias is not None:
            values = nn.functional.pad(values, (0, 1), value=1.0)
        if _gives(layer, values, layout.by_element(outputs, family.size), family):
            return Features(layer, values, layout)
    raise HowsureError(
        "The module does not end in a linear layer. Its outputs must be those of an nn.Linear or "
        "of a convolution with a kernel of 1, followed at most by a softmax or sigmoid for classes."
        " Pick out steps, rescale or upsample before that layer. TorchScript hides its layers."
    )


def _gives(layer: Linear, features: torch.Tensor, outputs: torch.Tensor, family: Family) -> bool:
    """Whether `outputs` (elements, size) are the layer's, or the probabilities that these give."""
    if len(features) * len(layer.weight) != outputs.numel() or len(layer.weight) % family.size:
        return False
    tolerance = max(LEAST_TOLERANCE, ROUNDINGS * torch.finfo(outputs.dtype).eps)
    weights = torch.as_tensor(_weights(layer)).to(features)
    linear = in_full_precision(features @ weights.T).reshape(outputs.shape)
    forms = [linear]
    if family.takes_logits:
        forms += [linear.sigmoid(), nn.functional.logsigmoid(linear)]
        forms += [linear.softmax(-1), linear.log_softmax(-1)]
    return any((own - outputs).abs().max() <= tolerance * own.abs().max() for own in forms)
