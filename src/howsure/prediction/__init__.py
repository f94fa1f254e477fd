"""The one result type: a mixture over draws, fills and components, and all its probability."""

from howsure.prediction.block import BLOCK_NUMBERS, Block, Source
from howsure.prediction.classes import ClassPrediction
from howsure.prediction.filled import Filled
from howsure.prediction.numbers import NumberPrediction
from howsure.prediction.prediction import Prediction, Rows

__all__ = [
    "BLOCK_NUMBERS",
    "Block",
    "ClassPrediction",
    "Filled",
    "NumberPrediction",
    "Prediction",
    "Rows",
    "Source",
]
