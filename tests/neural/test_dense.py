"""Outputs with a value for each pixel or depth."""

import equinox as eqx
import jax
import numpy as np
import pytest
from scipy import special, stats

import howsure
from howsure import HowsureError, Prediction
from howsure.families import Bernoulli, Categorical, Gaussian, GaussianMixture, PointEstimate


def test_classes_come_back_in_the_outputs_shape():
    rng = np.random.default_rng(0)
    logits, y = rng.normal(size=(6, 4, 3, 5, 7)), rng.integers(3, size=(4, 5, 7)).astype(float)
    y[0, 1] = np.nan
    p, each = Prediction.from_outputs(Categorical(3), logits, axis=2), special.softmax(logits, 2)
    np.testing.assert_allclose(p.proba(), each.mean(axis=0))
    np.testing.assert_allclose(p[[3, 1]].draws(6), each[:, [3, 1]])
    np.testing.assert_allclose(p.uncertainty()["model"], each.var(axis=0).sum(axis=1))
    np.testing.assert_allclose(p.proba_interval()[1], each.max(axis=0))
    np.testing.assert_allclose(p.at_least(1).proba()[:, 0], each.mean(axis=0)[:, 0])
    of_truth = np.sum(each.mean(axis=0) * (y[:, None] == np.arange(3)[:, None, None]), axis=1)
    np.testing.assert_allclose(np.exp(p.log_prob(y)), np.where(np.isnan(y), np.nan, of_truth))
    assert p.to_frame().loc[(2, 4, 6), "probability_1"] == p.proba()[2, 1, 4, 6]
    np.testing.assert_array_equal(p.plot(2).images[0].get_array(), p.proba()[2].argmax(axis=0))


def test_numbers_come_back_in_the_outputs_shape():
    rng = np.random.default_rng(0)
    outputs, y = rng.normal(size=(1, 4, 9, 2)), rng.normal(size=(4, 9))
    p = Prediction.from_outputs(Gaussian(), outputs)
    exact = stats.norm(outputs[0, ..., 0], np.exp(outputs[0, ..., 1]))
    np.testing.assert_allclose(
        [p.mean(), p.std(), p.cdf(y)], [exact.mean(), exact.std(), exact.cdf(y)]
    )
    np.testing.assert_allclose(p.interval(0.8), exact.interval(0.8))
    np.testing.assert_allclose(p.quantile([0.1, 0.9]), exact.interval(0.8))
    np.testing.assert_allclose(p.log_prob(y[..., None]), exact.logpdf(y))
    assert np.abs((p.sample(400).mean(axis=0) - exact.mean()) / exact.std()).max() < 4 / 20
    np.testing.assert_allclose(p.plot(1).lines[0].get_ydata(), exact.mean()[1])

    two = rng.normal(size=(1, 4, 5, 9))
    p = Prediction.from_outputs(GaussianMixture(1, outputs=2), two, axis=2)
    exact, y = stats.norm(two[0, :, :2], np.exp(two[0, :, 2:4])), rng.normal(size=(4, 2, 9))
    np.testing.assert_allclose(p.interval(0.8), exact.interval(0.8))
    np.testing.assert_allclose(p.log_prob(y), exact.logpdf(y).sum(axis=1))


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda: Prediction.from_outputs(Gaussian(), np.zeros((1, 4, 2, 9))), "axis=-2"),
        (lambda: Prediction.from_outputs(Categorical(4), np.full((1, 3, 4), 0.25)), "twice"),
        (
            lambda: Prediction.from_outputs(Gaussian(), np.zeros((1, 4, 9, 2))).cdf(np.eye(9, 4)),
            r"\(4, 9\)",
        ),
        (lambda: Gaussian().nll(np.zeros((4, 9, 2)), np.zeros((9, 4))), "must agree"),
        (
            lambda: howsure.evaluate(
                Prediction.from_outputs(Gaussian(), np.zeros((1, 4, 9, 2))),
                np.eye(4, 9),
                by=np.eye(4, 9),
            ),
            "one label for each row",
        ),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(HowsureError, match=message):
        mistake()


def test_outputs_that_look_like_a_sigmoids_get_a_warning():
    logits = np.random.default_rng(0).normal(size=(2, 50, 1))
    Prediction.from_outputs(Bernoulli(), logits)  # a warning would fail the test
    with pytest.warns(howsure.HowsureWarning, match="squashed twice"):
        Prediction.from_outputs(Bernoulli(), special.expit(logits))


