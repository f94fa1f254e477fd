"""Bayesian regression, sampled jointly with the blank cells. docs/methods.md has the formulas.

    y ~ family(location, auxiliary),   location = coefficients . terms + the group's effect

In reading order:

| Files                               | Job                                                      |
|-------------------------------------|----------------------------------------------------------|
| `terms`, `design`                   | The model: blocks of terms, and the matrix of them all.  |
| `spread`                            | How the inputs may change the noise.                     |
| `stated`                            | Priors that the user gave for single terms.              |
| `layout`, `hyperpriors`, `prior`    | One vector of parameters, and its prior.                 |
| `likelihood`, `problem`             | Its likelihood; and all that a chain is given.           |
| `curvature`, `metric`               | A Gaussian approximation, which preconditions the moves. |
| `state`, `kernels`, `scale_moves`   | The sampler's state, and pure functions that move it.    |
| `adaptation`, `chain`, `team`       | The warm-up, one chain, and several on the cores.        |
| `sampling`                          | A run, which goes on until they have converged.          |
| `stalls`                            | What to change when the chains do not meet.              |
| `coefficients`, `posterior`         | The draws: for prediction, and for users to read.        |
| `tally`, `laplace_fit`              | The posterior as one Gaussian, for `unshrinking`.        |
| `unshrinking`                       | Each term's effect, without its own shrinkage.           |
| `warp_errors`, `outputs`            | From draws to a family's outputs.                        |
| `regression`                        | The fitted function.                                     |
| `crossing`, `projection`            | Two ways to run it on rows with blanks.                  |
| `predictor`                         | What a `Model` holds.                                    |
| `settings`, `curves`, `setup`       | What was asked for, which curves to have, and a problem. |
| `pilot`, `selection`                | Which family to take.                                    |
| `evidence`, `candidates`, `search`  | Which inputs interact.                                   |
| `leftovers`                         | Whether a network would find more.                       |
| `remainder`                         | The rows of a very long table that the chains leave out. |
| `fitting`                           | Everything in order.                                     |
| `equation`, `workbook`              | The model as tables of points, and as a spreadsheet.     |
| `inference_data`                    | The fit, for ArviZ.                                      |
| `imputer`                           | The input model by itself, to complete tables.           |
"""

from howsure.bayes.fitting import fit
from howsure.bayes.imputer import Imputer
from howsure.bayes.predictor import BayesianPredictor
from howsure.bayes.settings import Form, Settings

__all__ = ["BayesianPredictor", "Form", "Imputer", "Settings", "fit"]
