import numpy as np
import pandas as pd
import pytest
import scoringrules
from scipy import signal, special, stats

from howsure import HowsureError, Prediction, families
from howsure.prediction import NumberPrediction, RowBlock, Rows, Source


def mixture(draws=5, rows=7, components=3, seed=0):
    """A Prediction, and its weights, means and sds, each (rows, draws * components)."""
    outputs = np.random.default_rng(seed).normal(size=(draws, rows, 3 * components))
    means, log_sds, logits = np.split(outputs, 3, axis=-1)
    parts = special.softmax(logits, axis=-1) / draws, means, np.exp(log_sds)
    prediction = Prediction.from_outputs(families.GaussianMixture(components), outputs)
    return prediction, *(np.hstack(part) for part in parts)


def single(means, sds, weights):
    outputs = np.concatenate([means, np.log(sds), np.log(weights)])[None, None]
    return Prediction.from_outputs(families.GaussianMixture(len(means)), outputs)


def test_density_cdf_and_moments_are_those_of_the_mixture():
    p, weights, means, sds = mixture()
    y = np.linspace(-2, 2, 7)
    each = stats.norm(means, sds)
    np.testing.assert_allclose(np.exp(p.log_prob(y)), np.vecdot(weights, each.pdf(y[:, None])))
    np.testing.assert_allclose(p.cdf(y), np.vecdot(weights, each.cdf(y[:, None])))
    np.testing.assert_allclose(p.mean(), np.vecdot(weights, means))
    variance = np.vecdot(weights, means**2 + sds**2) - np.vecdot(weights, means) ** 2
    np.testing.assert_allclose(p.std() ** 2, variance)
    model = np.sum((5 * weights * means).reshape(7, 5, 3), axis=2).var(axis=1)
    np.testing.assert_allclose(p.uncertainty().T, [variance - model, model, np.zeros(7)])


def test_quantiles_invert_the_cdf():
    p, levels = mixture()[0], np.array([1e-6, 0.05, 0.5, 0.999])
    np.testing.assert_allclose(p.cdf(p.quantile(levels)), np.tile(levels, (7, 1)).T, rtol=1e-6)


def test_count_quantiles_agree_with_scipy():
    outputs = np.random.default_rng(0).normal(1.5, 1.5, (1, 200, 2))
    p, (mean, shape) = (
        Prediction.from_outputs(families.NegativeBinomial(), outputs),
        np.exp(outputs[0].T),
    )
    for q in (0.05, 0.5, 0.95):
        np.testing.assert_array_equal(
            p.quantile(q), stats.nbinom.ppf(q, shape, shape / (shape + mean))
        )


@pytest.mark.parametrize("draws, tolerance", [(5, 1e-9), (200, 2e-3)])
def test_crps_agrees_with_scoringrules(draws, tolerance):
    p, weights, means, sds = mixture(draws)
    y = np.linspace(-6, 3, 7)
    np.testing.assert_allclose(
        p.crps(y), scoringrules.crps_mixnorm(y, means, sds, weights), tolerance
    )


def test_crps_of_counts_agrees_with_scoringrules():
    p = Prediction.from_outputs(families.NegativeBinomial(), np.log([[[6.0, 2.0]] * 3]))
    y = np.array([0.0, 5, 30])
    np.testing.assert_allclose(p.crps(y), scoringrules.crps_negbinom(y, 2, 0.25), rtol=1e-3)


def test_a_counts_crps_is_the_same_beside_a_far_larger_count():
    p = Prediction.from_outputs(families.NegativeBinomial(), np.log([[[2.0, 3.0], [500.0, 3.0]]]))
    y = np.array([2.0, 400])
    np.testing.assert_allclose(p.crps(y), [p[0].crps(2)[0], p[1].crps(400)[0]], rtol=1e-7)
    np.testing.assert_allclose(
        p.crps(y), scoringrules.crps_negbinom(y, 3, mu=np.array([2, 500])), 2e-3
    )


def test_a_count_cannot_be_a_fraction_or_negative():
    p = Prediction.from_outputs(families.NegativeBinomial(), np.zeros((1, 1, 2)))
    np.testing.assert_allclose(p.log_prob([2.5, -1, 2])[:, 0], [-np.inf, -np.inf, np.log(1 / 8)])


def test_a_users_subclass_changes_nothing_and_no_rows_can_be_shown():
    class Mine(Prediction):
        pass

    assert repr(mixture()[0][:0]) == "Prediction of y for 0 rows"


