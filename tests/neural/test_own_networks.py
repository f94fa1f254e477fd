import multiprocessing
import runpy
from pathlib import Path

import equinox as eqx
import jax
import numpy as np
import pytest

import howsure
from howsure import HowsureError, NeuralClassifier, NeuralRegressor
from howsure.neural import loop
from tests import oracles
from tests.conftest import clinic


def example(name):
    if name.endswith("torch"):
        pytest.importorskip("torch", reason="PyTorch is not installed")
    return runpy.run_path(f"{Path(__file__).parents[2]}/examples/{name}.py")


@pytest.mark.parametrize("framework", ["equinox", "torch"])
def test_the_digits_example(framework):
    found = example(f"digits_{framework}")["results"]["ensemble"]
    assert found["NLL"] < found["NLL of one draw"]
    assert found["AUC for 8s and 9s"] >= 0.9


@pytest.mark.parametrize("framework", ["equinox", "torch"])
def test_the_forecast_example(framework):
    found = example(f"forecast_{framework}")
    assert found["losses"][2] < found["losses"][1] - 0.5
    np.testing.assert_allclose(found["branches"]["value"], [-0.4, 1.6], atol=0.06)
    np.testing.assert_allclose(found["branches"]["weight"], [0.3, 0.7], atol=0.07)


@pytest.mark.parametrize("name", ["layers_torch", "porosity_torch"])
def test_the_dense_examples(name):
    *_, (_, coverage), (_, rise_in_model) = example(name)["results"].items()
    assert 0.87 < coverage < 0.93
    assert rise_in_model > 2


def normalised(outputs, key, width=16):
    first, second = jax.random.split(key)
    layers = [eqx.nn.Linear(3, width, key=first), eqx.nn.BatchNorm(width, "batch", mode="batch")]
    layers += [
        eqx.nn.Lambda(jax.nn.relu),
        eqx.nn.Dropout(0.1),
        eqx.nn.Linear(width, outputs, key=second),
    ]
    return eqx.nn.Sequential(layers)


@pytest.fixture(scope="module")
def fitted():
    X, y = oracles.cohort(1000, 3, family="gaussian")
    return NeuralRegressor(network=normalised, members=2, steps=300).fit(X + 5, y), X + 5, y


def test_batch_norm_learns_its_statistics_and_is_frozen_under_dropout(fitted):
    model, X, y = fitted
    p = model.predict_dist(X)
    assert np.std(p.mean() - y) < 1.05
    assert len(np.unique(p[0].draws(64))) > 16
    np.testing.assert_allclose(model.predict(X[:1]), p.mean()[:1], atol=1e-7)


def test_loading_takes_the_same_function(fitted, tmp_path):
    model, X, _ = fitted
    model.save(path := tmp_path / "model")
    np.testing.assert_array_equal(
        howsure.load(path, network=normalised).predict(X), model.predict(X)
    )
    with pytest.raises(HowsureError, match="Pass the same function"):
        howsure.load(path)
    with pytest.raises(HowsureError, match=r"does not match.*\(16, 3\).*\(8, 3\)"):
        howsure.load(path, network=lambda outputs, key: normalised(outputs, key, 8))


def test_nan_is_refused(fitted):
    with pytest.raises(HowsureError, match=r"NaN or infinity.*first in row 1"):
        fitted[0].predict([[1, 2, 3], [1, np.nan, 3]])


@pytest.mark.parametrize("flag, value", [("enable_x64", True), ("threefry_partitionable", False)])
def test_jaxs_flags_leave_the_masks_alone(fitted, flag, value, tmp_path):
    model, X, _ = fitted
    model.save(path := tmp_path / "model")
    with getattr(jax, flag)(value):
        found = howsure.load(path, network=normalised).predict_dist(X[:5]).draws(64)
    np.testing.assert_array_equal(found, model.predict_dist(X[:5]).draws(64))


@pytest.mark.filterwarnings("ignore:os.fork")
def test_a_forked_worker_gets_an_error_and_does_not_hang(fitted):
    model, X, y = fitted
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for call, arguments in ((model.predict, (X,)), (NeuralRegressor().fit, (X, y))):
            with pytest.raises(HowsureError, match="spawn"):
                pool.apply_async(call, arguments).get(timeout=60)


@pytest.mark.parametrize("last, classes", [(jax.nn.softmax, 3), (jax.nn.sigmoid, 2)])
def test_a_module_that_gives_probabilities_is_refused(last, classes):
    def network(outputs, key):
        return eqx.nn.Sequential([eqx.nn.Linear(2, outputs, key=key), eqx.nn.Lambda(last)])

    with pytest.raises(HowsureError, match="squashed twice"):
        NeuralClassifier(network=network).fit(np.eye(60, 2), np.arange(60) % classes)


def test_logits_that_start_between_0_and_1_are_not_taken_for_probabilities():
    def network(outputs, key):
        layer = eqx.nn.Linear(3, outputs, use_bias=False, key=key)
        return eqx.tree_at(lambda own: own.weight, layer, jax.numpy.abs(layer.weight))

    y = np.arange(60) % 3
    model = NeuralClassifier(network=network, members=2, steps=300).fit(np.eye(3)[y], y)
    assert model.predict(np.eye(3)).tolist() == [0, 1, 2]


def test_new_rows_blanks_columns_and_refits_compile_nothing(models):
    model, (X, _, score) = models["neural score"], clinic(437, seed=3, blank=0.4)
    model.predict(X[:1])
    before = loop.train._cache_size(), loop._forward._cache_size()
    for rows in (X[:3], X, X[["age"]]):
        model.predict_dist(rows).to_frame()
    model.explain(X[:2])
    model.ask_next(X[:2])
    howsure.compare([NeuralRegressor(members=4, steps=20)], X, score, folds=3)
    NeuralRegressor(members=4, steps=20).fit(X.drop(columns="health"), score).predict(X)
    assert (loop.train._cache_size(), loop._forward._cache_size()) == before
