"""Ensembles, MC dropout, mean-and-sd networks and mixture density networks, on JAX."""

from howsure.neural.ensemble import Ensemble
from howsure.neural.fitting import Settings, fit

__all__ = ["Ensemble", "Settings", "fit"]
