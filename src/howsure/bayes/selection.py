"""Which form of the outcome to take: the simplest that predicts held-out rows as well as any.

Each form gets one short chain. After its warm-up, the chain leaves out each fold in turn, and a few
of its next states predict that fold. These predictions are scored in three ways:

- The log score ranks the forms, as it is the quickest to see a spread of the wrong shape.
- The CRPS rules out a form that gains on a few rows, and is further off on most.
- The error of the mean rules out one that fits the bulk by giving up the tail, and so the total.
"""

from typing import NamedTuple, cast

import numpy as np

from howsure.arrays import Array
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
from howsure.work import each, progress

LEAST_ROWS, MOST_ROWS = 20, 3000
"""Fewer cannot tell forms apart. More would show only differences that are too small to matter."""

MOST_SPREAD_TERMS, LEAST_ROWS_PER_SPREAD_TERM = 150, 5

FOLDS, SETTLING_STEPS, KEPT_STEPS = 5, 3, 8
"""A Hamiltonian step all but forgets where it began, so a few are enough to forget a fold."""

SAMPLES = 100_000
"""Over all the rows, for their CRPS and their means."""

CLEAR_ERRORS = 2.0
"""A difference is clear from so many standard errors."""

LEAST_LOG_SCORE_GAIN, MOST_ROW_GAIN = 0.005, 5.0
"""In nats. The first is worth half a percent of an interval's width. The second caps one row's
say, so that a gross miss does not hide all the other rows' evidence in the standard error."""

LEAST_CRPS_LOSS = 0.01
"""As a share."""

BIAS_ERRORS, LEAST_BIAS = 1.5, 0.04
"""Predictions may average so many standard errors, or so many of the errors' sds, off the mean."""


class Scores(NamedTuple):
    """For each held-out row. The last two are 0 for a censored outcome, which has neither."""

    log_loss: Array
    crps: Array
    errors: Array


def best_form(setup: Setup, rng: np.random.Generator) -> Form:
    data, forms = setup.data, setup.settings.forms
    if len(forms) == 1 or data.known.sum() < LEAST_ROWS:
        return forms[0]
    affords_spread = _affords_spread(setup)
    if len(data.known) > MOST_ROWS:
        rows = np.sort(rng.permutation(np.flatnonzero(data.known))[:MOST_ROWS])
        setup = Setup.of(data.take(rows), setup.settings, rng)
    forms = tuple(form for form in forms if affords_spread or not form.has_spread)
    if len(forms) == 1:
        return forms[0]

    known = np.flatnonzero(setup.data.known)
    folds = balanced_folds(setup.data.y[known, 0], False, FOLDS, int(rng.integers(2**31)))
    folds, streams = [known[fold] for fold in folds], rng.spawn(len(forms))
    with progress("Choosing a family", len(forms)) as advance:

        def scored(place: int) -> Scores:
            prediction = _held_out(setup, forms[place], folds, streams[place])
            advance(1)
            return _scores(prediction, setup, np.concatenate(folds))

        scores = list(each(scored, range(len(forms)), threads=False))
    weights = setup.weights[np.concatenate(folds)].astype(float)
    return forms[_choice(scores, weights)]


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
    tuning = chain.warm_up(lambda _: None)
    states = []
    for fold in folds:
        weights = problem.weights.copy()
        weights[fold] = 0
        states += chain.states_under(weights, tuning, SETTLING_STEPS + KEPT_STEPS)[SETTLING_STEPS:]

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


def _choice(scores: list[Scores], weights: Array) -> int:
    """`weights` add up to the effective number of rows."""

    def mean(values: Array) -> float:
        return float(np.average(values, weights=weights))

    def sd(values: Array) -> float:
        return float(np.sqrt(mean(np.square(values - mean(values)))))

    def is_clear(losses: Array, least: float) -> bool:
        return mean(losses) > max(least, CLEAR_ERRORS * sd(losses) / np.sqrt(weights.sum()))

    def log_score_losses(place: int, other: int) -> Array:
        with np.errstate(invalid="ignore"):  # both may give an outcome no probability
            losses = np.nan_to_num(scores[place].log_loss - scores[other].log_loss)
        return np.asarray(np.clip(losses, -MOST_ROW_GAIN, MOST_ROW_GAIN))

    biases = [abs(mean(own.errors)) for own in scores]
    allowed = min(sd(own.errors) for own in scores) * max(
        BIAS_ERRORS / np.sqrt(weights.sum()), LEAST_BIAS
    )
    places = [place for place, bias in enumerate(biases) if bias <= max(allowed, min(biases))]

    least_crps = min((scores[place].crps for place in places), key=mean)
    margin = LEAST_CRPS_LOSS * mean(least_crps)
    places = [place for place in places if not is_clear(scores[place].crps - least_crps, margin)]

    best = min(places, key=lambda place: sum(mean(log_score_losses(place, p)) for p in places))
    return next(p for p in places if not is_clear(log_score_losses(p, best), LEAST_LOG_SCORE_GAIN))
