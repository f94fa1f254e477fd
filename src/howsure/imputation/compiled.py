"""The decorator for loops that Numba compiles, once for each installation."""

from collections.abc import Callable
from typing import cast

from numba import njit

SUMS_IN_ANY_ORDER = {"reassoc", "contract"}
"""Lets sums use the processor's vector units. NaN and infinity keep their meanings."""


def compiled[Function: Callable[..., object]](function: Function) -> Function:
    """The result releases the GIL, so threads run it side by side. Calls between such
    functions are inlined, which spares counting the references to their arrays."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": SUMS_IN_ANY_ORDER}
    return cast(Function, njit(cache=True, forceinline=True, **options)(function))
