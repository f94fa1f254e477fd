"""Where the elements lie in a network's outputs."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np

from howsure.arrays import Array, Tensor, as_numpy, namespace
from howsure.errors import HowsureError, counted
from howsure.families import Family, NumberFamily


@dataclass(frozen=True)
class Layout:
    """A *dense* output has the family's outputs for each *element* of a row: a pixel, or a depth.

    Elements are numbered by row, and within a row in C order. A row that is not dense is one.

    Attributes:
        shape: of one row's elements.
        axis: that holds the family's outputs, and the classes or targets of a result. It counts
            from the end, so that it holds with any leading axes.

    >>> from howsure.families import Categorical
    >>> Layout.of(Categorical(3), (10, 3, 32, 48), axis=1)
    Layout(shape=(32, 48), axis=-3)
    """

    shape: tuple[int, ...] = ()
    axis: int = -1

    @classmethod
    def of(cls, family: Family, shape: tuple[int, ...], axis: int) -> Self:
        """From the shape (rows, ...) of one draw's outputs, and the user's `axis` of it."""
        if not isinstance(family, Family):
            raise HowsureError(f"family must be one such as families.Gaussian(), not {family!r}.")
        if not isinstance(axis, Integral):
            raise HowsureError(f"axis must be a whole number, not {axis!r}.")
        place = axis + len(shape) if axis < 0 else axis
        if 0 < place < len(shape) and shape[place] == family.size:
            return cls(shape[1:place] + shape[place + 1 :], place - len(shape))
        # One output needs no axis. But a yes/no with more is likelier to be several classes.
        is_plain = len(shape) == 1 or isinstance(family, NumberFamily)
        if family.size == 1 and shape and axis == -1 and is_plain:
            return cls(shape[1:])
        remedy = ""
        if others := [at for at in range(1, len(shape)) if shape[at] == family.size]:
            remedy = f" If they are along that of length {family.size}, pass axis="
            remedy += f"{others[0] - len(shape)}."
        elif family.size == 1:
            remedy = " If each element has one output, add an axis with outputs[..., None]."
        raise HowsureError(
            f"{family} takes {counted(family.size, 'output')} along the axis that axis= names, and "
            f"a row's outputs have shape {shape[1:]}.{remedy}"
        )

    @property
    def count(self) -> int:
        """Of the elements in a row."""
        return math.prod(self.shape)

    def shape_with(self, size: int) -> tuple[int, ...]:
        """Of one row, with so many outputs for each element."""
        place = len(self.shape) + 1 + self.axis
        return (*self.shape[:place], size, *self.shape[place:])

    def elements_of(self, rows: Array) -> Array:
        """From (..., rows) to (..., rows * count): the numbers of these rows' elements."""
        numbers = rows[..., None] * self.count + np.arange(self.count)
        return np.asarray(numbers.reshape(*rows.shape[:-1], rows.shape[-1] * self.count))

    def by_element(self, outputs: Tensor, size: int) -> Tensor:
        """From one draw's outputs, in any array library, to (elements, size)."""
        xp = namespace(outputs)
        return xp.reshape(xp.moveaxis(outputs, self.axis, -1), (-1, size))

    def by_row(self, values: Array, has_axis: bool) -> Array:
        """From (..., elements) to (..., rows, *shape).

        If `has_axis`, classes or targets follow the elements, and go where the outputs were.
        """
        if not has_axis:
            return values.reshape(*values.shape[:-1], -1, *self.shape)
        *leading, _, size = values.shape
        return np.moveaxis(values.reshape(*leading, -1, *self.shape, size), -1, self.axis)

    def outcomes(self, y: Tensor, rows: int, targets: int) -> Array:
        """From the user's y to (elements,), or (elements, targets) if there are several.

        y is shaped as the outputs, with the targets in their place. One target needs no axis.
        """
        y = as_numpy(y)
        without_axis, with_axis = (rows, *self.shape), (rows, *self.shape_with(targets))
        if targets == 1 and y.shape in (without_axis, with_axis):
            return np.ravel(y)
        if y.shape == with_axis:
            return np.asarray(self.by_element(y, targets))
        wanted = without_axis if targets == 1 else with_axis
        raise HowsureError(f"To match the outputs, y must have shape {wanted}, not {y.shape}.")
