"""Whether a module ends in a softmax or a sigmoid, which a family would apply a second time."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from howsure.arrays import as_numpy, in_full_precision
from howsure.families import Family
from howsure.prediction import Layout
from howsure.prediction.outputs import add_up_to_one
from howsure.torch.running import outputs_of, uncompiled

type Unsquash = Callable[[torch.Tensor], torch.Tensor]

SIGMOIDS = {"sigmoid", "special_expit", "hardsigmoid"}
SQUASHES = {*SIGMOIDS, "softmax", "exp"}
"""Operations by name. A softmax or a sigmoid that is written by hand starts with exp."""

MOST_PROBABILITY = 1.001
"""Rounding, or a constant that keeps it from 0, may take one past 1."""


def unsquashing(
    module: torch.nn.Module, x: torch.Tensor, outputs: torch.Tensor, family: Family, layout: Layout
) -> Unsquash | None:
    """What turns the module's outputs back into logits, or None if they are logits already.

    Logits can lie between 0 and 1 too. So the module is run on `x` again, to see where they come
    from.
    """
    if not family.takes_logits or outputs.min() < 0 or outputs.max() > MOST_PROBABILITY:
        return None
    if add_up_to_one(as_numpy(layout.by_element(outputs, family.size))):
        return _log
    with _Tracer() as tracer:
        squash = tracer.squash_behind(outputs_of(uncompiled(module), x))
    if squash is None:
        return None
    return _logit if family.size == 1 or squash in SIGMOIDS else _log


class _Tracer(TorchDispatchMode):
    """Sees every operation, in layers, functions and TorchScript alike.

    A squash's result is marked, and so is whatever is made from marked tensors and constants alone:
    a crop, a clamp, an upsampling or an average. A layer's weights end the mark, and so does a log.
    """

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.squashes: dict[int, str | None] = {}  # by the id of a tensor
        self.marked: list[torch.Tensor] = []  # so that no other tensor takes their ids

    def squash_behind(self, tensor: torch.Tensor) -> str | None:
        return self.squashes.get(id(tensor))

    def __torch_dispatch__(
        self, operation: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        returned = operation(*args, **(kwargs or {}))
        name = operation.overloadpacket.__name__.strip("_")  # as in sigmoid_ and _softmax
        squash = name if name in SQUASHES else self._passed_on(name, _floats(args))
        for result in _floats(returned):
            self.squashes[id(result)] = squash
            if squash:
                self.marked.append(result)
        return returned

    def _passed_on(self, name: str, operands: list[torch.Tensor]) -> str | None:
        # A number with no axes and no mark is a constant.
        behind = [
            self.squash_behind(own) for own in operands if own.ndim or self.squash_behind(own)
        ]
        return behind[0] if behind and all(behind) and not name.startswith("log") else None


def _floats(values: Any) -> list[torch.Tensor]:
    tensors = [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]
    return [tensor for tensor in tensors if tensor.is_floating_point()]


def _log(probabilities: torch.Tensor) -> torch.Tensor:
    """One that underflowed to 0 counts as the least that its type can hold."""
    least = torch.finfo(probabilities.dtype).tiny
    logs: torch.Tensor = in_full_precision(probabilities).clamp(min=least).log()
    return logs


def _logit(probabilities: torch.Tensor) -> torch.Tensor:
    """One that was rounded to 1 counts as the next below."""
    most = 1 - torch.finfo(probabilities.dtype).eps / 2
    return _log(probabilities) - torch.log1p(-in_full_precision(probabilities).clamp(max=most))
