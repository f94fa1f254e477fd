"""Trained members as a fixed function from inputs to a family's outputs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass, field, fields, replace
from functools import cache, cached_property, partial
from typing import Self

import jax
import numpy as np

from howsure.arrays import Array, distinct_rows, last_axis_slowest, slices
from howsure.columns import Cells, Classes, Targets
from howsure.errors import counted
from howsure.families import ClassFamily, Family, NumberFamily, Rescaling
from howsure.imputation import InputModel
from howsure.model import MEANS_FILLS, Cohort, Detail, GroupEffects, Predictor, Sketch
from howsure.neural.architecture import Architecture
from howsure.neural.between_groups import contracted
from howsure.neural.head import Head
from howsure.neural.inputs import NetworkInputs
from howsure.neural.loop import Members, forward, rows_per_pass
from howsure.neural.runtime import on_jax
from howsure.prediction import RowBlock, Source
from howsure.prediction.batches import BatchedOutputs
from howsure.prediction.block import DenseSource

MEANS_MASKS = 16
"""Dropout masks for `Detail.MEANS`, over all the members."""


@dataclass(frozen=True, eq=False)
class Ensemble(Predictor):
    """A draw is one member under one dropout mask. With groups these repeat, as a few draws could
    not stand for a new group's effect.

    Attributes:
        rescaling: calibrates, and restores the outcome's units. It may differ by draw.
        least: as in `Head`, in the outcome's units.
        steps: at which training was stopped, on average over the members.
        least_chance: of any class, under any draw.
        groups, contraction: see `between_groups`.
    """

    outcome_family: Family
    inputs: NetworkInputs
    head: Head
    members: Members
    rescaling: Rescaling
    least: Array
    steps: int
    least_chance: float = 0.0
    groups: GroupEffects | None = None
    contraction: Array = field(default_factory=lambda: np.ones(1))

    @property
    def family(self) -> Family:
        return self.outcome_family

    @property
    def input_model(self) -> InputModel | None:
        return self.inputs.input_model

    @property
    def draws(self) -> int:
        members, masks, _ = self.members.keys.shape
        return self.groups.draws if self.groups else int(members * masks)

    @property
    def group_effects(self) -> GroupEffects | None:
        return self.groups

    def with_input_model(self, inputs: InputModel) -> Self:
        return replace(self, inputs=replace(self.inputs, model=inputs))  # type: ignore[type-var]

    def with_group_effects(self, effects: GroupEffects) -> Self:
        return replace(self, groups=effects)

    @cached_property
    def architecture(self) -> Architecture:
        return self.inputs.architecture(self.family.size)

    @cached_property
    def _on_device(self) -> tuple[Head, Members]:
        return jax.device_put(self.head), jax.device_put(self.members)

    def __getstate__(self) -> dict[str, object]:
        """For pickling, without what is cached on this machine's device."""
        return {own.name: getattr(self, own.name) for own in fields(self)}

    @on_jax()
    def outputs(self, x: Array) -> Array:
        """From (members or 1, rows, ...) to (elements, draws, size)."""
        outputs = forward(self.architecture, *self._on_device, x).astype(float)
        outputs = contracted(self.family, outputs, self.contraction)
        if self.groups:
            outputs = last_axis_slowest(outputs[:, np.arange(self.draws) % outputs.shape[1]])
        outputs = self.family.rescale(outputs, self.rescaling)
        if self.least_chance and isinstance(self.family, ClassFamily):
            outputs = self.family.never_sure(outputs, self.least_chance)
        return np.asarray(np.maximum(outputs, self.least, out=outputs))

    def source(self, cells: Cells, detail: Detail | Sketch) -> Source:
        if self.inputs.output_layout.shape:
            return self._dense_source(cells)
        if detail is Detail.MEANS or isinstance(detail, Sketch):
            return SharedOut(self._for_means(detail), self.groups and self.groups.mean(), cells)
        reduces = detail is Detail.REDUCED and isinstance(self.family, NumberFamily)
        return Crossed(self, self.groups, cells, reduces)

    def _dense_source(self, cells: Cells) -> Source:
        layout = self.architecture.layout
        x = self.inputs.complete(cells, np.arange(len(cells.index)))[:, 0]
        parts = [x[part] for part in slices(len(x), rows_per_pass(self.architecture, x.shape[1:]))]
        batches = [partial(self._batch, part) for part in parts]
        counts = [len(part) * layout.count for part in parts]
        return DenseSource(BatchedOutputs(self.family, self.draws, batches, counts), layout)

    def _batch(self, x: Array) -> Array:
        """From (rows, ...) to (size, draws, elements)."""
        return np.ascontiguousarray(self.outputs(x[None]).T)

    @cached_property
    def _for_means(self) -> Callable[[Detail | Sketch], Ensemble]:
        return cache(self._with_few_draws)

    def _with_few_draws(self, detail: Detail | Sketch) -> Ensemble:
        """A few draws, each as a member, with the mean rescaling; and a few fills for each."""
        arrays, keys = self.members
        keys = keys[:, : math.ceil(MEANS_MASKS / len(keys))]
        count = len(keys) * keys.shape[1]
        if isinstance(detail, Sketch):
            draws, inputs = detail.draws(count), self.inputs.sketched(detail)
        else:
            fills = count * math.ceil(MEANS_FILLS / count)
            draws, inputs = np.arange(count), self.inputs.with_fills(fills)
        arrays = jax.tree.map(lambda array: array[draws // keys.shape[1]], arrays)
        mean = Rescaling(*(np.atleast_2d(part).mean(axis=0) for part in astuple(self.rescaling)))
        return replace(
            self,
            inputs=inputs,
            members=Members(arrays, keys.reshape(-1, 1, 2)[draws]),
            rescaling=mean,
            groups=None,
        )

    def rescaled(self, by: Rescaling) -> Self:
        groups = self.groups and self.groups.times(by.slope)
        return replace(self, rescaling=self.rescaling.then(by), groups=groups)

    def describe(self, outcome: Classes | Targets, cohort: Cohort) -> list[str]:
        members, masks, _ = self.members.keys.shape
        networks = f"{counted(members, 'network')} ({self.inputs.describe()})"
        held_out = "rows" if cohort.group is None else f"groups of {cohort.group!r}"
        lines = [
            f"{networks} for {outcome.name}; {self.family.describe()}.",
            f"Stopped at step {self.steps:,}, and calibrated, on held-out {held_out}.",
        ]
        for name, scale in zip(outcome.names, outcome.scales, strict=False):
            if scale.warp is not None:
                lines.append(
                    f"{name} is skewed, so it was learned on a log-like scale. Predictions are in "
                    "its own units."
                )
        if self.groups:
            sds = ", ".join(f"{sd:.3g}" for sd in self.groups.sd[:, 0].mean(axis=1))
            lines.append(
                f"Each {cohort.group!r} has its own effect, with an sd of {sds} on the network's "
                "scale. That of a new one counts as model."
            )
        if masks > 1:
            lines.append(f"MC dropout, with {masks} fixed masks for each network.")
        return lines


class Crossed(Source):
    """Every fill under every draw. Only fills and groups' effects stand for a continuum, and so
    call for a reduced mixture."""

    def __init__(
        self, ensemble: Ensemble, groups: GroupEffects | None, cells: Cells, reduces: bool
    ) -> None:
        super().__init__(ensemble.family, ensemble.draws, ensemble.inputs.fills)
        self.ensemble = ensemble
        self.groups = groups
        self.cells = cells
        self.reduces = reduces

    def blocks(self, rows: Array) -> Iterator[RowBlock]:
        x = self.ensemble.inputs.complete(self.cells, rows)
        has_blanks = x.shape[1] > 1
        reducible = self.reduces and (has_blanks or self.groups is not None)
        for part in slices(len(rows), self.rows_per_block(has_blanks)):
            outputs = self._outputs(x[part])
            if self.groups and self.cells.groups is not None:
                effects = self.groups.of(self.cells.groups[rows[part]])[:, 0]
                shift = np.moveaxis(effects, 0, -1)[:, None]
                outputs = self.family.rescale(outputs, Rescaling.by_shift(shift))
            yield RowBlock.crossed(self.family, outputs, in_halves=True, reducible=reducible)

    def _outputs(self, x: Array) -> Array:
        """From (rows, fills, ...) to (rows, fills, draws, size)."""
        rows, fills, *row_shape = x.shape
        flat = x.reshape(rows * fills, *row_shape)
        if fills == 1:
            return self.ensemble.outputs(flat[None])[:, None]
        first, which = distinct_rows(flat)  # fills of levels often repeat
        by_output = np.moveaxis(self.ensemble.outputs(flat[None, first]), -1, 0)
        return np.moveaxis(by_output.take(which.reshape(rows, fills), axis=1), 0, -1)


class SharedOut(Crossed):
    """Each member takes its own run of the fills, and together they count as one draw."""

    def __init__(self, ensemble: Ensemble, groups: GroupEffects | None, cells: Cells) -> None:
        super().__init__(ensemble, groups, cells, reduces=False)
        self.draws = 1

    def _outputs(self, x: Array) -> Array:
        rows, fills, features = x.shape
        runs = min(self.ensemble.draws, fills)  # a complete row's one fill goes to every member
        by_member = x.reshape(rows, runs, -1, features).swapaxes(0, 1).reshape(runs, -1, features)
        return self.ensemble.outputs(by_member).reshape(rows, -1, 1, self.family.size)
