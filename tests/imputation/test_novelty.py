"""Novelty, on inputs that no Gaussian describes."""

import numpy as np
import pandas as pd
import pytest

import howsure
from tests import oracles


def people(rng, rows):
    """With skew, a pile at zero, a rare level and a rare yes."""
    height = rng.normal(170, 10, rows)
    return pd.DataFrame(
        {
            "height": height,
            "weight": (height / 100) ** 2 * rng.normal(24, 1.5, rows),
            "cost": (rng.random(rows) < 0.3) * np.exp(rng.normal(5, 1, rows)),
            "blood": rng.choice(["O", "A", "AB"], rows, p=[0.5, 0.48, 0.02]),
            "twin": rng.random(rows) < 0.03,
        }
    )


@pytest.fixture(scope="module", params=[300, 3000])
def model(request):
    rng = np.random.default_rng(0)
    X = people(rng, request.param)
    return howsure.BayesianClassifier().fit(oracles.blanked(rng, X, 0.1), rng.random(len(X)) < 0.3)


def test_at_most_one_familiar_row_in_100_is_named_whichever_answers_it_gives(model):
    rng = np.random.default_rng(1)
    X = people(rng, 4000)
    subsets = [["cost"], ["twin", "blood"], ["height", "weight"], ["cost", "height"], list(X)]
    for rows in [oracles.blanked(rng, X, 0.5), *(X[names] for names in subsets)]:
        named = model.predict_dist(rows).to_frame()["unfamiliar"] == "(unusual combination)"
        assert named.mean() < 0.01, list(rows)


def test_it_is_a_share_of_familiar_rows(model):
    novelty = model.predict_dist(people(np.random.default_rng(1), 4000)).novelty()
    error = 0.5 / np.sqrt(model.model_.cohort.rows)
    for share in (0.25, 0.5, 0.9):
        assert np.mean(novelty < share) == pytest.approx(share, abs=0.05 + 3 * error)


def test_ordinary_answers_that_do_not_go_together_are_named(model):
    rows = [{"height": 190, "weight": 55}, {"height": 190}, {"weight": 55}, {}]
    prediction = model.predict_dist(rows)
    frame = prediction.to_frame()
    assert frame["unfamiliar"].tolist() == ["(unusual combination)", "", "", ""]
    assert frame["novelty"][0] > 0.999 and frame["novelty"][3] == 0
    np.testing.assert_allclose(prediction[1:3].novelty(), frame["novelty"][1:3])
    np.testing.assert_allclose(model.predict_dist(rows[1]).novelty(), frame["novelty"][1])
