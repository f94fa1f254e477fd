"""The likelihood of intervals and of several targets, in NumPy and in JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from scipy import special, stats

from howsure import families
from howsure.families import GaussianMixture, Observations
from howsure.families.joint_normal import OWN_VARIANCE
from tests.test_new_family import Logistic, Poisson

inf, nan = np.inf, np.nan
FAMILIES = [
    families.Gaussian(),
    GaussianMixture(2),
    families.Student(),
    families.NegativeBinomial(),
    Poisson(),
    Logistic(),
]
each_family = pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)


def in_numpy(family, lower, upper, packed):
    return family.log_likelihood(Observations(lower, upper), family.split(packed))


def in_jax(family, lower, upper, packed):
    """Each row's log likelihood and its gradient, in float32."""

    def total(packed, lower, upper):
        logs = family.log_likelihood(Observations(lower, upper), family.split(packed))
        return logs.sum(), logs

    arrays = (jnp.asarray(values, jnp.float32) for values in (packed, lower, upper))
    gradient, logs = jax.jit(jax.grad(total, has_aux=True))(*arrays)
    return np.asarray(logs), np.asarray(gradient)


def assert_jax_agrees(family, lower, upper, packed):
    logs, gradient = in_jax(family, lower, upper, packed)
    np.testing.assert_allclose(logs, in_numpy(family, lower, upper, packed), rtol=1e-4, atol=1e-4)
    differences = [
        in_numpy(family, lower, upper, packed + step)
        - in_numpy(family, lower, upper, packed - step)
        for step in 1e-5 * np.eye(family.size)
    ]
    np.testing.assert_allclose(gradient, np.transpose(differences) / 2e-5, rtol=5e-3, atol=2e-3)


def every_kind(rows):
    lower, upper = [1.0, 1, -inf, 2, -inf], [1.0, 3, 1, inf, inf]
    return np.resize(lower, rows), np.resize(upper, rows)


@each_family
def test_jax_gives_numpys_value_and_its_gradient(family):
    packed = np.random.default_rng(0).normal(0, 0.7, (50, family.size))
    assert_jax_agrees(family, *every_kind(50), packed)


def test_a_mixtures_interval_agrees_with_scipy():
    packed, (lower, upper) = np.random.default_rng(0).normal(size=(3, 50, 6)), every_kind(50)
    normals = stats.norm(packed[..., :2], np.exp(packed[..., 2:4]))
    within = normals.sf(lower[:, None]) - normals.sf(upper[:, None])
    each = np.where((lower == upper)[:, None], normals.pdf(lower[:, None]), within)
    exact = np.sum(special.softmax(packed[..., 4:], axis=-1) * each, axis=-1)
    found = in_numpy(GaussianMixture(2), lower, upper, packed)
    np.testing.assert_allclose(np.exp(found), exact, rtol=1e-7, atol=1e-14)


@each_family
def test_far_out_in_a_tail_the_gradient_is_finite_and_leads_back(family):
    far = np.array([50.0, 1e3, 1e5])
    lower, upper = np.tile(far, 2), np.append(far + 1, [inf] * 3)
    logs, gradient = in_jax(family, lower, upper, np.zeros((6, family.size)))
    assert np.isfinite(logs).all()
    assert np.isfinite(gradient).all()
    assert (gradient[:, 0] > 0).all()


def test_a_normal_tail_keeps_its_digits_in_float32():
    z = np.array([-1e5, -1e3, -30, -8.1, -7.9, -1, 3])
    logs, gradient = in_jax(families.Gaussian(), np.full(7, -inf), z, np.zeros((7, 2)))
    np.testing.assert_allclose(logs, special.log_ndtr(z), rtol=1e-5, atol=1e-6)
    hazard = np.sqrt(2 / np.pi) / special.erfcx(-z / np.sqrt(2))
    np.testing.assert_allclose(gradient[:, 0], -hazard, rtol=1e-4)


@pytest.mark.parametrize("family", FAMILIES[:3], ids=lambda family: family.name)
def test_a_narrow_interval_gets_its_density_times_its_width(family):
    lower = np.full(4, 0.5)
    widths, packed = 2.0 ** -np.array([8, 12, 18, 24]), np.full((4, family.size), 3.0)
    exact = -family.nll(packed, lower) + np.log(widths)
    logs, gradient = in_jax(family, lower, lower + widths, packed)
    np.testing.assert_allclose(logs, exact, atol=1e-3)
    np.testing.assert_allclose(gradient, in_jax(family, lower, lower, packed)[1], atol=1e-3)


@pytest.mark.parametrize("family", FAMILIES[:1] + FAMILIES[2:], ids=lambda family: family.name)
def test_the_samplers_score_is_the_gradient_for_intervals_too(family):
    rng, ends = np.random.default_rng(0), every_kind(50)
    location, shared = rng.normal(size=(50, 1)), rng.normal(0, 0.5, family.size - 1)
    outputs = family.split_apart(np.float32(location), np.float32(shared))
    score = family.score(Observations(*np.float32(ends)), outputs)
    _, exact = in_jax(family, *ends, np.column_stack([location, np.tile(shared, (50, 1))]))
    np.testing.assert_allclose(np.transpose(score), exact, rtol=2e-3, atol=2e-3)


