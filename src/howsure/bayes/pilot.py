"""Cross-validated predictions from one short chain.

After its warm-up, the chain leaves out each fold in turn, and a few of its next states predict that
fold. That costs a small part of a fit, and is good enough to compare forms of the outcome.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from howsure.arrays import Array
from howsure.bayes.adaptation import HAMILTONIAN_ACCEPTANCE
from howsure.bayes.chain import Chain
from howsure.bayes.coefficients import Coefficients
from howsure.bayes.outputs import for_prediction, packed
from howsure.bayes.problem import Problem
from howsure.bayes.settings import Form
from howsure.bayes.setup import Setup
from howsure.bayes.state import State
from howsure.bayes.warp_errors import with_warp
from howsure.families import Family
from howsure.model.folds import balanced_folds
from howsure.prediction import NumberPrediction, Prediction, RowBlock, Rows, Source

FOLDS, SETTLING_STEPS, KEPT_STEPS = 5, 3, 8
"""A Hamiltonian step all but forgets where it began, so a few are enough to forget a fold."""

FILLS_PER_STEP = 6
"""With too few in all, a row with blanks gets a ragged density, which favours heavy tails."""

HELD_OUT_WEIGHT = 1e-9
"""Not 0, so that the chain's own fills still suit these rows when they count again."""


class Pilot:
    """All the forms get the same folds and fills, so that these add no noise to a comparison.

    Attributes:
        rows: those that are predicted, one fold after another.
        fills: (KEPT_STEPS, FILLS_PER_STEP, blanks), from the first form's chain.
    """

    def __init__(self, setup: Setup, rng: np.random.Generator) -> None:
        known = np.flatnonzero(setup.data.known)
        folds = balanced_folds(setup.data.y[known, 0], False, FOLDS, int(rng.integers(2**31)))
        self.setup = setup
        self.rng = rng
        self.folds = [known[fold] for fold in folds]
        self.rows = np.concatenate(self.folds)
        self.fills: Array | None = None

    def predict(self, form: Form) -> NumberPrediction:
        problem, data = self.setup.problem(form), self.setup.data
        states = self._states(problem)
        positions = np.array([state.position for state in states])
        sampled = Coefficients.from_draws(problem.layout, positions)
        family, coefficients, warp_errors = for_prediction(problem, sampled, data.outcome)

        by_state = [self._predictors(problem, state, place) for place, state in enumerate(states)]
        outputs = packed(np.stack(by_state, axis=-1), coefficients, warp_errors)
        by_fold = zip(np.split(outputs, FOLDS, axis=2), self.folds, strict=True)
        held_out = np.concatenate([own_states[fold] for own_states, fold in by_fold])

        blank = data.cells.blank[:, self.rows]
        rows = replace(Rows.complete(len(self.rows)), blanks=blank.sum(axis=0))
        source = _Ready(family, held_out, rows.blanks > 0)
        return cast(
            NumberPrediction, Prediction.of(source, rows, with_warp(data.outcome, warp_errors))
        )

    def _states(self, problem: Problem) -> list[State]:
        """KEPT_STEPS for each fold in turn, which have not seen its outcomes."""
        chain = Chain(problem, self.rng)
        chain.warm_up(lambda _: None, HAMILTONIAN_ACCEPTANCE)
        if self.fills is None:
            count = FILLS_PER_STEP if len(problem.blanks) else 1
            self.fills = chain.offers(KEPT_STEPS * count).reshape(
                KEPT_STEPS, count, len(problem.blanks)
            )
        states = []
        for fold in self.folds:
            weights = problem.weights.copy()
            weights[fold] = HELD_OUT_WEIGHT
            chain.switch_to(replace(problem, weights=weights))
            states += chain.states(SETTLING_STEPS + KEPT_STEPS)[SETTLING_STEPS:]
        return states

    def _predictors(self, problem: Problem, state: State, place: int) -> Array:
        """(predictors, rows, fills), with the location in the outcome's units."""
        assert self.fills is not None
        blanks, changes = problem.blanks, self.fills[place % KEPT_STEPS] - state.fills
        coefs = problem.layout.predictors(state.position)
        shifts = np.array([blanks.sum_by_row(coef[blanks.term], changes.T) for coef in coefs])
        predictors = state.location[..., None].astype(float) + shifts
        predictors[0] = problem.units.shift + problem.units.slope * predictors[0]
        return np.asarray(predictors)


class _Ready(Source):
    """`outputs` are (rows, fills, draws, size)."""

    def __init__(self, family: Family, outputs: Array, has_blanks: Array) -> None:
        super().__init__(family, draws=outputs.shape[2], fills=outputs.shape[1])
        self.outputs = outputs
        self.has_blanks = has_blanks

    def blocks(self, rows: Array) -> Iterator[RowBlock]:
        has_blanks = bool(self.has_blanks[rows[0]])
        outputs = self.outputs[rows] if has_blanks else self.outputs[rows, :1]
        yield RowBlock.crossed(self.family, outputs, reducible=has_blanks)
