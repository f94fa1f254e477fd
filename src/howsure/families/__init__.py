"""Distributions of an outcome, given a model's raw outputs.

A family has `size`, the number of outputs that it takes for a row, and `nll(outputs, y)`, the
negative log-likelihood of each row. `nll` takes NumPy, JAX and PyTorch arrays, with gradients.
"""

from howsure.families.classes import Bernoulli, Categorical, Ordinal
from howsure.families.family import ClassFamily, Family, NumberFamily, Regression
from howsure.families.mixture import GaussianMixture
from howsure.families.numbers import Gaussian, NegativeBinomial, Student

__all__ = [
    "Bernoulli",
    "Categorical",
    "ClassFamily",
    "Family",
    "Gaussian",
    "GaussianMixture",
    "NegativeBinomial",
    "NumberFamily",
    "Ordinal",
    "Regression",
    "Student",
]
