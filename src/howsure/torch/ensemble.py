"""All the members' outputs for all the rows, in memory that follows the batch."""

import math
import pickle
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
import torch

from howsure.arrays import Array
from howsure.errors import HowsureError, listed, require_count
from howsure.families import Family
from howsure.model import Rescaler
from howsure.prediction import Layout
from howsure.prediction.batches import Batch, BatchedOutputs
from howsure.prediction.outputs import require_finite
from howsure.torch.inputs import as_tensor, in_parts, rows_at_once
from howsure.torch.members import LayerDraws, Member, Passes
from howsure.torch.running import modes, running, seeded
from howsure.torch.trained import LastLayer

type Modules = torch.nn.Module | LastLayer | Sequence[torch.nn.Module] | Sequence[LastLayer]

FEW_ROWS = 2
"""They show the outputs' shape. One would not do for a module that ends in squeeze()."""

MOST_KEPT_BYTES = 2**26
"""Of outputs. Past this, a batch keeps its inputs if these are smaller, and is run again."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A fixed function from a batch to its outputs, whenever and on whichever thread it is run.

    Attributes:
        precision: the type in which the caller's `torch.autocast`, if any, has it multiply.
    """

    members: list[Member]
    family: Family
    dropout: bool
    temperature: float | None
    seed: int
    precision: torch.dtype

    @property
    def layout(self) -> Layout:
        return self.members[0].layout

    @property
    def draws(self) -> int:
        return sum(member.draws for member in self.members)

    def in_modes(self) -> AbstractContextManager[None]:
        return modes([member.module for member in self.members], self.dropout)

    def __call__(self, x: torch.Tensor, first_row: int) -> Array:
        """(size, draws, elements). The modules must be `in_modes`, which is slow to switch."""
        homes = [member.home for member in self.members]
        seed = int(np.random.SeedSequence([self.seed, first_row]).generate_state(1)[0])
        is_cast = self.precision.itemsize < 4
        cast = torch.autocast(homes[0].device.type, self.precision) if is_cast else nullcontext()
        with seeded(homes, seed), torch.no_grad(), cast:
            parts = [part for member in self.members for part in member(x)]
        outputs: Array = torch.cat(parts, dim=1).flatten(2).contiguous().numpy()
        require_finite(outputs, self.layout, first_row)
        return outputs if self.temperature is None else self.heated(outputs, self.temperature)

    def heated(self, outputs: Array, temperature: float) -> Array:
        """`outputs` (size, draws, elements) at a temperature.

        Laplace's approximation is too wide where a network separates its training classes, and
        sharper logits alone would leave its draws disagreeing as before. So these move too.
        """
        if isinstance(self.members[0], LayerDraws):
            by_member = outputs.reshape(len(outputs), len(self.members), -1, outputs.shape[-1])
            trained = by_member.mean(axis=2, keepdims=True)
            outputs = (trained + temperature * (by_member - trained)).reshape(outputs.shape)
        widening = Rescaler.plain(self.family).widened(math.log(temperature))
        return np.ascontiguousarray(self.family.rescale(outputs.T, widening).T)


def outputs_for(
    modules: Modules,
    parts: Iterator[Any],
    family: Family,
    passes: int,
    axis: int,
    temperature: float | None,
    batch_size: int | None,
    seed: int,
) -> tuple[BatchedOutputs, Ensemble]:
    """`parts` are the inputs, some rows at a time. The rest is as in `predict_dist`."""
    require_count("passes", passes)
    require_count("random_state", seed, 0)
    if batch_size is not None:
        require_count("batch_size", batch_size)
    with seeded([], seed):  # a DataLoader draws random numbers, even if it does not shuffle
        first = next(parts)
        few = as_tensor(first[:FEW_ROWS])
        ensemble = _ensemble(modules, few, family, passes, axis, temperature, seed)
        layout, family = ensemble.layout, ensemble.family
        outputs_per_row = ensemble.draws * layout.count * family.size
        rows = batch_size or rows_at_once(few[0].numel(), outputs_per_row)
        inputs = (x for part in chain([first], parts) for _, x in in_parts(part, rows))
        with ensemble.in_modes():
            batches, counts = _batches(ensemble, inputs)
    if temperature is not None:
        family = family.widened(temperature)
    return BatchedOutputs(family, ensemble.draws, batches, counts), ensemble


