"""What the sampler is to solve. All the chains share it, and none changes it."""

from dataclasses import dataclass
from functools import cached_property

from howsure.arrays import Array
from howsure.bayes.design import Design
from howsure.bayes.layout import Layout
from howsure.bayes.prior import Prior
from howsure.bayes.terms import GroupTerms, Pool
from howsure.families import ClassFamily, Family, Observations, Rescaling, Role
from howsure.imputation import Blanks, InputSampler

ROWS_PER_PARAMETER = 4
"""With fewer, a table is *crowded*: its rows say little about the noise or the overall scale."""

USUAL_STEPS, STEPS_IF_SHORT, SHORT_ROWS_PER_TERM = 10, 25, 2
"""For each draw of the input model. That draw costs the cube of the terms, and a step only their
number times the rows. So a table with few rows for each term takes more steps for each draw."""

TALL_ROWS, TALL_ROWS_PER_PARAMETER = 15_000, 50
"""A *tall* table has both. Its posterior is nearly normal, and a chain soon finds it."""

LOCATIONS_PER_STEP = 4
"""New scales take new Cholesky factors, which cost the cube of the locations. But each scale is
then shared by as many times more coefficients, and is better known. So with many classes the scales
move less often, though at least once in a sweep."""

WORK_PER_ROW, WORK_PER_BLANK, CUBES_PER_WORK = 20, 10, 30
"""What parts of a step cost, beside reading one number of the design: a row's likelihood, a blank's
fill, and the Cholesky factors."""


@dataclass(frozen=True, eq=False)
class Problem:
    """
    Attributes:
        blanks: those of the design.
        observed: with piles as intervals, and standardised if the family has units. Where the
            outcome is blank, it holds any possible value, and `weights` is 0.
        units: from that scale to the user's.
    """

    family: Family
    inputs: InputSampler
    design: Design
    groups: GroupTerms | None
    blanks: Blanks
    layout: Layout
    prior: Prior
    observed: Observations
    weights: Array
    units: Rescaling

    @property
    def is_crowded(self) -> bool:
        return bool(self.weights.sum() < ROWS_PER_PARAMETER * self.layout.size)

    @cached_property
    def is_tall(self) -> bool:
        least = max(TALL_ROWS, TALL_ROWS_PER_PARAMETER * self.layout.size)
        return bool(self.weights.sum() >= least)

    @property
    def noise_place(self) -> int | None:
        """See `PosteriorDensity.noise_place`. In a crowded table, the noise's sd sets the
        coefficients' curvature. But with a spread or a warp, it is too bound up with these to move
        alone."""
        is_alone = self.family.has_units and not self.layout.spread_terms
        scale = self.family.span_of(Role.SCALE)
        return self.layout.place_of(scale) if self.is_crowded and is_alone else None

    @cached_property
    def may_separate(self) -> bool:
        """Whether the inputs may separate the classes, with no fixed scale to hold them."""
        has_classes = isinstance(self.family, ClassFamily)
        return has_classes and self.is_crowded and Pool.INPUTS in self.prior.learned

    @property
    def steps_per_sweep(self) -> int:
        terms, rows = self.inputs.known.shape
        return STEPS_IF_SHORT if rows < SHORT_ROWS_PER_TERM * terms else USUAL_STEPS

    @property
    def steps_per_move_of_scales(self) -> int:
        return min(max(self.layout.locations // LOCATIONS_PER_STEP, 1), USUAL_STEPS)

    @property
    def work_per_step(self) -> int:
        """In numbers touched."""
        rows, dense = len(self.weights), self.layout.dense
        of_factors = dense**3 // (CUBES_PER_WORK * self.steps_per_move_of_scales)
        return rows * (dense + WORK_PER_ROW) + WORK_PER_BLANK * len(self.blanks) + of_factors
