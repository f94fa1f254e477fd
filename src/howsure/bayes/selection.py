"""Which form of the outcome to take: the simplest, unless another predicts held-out rows better.

Each form's `pilot` predictions are scored in three ways:

- The log score ranks the forms, as it is the quickest to see a spread of the wrong shape.
- The CRPS rules out a form that gains on a few rows, and is further off on most.
- The error of the mean rules out one that fits the bulk by giving up the tail, and so the total.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from howsure.arrays import TINY, Array
from howsure.bayes.pilot import Pilot
from howsure.bayes.settings import Form
from howsure.bayes.setup import Setup
from howsure.model.ties import with_ties_as_intervals
from howsure.prediction import NumberPrediction
from howsure.work import one_blas_thread, progress

LEAST_ROWS, MOST_ROWS = 20, 3000
"""Fewer cannot tell forms apart. More would show only differences that are too small to matter."""

MOST_SPREAD_TERMS, LEAST_ROWS_PER_SPREAD_TERM = 150, 5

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

    pilot = Pilot(setup, rng)
    with progress("Choosing a family", len(forms)) as advance, one_blas_thread():
        simplest = pilot.predict(forms[0])
        noise, model, missing = simplest.uncertainty().to_numpy().T
        weights, y = setup.weights[pilot.rows].astype(float), data.y[pilot.rows, 0]
        judge = Judge(weights, y, 1 - missing / (noise + model + missing + TINY))
        scores = [_scores(simplest, setup, pilot.rows)]
        advance(1)
        for place, form in enumerate(forms[1:], start=1):
            # The last form joins the ideas of two others, and is the slowest. If neither helped,
            # it is not tried.
            is_joint = place > 1 and place == len(forms) - 1 and form.has_spread
            if is_joint and judge.choice(scores) == 0:
                break
            scores.append(_scores(pilot.predict(form), setup, pilot.rows))
            advance(1)
    best, plain = forms[judge.choice(scores)], sum(not form.has_spread for form in forms)
    return [best, forms[judge.choice(scores[:plain])]] if best.has_spread else [best]


def _affords_spread(setup: Setup) -> bool:
    """It is for the user's own columns, and not for factor scores."""
    terms = len(setup.design.schema.terms)
    most = min(MOST_SPREAD_TERMS, setup.weights.sum() / LEAST_ROWS_PER_SPREAD_TERM)
    return setup.design.schema is setup.data.schema and bool(terms <= most)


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
    """For the held-out rows.

    Attributes:
        weights: add up to their effective number.
        answered_shares: of each row's variance, that which is not down to blanks. A row's log score
            counts by this, as the rest tests the pilot's few fills, and not the form.
    """

    weights: Array
    y: Array
    answered_shares: Array

    def choice(self, scores: list[Scores]) -> int:
        """A form's place. Each in turn must be clearly better than the choice so far."""
        chosen, *others = self._near_best_crps(scores, self._keeping_the_mean(scores))
        for place in others:
            with np.errstate(invalid="ignore"):  # both may give an outcome no probability
                gains = np.nan_to_num(scores[chosen].log_loss - scores[place].log_loss)
            gains = np.clip(gains, -MOST_ROW_GAIN, MOST_ROW_GAIN) * self.answered_shares
            if self._is_clear(gains, LEAST_LOG_SCORE_GAIN):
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
