"""For `interactions="auto"`: the few pairs of inputs that clearly act together.

Each pair offers a plain product, and a surface if either input is a number that can bend. Each such
number also offers a finer curve of its own. Without that, a threshold in one input would pass for a
pair with another that is tied to it.

A *round* warms up one chain, takes the blocks that look most promising, and admits them one at a
time, by their `evidence`. Rounds go on while they find any.

The prior allows for the search. Every number of blocks is equally likely, so with k of N admitted,
the odds on one more are (k + 1) / (N - k) (Scott and Berger 2010).
"""

import math
from typing import NamedTuple

import numpy as np

from howsure.bayes.adaptation import HAMILTONIAN_ACCEPTANCE
from howsure.bayes.candidates import Candidate, shortlist
from howsure.bayes.chain import Chain
from howsure.bayes.evidence import Evidence, Residuals
from howsure.bayes.leftovers import remarks_on_leftovers
from howsure.bayes.settings import Form
from howsure.bayes.setup import Setup
from howsure.bayes.terms import Pool, main_effects
from howsure.work import one_blas_thread, progress

CLEAR_ODDS = 3.0
"""The posterior odds from which a block is admitted."""

LEAST_VARIANCE = 0.001
"""That a block must explain, of a standardised outcome or of log odds. Where there is next to no
noise, ever smaller ones are clear too, and would leave the sampler a ridge too thin to follow."""

MOST_ROUNDS = 4

USUAL_ROWS, LEAST_EVENTS, MOST_ROWS = 6000, 300, 50_000
"""More than the usual rows would show only what is too small to matter, unless events are rare."""

MOST_COEFFICIENTS, ROWS_PER_COEFFICIENT, MOST_CELLS = 240, 8, 30_000_000
"""What may be added in all. The last is for rows times terms."""


class Found(NamedTuple):
    blocks: tuple[Candidate, ...] = ()
    remarks: tuple[str, ...] = ()


@one_blas_thread()
def find_pairs(setup: Setup, form: Form, rng: np.random.Generator) -> Found:
    coefficients = min(MOST_COEFFICIENTS, setup.weights.sum() / ROWS_PER_COEFFICIENT)
    room = int(min(coefficients / form.family.locations, MOST_CELLS / len(setup.weights)))
    effects = main_effects(setup.design.schema)
    effects = [effect for effect in effects if effect.pool is not Pool.TREATMENT]
    if len(effects) < 2 or not room:
        return Found()
    rows = int(np.clip(LEAST_EVENTS / setup.data.rarest_share, USUAL_ROWS, MOST_ROWS))
    if len(setup.weights) > rows:
        known = np.flatnonzero(setup.data.known)
        setup = setup.take(np.sort(rng.permutation(known)[:rows]), rng)

    found: list[Candidate] = []
    with progress("Looking for interactions", MOST_ROUNDS) as advance:
        residuals = _residuals(setup, form, rng)
        for _ in range(MOST_ROUNDS):
            left = room - sum(block.size for block in found)
            blocks = shortlist(residuals, effects, found, left)
            if not (new := _admitted(residuals, blocks, len(found), len(effects) ** 2, left)):
                break
            found += new
            residuals = _residuals(setup.with_blocks(found), form, rng)
            advance(1)
    return Found(tuple(found), remarks_on_leftovers(residuals))


def _residuals(setup: Setup, form: Form, rng: np.random.Generator) -> Residuals:
    chain = Chain(setup.problem(form), rng)
    chain.warm_up(lambda _: None, HAMILTONIAN_ACCEPTANCE)
    return Residuals(chain, setup.data.clusters)


def _admitted(
    residuals: Residuals, blocks: list[Candidate], earlier: int, on_offer: int, room: int
) -> list[Candidate]:
    """Forward selection. Of the blocks `on_offer`, so many are in the model from `earlier` rounds.
    `room` counts terms.

    A strong effect swells its own design effect. So that only decides which blocks are clear, and
    they are ranked without it.
    """
    if not blocks:
        return []
    evidence, admitted = Evidence(residuals, blocks), list[int]()
    while (count := earlier + len(admitted)) < on_offer:
        bar = math.log(CLEAR_ODDS * (on_offer - count) / (count + 1))
        waiting = [at for at, own in enumerate(blocks) if own.size <= room and at not in admitted]
        clear = [at for at in waiting if evidence.log_bayes_factor(at) > bar]
        if not (clear := [at for at in clear if evidence.variance(at) > LEAST_VARIANCE]):
            break
        best = max(clear, key=lambda at: evidence.log_bayes_factor(at, discounted=False))
        evidence.admit(best)
        admitted.append(best)
        room -= blocks[best].size
    return [blocks[at] for at in admitted]
