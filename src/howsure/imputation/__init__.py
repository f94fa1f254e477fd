"""What the blanks could be: one joint model of the inputs, and fills drawn from it.

In reading order:

| Files                             | Job                                                        |
|-----------------------------------|------------------------------------------------------------|
| `input_model`, `blanks`           | The interface, and the fills that it gives.                |
| `uniforms`, `shapes`, `row_loops` | Drawing one row's blanks from one Gaussian.                |
| `conditional`, `skipping`         | And a table's, where some questions may not apply.         |
| `gaussian`, `wishart`             | The first form: one Gaussian, helped by `covariates`.      |
| `mixture`                         | The second: many, from `stochastic_em` and `growing`.      |
| `factors`, `factor_analysis`      | The third: one of low rank, for wide tables.               |
| `recoding`                        | Either of the first two, with few values taken for levels. |
| `sample`, `trial`, `held`         | Choosing a form beforehand, for a sampler to hold.         |
| `matching`, `novelty`             | Fills like real values; and how unusual a row is.          |
"""

from howsure.imputation.blanks import Blanks, Fills
from howsure.imputation.conditional import Table
from howsure.imputation.factors import FactorModel, FactorSampler
from howsure.imputation.gaussian import GaussianModel, GaussianSampler
from howsure.imputation.held import HeldSampler, Learned, learn_gaussian, learn_richer
from howsure.imputation.input_model import (
    ColumnModel,
    InputModel,
    InputSampler,
    Statistics,
    average,
)
from howsure.imputation.mixture import MixtureModel
from howsure.imputation.novelty import Familiarity
from howsure.imputation.sample import Sample
from howsure.imputation.uniforms import FEW_FILLS, NORMAL, balanced, even_uniforms
from howsure.imputation.wishart import Moments

__all__ = [
    "FEW_FILLS",
    "NORMAL",
    "Blanks",
    "ColumnModel",
    "FactorModel",
    "FactorSampler",
    "Familiarity",
    "Fills",
    "GaussianModel",
    "GaussianSampler",
    "HeldSampler",
    "InputModel",
    "InputSampler",
    "Learned",
    "MixtureModel",
    "Moments",
    "Sample",
    "Statistics",
    "Table",
    "average",
    "balanced",
    "even_uniforms",
    "learn_gaussian",
    "learn_richer",
]
