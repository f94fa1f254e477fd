"""The sampler's parts, apart from the estimators."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import howsure
from howsure import bayes
from howsure.bayes import kernels, scale_moves
from howsure.bayes.chain import Chain
from howsure.bayes.setup import Setup
from howsure.bayes.terms import Pool
from howsure.families import Gaussian, Observations
from howsure.model.reading import read_training
from tests import oracles

SETTINGS = bayes.Settings(
    forms=(bayes.Form(Gaussian()),),
    family_was_picked=False,
    sparse=False,
    prior_scale=None,
    smooth=True,
    interactions=[],
    finds_pairs=False,
    slopes=[],
    factors=0,
    keep_groups=True,
    chains=4,
    draws=None,
)


def settings_with(form):
    return replace(SETTINGS, forms=(form,))


def training(X, y, group=None):
    table = pd.DataFrame(X).rename(columns=str)
    kind = howsure.BayesianClassifier if y.dtype == bool else howsure.BayesianRegressor
    outcomes = kind().read_outcomes(y, None, len(y), list(table))
    return read_training(table, True, outcomes, None, group, None, None)


@pytest.fixture(scope="module")
def chain():
    X, y = oracles.cohort(40, 3, 0.2, "gaussian")
    data, rng = training(np.c_[X, np.arange(40) % 4], y, group="3"), np.random.default_rng(0)
    chain = Chain(Setup.of(data, SETTINGS, rng).problem(*SETTINGS.forms), rng)
    chain.warm_up(lambda done: None, aim=0.85)
    return chain, chain.tuning


KERNELS = {
    "refill": lambda rng, chain, tuning: kernels.refill(
        rng, chain.state, chain.density, chain.problem.blanks, -chain.state.fills
    ),
    "hamiltonian": lambda rng, c, t: kernels.hamiltonian(rng, c.state, c.density, t)[0],
    "draw_scales": lambda rng, c, t: scale_moves.draw_scales(rng, c.state, c.density.prior),
    "move_pooled_scale": lambda rng, c, t: scale_moves.move_pooled_scale(
        rng, c.state, c.density, t, Pool.GROUPS
    )[0],
    "move_noise": lambda rng, c, t: scale_moves.move_noise(rng, c.state, c.density, t)[0],
    "stretch": lambda rng, c, t: scale_moves.stretch(rng, c.state, c.density, t)[0],
}


@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_changes_nothing_that_it_is_given(chain, name):
    chain, tuning = chain

    def numbers(state):
        return np.concatenate(
            [np.ravel(leaf) for leaf in jax.tree.leaves(state._replace(metric=None))]
        )

    before, matrix = numbers(chain.state), chain.density.likelihood.matrix.copy()
    first, second = (
        [numbers(KERNELS[name](np.random.default_rng(seed), chain, tuning)) for seed in range(20)]
        for _ in range(2)
    )
    np.testing.assert_array_equal(first, second)
    assert (first != before).any()
    np.testing.assert_array_equal(numbers(chain.state), before)
    np.testing.assert_array_equal(chain.density.likelihood.matrix, matrix)


def test_censored_and_rounded_outcomes_agree_with_maximum_likelihood():
    X, y = oracles.cohort(3000, 1, family="gaussian")
    is_rounded = np.arange(len(y)) % 2 == 0
    lower = np.where(y < 0, -np.inf, np.where(is_rounded, np.floor(y), y))
    upper = np.where(y < 0, 0, np.where(is_rounded, np.floor(y) + 1, y))

    def loss(parameters):
        normal = stats.norm(parameters[0] + parameters[1] * X[:, 0], abs(parameters[2]))
        likelihood = np.where(lower == upper, normal.pdf(y), normal.cdf(upper) - normal.cdf(lower))
        return -np.log(likelihood).sum()

    best = optimize.minimize(loss, [0, 0, 1], method="Nelder-Mead").x
    data = replace(training(X, y), observed=Observations(lower[:, None], upper[:, None]))
    settings = replace(SETTINGS, prior_scale=10.0, smooth=False)
    found = bayes.fit(data, settings, np.random.default_rng(0)).summary(data.outcome, 0.9)
    # The mean and the mode differ by about 1 / sqrt(rows) of an sd, and the draws by 1 / sqrt(ESS).
    assert (
        np.abs(found["mean"] - best) < 4 * found["sd"] / np.sqrt(found["ess"]) + 0.1 * found["sd"]
    ).all()