@pytest.mark.parametrize("depths, tolerance", [(20, 0.15), (1500, 0.3)])
def test_evaluate_scores_every_element_and_resamples_whole_rows(depths, tolerance):
    """The tolerance is three standard errors of a width from 500 repeats, or from about 100."""
    rng = np.random.default_rng(0)
    y = rng.normal(size=(60, 1)) + rng.normal(0, 0.1, (60, depths))  # a well's errors go together
    y[:, 3] = np.nan
    result = howsure.evaluate(
        Prediction.from_outputs(PointEstimate(sd=1), np.zeros((1, 60, depths))), y
    )
    by_well, mae = np.nanmean(np.abs(y), axis=1), result.scores.loc["mae"]
    assert mae["estimate"] == pytest.approx(by_well.mean())
    width = 2 * 1.96 * by_well.std() / np.sqrt(60)
    assert mae["upper"] - mae["lower"] == pytest.approx(width, rel=tolerance)
    assert f"60 rows with {60 * (depths - 1):,} elements" in result.sentences()[0]


def convolution(outputs, key):
    """From (1, depths) to (outputs, depths)."""
    return eqx.nn.Conv1d(1, outputs, 3, padding=1, key=key)


class Recurrent(eqx.Module):
    """From (depths, 1) to (depths, outputs), and its last state."""

    head: eqx.nn.Linear

    def __init__(self, outputs, key):
        self.head = eqx.nn.Linear(1, outputs, key=key)

    def __call__(self, x):
        last, states = jax.lax.scan(lambda state, own: (state / 2 + own,) * 2, x[0] * 0, x)
        return jax.vmap(self.head)(states), last


def test_equinox_learns_a_number_at_each_depth(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 12, 1))
    truth = 50 + 2 * X[..., 0] @ np.triu(0.5 ** np.abs(np.arange(12) - np.arange(12)[:, None]))
    y = truth + rng.normal(size=truth.shape)
    cores = np.where(rng.random((200, 12)) < 0.3, np.nan, y[:200])
    cores[5], cores[6], weights = np.nan, 0, np.arange(200) != 6
    model = howsure.NeuralRegressor(network=Recurrent, members=2, components=1, steps=800)
    p = model.fit(X[:200], cores, weights).predict_dist(X[200:])
    assert np.sqrt(np.mean((p.mean() - truth[200:]) ** 2)) < 0.15
    assert p.std().mean() == pytest.approx(1, rel=0.13)  # three standard errors, from 280 held out
    errors = y[200:] - p.mean()
    assert model.score(X[200:], y[200:]) == pytest.approx(1 - np.mean(errors**2) / y[200:].var())
    shifted = model.recalibrate(X[200:], y[200:] + 3).predict(X[200:])
    assert shifted.mean() == pytest.approx(y[200:].mean() + 3, abs=0.02)

    model.save(path := tmp_path / "model")
    again = howsure.load(path, network=Recurrent)
    np.testing.assert_array_equal(again.predict(X[250:251]), p.mean()[50:51])
    with pytest.raises(HowsureError, match=r"a row of y has \(11,\)"):
        model.fit(X, y[:, 1:])


def test_equinox_learns_a_class_at_each_depth():
    rng, names = np.random.default_rng(0), np.array(["coal", "sand", "shale"])
    X = rng.normal(size=(900, 1, 3))  # as many depths as classes, so that shapes cannot tell
    logits = X * np.array([-1, 0, 1])[:, None]
    y = names[np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)]
    model = howsure.NeuralClassifier(network=convolution, members=2, steps=600)
    proba = model.fit(X, y[:, None]).predict_proba(X)
    assert np.abs(proba - special.softmax(logits, axis=1)).mean() < 0.04
    np.testing.assert_array_equal(model.predict(X), names[proba.argmax(axis=1)])
    assert model.score(X, y) == pytest.approx(np.mean(model.predict(X) == y))
    result = howsure.evaluate(model, X[:40], y[:40], by=np.arange(40) < 15)
    of_truth = np.sum(proba * (y[:, None] == names[:, None]), axis=1)[:40]
    assert result.scores.loc["log_loss", "estimate"] == pytest.approx(-np.log(of_truth).mean())
    assert result.subgroups.loc[(True, "auc"), "rows"] == 15
