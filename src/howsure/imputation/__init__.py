"""What the blanks could be: one joint model of the inputs, and fills drawn from it."""

from howsure.imputation.blanks import Blanks, Holes
from howsure.imputation.conditional import Conditional
from howsure.imputation.factors import FactorModel, FactorScores
from howsure.imputation.input_model import InputModel
from howsure.imputation.moments import InputPosterior, Moments
from howsure.imputation.shapes import NORMAL, RANKS, even_ranks, evened, random_ranks

__all__ = [
    "NORMAL",
    "RANKS",
    "Blanks",
    "Conditional",
    "FactorModel",
    "FactorScores",
    "Holes",
    "InputModel",
    "InputPosterior",
    "Moments",
    "even_ranks",
    "evened",
    "random_ranks",
]
