"""Running the chains: a warm-up, and then more draws until they have converged."""

import math
from collections.abc import Callable
from functools import partial
from threading import Event

import numpy as np

from howsure.arrays import Array
from howsure.bayes.chain import Chain, Problem
from howsure.imputation import Moments
from howsure.work import each, progress

DRAWS = 500
WARM_UP_SWEEPS, WARM_UP_STEPS = 24, 4
BUDGET = 6e9
"""Work for one chain, counted in numbers touched. A limit in seconds would not be repeatable."""


def sample(
    problem: Problem,
    chains: int,
    draws: int | None,
    converged: Callable[[Array], bool],
    rng: np.random.Generator,
) -> tuple[Array, Moments | None]:
    """Draws shaped (chains, draws, ...), as `Chain.sweep` gives them, and the mean input model.

    Without `draws`, each round doubles the run and keeps every other draw, so that a saved model
    has the same size however long it took.
    """
    rows, layout = problem.holes.rows, problem.layout
    work = rows * (layout.dense + 20) + 10 * len(problem.holes) + layout.dense**3 // 30
    most_thinning = np.clip(BUDGET / (DRAWS * (work + 100_000)), 4, 64)
    stop = Event()

    def on_chains(title: str, steps: int, task: Callable[..., Array]) -> Array:
        with progress(title, chains * steps) as advance:

            def tick(done: int) -> None:
                if stop.is_set():  # lets Ctrl-C end the other threads too
                    raise InterruptedError
                advance(done)

            # Threads cost more than they gain while NumPy's calls are short.
            return np.array(list(each(partial(task, tick=tick), runs, work > 300_000, stop)))

    runs = [Chain(problem, stream) for stream in rng.spawn(chains)]
    on_chains("Warming up", WARM_UP_SWEEPS, _warm_up)
    count, thinning = draws or DRAWS, 1
    kept = on_chains("Sampling", count, partial(_run, steps=count, thinning=1))
    while not draws and 2 * thinning <= most_thinning and not converged(kept):
        steps, thinning = count * thinning, 2 * thinning
        more = on_chains("Sampling on", steps, partial(_run, steps=steps, thinning=thinning))
        kept = np.concatenate([kept[:, 1::2], more], axis=1)
    models = [run.moments for run in runs if run.moments]
    return kept, Moments.average(models) if models else None


@np.errstate(all="ignore")  # a wild proposal may overflow, and is then rejected
def _warm_up(chain: Chain, tick: Callable[[int], None]) -> Array:
    for sweep in range(WARM_UP_SWEEPS):
        if sweep in (0, 2, 5):
            chain.climb()
        elif sweep % 4 == 0:
            chain.measure(1 / (sweep // 4 - 1) if sweep > 8 else 1)
        chain.tuning = 1 / math.sqrt(1 + sweep)
        chain.sweep(WARM_UP_STEPS)
        tick(1)
    chain.tuning, chain.sweeps = 0, 0
    chain.angle *= 0.9  # it can hover where one more leap begins, and one too few mixes badly
    return chain.position


@np.errstate(all="ignore")
def _run(chain: Chain, steps: int, thinning: int, tick: Callable[[int], None]) -> Array:
    kept = []
    for done in range(0, steps, chain.steps):
        draws = chain.sweep(min(chain.steps, steps - done))
        kept.append(draws[(-done - 1) % thinning :: thinning].copy())
        tick(len(draws))
    return np.concatenate(kept)
