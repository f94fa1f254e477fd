"""Ensembles and MC dropout for PyTorch modules. Needs the extra `howsure[torch]`."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, cast

import numpy as np
from scipy.optimize import minimize_scalar

from howsure.arrays import Array
from howsure.errors import HowsureError, require_count
from howsure.families import Family
from howsure.model import Rescaler
from howsure.prediction import Prediction

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError('howsure.torch needs PyTorch: pip install ".[torch]"') from error
from torch.utils.data import DataLoader, RandomSampler, SubsetRandomSampler, WeightedRandomSampler

Modules = torch.nn.Module | Sequence[torch.nn.Module]


def predict_dist(
    modules: Modules,
    X: Any,
    family: Family,
    passes: int = 1,
    *,
    temperature: float = 1.0,
    batch_size: int = 1024,
    random_state: int = 0,
) -> Prediction:
    """The prediction of one trained module, or of a list of them as an ensemble.

    Args:
        X: a tensor, an array, or a DataLoader that yields inputs or (inputs, ...) in order.
        family: the one that the modules were trained with.
        passes: more than 1 samples dropout, with masks that differ from row to row.
        temperature: from `fit_temperature`.
    """
    if not 0 < temperature < math.inf:
        raise HowsureError(f"temperature must be a positive number, not {temperature!r}.")
    outputs = _outputs(modules, X, family, passes, batch_size, random_state)
    return _at_temperature(family, outputs, temperature)


def fit_temperature(
    modules: Modules, X: Any, y: Any, family: Family, passes: int = 1, *, batch_size: int = 1024
) -> float:
    """The temperature that gives the pooled prediction its best log loss on held-out rows.

    It divides the logits of classes, and multiplies the sds of numbers.
    """
    outputs = _outputs(modules, X, family, passes, batch_size, 0)
    y = y.detach().cpu().numpy() if isinstance(y, torch.Tensor) else np.asarray(y)

    def loss(log: float) -> float:
        # The prior keeps held-out rows without a single error from driving it to zero.
        return (
            -float(np.nansum(_at_temperature(family, outputs, math.exp(log)).log_prob(y)))
            + log**2 / 2
        )

    return math.exp(minimize_scalar(loss, bounds=(-4, 4), options={"xatol": 1e-3}).x)


def _at_temperature(family: Family, outputs: Array, temperature: float) -> Prediction:
    if temperature != 1:
        outputs = family.rescale(outputs, Rescaler.plain(family).widened(math.log(temperature)))
    return Prediction.from_outputs(family, outputs)


def _outputs(
    modules: Modules, X: Any, family: Family, passes: int, batch_size: int, seed: int
) -> Array:
    """(modules * passes, rows, size)."""
    require_count("passes", passes)
    require_count("batch_size", batch_size)
    single = isinstance(modules, torch.nn.Module) and not isinstance(modules, torch.nn.ModuleList)
    members = cast(list[torch.nn.Module], [modules] if single else list(modules))  # type: ignore[arg-type]
    if not members:
        raise HowsureError("There are no modules.")
    homes = [next(chain(m.parameters(), m.buffers()), torch.zeros(0)) for m in members]
    parts = []
    with _modes(members, passes > 1), _seeded(homes, seed), torch.no_grad():
        for batch in _batches(X, batch_size):
            outputs = []
            for member, home in zip(members, homes, strict=True):
                x = batch.to(home.device, home.dtype if batch.is_floating_point() else None)
                # A module may work in place, and must not change what the next pass is given.
                outputs += [_checked(member(x.clone()), len(x), family) for _ in range(passes)]
            parts.append(torch.stack(outputs))
    if not parts:
        raise HowsureError("There are no rows to predict.")
    found = torch.cat(parts, dim=1)
    for place, own in enumerate(torch.split(found, passes) if passes > 1 else []):
        if torch.equal(own[0], own[1]) and (own == own[0]).all():
            raise HowsureError(
                f"All {passes} passes of module {place} came out equal: it has no active dropout. "
                "It may have none, a rate of 0, a one-layer LSTM or GRU (whose dropout falls only "
                "between layers), or functional dropout with training=False. Add some, or use "
                "passes=1."
            )
    return found.to(torch.promote_types(found.dtype, torch.float32)).numpy()


def _checked(outputs: object, rows: int, family: Family) -> torch.Tensor:
    if not isinstance(outputs, torch.Tensor):
        raise HowsureError(f"A module must return one tensor, not a {type(outputs).__name__}.")
    if outputs.shape != (rows, family.size) and (*outputs.shape, 1) != (rows, family.size):
        raise HowsureError(
            f"{family} takes outputs shaped ({rows}, {family.size}), not {tuple(outputs.shape)}."
        )
    return outputs.reshape(rows, family.size).cpu()


def _batches(X: Any, size: int) -> Iterator[torch.Tensor]:
    if not isinstance(X, DataLoader):
        X = X if isinstance(X, torch.Tensor) else np.asarray(X)
        for start in range(0, len(X), size):
            part = X[start : start + size]
            yield part if isinstance(part, torch.Tensor) else torch.from_numpy(part.copy())
        return
    sampler = getattr(X.batch_sampler, "sampler", X.sampler)
    shuffled = isinstance(sampler, RandomSampler | SubsetRandomSampler | WeightedRandomSampler)
    if shuffled or getattr(X.batch_sampler, "drop_last", False):
        raise HowsureError("Rows must come whole and in order: use shuffle=False, drop_last=False.")
    for batch in X:
        yield batch[0] if isinstance(batch, list | tuple) else batch


@contextmanager
def _modes(members: list[torch.nn.Module], dropout: bool) -> Iterator[None]:
    """Training mode is the one switch for dropout inside recurrent, attention and functional
    layers. So everything gets it, but for layers that would update running statistics."""
    before = [(layer, layer.training) for member in members for layer in member.modules()]
    try:
        for layer, _ in before:
            learns = any(hasattr(layer, name) for name in ("running_mean", "weight_u", "_u"))
            layer.training = dropout and not learns
        yield
    finally:
        for layer, training in before:
            layer.training = training


@contextmanager
def _seeded(homes: list[torch.Tensor], seed: int) -> Iterator[None]:
    devices = {home.device for home in homes if home.device.type != "cpu"}
    kind = next((device.type for device in devices), "cuda")
    with torch.random.fork_rng(list(devices), device_type=kind):
        state = torch.Generator().manual_seed(seed).get_state()
        torch.set_rng_state(state)
        for device in devices:
            state = torch.Generator(device).manual_seed(seed).get_state()
            torch.get_device_module(device).set_rng_state(state, device)
        yield
