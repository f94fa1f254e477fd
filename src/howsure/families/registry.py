"""The families by name: those that `family=` can ask for, and that a saved model can hold."""

from howsure.families.bernoulli import Bernoulli
from howsure.families.categorical import Categorical
from howsure.families.extreme_value import ExtremeValue
from howsure.families.family import Family
from howsure.families.gaussian import Gaussian
from howsure.families.gaussian_mixture import GaussianMixture
from howsure.families.negative_binomial import NegativeBinomial
from howsure.families.ordinal import Ordinal
from howsure.families.proportional_hazards import ProportionalHazards
from howsure.families.student import Student
from howsure.families.transformation import Transformation

FAMILIES: dict[str, type[Family]] = {}


def register[FamilyClass: type[Family]](family: FamilyClass) -> FamilyClass:
    """Make a family known by its `name`. This also works as a class decorator."""
    FAMILIES[family.name] = family
    return family


register(Bernoulli)
register(Categorical)
register(Ordinal)
register(Gaussian)
register(Student)
register(NegativeBinomial)
register(Transformation)
register(ProportionalHazards)
register(ExtremeValue)
register(GaussianMixture)
