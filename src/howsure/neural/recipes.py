"""Ways to start and train the network for tables. The held-out rows choose between two of them.

They were tuned on the tables of `benchmarks.tables.tuning`, and on other blind picks from R.
"""

from typing import NamedTuple

from howsure.families import ClassFamily, Family


class Recipe(NamedTuple):
    """
    Attributes:
        wave_frequency, ramp_frequency: at the start, in turns for each sd of a number. The first is
            the sd of a normal draw.
        bend_speed, lasso: the `Pace` of the waves and ramps, and that of the layers.
    """

    wave_frequency: float
    ramp_frequency: float
    bend_speed: float
    lasso: float = 0.0


SMOOTH, SHARP = Recipe(0.15, 0.25, 1.0), Recipe(0.8, 2.0, 3.0)

BETWEEN = Recipe(0.4, 1.0, 2.0)
"""For when nothing is chosen."""

STRONG_LASSO, WEAK_LASSO = 0.2, 0.03
"""A class says far less than a number does, and a network soon fits its noise. Under a strong lasso
it can train on until it finds structure. A lasso would blur a number that is all but determined."""


def recipes_for(family: Family) -> tuple[Recipe, Recipe]:
    if isinstance(family, ClassFamily):
        return SHARP._replace(lasso=STRONG_LASSO), BETWEEN._replace(lasso=WEAK_LASSO)
    return SHARP, SMOOTH
