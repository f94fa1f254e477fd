"""Calling a module, and leaving its modes and the random state as they were found."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import torch

from howsure.errors import HowsureError
from howsure.prediction.outputs import main_output


def home_of(module: torch.nn.Module) -> torch.Tensor:
    """A tensor with the module's device and type."""
    for tensor in chain(module.parameters(), module.buffers()):
        if tensor.is_floating_point():
            return tensor
    return torch.zeros(0)


def moved_to(home: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """Whole numbers stay so, as they may be tokens."""
    return x.to(home.device, home.dtype if x.is_floating_point() else None)


def uncompiled(module: torch.nn.Module) -> torch.nn.Module:
    """Code from `torch.compile` skips hooks, and its operations cannot be watched."""
    return getattr(module, "_orig_mod", module)


def outputs_of(module: torch.nn.Module, x: torch.Tensor) -> torch.Tensor:
    """(rows, ...). A module may work in place, and so is given a copy."""
    outputs: torch.Tensor = main_output(module(x.clone()))
    if not outputs.is_floating_point():
        raise HowsureError(f"The module must return floats, such as logits, not {outputs.dtype}.")
    if outputs.shape[:1] != x.shape[:1]:
        if len(x) > 1:
            raise HowsureError(
                f"The module turned {len(x)} rows into shape {tuple(outputs.shape)}. Rows must be "
                "the first axis, as with batch_first=True. Of a tuple, the first item is used."
            )
        return outputs[None]  # it ends in squeeze()
    return outputs


@contextmanager
def running(modules: Sequence[torch.nn.Module], dropout: bool, seed: int) -> Iterator[None]:
    """Without gradients, and with the same random numbers every time."""
    with modes(modules, dropout), seeded(map(home_of, modules), seed), torch.no_grad():
        yield


@contextmanager
def modes(modules: Sequence[torch.nn.Module], dropout: bool) -> Iterator[None]:
    """Training mode is the one switch for dropout inside recurrent, attention and functional
    layers. So everything gets it, but for layers that would update running statistics."""
    layers = {layer for module in modules for layer in module.modules()}
    switched = [own for own in layers if own.training != (dropout and not _keeps_statistics(own))]
    try:
        for layer in switched:
            layer.training = not layer.training
        yield
    finally:
        for layer in switched:
            layer.training = not layer.training


def _keeps_statistics(layer: torch.nn.Module) -> bool:
    """As batch normalisation and spectral normalisation do."""
    return any(hasattr(layer, name) for name in ("running_mean", "weight_u", "_u"))


@contextmanager
def seeded(homes: Iterable[torch.Tensor], seed: int) -> Iterator[None]:
    devices = {home.device for home in homes} - {torch.device("cpu")}
    kind = next((device.type for device in devices), "cuda")
    with torch.random.fork_rng(list(devices), device_type=kind):
        torch.set_rng_state(torch.Generator().manual_seed(seed).get_state())
        for device in devices:
            state = torch.Generator(device).manual_seed(seed).get_state()
            getattr(torch, device.type).set_rng_state(state, device)
        yield
