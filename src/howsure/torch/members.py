"""The draws that one member of an ensemble gives for a batch."""

from abc import ABC, abstractmethod

import numpy as np
import torch

from howsure.errors import HowsureError
from howsure.families import Family
from howsure.prediction import Layout
from howsure.torch.running import home_of, moved_to, outputs_of
from howsure.torch.squashing import unsquashing
from howsure.torch.trained import LastLayer


class Member(ABC):
    """It is made from a few rows, which show how the module's outputs are laid out."""

    module: torch.nn.Module
    home: torch.Tensor  # see `home_of`
    layout: Layout
    draws: int

    @abstractmethod
    def __call__(self, x: torch.Tensor) -> list[torch.Tensor]:
        """All its draws, in parts shaped (size, some draws, rows, *layout.shape)."""

    def _require_layout(self, layout: Layout) -> None:
        if layout.shape != self.layout.shape:
            raise HowsureError(
                f"The first rows have elements shaped {self.layout.shape}, and later ones "
                f"{layout.shape}. Pad the rows to one shape, or predict each shape by itself."
            )


class Passes(Member):
    """Each draw is one pass through the module."""

    def __init__(
        self, module: torch.nn.Module, few: torch.Tensor, family: Family, axis: int, passes: int
    ) -> None:
        self.module, self.family, self.axis, self.draws = module, family, axis, passes
        self.home = home_of(module)
        few = moved_to(self.home, few)
        outputs = outputs_of(module, few)
        self.layout = Layout.of(family, tuple(outputs.shape), axis)
        self.row_shape = outputs.shape[1:]
        self.unsquash = unsquashing(module, few, outputs, family, self.layout)

    def __call__(self, x: torch.Tensor) -> list[torch.Tensor]:
        x = moved_to(self.home, x)
        shape = (self.family.size, 1, len(x), *self.layout.shape)
        return [self._one_pass(x).reshape(shape).cpu() for _ in range(self.draws)]

    def _one_pass(self, x: torch.Tensor) -> torch.Tensor:
        """(size, rows, ...)."""
        outputs = outputs_of(self.module, x)
        if outputs.shape[1:] != self.row_shape:
            self._require_layout(Layout.of(self.family, tuple(outputs.shape), self.axis))
        if self.unsquash:
            outputs = self.unsquash(outputs)
        outputs = outputs.to(torch.promote_types(outputs.dtype, torch.float32))
        return outputs[None] if self.family.size == 1 else outputs.movedim(self.layout.axis, 0)


class LayerDraws(Member):
    """One pass gives the features. Each draw is of the last layer's weights, for all rows alike."""

    def __init__(
        self, fitted: LastLayer, few: torch.Tensor, draws: int, rng: np.random.Generator
    ) -> None:
        self.fitted, self.module, self.draws = fitted, fitted.module, draws
        self.home = home_of(fitted.module)
        _, features, self.layout = fitted.features(moved_to(self.home, few))
        self.weights = torch.as_tensor(fitted.posterior.draws(draws, rng)).to(features)

    def __call__(self, x: torch.Tensor) -> list[torch.Tensor]:
        _, features, layout = self.fitted.features(moved_to(self.home, x))
        self._require_layout(layout)
        with torch.autocast(features.device.type, enabled=False):  # the draws differ only slightly
            outputs = features @ self.weights.mT
        by_draw = outputs.reshape(self.draws, len(x), *layout.shape, self.fitted.family.size)
        return [by_draw.movedim(-1, 0).cpu()]
