"""The default priors and the curves, by simulation-based calibration."""

import pytest

from tests.simulated_priors import departures

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # of short runs


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"family": "negative_binomial", "sparse": True, "grouped": True},
        {"family": "transformation"},
        {"family": "proportional_hazards"},
    ],
    ids=["defaults", "sparse counts in groups", "transformation", "hazards"],
)
def test_true_values_have_uniform_ranks(settings):
    # About 25 scores, each standard normal: one passes 3.5 by chance in 1 run of 90.
    # `benchmarks.calibration` has many more studies, and so a sharper eye.
    found = departures(30, **settings)
    assert found.abs().max(axis=None) < 3.5, found
