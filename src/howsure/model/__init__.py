"""A fitted model as a frozen value, and all that is done with one whichever way it was learned."""

from howsure.model.group_effects import GroupEffects
from howsure.model.model import Model
from howsure.model.predictor import MEANS_FILLS, Detail, Predictor, Sketch
from howsure.model.records import Cohort, Validation, Wording
from howsure.model.rescaler import Rescaler
from howsure.model.training import Training, outcome_units

__all__ = [
    "MEANS_FILLS",
    "Cohort",
    "Detail",
    "GroupEffects",
    "Model",
    "Predictor",
    "Rescaler",
    "Sketch",
    "Training",
    "Validation",
    "Wording",
    "outcome_units",
]
