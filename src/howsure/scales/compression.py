"""A first, rough straightening of a skewed or long-tailed outcome."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from howsure.arrays import Array
from howsure.scales.bounds import Bounds
from howsure.scales.warp import Warp

MOST_POINTS = 400
"""So many evenly spaced order statistics show an outcome's shape."""

CENTRE_LEVELS = 0, 0.05, 0.25, 0.5, 0.75, 0.95, 1
WIDTH_SHARES = np.geomspace(10, 1e-7, 25)
"""Of the outcome's range. The first is all but straight."""

KNOTS = 513
"""Of a warp. A logarithm over eight decades is then followed to four digits."""


@dataclass(frozen=True)
class Compression:
    """asinh((y - centre) / width): the transformation of Johnson's (1949) unbounded system.

    It is straight within a width of the centre, and logarithmic further out. So it is the identity
    if the width is large, a logarithm if the centre is at one end, and draws in both tails if the
    centre is in the middle.
    """

    centre: float
    width: float

    @classmethod
    def learn(cls, y: Array, bounds: Bounds, centres: list[float] | None = None) -> Self:
        """The one that leaves `y` most nearly normal. By default the centre may be anywhere."""
        values, scores = normal_plot(y, bounds)
        if centres is None:
            ends = [end for end in (bounds.low, bounds.high) if np.isfinite(end)]
            centres = [*ends, *np.quantile(values, CENTRE_LEVELS)]
        widths = WIDTH_SHARES * np.ptp(y)
        tried = [cls(float(centre), float(width)) for width in widths for centre in centres]
        return min(tried, key=lambda own: _crookedness(own(values), scores))

    def __call__(self, y: Array) -> Array:
        return np.asarray(np.arcsinh((y - self.centre) / self.width))

    def inverse(self, compressed: Array) -> Array:
        return np.asarray(self.centre + self.width * np.sinh(compressed))

    def slope(self, y: Array) -> Array:
        return np.asarray(1 / np.hypot(y - self.centre, self.width))

    def knots(self, first: float, last: float) -> Array:
        """For a warp: outcomes that are evenly spaced once compressed."""
        start, stop = self(np.array([first, last]))
        return np.unique(self.inverse(np.linspace(start, stop, KNOTS)))

    def as_warp(self, first: float, last: float) -> Warp:
        """The same function between these two outcomes, and straight beyond them."""
        return Warp.of(self.knots(first, last), self, self.slope)


def normal_plot(y: Array, bounds: Bounds) -> tuple[Array, Array]:
    """Some of the outcomes, and the normal scores of their mean ranks. Piles only take up ranks."""
    ordered = np.sort(y)
    is_inside = (bounds.low < ordered) & (ordered < bounds.high)
    values = ordered[is_inside] if len(np.unique(ordered[is_inside])) > 2 else ordered
    values = values[np.linspace(0, len(values) - 1, min(len(values), MOST_POINTS)).astype(int)]
    ranks = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2
    return values, ndtri(ranks / len(y))


def _crookedness(values: Array, scores: Array) -> float:
    """1 less the squared correlation of a normal probability plot (Filliben 1975)."""
    return float(1 - np.corrcoef(values, scores)[0, 1] ** 2)
