"""What the blanks could be: one joint model of the inputs, and fills drawn from it.

`input_model` has the interface. It has two forms: `gaussian`, with a full covariance, and
`factors`, with one of low rank.
"""

from howsure.imputation.blanks import Blanks, Fills
from howsure.imputation.conditional import Conditional
from howsure.imputation.factors import FactorModel, FactorSampler
from howsure.imputation.gaussian import GaussianModel, GaussianSampler
from howsure.imputation.input_model import InputModel, InputSampler, Statistics, average
from howsure.imputation.patterns import Patterns
from howsure.imputation.uniforms import NORMAL, balanced, even_uniforms, random_uniforms
from howsure.imputation.wishart import Moments

__all__ = [
    "NORMAL",
    "Blanks",
    "Conditional",
    "FactorModel",
    "FactorSampler",
    "Fills",
    "GaussianModel",
    "GaussianSampler",
    "InputModel",
    "InputSampler",
    "Moments",
    "Patterns",
    "Statistics",
    "average",
    "balanced",
    "even_uniforms",
    "random_uniforms",
]
