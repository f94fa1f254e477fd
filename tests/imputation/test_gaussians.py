"""The full and the low-rank input model, against the Gaussian's closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from howsure.columns import Schema
from howsure.imputation import FactorSampler, GaussianSampler, even_uniforms
from howsure.imputation.novelty import novelty

ROWS, LOADINGS = 5000, np.array([0.9, 0.8, 0.7, 0.6, -0.7, 0.5])
COVARIANCE = np.outer(LOADINGS, LOADINGS) + np.diag(1 - LOADINGS**2)


def table(rng, rows):
    return pd.DataFrame(rng.multivariate_normal(np.zeros(6), COVARIANCE, rows)).rename(columns=str)


@pytest.fixture(scope="module", params=["full", "low rank"])
def inputs(request):
    rng = np.random.default_rng(0)
    X = table(rng, ROWS).mask(rng.random((ROWS, 6)) < 0.2)
    schema = Schema.learn(X, True)
    values = schema.read(X).values
    if request.param == "full":
        sampler = GaussianSampler(schema, values, np.ones(ROWS))
    else:
        sampler = FactorSampler(schema, values, rng.normal(size=(ROWS, 1)), 1, set(), rng)
    terms, steps = sampler.init(rng), []
    for _ in range(30):
        statistics, fills = sampler.step(terms, 1, rng)
        terms.put(fills.blanks.flat, fills.values)
        steps.append(statistics)
    return sampler.fitted(steps[15:], rng)


def test_fills_have_the_conditional_mean_and_variance(inputs):
    given = np.array([1.5, 0.5])
    regression = COVARIANCE[2:, :2] @ np.linalg.inv(COVARIANCE[:2, :2])
    variances = np.diag(COVARIANCE[2:, 2:] - regression @ COVARIANCE[:2, 2:])
    uniforms = even_uniforms(np.random.default_rng(0), inputs.uniforms_needed, 256)
    fills = inputs.fill_columns(np.append(given, [np.nan] * 4)[:, None], uniforms).values
    error = 2 / np.sqrt(ROWS * 0.8**2)  # of a regression's prediction at this row
    np.testing.assert_allclose(fills.mean(axis=1), regression @ given, atol=3 * error)
    np.testing.assert_allclose(fills.var(axis=1), variances, atol=3 * error)


def test_novelty_is_uniform_for_familiar_rows_and_sees_odd_combinations(inputs):
    rng = np.random.default_rng(1)
    values = inputs.schema.read(table(rng, 500).mask(rng.random((500, 6)) < [0, *[0.4] * 5])).values
    assert stats.kstest(novelty(inputs, None, values), "uniform").pvalue > 0.001

    rows = np.full((6, 3), np.nan)
    rows[:2, :2] = [[1.5, 1.5], [1.5, -1.5]]
    distances = np.vecdot(rows[:2, :2].T, np.linalg.solve(COVARIANCE[:2, :2], rows[:2, :2]).T)
    np.testing.assert_allclose(
        novelty(inputs, None, rows), [*stats.chi2.cdf(distances, 2), 0], atol=0.03
    )
