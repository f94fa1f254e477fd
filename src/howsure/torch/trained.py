"""Uncertainty for a module that is trained already, from its last layer."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from howsure.arrays import Array, as_numpy
from howsure.errors import HowsureError, require_count
from howsure.families import Family
from howsure.laplace import Laplace, Posterior
from howsure.prediction.outputs import read_outcomes
from howsure.torch.features import Features, Linear, features_of, linear_layers, weights_of
from howsure.torch.inputs import in_parts, rows_at_once, with_outcomes
from howsure.torch.running import home_of, moved_to, running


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

    def features(self, x: torch.Tensor) -> Features:
        found = features_of(self.module, [self.layer], x, self.family, self.axis)
        if not np.array_equal(weights_of(self.layer), self.posterior.mean):
            raise HowsureError("The module has changed since last_layer saw it. Call that again.")
        return found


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
    laplace, layers, home = None, linear_layers(module), home_of(module)
    with running([module], dropout=False, seed=0):
        for x, outcomes in _batches(X, y, batch_size):
            layer, values, layout = features_of(module, layers, moved_to(home, x), family, axis)
            if laplace is None:
                laplace, layers = Laplace(family, weights_of(layer)), [layer]
            laplace.add(as_numpy(values), read_outcomes(family, layout, outcomes, len(x)))
    assert laplace is not None
    return LastLayer(module, layers[0], laplace.posterior(), axis)


def _batches(X: Any, y: Any, batch_size: int | None) -> Iterator[tuple[torch.Tensor, Array]]:
    for x, outcomes in with_outcomes(X, y):
        for part, own in in_parts(x, batch_size or rows_at_once(math.prod(x.shape[1:]))):
            yield own, outcomes[part]
