"""Bayesian regression, sampled jointly with the blank cells. docs/methods.md has the formulas.

    y ~ family(location, auxiliary),   location = coefficients . terms + the group's effect

In reading order:

| Files                             | Job                                                      |
|-----------------------------------|----------------------------------------------------------|
| `terms`, `design`, `curves`       | The model: blocks of terms, and the matrix that they make. |
| `layout`, `prior`, `likelihood`   | The posterior density, over one vector of parameters.    |
| `curvature`, `metric`             | A Gaussian approximation, which preconditions the moves. |
| `state`, `kernels`, `scale_moves` | The sampler's state, and pure functions that move it.    |
| `adaptation`, `chain`, `sampling` | The warm-up, one chain, and the run of several.          |
| `fitting`                         | All of these in order, from a table to a predictor.      |
| `coefficients`, `posterior`       | The draws: for prediction, and for users to read.        |
| `regression`, `crossing`, `projection` | The fitted function, and two ways to run it on blanks. |
| `predictor`                       | What a `Model` holds.                                    |
| `imputer`                         | The input model by itself, to complete tables.           |
"""

from howsure.bayes.fitting import Settings, fit
from howsure.bayes.imputer import Imputer
from howsure.bayes.predictor import BayesianPredictor

__all__ = ["BayesianPredictor", "Imputer", "Settings", "fit"]
