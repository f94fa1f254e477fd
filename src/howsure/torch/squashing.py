"""Whether a module ends in a softmax or a sigmoid, which a family would apply a second time."""

from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from howsure.arrays import as_numpy, in_full_precision
from howsure.families import Family
from howsure.prediction import Layout
from howsure.prediction.outputs import add_up_to_one
from howsure.torch.running import outputs_of

Unsquash: TypeAlias = Callable[[torch.Tensor], torch.Tensor]

SIGMOID_TOLERANCE = 1e-6
"""Between one sigmoid and another that is written by hand, or clamped."""


def unsquashing(
    module: torch.nn.Module, x: torch.Tensor, outputs: torch.Tensor, family: Family, layout: Layout
) -> Unsquash | None:
    """What turns the module's outputs back into logits, or None if they are logits already.

    Logits can lie between 0 and 1 too. So the module is run on `x` again, to see whether `outputs`
    come from a softmax, or are the sigmoid of anything that it works out on the way.
    """
    if not family.takes_logits or outputs.min() < 0 or outputs.max() > 1:
        return None
    with _Watcher(outputs) as watcher:
        outputs_of(getattr(module, "_orig_mod", module), x)  # a compiled one cannot be watched
    if family.size == 1:
        return _logit if watcher.saw_sigmoid or watcher.saw_softmax else None
    if watcher.saw_softmax or add_up_to_one(as_numpy(layout.by_element(outputs, family.size))):
        return _log
    return _logit if watcher.saw_sigmoid else None


class _Watcher(TorchDispatchMode):
    """Sees the result of every operation, in layers, functions and TorchScript alike."""

    def __init__(self, outputs: torch.Tensor) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.outputs = _in_order(outputs)
        self.tolerance = max(SIGMOID_TOLERANCE, torch.finfo(outputs.dtype).eps)
        self.saw_sigmoid = self.saw_softmax = False

    def __torch_dispatch__(
        self, operation: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = operation(*args, **(kwargs or {}))
        if not (isinstance(result, torch.Tensor) and result.is_floating_point()):
            return result
        if operation.overloadpacket in (torch.ops.aten._softmax, torch.ops.aten.softmax):
            self.saw_softmax |= bool(torch.isin(self.outputs, _in_order(result)).all())
        elif result.numel() == len(self.outputs):
            gaps = _in_order(result).sigmoid() - self.outputs
            self.saw_sigmoid |= bool(gaps.abs().max() <= self.tolerance)
        return result


def _in_order(values: torch.Tensor) -> torch.Tensor:
    """Sorted, so that no change of shape hides a match."""
    return values.cpu().double().flatten().sort().values


def _log(probabilities: torch.Tensor) -> torch.Tensor:
    """One that underflowed to 0 counts as the least that its type can hold."""
    least = torch.finfo(probabilities.dtype).tiny
    logs: torch.Tensor = in_full_precision(probabilities).clamp(min=least).log()
    return logs


def _logit(probabilities: torch.Tensor) -> torch.Tensor:
    """One that was rounded to 1 counts as the next below."""
    most = 1 - torch.finfo(probabilities.dtype).eps / 2
    return _log(probabilities) - torch.log1p(-in_full_precision(probabilities).clamp(max=most))