def _ensemble(
    modules: Modules,
    few: torch.Tensor,
    family: Family,
    passes: int,
    axis: int,
    temperature: float | None,
    seed: int,
) -> Ensemble:
    given = _as_list(modules)
    if not given:
        raise HowsureError("There are no modules.")
    layers = [own for own in given if isinstance(own, LastLayer)]
    plain = [own for own in given if isinstance(own, torch.nn.Module)]
    if len(given) not in (len(layers), len(plain)):
        kinds = listed(dict.fromkeys(type(own).__name__ for own in given))
        raise HowsureError(f"Pass PyTorch modules, or results of last_layer, and not {kinds}.")

    members: list[Member] = []
    with running(plain or [own.module for own in layers], dropout=False, seed=seed):
        members += [Passes(module, few, family, axis, passes) for module in plain]
        if layers:
            family, rng = _family_of(layers, family), np.random.default_rng(seed)
            draws = passes if passes > 1 else min(own.posterior.usual_draws for own in layers)
            members += [LayerDraws(own, few, draws, rng) for own in layers]
    if len(shapes := dict.fromkeys(member.layout.shape for member in members)) > 1:
        raise HowsureError(f"The modules give elements of different shapes: {listed(shapes)}.")
    dropout = passes > 1 and not layers
    return Ensemble(members, family, dropout, temperature, seed, _precision_on(members[0].home))


def _as_list(modules: object) -> list[object]:
    """A Sequential can be iterated too, but is one module."""
    if isinstance(modules, torch.nn.Module) and not isinstance(modules, torch.nn.ModuleList):
        return [modules]
    return list(modules) if isinstance(modules, Iterable) else [modules]


def _precision_on(home: torch.Tensor) -> torch.dtype:
    """The type of a product on its device, which shows any `torch.autocast`."""
    one = torch.ones(1, 1, device=home.device)
    return (one @ one).dtype


def _family_of(layers: list[LastLayer], family: Family) -> Family:
    """`family`; with the noise that the layers found, if it has none of its own."""
    for own in layers:
        if (type(own.family), own.family.size) != (type(family), family.size):
            raise HowsureError(f"last_layer was given {own.family}, and this is {family}.")
    if family.knows_noise:
        return family
    variances = [own.family.moments(np.zeros(family.size))[1] for own in layers]
    return family.widened(math.sqrt(np.mean(variances)))


def _batches(ensemble: Ensemble, inputs: Iterable[torch.Tensor]) -> tuple[list[Batch], list[int]]:
    """Each batch's outputs or a way to make them, and its number of elements."""
    batches: list[Batch] = []
    counts: list[int] = []
    rows, kept_bytes, bytes_per_row = 0, 0, 0
    snapshot = cache(partial(_snapshot, ensemble))
    varies = np.full(len(ensemble.members), not ensemble.dropout)
    for x in inputs:
        is_large = kept_bytes > MOST_KEPT_BYTES and bytes_per_row * len(x) > x.nbytes
        if is_large and (frozen := snapshot()):
            batches.append(partial(frozen, x.to("cpu", copy=True), rows))
        else:
            batches.append(outputs := ensemble(x, rows))
            kept_bytes, bytes_per_row = kept_bytes + outputs.nbytes, outputs.nbytes // len(x)
            if not varies.all():
                varies |= _passes_differ(outputs, len(varies))
        rows += len(x)
        counts.append(len(x) * ensemble.layout.count)
    if not varies.all():
        raise HowsureError(
            f"All {ensemble.members[0].draws} passes of module {varies.argmin()} came out equal: "
            "it has no active dropout. It may have none, a rate of 0, a one-layer LSTM or GRU "
            "(whose dropout falls only between layers), or functional dropout with training=False. "
            "Add some; or use passes=1, with an ensemble or last_layer."
        )
    return batches, counts


def _snapshot(ensemble: Ensemble) -> Ensemble | None:
    """A copy, which stays in its modes and which further training cannot reach.

    None if a module cannot be copied. All its outputs are then kept.
    """
    try:
        return deepcopy(ensemble)
    except RuntimeError, TypeError, pickle.PicklingError:
        return None


def _passes_differ(outputs: Array, members: int) -> Array:
    """(members,), from (size, draws, elements)."""
    by_member = outputs.reshape(len(outputs), members, -1, outputs.shape[-1])
    return np.asarray((by_member != by_member[:, :, :1]).any(axis=(0, 2, 3)))
