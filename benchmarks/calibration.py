"""Simulation-based calibration of the Bayesian model's default priors and curves."""

from benchmarks.common import show
from tests.simulated_priors import departures

STUDIES = 400
CASES = {
    "bernoulli": {},
    "ordinal": {"family": "ordinal"},
    "negative_binomial, sparse, groups": {
        "family": "negative_binomial",
        "sparse": True,
        "grouped": True,
    },
    "transformation, with a floor and a spread": {"family": "transformation"},
    "proportional_hazards, groups": {"family": "proportional_hazards", "grouped": True},
    "bernoulli, true slopes twice the prior's": {"slopes_times": 2},
    "bernoulli, true curves ten times the prior's": {"curves_times": 10},
}


def ranks():
    """The largest departures of the true values' ranks from uniform, in standard errors."""
    lines = {}
    for name, settings in CASES.items():
        found = departures(STUDIES, **settings).abs()
        lines[name] = {"quantities": len(found), **found.max().to_dict()}
    show(lines, 2)


PARTS = [ranks]
