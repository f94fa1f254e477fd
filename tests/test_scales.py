"""Whatever the family and the scale, every method describes one distribution."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from howsure import HowsureError, Prediction, families
from howsure.prediction import NumberPrediction
from howsure.scales import Bounds, Compression, Rounding, Scale

SAMPLES = 40_000
LOG = Compression(0, 0.05).as_warp(0, 60).standardised(4.5, 1.3)
SCALES = {
    "floor": Scale(Bounds(0)),
    "rounded": Scale(Bounds(0, 6, 0.5, 0.5)),
    "ceiling": Scale(Bounds(high=3)),
    "warp": Scale(Bounds(0), LOG),
    "warp with piles": Scale(Bounds(1, 9, 0.05, 0.05), LOG),
}
FAMILIES = [families.Gaussian(), families.Student(), families.GaussianMixture(2)]
CASES = [pytest.param(f, s, id=f"{f.name}, {name}") for f in FAMILIES for name, s in SCALES.items()]
CASES += [
    pytest.param(families.NegativeBinomial(), Scale(bounds), id=f"counts, {bounds.describe()}")
    for bounds in (Bounds(0, 6, 0.5, 0.5), Bounds(2, low_gap=0.5))
]


def scaled(family, scale, outputs):
    plain = Prediction.from_outputs(family, outputs)
    return NumberPrediction(plain.source, plain.rows, replace(plain.outcome, scales=(scale,)))


def check_one_distribution(p, slack=0.0):
    """Each method against the samples. `slack`, in sds, allows for a reduced mixture."""
    bounds = p.outcome.scales[0].bounds
    drawn = p.sample(SAMPLES)
    samples, error = np.minimum(drawn, bounds.high), 4.5 / np.sqrt(SAMPLES) + slack
    sd, centred = samples.std(axis=0), samples - samples.mean(axis=0)
    assert (bounds.low <= samples).all()
    assert (np.abs(p.mean() - samples.mean(axis=0)) <= error * sd + 1e-3 * p.std() + 1e-9).all()
    assert (np.abs(p.std() ** 2 - sd**2) <= 2 * error * (centred**2).std(axis=0) + 1e-4).all()

    for level in (0.05, 0.5, 0.9):
        at = p.quantile(level)
        np.testing.assert_allclose(p.cdf(at), (drawn <= at).mean(axis=0), atol=error / 2)
        assert ((drawn < at).mean(axis=0) <= level + error / 2).all()
        assert (p.cdf(at) >= level - 1e-6).all()

    y = samples[0]
    distances, between = np.abs(samples - y), np.abs(samples - np.roll(samples, 1, axis=0))
    scores = distances - between / 2
    assert (
        np.abs(p.crps(y) - scores.mean(axis=0)) <= error * scores.std(axis=0) + 2e-3 * sd + 1e-6
    ).all()

    for row in range(len(p)):
        _check_density_and_peaks(p[row], drawn[:, row], error / 2)


def _check_density_and_peaks(one, drawn, error):
    bounds = one.outcome.scales[0].bounds
    for bound in (bounds.low, bounds.high):
        if np.isfinite(bound):
            share = np.mean(np.minimum(drawn, bounds.high) == bound)
            assert np.exp(one.log_prob(bound))[0] == pytest.approx(share, abs=error)

    inside = drawn[(bounds.low < drawn) & (drawn < bounds.high)]
    if len(inside) > 100:
        grid = np.unique(np.quantile(inside, np.linspace(0.1, 0.9, 400), method="lower"))
        density = np.exp(one.log_prob(grid[:, None]))[:, 0]
        mass = density.sum() if one.is_count else np.trapezoid(density, grid)
        assert mass == pytest.approx(
            np.mean((grid[0] <= drawn) & (drawn <= grid[-1])), abs=error + 2e-3
        )

    modes = one.modes()
    assert modes["weight"].sum() == pytest.approx(
        one.cdf(bounds.high)[0], abs=0.03 * bounds.is_open_ended + 1e-9
    )
    assert modes["value"].is_unique
    assert modes["value"].between(bounds.low, bounds.high).all()


@pytest.mark.parametrize("family, scale", CASES)
def test_all_methods_describe_one_distribution(family, scale):
    outputs = np.random.default_rng(0).normal(0, 0.5, (3, 6, family.size))
    outputs[..., 0] += np.linspace(-1, 2, 6)
    if family.name == "student":
        outputs[..., 2] += 2.5  # or the samples' variance would have no standard error
    check_one_distribution(scaled(family, scale, outputs))


@pytest.mark.parametrize("sd", [1e-4, 0.01, 0.3, 2.0])
@pytest.mark.parametrize("name", SCALES)
def test_moments_agree_with_scipys_integral(name, sd):
    scale = SCALES[name]
    edges = scale.latent_edges
    means = [-30, -0.3, 0.7, 1.9, 25, *(edges[np.isfinite(edges)] + sd / 2)]
    p = scaled(families.Gaussian(), scale, [[[mean, np.log(sd)] for mean in means]])
    for mean, found_mean, found_sd in zip(means, p.mean(), p.std(), strict=True):

        def expected(function, mean=mean):
            def integrand(u):
                return function(scale.outcome(np.asarray(mean + sd * u))) * stats.norm.pdf(u)

            jumps = np.clip((edges - mean) / sd, -8, 8)
            return integrate.quad(integrand, -9, 9, points=jumps, epsrel=1e-5, limit=200)[0]

        true_sd = np.sqrt(expected(lambda y, at=found_mean: (y - at) ** 2))
        assert found_mean == pytest.approx(expected(float), rel=1e-4, abs=3e-3 * true_sd + 1e-7)
        # The table is coarsest for the sd of a row that all but sits in a pile.
        assert found_sd == pytest.approx(true_sd, rel=0.02, abs=1e-5)


def test_a_pile_is_a_peak_and_what_lies_past_it_is_impossible():
    p = scaled(families.Gaussian(), Scale(Bounds(0, low_gap=1e-9)), [[[-1.0, 0.0], [1.5, 0.0]]])
    pile = stats.norm.cdf(-1.5)
    expected = [[0, 0, 1], [1, 0, pile], [1, 1.5, 1 - pile]]
    np.testing.assert_allclose(p.modes(), expected, atol=0.01)
    assert (p.log_prob(-0.1) == -np.inf).all()
    np.testing.assert_allclose(p.at_most(0).proba()[:, 1], [stats.norm.cdf(1), pile])
    np.testing.assert_allclose(p.at_least(0).proba()[:, 1], 1)


def test_a_warp_has_an_exact_inverse():
    y = np.array([-np.inf, -5, 0, 1e-3, 7, 60, 1e9, np.inf])
    np.testing.assert_allclose(LOG.inverse(LOG(y)), y, atol=1e-12)


rng = np.random.default_rng(0)


@pytest.mark.parametrize(
    "y, step, expected",
    [
        (rng.normal(size=500), 0, (-np.inf, np.inf)),
        (rng.normal(50, 5, 5000).round(), 1, (0, np.inf)),
        (rng.poisson(2, 1000), 1, (0, np.inf)),
        (np.minimum(rng.normal(90, 10, 200), 100), 0, (0, 100)),
        (np.maximum(rng.normal(0, 1, 200), -1), 0, (-1, np.inf)),
        (rng.integers(1, 6, 100), 1, (1, 5)),
        (np.repeat(rng.normal(size=40), 10), 0, (-np.inf, np.inf)),  # a value for each site
        (np.repeat(rng.normal(170, 8, 60).round(), 6), 1, (0, np.inf)),  # and for each person
        (
            np.repeat([0.125, 0.417, 0.75, 1.5, 4, 7, 10, 15], [11, 10, 31, 88, 105, 82, 70, 204]),
            0.001,
            (0.125, 15),
        ),
        (np.r_[-20, -1e-12, np.zeros(200), rng.lognormal(5, 1, 80)], 0, (0, np.inf)),  # a refund
        (rng.integers(1, 32, 1000), 1, (1, 31)),
        (rng.poisson(8, 5000) - 20, 1, (-np.inf, np.inf)),
    ],
)
def test_auto_finds_piles_and_nothing_else(y, step, expected):
    found = Bounds.learn("auto", "y", y, Rounding.learn(y, step))
    assert (found.low, found.high) == expected


@pytest.mark.parametrize(
    "setting, cause",
    [((0, 5), r"outside its bounds in 1 row \(7"), ((5, 0), "lower first"), ("0:5", "low, high")],
)
def test_bad_bounds_are_named(setting, cause):
    with pytest.raises(HowsureError, match=cause):
        Bounds.learn(setting, "y", np.array([1.0, 7.0]), Rounding())
