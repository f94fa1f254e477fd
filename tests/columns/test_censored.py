"""How censored outcomes are read."""

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import howsure
from howsure import HowsureError, censored
from howsure.columns.outcome import on_latent_scale
from tests.conftest import follow_up


def read(y, **settings):
    outcomes = howsure.BayesianRegressor(**settings).read_outcomes(y, None, len(y), [])
    ends = np.column_stack([outcomes.observed.lower, outcomes.observed.upper])
    return outcomes.outcome, ends, outcomes.observed


@pytest.mark.parametrize(
    "event",
    [
        [True, False, True, None, True],
        [1, 0, 1.0, nan, 1],
        ["Yes", "no ", "y", "", "TRUE"],
        pd.array([True, False, True, None, True], dtype="boolean"),
        pd.Categorical(["yes", "no", "yes", None, "yes"]),
    ],
)
def test_an_event_in_whole_weeks_lies_in_the_week_before(event):
    outcome, ends, _ = read(censored(pd.Series([14, 21, 28, 7, nan], name="days"), event))
    assert_array_equal(ends, [[7, 14], [21, inf], [21, 28], [nan, nan], [nan, nan]])
    assert (outcome.name, outcome.is_time, outcome.follow_up) == ("days", True, 28)
    assert outcome.scales[0].bounds.edges == (0, 28)


def test_only_events_at_time_0_are_in_the_floor_and_none_is_in_the_ceiling():
    outcome, _, observed = read(censored([0, 0, 1, 3, 3], [1, 0, 1, 1, 0]))
    latent, _ = on_latent_scale(observed, outcome.scales)
    assert_allclose(latent.lower[:, 0], [-inf, 0, 0, 2, 3], atol=1e-30)
    assert_array_equal(latent.upper[:, 0], [0, inf, 1, 3, inf])

    outcome, _, observed = read(censored([np.e, np.pi], [0, 1]))
    latent, _ = on_latent_scale(observed, outcome.scales)
    assert latent.lower[1] == latent.upper[1] == pytest.approx(np.pi)


def test_steps_meet_exactly():
    _, ends, _ = read(censored(np.float32([0.2, 0.3, 0.7]), [1, 1, 0]))
    assert_array_equal(ends, [[0.1, 0.2], [0.2, 0.3], [0.7, inf]])


def test_an_array_as_scikit_survival_has_it_is_a_time():
    y = np.array([(True, 3), (False, 5)], dtype=[("Status", bool), ("Survival_in_days", int)])
    outcome, ends, _ = read(y)
    assert outcome.name == "Survival_in_days"
    assert_array_equal(ends, [[2, 3], [5, inf]])


def test_intervals_are_times_only_if_some_are_open_above():
    lower = pd.Series([nan, 2, 4, nan], name="lead_low")
    upper = pd.Series([2, 5, 4, inf], name="lead_high")
    outcome, ends, _ = read(censored(lower=lower, upper=upper))
    assert (outcome.name, outcome.is_time) == ("lead", False)
    assert_array_equal(ends, [[-inf, 2], [2, 5], [4, 4], [nan, nan]])

    outcome, ends, _ = read(censored(lower=lower.fillna({3: 6}), upper=upper))
    assert outcome.is_time
    assert_array_equal(ends, [[0, 2], [2, 5], [3, 4], [6, inf]])


def test_a_limit_in_a_cell_is_censored_and_makes_no_floor():
    outcome, ends, _ = read(["<2.0"] * 30 + ["2.0"] * 30 + ["2.1"] * 20 + ["≥ 9", "<=3"])
    assert_allclose(ends[[0, 30, -2, -1]], [[-inf, 2], [2, 2], [9, inf], [-inf, 3]])
    assert ends[0, 1] < 2
    assert (outcome.is_time, outcome.scales[0].bounds.low) == (False, 0)


def test_a_declared_code_blanks_a_time():
    y = censored(pd.Series([3, 999, 5], name="days"), [1, 0, 0])
    assert_array_equal(read(y, blank={"days": [999]})[1], [[2, 3], [nan, nan], [5, inf]])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: censored([1, 2], [1, 2]), "holds '1', '2', which does not say"),
        (lambda: censored([1, 2], ["dead", "alive"]), "Recode it as 1 or yes"),
        (lambda: censored([1, -2], [1, 0]), r"negative in 1 of 2 rows \(row 1: -2\)"),
        (lambda: censored([1, inf], [1, 0]), "infinity"),
        (lambda: censored(pd.to_datetime(["2020-01-01"]), [1]), "holds dates"),
        (lambda: censored([">3"], [1]), "holds a limit"),
        (lambda: censored([1, 2], [1]), "time has 2 rows, and event has 1"),
        (lambda: censored([1, 2]), "either time and event"),
        (lambda: censored(lower=[1, 5], upper=[2, 4]), "above the upper end"),
        (lambda: read(censored([1, 2], [0, 0])), "No row of 'time' had the event"),
        (lambda: read(censored([1, 2], [1, 0]), bounds=(0, 5)), "takes no other bounds"),
        (
            lambda: howsure.BayesianClassifier().fit([[1], [2]], censored([1, 2], [1, 0])),
            "A classifier cannot learn a censored outcome",
        ),
    ],
)
def test_bad_outcomes_are_refused(make, message):
    with pytest.raises(HowsureError, match=message):
        make()


def test_a_status_among_the_inputs_is_pointed_out():
    X, y = follow_up(200)
    notes = howsure.BayesianRegressor()._training(X.assign(ill=y["relapse"]), y, None).notes
    assert "all but given away by 'ill'." in " ".join(notes)