def test_samples_follow_the_cdf():
    p = mixture()[0][2]
    assert stats.kstest(p.sample(4000)[:, 0], lambda y: p.cdf(y[:, None])[:, 0]).pvalue > 0.001


def test_modes_are_peaks_and_not_components():
    two = single([-3, 2, 2.2], [0.5, 0.5, 0.5], [0.3, 0.35, 0.35]).modes()
    np.testing.assert_allclose(two[["value", "weight"]], [[-3, 0.3], [2.1, 0.7]], atol=0.01)
    one = single([-0.5, 0.5], [1, 1], [0.5, 0.5]).modes()
    np.testing.assert_allclose(one[["value", "weight"]], [[0, 1]], atol=0.01)


def test_modes_agree_with_a_dense_grid():
    p, grid = mixture(2, 300)[0], np.linspace(-6, 6, 6001)
    density, modes = np.exp(p.log_prob(grid[:, None])), p.modes()
    counts = modes.groupby("row").size()
    assert counts.min() == 1 < counts.max()
    for row, own in modes.groupby("row"):
        tops, found = signal.find_peaks(density[:, row], prominence=0)
        assert np.abs(grid[tops, None] - own["value"].to_numpy()).min(axis=0).max() < 0.004
        clear = found["prominences"] > 0.25 * density[tops, row]
        wide = signal.peak_widths(density[:, row], tops)[0] * 0.002 * found["prominences"] > 0.04
        assert np.sum(clear & wide) <= len(own) <= len(tops)


@pytest.mark.parametrize("shape, peaks", [(stats.lognorm(0.8), 1), (stats.bernoulli(0.3), 2)])
def test_fills_give_the_peaks_of_their_distribution(shape, peaks):
    fills = np.tile(shape.ppf((np.arange(32) + 0.5) / 32), 2)
    outputs = np.stack(np.broadcast_arrays(fills, np.log(0.01), 0), -1)[None, :, None]

    class OneRow(Source):
        def blocks(self, rows):
            yield RowBlock.crossed(self.family, outputs, reducible=True)

    source = OneRow(families.GaussianMixture(1), draws=1, fills=64)
    rows = Rows.of(pd.RangeIndex(1), ["x"], np.ones((1, 1), bool), np.zeros((1, 1), bool))
    assert len(NumberPrediction(source, rows, mixture()[0].outcome).modes()) == peaks


def test_several_targets_share_one_joint_mixture():
    family = families.GaussianMixture(2, outputs=2)
    p = Prediction.from_outputs(family, np.array([[[-3, -3, 3, 3, 0, 0, 0, 0, 0, 0.0]]]))
    assert p.log_prob([[3, 3]]) == pytest.approx(np.log(0.5 / (2 * np.pi)))
    assert p.log_prob([[3, -3]]) < -15
    assert {"mean_y0", "upper_y1", "noise_y1"} <= set(p.to_frame())


def test_classes_mix_probabilities_and_not_logits():
    logits = np.random.default_rng(0).normal(0, 3, (6, 4, 3))
    p, shares = (
        Prediction.from_outputs(families.Categorical(3), logits),
        special.softmax(logits, -1),
    )
    np.testing.assert_allclose(p.proba(), shares.mean(axis=0))
    np.testing.assert_allclose(p.uncertainty()["model"], shares.var(axis=0).sum(axis=-1))
    np.testing.assert_allclose(p.uncertainty().sum(axis=1), 1 - (p.proba() ** 2).sum(axis=1))


def test_a_single_draw_claims_no_model_uncertainty():
    p = mixture(draws=1)[0]
    assert p.uncertainty()["model"].isna().all()
    assert np.isnan(p.mean_interval()).all()
    assert np.isfinite(p.interval()).all()


@pytest.mark.parametrize(
    "misuse, cause",
    [
        (lambda p: p.interval(90), "between 0 and 1"),
        (lambda p: p.log_prob(np.zeros(3)), "7 rows"),
        (lambda p: p.from_outputs(families.Gaussian(), np.zeros((4, 2))), r"outputs\[None\]"),
        (lambda p: p.from_outputs(families.Gaussian(), np.full((1, 4, 2), np.nan)), "NaN"),
    ],
)
def test_misuse_is_named(misuse, cause):
    with pytest.raises(HowsureError, match=cause):
        misuse(mixture()[0])
