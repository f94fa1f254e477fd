"""Which form of the outcome to take: the simplest, unless another predicts held-out rows better.

Each form gets one short chain. After its warm-up, the chain leaves out each fold in turn, and a few
of its next states predict that fold. These predictions are scored in three ways:

- The log score ranks the forms, as it is the quickest to see a spread of the wrong shape.
- The CRPS rules out a form that gains on a few rows, and is further off on most.
- The error of the mean rules out one that fits the bulk by giving up the tail, and so the total.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from howsure.arrays import Array
from howsure.bayes.adaptation import HAMILTONIAN_ACCEPTANCE
from howsure.bayes.chain import Chain
from howsure.bayes.coefficients import Coefficients
from howsure.bayes.outputs import for_prediction, packed
from howsure.bayes.settings import Form
from howsure.bayes.setup import Setup
from howsure.bayes.terms import Pool
from howsure.bayes.warp_errors import with_warp
from howsure.model.folds import balanced_folds
from howsure.model.ties import with_ties_as_intervals
from howsure.prediction import NumberPrediction, Prediction, Rows
from howsure.prediction.outputs import StoredOutputs
from howsure.work import one_blas_thread, progress

LEAST_ROWS, MOST_ROWS = 20, 3000
"""Fewer cannot tell forms apart. More would show only differences that are too small to matter."""

MOST_SPREAD_TERMS, LEAST_ROWS_PER_SPREAD_TERM = 150, 5

FOLDS, SETTLING_STEPS, KEPT_STEPS = 5, 3, 8
"""A Hamiltonian step all but forgets where it began, so a few are enough to forget a fold."""

SAMPLES = 100_000
"""Over all the rows, for their CRPS and their means."""

CLEAR_ERRORS = 2.0
"""A difference is clear from so many standard errors."""

LEAST_LOG_SCORE_GAIN, MOST_ROW_GAIN = 0.01, 5.0
"""In nats. The first is worth a percent of an interval's width. The second caps one row's
say, so that a gross miss does not hide all the other rows' evidence in the standard error."""

LEAST_CRPS_LOSS = 0.01
"""As a share."""

BIAS_ERRORS, LEAST_BIAS = 1.5, 0.03
"""Predictions may average so many standard errors, or so many of the outcome's sds, off its
mean."""


class Scores(NamedTuple):
    """For each held-out row. The last two are 0 for a censored outcome, which has neither."""

    log_loss: Array
    crps: Array
    errors: Array


def best_forms(setup: Setup, rng: np.random.Generator) -> list[Form]:
    """The best; and if that has a spread, which can stall the sampler, the best without."""
    data = setup.data
    forms = [form for form in setup.settings.forms if not form.has_spread or _affords_spread(setup)]
    if len(forms) == 1 or data.known.sum() < LEAST_ROWS:
        return forms[:1]
    if len(data.known) > MOST_ROWS:
        rows = np.sort(rng.permutation(np.flatnonzero(data.known))[:MOST_ROWS])
        data = data.take(rows)
        setup = Setup.of(data, setup.settings, rng)

    known = np.flatnonzero(data.known)
    folds = balanced_folds(data.y[known, 0], False, FOLDS, int(rng.integers(2**31)))
    folds = [known[fold] for fold in folds]
    rows = np.concatenate(folds)
    judge = Judge(setup.weights[rows].astype(float), data.y[rows, 0])
    scores: list[Scores] = []
    with progress("Choosing a family", len(forms)) as advance, one_blas_thread():
        for place, (form, stream) in enumerate(zip(forms, rng.spawn(len(forms)), strict=True)):
            # The last form joins the ideas of two others, and is the slowest. If neither helped,
            # it is not tried.
            is_joint = place > 1 and place == len(forms) - 1 and form.has_spread
            if is_joint and judge.choice(scores) == 0:
                break
            scores.append(_scores(_held_out(setup, form, folds, stream), setup, rows))
            advance(1)
    best, plain = forms[judge.choice(scores)], sum(not form.has_spread for form in forms)
    return [best, forms[judge.choice(scores[:plain])]] if best.has_spread else [best]


def _affords_spread(setup: Setup) -> bool:
    """It is for the user's own columns, and not for factor scores."""
    terms = len(setup.design.schema.terms)
    most = min(MOST_SPREAD_TERMS, setup.weights.sum() / LEAST_ROWS_PER_SPREAD_TERM)
    return setup.design.schema is setup.data.schema and bool(terms <= most)


