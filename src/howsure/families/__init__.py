"""Distributions of an outcome, given a model's raw outputs.

A family has `size`, the number of outputs that it takes for a row, and `nll(outputs, y)`, the
negative log-likelihood of each row. `nll` takes NumPy, JAX and PyTorch arrays, with gradients.

To add one, subclass `NumberFamily` or `ClassFamily`, and `register` it.
"""

from howsure.families import priors
from howsure.families.bernoulli import Bernoulli
from howsure.families.categorical import Categorical
from howsure.families.classes import ClassFamily
from howsure.families.family import Family, Outputs, Rescaling
from howsure.families.gaussian import Gaussian
from howsure.families.gaussian_mixture import GaussianMixture
from howsure.families.negative_binomial import NegativeBinomial
from howsure.families.numbers import NumberFamily, Parameters
from howsure.families.observations import COUNTS, POSITIVE, REALS, Observations, Support
from howsure.families.ordinal import Ordinal
from howsure.families.parameters import IDENTITY, LOG, LOG_MEAN, LOGIT, Link, Parameter, Role
from howsure.families.point_estimate import PointEstimate
from howsure.families.proportional_hazards import ProportionalHazards
from howsure.families.registry import FAMILIES, register
from howsure.families.student import Student
from howsure.families.transformation import Transformation
from howsure.families.warped import WarpedFamily

__all__ = [
    "COUNTS",
    "FAMILIES",
    "IDENTITY",
    "LOG",
    "LOGIT",
    "LOG_MEAN",
    "POSITIVE",
    "REALS",
    "Bernoulli",
    "Categorical",
    "ClassFamily",
    "Family",
    "Gaussian",
    "GaussianMixture",
    "Link",
    "NegativeBinomial",
    "NumberFamily",
    "Observations",
    "Ordinal",
    "Outputs",
    "Parameter",
    "Parameters",
    "PointEstimate",
    "ProportionalHazards",
    "Rescaling",
    "Role",
    "Student",
    "Support",
    "Transformation",
    "WarpedFamily",
    "priors",
    "register",
]
