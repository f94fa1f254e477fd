"""The family of mean-and-sd networks and mixture density networks."""

import math
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Array, Tensor, log_softmax, log_sum_exp, namespace
from howsure.errors import HowsureError, require_count
from howsure.families.family import like
from howsure.families.numbers import NormalComponents, normal_nll


@dataclass(frozen=True)
class GaussianMixture(NormalComponents):
    """p(y) = sum over components k of w[k] * product over targets t of N(y[t]; m[k, t], s[k, t]).

    The outputs are the means, then the sds through an exponential, then the weights through a
    softmax. With several targets (`outputs` > 1), means and sds run by component, then by target.
    With a `floor`, the sd is sqrt(exp(output)**2 + floor**2), so that it cannot collapse.

    >>> GaussianMixture(1).nll(np.zeros((1, 3)), [0.0]).round(4)  # a standard normal at 0
    array([0.9189])
    """

    components: int
    outputs: int = 1
    floor: float = 0.0
    name = "mixture"

    def __post_init__(self) -> None:
        require_count("components", self.components)
        require_count("outputs", self.outputs)
        if not 0 <= self.floor < math.inf:
            raise HowsureError(f"floor must be 0 or more, not {self.floor!r}.")

    @property
    def size(self) -> int:
        return self.components * (2 * self.outputs + 1)

    @property
    def targets(self) -> int:
        return self.outputs

    def unpack(self, outputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Means and log sds before the floor, each (..., components, targets); and logits."""
        xp, count = namespace(outputs), self.components * self.outputs
        shape = (*outputs.shape[:-1], self.components, self.outputs)
        means, log_sds = (xp.reshape(outputs[..., at : at + count], shape) for at in (0, count))
        return means, log_sds, outputs[..., 2 * count :]

    def pack(self, means: Tensor, log_sds: Tensor, logits: Tensor) -> Tensor:
        xp = namespace(means)
        shape = (*means.shape[:-2], self.components * self.outputs)
        return xp.concat([xp.reshape(means, shape), xp.reshape(log_sds, shape), logits], axis=-1)

    def nll(self, outputs: Tensor, y: Tensor) -> Tensor:
        """`y` is (rows,) for one target, and (rows, targets) for several."""
        y = self._beside(outputs, y)
        if self.outputs == 1:
            y = y[..., None]
        elif tuple(y.shape[-1:]) != (self.outputs,):
            raise HowsureError(f"y must have shape (rows, {self.outputs}), not {tuple(y.shape)}.")
        means, log_sds, logits = self.unpack(outputs)
        each = normal_nll(y[..., None, :], means, self._floored(log_sds))
        return -log_sum_exp(log_softmax(logits) - namespace(outputs).sum(each, axis=-1))

    def parameters(self, outputs: Array) -> tuple[Array, tuple[Array, ...]]:
        means, log_sds, logits = self.unpack(outputs)
        return np.exp(log_softmax(logits)), (means, np.exp(self._floored(log_sds)))

    def adjust(self, outputs: Tensor, shift: Tensor, slope: Tensor, log_spread: Tensor) -> Tensor:
        means, log_sds, logits = self.unpack(outputs)
        means = shift[..., None, :] + slope[..., None, :] * means
        return self.pack(means, log_sds + log_spread[..., None, :], logits)

    def _floored(self, log_sds: Tensor) -> Tensor:
        if not self.floor:
            return log_sds
        return 0.5 * namespace(log_sds).logaddexp(
            2 * log_sds, like(log_sds, 2 * math.log(self.floor))
        )
