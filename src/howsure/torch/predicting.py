"""Predictions from PyTorch modules, and their temperature."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from howsure.arrays import Array
from howsure.columns import has_outcome
from howsure.errors import HowsureError
from howsure.families import Family
from howsure.prediction import Layout, Prediction
from howsure.prediction.batches import BatchedOutputs
from howsure.prediction.outputs import read_outcomes
from howsure.torch.ensemble import Modules, outputs_for
from howsure.torch.inputs import in_order, with_outcomes

TEMPERATURE_OUTPUTS, LEAST_TEMPERATURE_ELEMENTS = 2**22, 5000
"""A temperature is fitted to a random part of the elements. The least fixes it to about 1%."""

LOG_TEMPERATURE_RANGE, LOG_TEMPERATURE_TOLERANCE = (-4, 4), 1e-3


def predict_dist(
    modules: Modules,
    X: Any,
    family: Family,
    passes: int = 1,
    *,
    axis: int = -1,
    temperature: float | None = None,
    batch_size: int | None = None,
    random_state: int = 0,
) -> Prediction:
    """The prediction of one trained module, or of a list of them as an ensemble.

    Args:
        modules: or what `last_layer` made of them.
        X: a tensor, an array, or a DataLoader that yields inputs or (inputs, ...) in order.
        family: the one that the modules were trained with.
        passes: more than 1 samples dropout, with masks that differ from row to row. For a
            `last_layer`, it is the number of draws, in place of the usual 256.
        axis: of the outputs, that holds the family's. Any others but the rows, such as pixels or
            depths, stay in every result. A `last_layer` remembers its own.
        temperature: from `fit_temperature`.
        batch_size: rows in a forward pass. By default 1,024, or fewer if they are large.
    """
    if temperature is not None and not 0 < temperature < math.inf:
        raise HowsureError(f"temperature must be a positive number, not {temperature!r}.")
    source, ensemble = outputs_for(
        modules, in_order(X), family, passes, axis, temperature, batch_size, random_state
    )
    return Prediction.from_elements(source, ensemble.layout)


def fit_temperature(
    modules: Modules,
    X: Any,
    y: Any,
    family: Family,
    passes: int = 1,
    *,
    axis: int = -1,
    batch_size: int | None = None,
) -> float:
    """The temperature that gives the pooled prediction its best log loss on held-out rows.

    It divides the logits of classes, and multiplies the sds of numbers. For a `PointEstimate` that
    has no sd yet, it is the sd of the noise. For a `last_layer`, it also multiplies the sds
    of the weights. With a DataLoader that yields inputs and outcomes, y may be None.
    """
    outcomes: list[Array] = []

    def inputs() -> Iterator[Any]:
        """A loader is read once, as it may shuffle or crop at random."""
        for x, own in with_outcomes(X, y):
            outcomes.append(own)
            yield x

    parts = inputs() if y is None else in_order(X)
    source, ensemble = outputs_for(modules, parts, family, passes, axis, None, batch_size, 0)
    family, layout = ensemble.family, ensemble.layout
    y = np.concatenate(outcomes) if y is None else y
    y = read_outcomes(family, layout, y, len(source) // layout.count)
    known = np.flatnonzero(has_outcome(y))
    if not len(known):
        raise HowsureError("y is blank in every row.")
    count = max(TEMPERATURE_OUTPUTS // (source.draws * family.size), LEAST_TEMPERATURE_ELEMENTS)
    chosen = np.sort(np.random.default_rng(0).permutation(known)[:count])
    outputs, y = source.take(chosen), y[chosen]

    unit = 1.0
    if not family.knows_noise:
        unit = float(np.sqrt(np.mean(np.square(y - outputs[0].mean(axis=0))))) or unit

    def loss(log_factor: float) -> float:
        temperature = unit * math.exp(log_factor)
        widened = [ensemble.heated(outputs, temperature)]
        own = BatchedOutputs(family.widened(temperature), source.draws, widened, [len(y)])
        logs = Prediction.from_elements(own, Layout()).log_prob(y)
        # The prior keeps held-out rows without a single error from driving it to zero.
        return -float(logs.sum()) + log_factor**2 / 2

    options = {"xatol": LOG_TEMPERATURE_TOLERANCE}
    return unit * math.exp(minimize_scalar(loss, bounds=LOG_TEMPERATURE_RANGE, options=options).x)
