import json
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import is_regressor

import howsure
from howsure import HowsureError
from howsure.saved import container
from howsure.scales import Scale
from tests import oracles
from tests.files import keep_models

SAVED = sorted(keep_models.FOLDER.glob("*/*.howsure"))
PAIRS_ERROR = 0.25 / np.sqrt(128)  # in sds; strata leave under a quarter of a plain sample's error


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_models_of_every_format_give_the_answers_they_gave(path):
    model, pinned = keep_models.load(path), json.loads(path.with_suffix(".json").read_text())
    facts = keep_models.facts(model)
    facts["settings"] = {name: facts["settings"][name] for name in pinned["facts"]["settings"]}
    assert facts == pinned["facts"]
    tables = keep_models.answers(model)
    if path.parent.name == "format1" and is_regressor(model):
        tables = _with_unfloored_moments(tables, model)
    for name, found in tables.items():
        expected = pd.DataFrame(**pinned["tables"][name])
        found = found[expected.columns]  # later releases may add some
        expected = expected.astype(found.dtypes).rename_axis(found.index.name)
        for column, error in _monte_carlo_errors(name, tables).items():
            rows = tables["frame"]["blanks"] > 0
            assert ((found[column] - expected[column]).abs() <= error)[rows].all(), (name, column)
            expected.loc[rows, column] = found.loc[rows, column]
        pd.testing.assert_frame_equal(found, expected, rtol=1e-5, atol=1e-6, obj=name)


def _with_unfloored_moments(tables, model):
    """Format 1 gave the intervals of an outcome with a floor at 0, and the moments of one
    without."""
    outcome = model.model_.outcome
    model.model_ = replace(
        model.model_, outcome=replace(outcome, scales=(Scale(),) * len(outcome.names))
    )
    unfloored = keep_models.answers(model)
    intervals = tables["frame"].filter(regex="^(lower|upper)")
    return unfloored | {"frame": unfloored["frame"].assign(**intervals)}


def test_a_format_1_outcome_that_was_never_negative_has_a_floor():
    model = keep_models.load(keep_models.FOLDER / "format1/dates.howsure")
    p = model.predict_dist({"age": -100})
    assert 0.1 < p.cdf(0)[0] < 0.9
    assert p.mean()[0] == pytest.approx(p.sample(40_000).mean(), abs=4 * p.std()[0] / 200)


def _monte_carlo_errors(name, tables):
    """By column, for the few answers about blanks that rest on a sample which is not saved."""
    found = tables[name]
    if name == "ask_next":  # a variance, from 256 fills
        return {column: np.sqrt(2 / 256) * found[column] for column in found}
    if name == "log_prob":  # from 128 pairs of a fill and a draw, as are the quantiles below
        return {"log_prob": PAIRS_ERROR}
    frame = found.filter(regex="^(lower|upper)") if name == "frame" else []
    return {column: PAIRS_ERROR * found["sd" + column[5:]] for column in frame}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_saving_a_loaded_model_again_loses_nothing(path, tmp_path):
    model = keep_models.load(path)
    model.save(tmp_path / path.name)
    again = keep_models.load(tmp_path / path.name)
    assert keep_models.facts(again) == keep_models.facts(model)
    again.save(tmp_path / "twice")
    assert _header(tmp_path / "twice") == _header(tmp_path / path.name)
    if hasattr(model, "predict"):
        rows = keep_models.ARRAYS if getattr(model, "network", None) else keep_models.ROWS
        pd.testing.assert_frame_equal(*(m.predict_dist(rows).to_frame() for m in (again, model)))


def test_stored_scores_and_wording_survive_the_upgrade(run):
    folder = keep_models.FOLDER / "format1"
    shown, _ = run("show", folder / "risk.howsure")
    assert re.search(r"Scores on 300 rows.*\nlog_loss +0\.\d+ +0\.\d+ +0\.\d+", shown, re.DOTALL)
    wording = howsure.load(folder / "dates.howsure").model_.wording
    assert (wording.title, wording.labels, wording.units) == (
        "Score",
        {"age": "Age"},
        {"age": "years"},
    )


def test_the_docs_name_every_key_and_kind_of_the_present_format():
    documented = set(
        re.findall(r"`(\w+)`", (Path(__file__).parents[2] / "docs/format.md").read_text())
    )
    by_users_names = {
        "settings",
        "left_out",
        "blank_codes",
        "labels",
        "units",
        "constants",
        "draws",
        "unshrunk",
    }

    def words(part):
        if isinstance(part, list):
            return set().union(*map(words, part))
        if not isinstance(part, dict):
            return set()
        inner = [value for key, value in part.items() if key not in by_users_names]
        return {*part, part.get("kind", "kind")} | words(inner)

    for path in (keep_models.FOLDER / f"format{container.FORMAT}").glob("*.howsure"):
        header = _header(path)
        assert {*header} | words(json.loads(header["content"])) <= documented, path.stem


def test_the_present_format_has_its_saved_models():
    assert f"format{container.FORMAT}" in {path.parent.name for path in SAVED}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_size_does_not_grow_with_the_rows(tmp_path):
    for rows in (200, 10_000):
        howsure.BayesianClassifier(draws=50).fit(*oracles.cohort(rows, 3, 0.2)).save(
            tmp_path / str(rows)
        )
    assert (tmp_path / "10000").stat().st_size < 1.01 * (tmp_path / "200").stat().st_size


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged") / "model"


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 8000) | st.integers(0), st.binary(max_size=2), st.sampled_from([0, 1, 2, 10**9])
)
def test_a_damaged_file_never_loads_as_another_model(scratch, place, inserted, removed):
    original = (keep_models.FOLDER / "format1" / "mdn.howsure").read_bytes()
    scratch.write_bytes(original)
    expected, place = _content(scratch), place % len(original)
    scratch.write_bytes(original[:place] + inserted + original[place + removed :])
    try:
        assert _content(scratch) == expected
    except HowsureError as error:
        assert str(scratch) in str(error)


def _content(path):
    howsure.load(path).save(path.with_suffix(".again"))
    return _header(path.with_suffix(".again"))


def _header(path):
    with safetensors.safe_open(path, "numpy") as file:
        return file.metadata()


def test_a_newer_format_asks_for_an_upgrade(models, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT", 99)
        models["bayes risk"].save(tmp_path / "model")
    with pytest.raises(HowsureError, match=r"format 99.*Upgrade"):
        howsure.load(tmp_path / "model")


def test_a_file_cannot_name_a_class_of_its_choosing(tmp_path):
    container.write(tmp_path / "model", {"kind": "Path", "settings": {}})
    with pytest.raises(HowsureError, match="not a howsure model"):
        howsure.load(tmp_path / "model")


def test_an_enormous_file_is_refused_unread(tmp_path):
    with (tmp_path / "model").open("wb") as stream:
        stream.truncate(container.MOST_BYTES + 1)
    with pytest.raises(HowsureError, match="larger than a model can be"):
        howsure.load(tmp_path / "model")


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file(models, tmp_path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    (path := Path(tmp_path, "model")).write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        models["bayes risk"].save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_the_posterior_survives(models, tmp_path):
    models["bayes score"].save(tmp_path / "model")
    for name, draws in howsure.load(tmp_path / "model").posterior_.items():
        np.testing.assert_array_equal(draws, models["bayes score"].posterior_[name])
