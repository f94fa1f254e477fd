"""Errors that go together within a well, and along its depth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter

import howsure

pytestmark = pytest.mark.filterwarnings("ignore:The outcome is all but given away")

OFFSET, NOISE, STEP = 0.03, 0.01, 0.5


def wells(rng, count, rows, offset=OFFSET, correlation=0.0, prefix="old"):
    """Porosity has an offset for each well, and noise that is an autoregression along depth."""
    shocks = rng.normal(0, NOISE, (count, rows))
    shocks[:, 1:] *= np.sqrt(1 - correlation**2)
    noise = lfilter([1], [1, -correlation], shocks) + rng.normal(0, offset, (count, 1))
    X = pd.DataFrame(
        {
            "well": np.repeat([f"{prefix} {place}" for place in range(count)], rows),
            "depth": np.tile(2000 + STEP * np.arange(rows), count),
            "impedance": rng.uniform(5000, 9000, count * rows),
        }
    )
    return X, pd.Series(0.6 - X["impedance"] / 20_000 + noise.ravel(), name="porosity")


def regressor(method, **settings):
    if method == "bayes":
        return howsure.BayesianRegressor(family="gaussian", **settings)
    return howsure.NeuralRegressor(members=4, steps=500, **settings)


def held_share(averages, y, by):
    truth = y.groupby(by).mean()
    return np.mean((averages["lower"] <= truth) & (truth <= averages["upper"]))


@pytest.mark.parametrize("method", ["bayes", "neural"])
def test_a_wells_offset_is_model_and_not_noise(method):
    rng = np.random.default_rng(0)
    X, y = wells(rng, 40, 50)
    model = regressor(method, group="well").fit(X.drop(columns="depth"), y)
    new, truth = wells(rng, 200, 20, prefix="new")
    prediction = model.predict_dist(new)
    sds = np.sqrt(prediction.uncertainty().mean())
    assert sds["noise"] == pytest.approx(NOISE, rel=0.25)
    assert sds["model"] == pytest.approx(OFFSET, rel=3 / np.sqrt(2 * 40))
    # The error of an sd from 40 wells moves the coverage by 0.04, and 200 new wells by 0.02.
    assert held_share(prediction.average(by=new["well"]), truth, new["well"]) > 0.9 - 3 * 0.045


@pytest.fixture(scope="module", params=["bayes", "neural"])
def along(request):
    X, y = wells(np.random.default_rng(0), 12, 400, offset=0, correlation=0.9)
    return regressor(request.param, group="well", along="depth").fit(X, y)


def test_a_zones_range_is_that_of_an_autoregression(along):
    X, _ = wells(np.random.default_rng(1), 1, 40, prefix="new")
    lags = np.abs(np.subtract.outer(np.arange(40), np.arange(40)))
    width = 2 * stats.norm.ppf(0.95) * NOISE * np.sqrt(np.mean(0.9**lags))
    average = along.predict_dist(X).average().iloc[0]
    # Independent rows would give a quarter of it. The training rows are worth 250 such.
    assert average["upper"] - average["lower"] == pytest.approx(width, rel=0.25)
    assert average["mean"] == pytest.approx(along.predict(X).mean())


def test_samples_run_along_each_well_in_any_order_of_rows(along):
    X, _ = wells(np.random.default_rng(1), 2, 30, prefix="new")
    shuffled = X.sample(frac=1, random_state=0)
    samples = pd.DataFrame(along.predict_dist(shuffled).sample(4000), columns=shuffled.index)
    # Of ranks, as a briefly trained mixture keeps a faint, wide component.
    correlations = samples.sort_index(axis=1).corr("spearman").to_numpy()
    new, y = wells(np.random.default_rng(2), 1, 20_000, offset=0, correlation=0.9, prefix="new")
    errors = (y - along.predict(new)).rank()
    for lag, tolerance in ((1, 0.04), (10, 0.15)):
        found = np.diag(correlations[:30, :30], lag).mean()
        assert found == pytest.approx(errors.autocorr(lag), abs=tolerance)
    assert np.abs(correlations[:30, 30:].mean()) < 0.1


def test_a_rows_samples_keep_its_own_distribution(along):
    X, _ = wells(np.random.default_rng(1), 1, 30, prefix="new")
    X.loc[7, "impedance"] = np.nan
    prediction = along.predict_dist(X)
    samples = prediction.sample(4000)
    for row in (7, 8):
        levels = along.predict_dist(X[row : row + 1]).cdf(samples[:, row, None]).ravel()
        assert stats.kstest(levels, "uniform").statistic < 0.04


def test_net_to_gross_covers(along):
    X, y = wells(np.random.default_rng(1), 150, 40, offset=0, correlation=0.9, prefix="new")
    averages = along.predict_dist(X).at_least(0.25).average(by=X["well"])
    assert held_share(averages, y >= 0.25, X["well"]) > 0.9 - 3 * np.sqrt(0.09 / 150)


def test_a_saved_model_samples_alike(along, tmp_path):
    X, _ = wells(np.random.default_rng(1), 2, 10, prefix="new")
    along.save(tmp_path / "wells.howsure")
    loaded = howsure.load(tmp_path / "wells.howsure")
    np.testing.assert_allclose(*(own.predict_dist(X).sample(5) for own in (loaded, along)), 1e-5)


def test_fit_points_out_like_errors_and_no_others():
    X, y = wells(np.random.default_rng(0), 1, 600, correlation=0.9)
    with pytest.warns(howsure.HowsureWarning) as notes:
        regressor("bayes").fit(X[["impedance"]], y)
    assert any("Neighbouring rows have like errors" in str(note.message) for note in notes)
    for order in (np.random.default_rng(0).permutation(600), np.argsort(y)):
        regressor("bayes").fit(X[["impedance"]].iloc[order], y.iloc[order])  # a warning would fail


def test_zones_need_a_label_for_each_row(along):
    X, _ = wells(np.random.default_rng(1), 1, 4)
    prediction = along.predict_dist(X)
    assert prediction.average(by=["b", "a", None, "a"]).index.tolist() == ["a", "b"]
    with pytest.raises(howsure.HowsureError, match="one label for each of the 4 rows"):
        prediction.average(by="zone")


def test_a_track_shows_one_well_down_the_page(along):
    X, _ = wells(np.random.default_rng(1), 2, 20, prefix="new")
    prediction = along.predict_dist(X)
    with pytest.raises(howsure.HowsureError, match="one group"):
        prediction.plot()
    ax = prediction.plot(X["well"] == "new 1")
    means, depths = ax.lines[0].get_data()
    assert ax.yaxis_inverted() and ax.get_ylabel() == "depth"
    np.testing.assert_allclose(depths, X["depth"][20:])
    np.testing.assert_allclose(means, prediction.mean()[20:], rtol=1e-5)


def test_a_track_marks_two_peaks_where_there_are_two():
    family = howsure.families.GaussianMixture(2)
    outputs = [[[0.0, apart, -2.0, -2.0, 0.0, 0.0] for apart in (0.0, 3.0, 0.0)]]
    ax = howsure.Prediction.from_outputs(family, outputs).plot()
    ax.figure.canvas.draw()
    np.testing.assert_allclose(
        sorted(ax.collections[-1].get_offsets().tolist()), [[1, 0], [1, 3]], atol=0.02
    )


@pytest.mark.parametrize("ordered", [True, False])
def test_runs_of_a_class_do_not_depend_on_its_spelling(ordered):
    X, y = wells(np.random.default_rng(0), 1, 1500, offset=0, correlation=0.97)
    level = pd.qcut(y + X["impedance"] / 20_000, 3, labels=False)
    found = []
    for names in (["a", "b", "c"], ["low", "mid", "high"]):
        classes = pd.Series(pd.Categorical.from_codes(level, names, ordered))
        model = howsure.BayesianClassifier(along="depth", smooth=False)
        prediction = model.fit(X[["depth", "impedance"]], classes).predict_dist(X[:60])
        found.append(prediction.average().loc["all"].loc[names, "upper"])
        shares = (prediction.sample(4000)[:, 0, None] == model.classes_).mean(axis=0)
        np.testing.assert_allclose(shares, prediction.proba()[0], atol=0.025)
    np.testing.assert_allclose(*found, atol=0.06)
    assert found[0].min() > 0.55  # independent rows would give 0.43
    colours = {tuple(band.get_facecolor()[0]) for band in prediction.plot().collections}
    assert len(colours) == 3


def test_each_target_of_a_network_has_its_own_well_effect():
    rng = np.random.default_rng(0)
    X, y = wells(rng, 40, 30)
    y = pd.DataFrame({"porosity": y, "water": rng.normal(0, 50, len(y))})
    model = regressor("neural", group="well", components=1).fit(X.drop(columns="depth"), y)
    new, _ = wells(rng, 30, 10, prefix="new")
    prediction = model.predict_dist(new)
    sds = np.sqrt(prediction.uncertainty().mean())
    assert sds["model_porosity"] == pytest.approx(OFFSET, rel=3 / np.sqrt(2 * 40))
    assert sds["model_water"] < 0.4 * sds["noise_water"]
    # From 32 draws, a correlation between two wells has an sd of 0.18.
    correlations = np.corrcoef(prediction.draws(32)[:, ::10, 0].T) - np.eye(30)
    assert correlations.max() < 4 * 0.18


def test_blank_depths_do_not_hide_errors_that_run_along():
    rng = np.random.default_rng(0)
    X, y = wells(rng, 4, 400, offset=0, correlation=0.9)
    X["depth"] = X["depth"].mask(rng.random(len(X)) < 0.2)
    model = regressor("bayes", group="well", along="depth").fit(X, y)
    assert model.model_.dependence.noise.shares.sum() > 0.9


def test_zones_in_another_order_are_matched_by_index(along):
    X, _ = wells(np.random.default_rng(1), 2, 4)
    prediction = along.predict_dist(X)
    pd.testing.assert_frame_equal(
        prediction.average(X["well"][::-1]), prediction.average(X["well"])
    )
