"""How a numeric outcome is tied to the *latent* variable Z that a family describes.

    outcome = the floor      if Z is below it
              the ceiling    if Z is above it
              unwarp(Z)      otherwise

So a floor or a ceiling holds real probability, as in Tobin's (1958) model. Without bounds or a
warp, Z is the outcome itself.
"""

from howsure.scales.bounds import Bounds
from howsure.scales.compression import Compression
from howsure.scales.rounding import Rounding
from howsure.scales.scale import Scale
from howsure.scales.splines import IncreasingSplines
from howsure.scales.warp import Warp

__all__ = ["Bounds", "Compression", "IncreasingSplines", "Rounding", "Scale", "Warp"]
