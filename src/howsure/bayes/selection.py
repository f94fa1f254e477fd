"""Which form of the outcome to take: the simplest, unless another predicts held-out rows better.

Each form's `pilot` predictions are scored in three ways:

- The error of the mean rules out a form that fits the bulk by giving up the tail, and so the total.
- The log score is the quickest to see a spread of the wrong shape.
- The CRPS sees a form that gains on a few rows, and is further off on most.

The forms are taken in turn. To be chosen, one must be clearly better than the choice so far in one
of the last two scores, and not clearly worse in the other.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from howsure.arrays import TINY, Array
from howsure.bayes.pilot import Pilot
from howsure.bayes.settings import Form
from howsure.bayes.setup import Setup
from howsure.errors import HowsureError
from howsure.families import Transformation
from howsure.prediction import NumberPrediction
from howsure.work import one_blas_thread, progress

LEAST_ROWS, MOST_ROWS = 20, 3000
"""Fewer cannot tell forms apart. More would show only differences that are too small to matter."""

MOST_SPREAD_TERMS, LEAST_ROWS_PER_TERM = 150, 5
"""A spread doubles the coefficients, and each row says less of a variance than of a mean."""

WARP_ROWS_PER_TERM = 2
"""With fewer, the coefficients can fit any warp exactly. A chain then sticks to that fit, never
forgets a fold, and seems to predict it well."""

MOST_MISSING_SHARE = 0.75
"""Of a row's variance, for it to tell of the noise."""

LEAST_TELLING_ROWS, LEAST_TELLING_SHARE = 100, 0.98
"""It is worth starting again on the telling rows if there are so many, and under this share."""

SAMPLES = 100_000
"""Over all the rows, for their CRPS and their means. Their error is then under half a percent."""

CLEAR_ERRORS = 2.0
"""A difference is clear from so many standard errors."""

LEAST_LOG_SCORE_GAIN, MOST_ROW_GAIN = 0.01, 5.0
"""In nats. The first is worth a percent of an interval's width. The second caps one row's
say, so that a gross miss does not hide all the other rows' evidence in the standard error."""

LEAST_CRPS_GAIN = 0.02
"""As a share. A smaller one is within the noise of so short a chain."""

BIAS_ERRORS, LEAST_BIAS = 1.0, 0.02
"""A form may be so many standard errors, or so many of the outcome's sds, further off the mean."""

BIAS_PER_GAIN = 0.1
"""A form that halves the CRPS may be off by half of this many sds more."""


class Scores(NamedTuple):
    """For each held-out row. The last two are 0 for a censored outcome, which has neither."""

    log_loss: Array
    crps: Array
    errors: Array


def best_forms(setup: Setup, rng: np.random.Generator) -> list[Form]:
    """The best; and if that has a spread, which can stall the sampler, the same family without.
    Heavy tails might score better then, but only as a stand-in, and would stall as well."""
    simplest_form, *others = setup.settings.forms
    if isinstance(simplest_form.family, Transformation) and not _is_affordable(
        simplest_form, setup
    ):
        raise HowsureError(
            f"Family 'transformation' takes {WARP_ROWS_PER_TERM} rows for each of the inputs' "
            f"{len(setup.design.schema.terms):,} terms. Use fewer columns, or set factors."
        )
    forms = [simplest_form, *(form for form in others if _is_affordable(form, setup))]
    if len(forms) == 1 or setup.data.known.sum() < LEAST_ROWS:
        return forms[:1]

    with progress("Choosing a family", len(forms)) as advance, one_blas_thread():
        pilot, simplest = _pilot_on_telling_rows(setup, forms[0], rng)
        judge = Judge(
            pilot.setup.weights[pilot.rows].astype(float), pilot.setup.data.y[pilot.rows, 0]
        )
        scores = {forms[0]: _scores(simplest, pilot)}
        for form in forms[1:]:
            advance(1)
            # A warp and a spread together are slow, and are not tried if neither helped alone.
            has_both = form.has_spread and form.family is not forms[0].family
            has_tried_each = sum(own.has_spread for own in forms) > 1
            if not (has_both and has_tried_each and judge.choice(scores) == forms[0]):
                scores[form] = _scores(pilot.predict(form), pilot)
    best = judge.choice(scores)
    without_spread = (own for own in forms if own.family is best.family and not own.has_spread)
    return [best, *without_spread] if best.has_spread else [best]


