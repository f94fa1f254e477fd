"""Whether a table's inputs need a mixture, and of how many components.

Several *members* are grown side by side, each from one Gaussian. A round splits every component in
two, and runs `stochastic_em`. One member has arbitrary seams, so the model is the average of them
all. Rounds go on while that average does better in a `trial`. If it is no clear gain on one
Gaussian, there is no mixture.
"""

import numpy as np

from howsure.imputation.conditional import Table
from howsure.imputation.gaussian import GaussianModel
from howsure.imputation.mixture import MixtureModel
from howsure.imputation.sample import Sample
from howsure.imputation.stochastic_em import LEAST_ROWS, Member, StochasticEM
from howsure.imputation.trial import Trial, is_clearly_better
from howsure.imputation.wishart import Moments
from howsure.work import each, one_blas_thread

MEMBERS = 4
STEPS, LAST_STEPS = 6, 3
"""Of EM: in each round; and at the end, with the held-out rows too."""

LAST_ROWS_FACTOR = 4
"""The end has up to so many times the rows of the trial."""

FIRST_ROUNDS, MOST_ROUNDS = 2, 5
"""Before the first trial, as two components may gain little where four gain much; and in all."""

MOST_TERMS = 100
"""Past these, few tables have the rows for several covariances, and each fill costs too much."""

LEAST_GAIN = 0.002
"""In CRPS, of a larger mixture over the last, for its slower fills to be worth it."""

OVERALL_WEIGHT = 0.05
"""Of one more component, the single Gaussian. It fills the rows that are like none of the rest."""


class Grown:
    """The members, and the EM over all the rows that gave them."""

    def __init__(self, em: StochasticEM, members: list[MixtureModel]) -> None:
        self.em = em
        self.members = members

    def mixture(self) -> MixtureModel:
        """Its components are in the order of their last term, which is the outcome's if there is
        one. A few evenly spread fills then cover the range of outcomes evenly too."""
        weights = np.concatenate([own.weights for own in self.members]) / len(self.members)
        weights = np.append(weights * (1 - OVERALL_WEIGHT), OVERALL_WEIGHT)
        by_part = zip(*(own.components for own in self.members), self.em.overall, strict=True)
        moments = Moments(*(np.concatenate([*own, [overall]]) for *own, overall in by_part))
        order = np.argsort(moments.mean[:, -1])
        moments = Moments(*(part[order] for part in moments))
        return MixtureModel(self.em.table.schema, weights[order], moments)


@one_blas_thread()
def grow(sample: Sample, rng: np.random.Generator, always: bool = False) -> Grown | None:
    """None if one Gaussian is enough, unless a mixture is `always` wanted."""
    if not can_be_tried(sample):
        return None
    held_out, rest = sample.for_trial(rng)
    em, trial, streams = _em(rest, rng), Trial(held_out, rng), rng.spawn(MEMBERS)
    members, best = [em.start(stream) for stream in streams], None
    best_losses = trial.losses(GaussianModel(sample.schema, em.overall))

    def one_round(place: int) -> Member:
        return em.run(em.split(members[place], streams[place]), STEPS, streams[place])

    for rounds in range(1, MOST_ROUNDS + 1):
        members = list(each(one_round, range(MEMBERS)))
        if rounds < FIRST_ROUNDS:
            continue
        models = [member.model for member in members]
        losses = trial.losses(Grown(em, models).mixture())
        is_better = losses.sum() < (1 - LEAST_GAIN) * best_losses.sum()
        if not (is_better if best else always or is_clearly_better(losses, best_losses)):
            break
        best, best_losses = models, losses
    if not best:
        return None

    whole = _em(sample.some(LAST_ROWS_FACTOR * sample.trial_rows, rng), rng)
    last = each(lambda place: whole.run(best[place], LAST_STEPS, streams[place]), range(MEMBERS))
    return Grown(whole, [member.model for member in last])


def can_be_tried(sample: Sample) -> bool:
    has_rows = sample.rows > LEAST_ROWS * (2**FIRST_ROUNDS + 1)
    return has_rows and len(sample.schema.columns) > 1 and len(sample.schema.terms) <= MOST_TERMS


def _em(sample: Sample, rng: np.random.Generator) -> StochasticEM:
    table, weights = Table(sample.schema, sample.values), sample.weights / sample.weights.mean()
    return StochasticEM(table, weights, sample.groups, sample.moments(rng))
