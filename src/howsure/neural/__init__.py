"""Ensembles, MC dropout, mean-and-sd networks and mixture density networks, on JAX."""

from howsure.neural.estimators import Neural, NeuralClassifier, NeuralRegressor

__all__ = ["Neural", "NeuralClassifier", "NeuralRegressor"]