def components(packed, count, targets):
    """Each one's weight, mean and covariance, as the documents lay them out."""
    means, log_sds, logits, below = np.split(packed, np.cumsum([count * targets] * 2 + [count]))
    for k, weight in enumerate(special.softmax(logits)):
        factor = np.eye(targets)
        if len(below):
            factor[np.tril_indices(targets, -1)] = np.sinh(below.reshape(count, -1)[k])
        factor /= np.linalg.norm(factor, axis=1, keepdims=True)
        correlation = (1 - OWN_VARIANCE) * factor @ factor.T + OWN_VARIANCE * np.eye(targets)
        sds = np.exp(log_sds.reshape(count, -1)[k])
        yield weight, means.reshape(count, -1)[k], correlation * np.outer(sds, sds)


def by_scipy(packed, count, lower, upper):
    """The density of the exact targets, times the probability of the intervals given these."""
    e, i, total = lower == upper, lower < upper, 0
    for weight, mean, cov in components(packed, count, len(lower)):
        slopes = np.linalg.solve(cov[e][:, e], cov[e][:, i]).T
        if e.any():
            weight *= stats.multivariate_normal(mean[e], cov[e][:, e]).pdf(lower[e])
        if i.any():
            centre = mean[i] + slopes @ (lower[e] - mean[e])
            rest = stats.multivariate_normal(centre, cov[i][:, i] - slopes @ cov[e][:, i], seed=0)
            weight *= rest.cdf(upper[i], lower_limit=lower[i])
        total += weight
    return np.log(total)


@pytest.mark.parametrize("correlated", [False, True])
def test_the_joint_density_is_scipys_over_the_targets_that_a_row_has(correlated):
    rng, family = np.random.default_rng(0), GaussianMixture(2, 4, correlated=correlated)
    packed, y = rng.normal(0, 0.7, (30, family.size)), rng.normal(size=(30, 4))
    y[np.arange(1, 31)[:, None] % 15 >> np.arange(4) & 1 == 1] = nan
    exact = [-by_scipy(own, 2, row, row) for own, row in zip(packed, y, strict=True)]
    np.testing.assert_allclose(family.nll(packed, y), exact, rtol=1e-9)
    np.testing.assert_allclose(family.nll(packed[None], y)[0], exact, rtol=1e-9)
    np.testing.assert_allclose(jax.jit(family.nll)(packed, y), exact, rtol=1e-4)
    tensor = torch.tensor(packed, requires_grad=True)
    (losses := family.nll(tensor, y)).sum().backward()
    np.testing.assert_allclose(losses.detach(), exact, rtol=1e-9)
    assert tensor.grad.isfinite().all()
    assert (family.nll(packed, np.full((30, 4), nan)) == 0).all()


@pytest.mark.parametrize("correlated", [False, True])
def test_an_interval_is_conditioned_on_the_exact_targets(correlated):
    family = GaussianMixture(2, 3, correlated=correlated)
    packed = np.random.default_rng(0).normal(0, 0.5, (20, family.size))
    lower = np.tile([[-inf, 0.3, 1], [0.5, 0, nan], [nan, nan, 0], [1, -1, 0.2]], (5, 1))
    upper = np.tile([[0.1, 0.3, 1], [0.5, inf, nan], [nan, nan, 1], [1, -1, 0.2]], (5, 1))
    exact = [by_scipy(own, 2, *ends) for own, *ends in zip(packed, lower, upper, strict=True)]
    np.testing.assert_allclose(in_numpy(family, lower, upper, packed), exact, rtol=1e-7)
    assert_jax_agrees(family, lower, upper, packed)


def test_two_intervals_in_a_row_keep_their_correlation():
    family = GaussianMixture(1, 2, correlated=True)
    lower, upper = np.array([[-inf, -inf], [-inf, 0.5]]), np.array([[0, 0], [0, inf]])
    packed = np.tile([0, 0, 0, 0, 0, np.arctanh(0.7)], (2, 1))
    exact = [by_scipy(packed[0], 1, *ends) for ends in zip(lower, upper, strict=True)]
    # It is an approximation. Independent targets would be off by 0.12 and 0.10.
    found = in_numpy(family, lower, upper, packed)
    np.testing.assert_allclose(np.exp(found), np.exp(exact), atol=0.005)
    assert_jax_agrees(family, lower, upper, packed)


def test_extreme_outputs_leave_the_joint_gradient_finite():
    family = GaussianMixture(2, 3, correlated=True)
    packed = np.random.default_rng(0).normal(0, 10, (600, family.size))
    packed[:, family.spans[1]] = packed[:, family.spans[1]].clip(-7, 7)
    lower = np.tile([[-inf, 3, 1], [5, 0, nan], [-inf, 2, 1]], (200, 1))
    upper = np.tile([[-2, inf, 1], [5, 0, nan], [0, 2 + 1e-6, 1.1]], (200, 1))
    assert all(np.isfinite(part).all() for part in in_jax(family, lower, upper, packed))


def test_samples_have_the_mixtures_covariance():
    rng, family, count = np.random.default_rng(0), GaussianMixture(2, 3, correlated=True), 50_000
    packed = rng.normal(0, 0.5, family.size)
    samples = family.sample(np.tile(packed, (count, 1)), rng)
    exact = sum(w * (cov + np.outer(mean, mean)) for w, mean, cov in components(packed, 2, 3))
    products = samples[:, :, None] * samples[:, None]
    assert (np.abs(products.mean(axis=0) - exact) < 4 * products.std(axis=0) / count**0.5).all()
