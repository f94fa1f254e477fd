"""What the blanks could be: one joint model of the inputs, and fills drawn from it."""

from howsure.imputation.blanks import Blanks, Holes
from howsure.imputation.conditional import Conditional
from howsure.imputation.factors import FactorModel, FactorScores
from howsure.imputation.input_model import InputModel, InputPosterior
from howsure.imputation.shapes import NORMAL, RANKS, even_ranks, random_ranks

__all__ = [
    "RANKS",
    "Blanks",
    "Conditional",
    "FactorModel",
    "FactorScores",
    "Holes",
    "NORMAL",
    "InputModel",
    "InputPosterior",
    "even_ranks",
    "random_ranks",
]