def _pilot_on_telling_rows(
    setup: Setup, simplest: Form, rng: np.random.Generator
) -> tuple[Pilot, NumberPrediction]:
    """And its prediction under the simplest form.

    A row whose blanks swamp its noise says little of that noise's shape, and in a short chain its
    fills look like outliers. Such rows are left out, if enough others remain.
    """

    def pilot_on(whole: Setup, rows: Array) -> Pilot:
        return Pilot(whole.take(np.sort(rows), rng), rng)

    data = setup.data
    if len(data.known) > MOST_ROWS:
        pilot = pilot_on(setup, rng.permutation(np.flatnonzero(data.known))[:MOST_ROWS])
    else:
        pilot = Pilot(setup, rng)
    prediction = pilot.predict(simplest)
    parts = prediction.uncertainty()
    is_telling = (parts["missing"] <= MOST_MISSING_SHARE * parts.sum(axis=1)).to_numpy()
    enough = max(LEAST_TELLING_ROWS, LEAST_ROWS_PER_TERM * len(setup.design.schema.terms))
    if is_telling.mean() < LEAST_TELLING_SHARE and is_telling.sum() >= enough:
        pilot = pilot_on(pilot.setup, pilot.rows[is_telling])
        prediction = pilot.predict(simplest)
    return pilot, prediction


def _is_affordable(form: Form, setup: Setup) -> bool:
    """A spread is for the user's own columns, and not for factor scores."""
    terms, rows = len(setup.design.schema.terms), setup.weights.sum()
    if form.has_spread:
        is_of_columns = setup.design.schema is setup.data.schema
        return is_of_columns and bool(terms <= min(MOST_SPREAD_TERMS, rows / LEAST_ROWS_PER_TERM))
    return not isinstance(form.family, Transformation) or bool(rows >= WARP_ROWS_PER_TERM * terms)


def _scores(prediction: NumberPrediction, pilot: Pilot) -> Scores:
    rows = pilot.rows
    observed = pilot.setup.data.observed[rows].map(np.ravel)
    tied = prediction.outcome.with_shared_as_intervals(observed)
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

    def choice(self, scores: dict[Form, Scores]) -> Form:
        """The first of `scores` is the simplest form's."""
        chosen, *others = self._keeping_the_mean(scores)
        for form in others:
            if sum(self._verdicts(scores[form], scores[chosen])) > 0:
                chosen = form
        return chosen

    def _keeping_the_mean(self, scores: dict[Form, Scores]) -> list[Form]:
        """Those whose bias is not much more than the least that any has."""
        biases = {form: abs(self._mean(own.errors)) for form, own in scores.items()}
        simplest_crps = self._mean(next(iter(scores.values())).crps) + TINY
        by_chance = BIAS_ERRORS * min(self._standard_error(own.errors) for own in scores.values())

        def allowance(form: Form) -> float:
            gain = max(1 - self._mean(scores[form].crps) / simplest_crps, 0)
            return max(by_chance, (LEAST_BIAS + BIAS_PER_GAIN * gain) * self._sd(self.y))

        return [form for form in scores if biases[form] <= min(biases.values()) + allowance(form)]

    def _verdicts(self, new: Scores, old: Scores) -> tuple[int, int]:
        """By the log score and by the CRPS: 1 if `new` is clearly better, and -1 if worse."""
        with np.errstate(invalid="ignore"):  # both may give an outcome no probability
            gains = np.clip(
                np.nan_to_num(old.log_loss - new.log_loss), -MOST_ROW_GAIN, MOST_ROW_GAIN
            )
        return (
            self._clear_sign(gains, LEAST_LOG_SCORE_GAIN),
            self._clear_sign(old.crps - new.crps, LEAST_CRPS_GAIN * self._mean(old.crps)),
        )

    def _clear_sign(self, gains: Array, least: float) -> int:
        mean, margin = self._mean(gains), max(least, CLEAR_ERRORS * self._standard_error(gains))
        return int(mean > margin) - int(mean < -margin)

    def _mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights))

    def _sd(self, values: Array) -> float:
        return math.sqrt(self._mean(np.square(values - self._mean(values))))

    def _standard_error(self, values: Array) -> float:
        return self._sd(values) / math.sqrt(self.weights.sum())
