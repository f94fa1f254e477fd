import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

from howsure import HowsureError, families

rng = np.random.default_rng(0)
RAW, Y, COUNTS, CLASSES = (
    rng.normal(size=(50, 10)),
    rng.normal(size=50),
    rng.poisson(4, 50).astype(float),
    rng.integers(4, size=50).astype(float),
)
a, b, c = RAW[:, :3].T
cuts = np.column_stack([np.zeros(50), np.exp(b), np.exp(b) + np.exp(c)])
below = special.expit(cuts - a[:, None])
weights = special.softmax(RAW[:, 4:6], axis=1)
CASES = [
    (families.Gaussian(), Y, stats.norm.logpdf(Y, a, np.exp(b))),
    (families.Student(), Y, stats.t.logpdf(Y, 2 + np.exp(c), a, np.exp(b))),
    (
        families.NegativeBinomial(),
        COUNTS,
        stats.nbinom.logpmf(COUNTS, np.exp(b), special.expit(b - a)),
    ),
    (families.Bernoulli(), CLASSES % 2, stats.bernoulli.logpmf(CLASSES % 2, special.expit(a))),
    (
        families.Categorical(4),
        CLASSES,
        special.log_softmax(RAW[:, :4], axis=1)[range(50), CLASSES.astype(int)],
    ),
    (
        families.Ordinal(4),
        CLASSES,
        np.log(np.diff(below, prepend=0, append=1)[range(50), CLASSES.astype(int)]),
    ),
    (
        families.GaussianMixture(2),
        Y,
        np.log(np.sum(weights * stats.norm.pdf(Y[:, None], RAW[:, :2], np.exp(RAW[:, 2:4])), 1)),
    ),
]
each_family = pytest.mark.parametrize("family, y, logs", CASES, ids=[c[0].name for c in CASES])


@each_family
def test_nll_agrees_with_scipy_in_numpy_and_jax(family, y, logs):
    outputs = RAW[:, : family.size]
    np.testing.assert_allclose(family.nll(outputs, y), -logs, rtol=1e-9)
    np.testing.assert_allclose(jax.jit(family.nll)(outputs, y), -logs, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "family, y", [c[:2] for c in CASES[:-1]], ids=lambda c: getattr(c, "name", "")
)
def test_the_samplers_score_is_the_gradient(family, y):
    outputs = RAW[:, : family.size].copy()
    outputs[:, family.locations :] = shared = outputs[0, family.locations :].copy()
    score = family.density_score(y, family.split_apart(outputs[:, : family.locations], shared))
    exact = jax.jit(jax.grad(lambda o: family.nll(o, y).sum()))(jnp.asarray(outputs))
    np.testing.assert_allclose(np.transpose(score), -exact, rtol=1e-3, atol=1e-4)


@each_family
def test_samples_have_the_stated_mean(family, y, logs):
    outputs = np.tile(RAW[0, : family.size], (20_000, 1))
    samples = family.sample(outputs, np.random.default_rng(0))
    mean, variance = (part[0, -1] for part in family.moments(outputs))
    values = samples == family.classes - 1 if hasattr(family, "classes") else samples
    assert abs(values.mean() - mean) < 4 * np.sqrt(variance / 20_000)


@pytest.mark.parametrize("log_shape", [-20, 20])
def test_counts_keep_their_digits_in_float32_at_any_shape(log_shape):
    y, outputs = np.arange(4.0), np.float32([[0.5, log_shape]])
    exact = -stats.nbinom.logpmf(y, np.exp(log_shape), special.expit(log_shape - 0.5))
    for nll in (families.NegativeBinomial().nll, jax.jit(families.NegativeBinomial().nll)):
        np.testing.assert_allclose(nll(outputs, y), exact, atol=1e-4)


@pytest.mark.parametrize(
    "family, theirs, below",
    [
        (families.Gaussian(), stats.norm(a, np.exp(b)), 0),
        (families.Student(), stats.t(2 + np.exp(c), a, np.exp(b)), 0),
        (families.NegativeBinomial(), stats.nbinom(np.exp(b), special.expit(b - a)), 1),
    ],
    ids=lambda case: getattr(case, "name", ""),
)
def test_an_interval_gets_its_probability_and_a_point_its_density(family, theirs, below):
    lower, upper = np.resize([1.0, 1, -np.inf, 2], 50), np.resize([1.0, 3, 1, np.inf], 50)
    point = theirs.pmf(lower) if below else theirs.pdf(lower)
    exact = np.where(lower == upper, point, theirs.sf(lower - below) - theirs.sf(upper))
    outputs = family.split(RAW[:, : family.size])
    found = family.log_likelihood(families.Observations(lower, upper), outputs)
    np.testing.assert_allclose(np.exp(found), exact, rtol=1e-7, atol=1e-14)


def test_an_interval_far_in_either_tail_keeps_its_digits():
    observed = families.Observations(np.array([20.0, -np.inf]), np.array([np.inf, -20.0]))
    found = families.Gaussian().log_likelihood(observed, (np.zeros(2), np.zeros(2)))
    np.testing.assert_allclose(found, stats.norm.logsf(20))


def test_two_logits_equal_one():
    two = families.Categorical(2).nll(RAW[:, :2], CLASSES % 2)
    np.testing.assert_allclose(two, families.Bernoulli().nll((b - a)[:, None], CLASSES % 2))


def test_the_floor_stops_a_collapse():
    nll = families.GaussianMixture(1, floor=0.1).nll(np.array([[0.0, -500, 0]]), [0.0])
    np.testing.assert_allclose(nll, -stats.norm.logpdf(0, 0, 0.1))


def test_the_wrong_number_of_outputs_is_named():
    with pytest.raises(HowsureError, match="takes 6 outputs"):
        families.GaussianMixture(2).nll(RAW[:, :5], Y)