def _held_out(
    setup: Setup, form: Form, folds: list[Array], rng: np.random.Generator
) -> NumberPrediction:
    """For the rows of one fold after another, each from states that have not seen it."""
    problem = setup.problem(form)
    chain = Chain(problem, rng)
    tuning = chain.warm_up(lambda _: None, HAMILTONIAN_ACCEPTANCE)
    states = []
    for fold in folds:
        weights = problem.weights.copy()
        weights[fold] = 0
        chain.switch_to(replace(problem, weights=weights))
        states += chain.states(tuning, SETTLING_STEPS + KEPT_STEPS)[SETTLING_STEPS:]

    positions = np.array([state.position for state in states])
    group_sd = np.array([state.scales.pooled[Pool.GROUPS] for state in states])
    sampled = Coefficients.from_draws(problem.layout, positions, group_sd, kept_groups=0)
    family, coefficients, warp_errors = for_prediction(problem, sampled, setup.data.outcome)
    predictors = np.stack([state.location for state in states], axis=-1, dtype=float)
    predictors[0] = problem.units.shift + problem.units.slope * predictors[0]

    outputs = packed(predictors, coefficients, warp_errors)
    by_fold = np.split(outputs, FOLDS, axis=1)
    own = np.concatenate([draws[fold] for draws, fold in zip(by_fold, folds, strict=True)])
    source = StoredOutputs(family, own.swapaxes(0, 1))
    outcome = with_warp(setup.data.outcome, warp_errors)
    return cast(NumberPrediction, Prediction.of(source, Rows.complete(len(own)), outcome))


def _scores(prediction: NumberPrediction, setup: Setup, rows: Array) -> Scores:
    observed = setup.data.observed[rows].map(np.ravel)
    tied = with_ties_as_intervals(observed, setup.data.outcome.scales[0].bounds)
    log_loss = -prediction.log_likelihood(tied.map(lambda ends: ends[:, None]))
    if not observed.all_exact:
        return Scores(log_loss, np.zeros(len(rows)), np.zeros(len(rows)))

    # E|X - y| - E|X - X'| / 2. The second is a weighted sum of the order statistics.
    count, y = SAMPLES // len(rows), observed.lower
    samples = np.sort(prediction.sample(count), axis=0)
    half_distance = (2 * np.arange(count) + 1 - count) @ samples / (count * (count - 1))
    crps = np.abs(samples - y).mean(axis=0) - half_distance
    return Scores(log_loss, crps, samples.mean(axis=0) - y)


@dataclass(frozen=True, eq=False)
class Judge:
    """For the held-out rows. `weights` add up to their effective number."""

    weights: Array
    y: Array

    def choice(self, scores: list[Scores]) -> int:
        """A form's place. Each in turn must be clearly better than the choice so far."""
        chosen, *others = self._near_best_crps(scores, self._keeping_the_mean(scores))
        for place in others:
            with np.errstate(invalid="ignore"):  # both may give an outcome no probability
                gains = np.nan_to_num(scores[chosen].log_loss - scores[place].log_loss)
            if self._is_clear(np.clip(gains, -MOST_ROW_GAIN, MOST_ROW_GAIN), LEAST_LOG_SCORE_GAIN):
                chosen = place
        return chosen

    def _keeping_the_mean(self, scores: list[Scores]) -> list[int]:
        biases = [abs(self._mean(own.errors)) for own in scores]
        standard_error = min(self._standard_error(own.errors) for own in scores)
        allowed = max(BIAS_ERRORS * standard_error, LEAST_BIAS * self._sd(self.y), min(biases))
        return [place for place, bias in enumerate(biases) if bias <= allowed]

    def _near_best_crps(self, scores: list[Scores], places: list[int]) -> list[int]:
        best = min((scores[place].crps for place in places), key=self._mean)
        margin = LEAST_CRPS_LOSS * self._mean(best)
        return [place for place in places if not self._is_clear(scores[place].crps - best, margin)]

    def _is_clear(self, differences: Array, least: float) -> bool:
        return self._mean(differences) > max(
            least, CLEAR_ERRORS * self._standard_error(differences)
        )

    def _mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights))

    def _sd(self, values: Array) -> float:
        return math.sqrt(self._mean(np.square(values - self._mean(values))))

    def _standard_error(self, values: Array) -> float:
        return self._sd(values) / math.sqrt(self.weights.sum())
