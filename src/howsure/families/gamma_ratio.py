"""The ratio of gamma functions in Student's and the negative binomial's normalising constants."""

import numpy as np

from howsure.arrays import Tensor, log_gamma, namespace

RECURRENCE_STEPS = 4
"""From x + 4, three terms of Stirling's series are good to float32's precision."""


def log_gamma_ratio(x: Tensor, more: Tensor) -> Tensor:
    """log(gamma(x + more) / gamma(x)).

    The two logs nearly cancel when x is large. NumPy can take them in float64. JAX and PyTorch
    may lack it, so there the difference is taken inside Stirling's series (Abramowitz and Stegun
    1964, 6.1.41), after moving x up by gamma(x + 1) = x * gamma(x).
    """
    xp = namespace(x)
    if xp is np:
        wide = np.asarray(x, dtype=float)
        return (log_gamma(wide + more) - log_gamma(wide)).astype(x.dtype)
    recurrence = sum(xp.log1p(more / (x + step)) for step in range(RECURRENCE_STEPS))
    x = x + RECURRENCE_STEPS
    leading = (x - 0.5) * xp.log1p(more / x) + more * (xp.log(x + more) - 1)
    return leading + _stirling_tail(x + more) - _stirling_tail(x) - recurrence


def _stirling_tail(z: Tensor) -> Tensor:
    """1 / (12 z) - 1 / (360 z**3) + 1 / (1260 z**5), by Horner's rule."""
    return (1 / 12 - (1 / 360 - 1 / 1260 / z**2) / z**2) / z
