"""Simulation-based calibration (Talts et al. 2018). The tests and the benchmarks share it.

Draw parameters from the prior, and data from these, and fit. If the sampler is right, each true
value's rank among its posterior draws is uniform. The priors here are written from docs/methods.md.
A study is dropped if its outcome is too lopsided to fit, which depends on the data alone, and so
leaves the ranks uniform.

Families with units are left out: their outcome is standardised, so their prior depends on the data.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from howsure.columns import SplineBasis
from tests import oracles

ROWS, BLANK, GROUPS, CURVE_SIZE, SLAB_SD = 80, 0.15, 8, 8, 2.5
LEVELS, GRADES = ["a", "b", "c"], ["low", "middle", "high"]
PROBES = pd.DataFrame({"x": [-1.2, 0.0, 1.2], "z": [0.0, 1.0, -1.0], "level": "a", "grade": "low"})
# The covariance of a block's coefficients, at a scale of 1.
COVARIANCES = {
    "x": np.eye(1),
    "z": np.eye(1),
    "level": 2
    * (np.eye(2) + 1),  # differences of independent effects, each of which has an sd of 2
    "grade": np.array([[2, 2], [2, 4]]),  # a walk of two steps, to an sd of 2
}


def half_cauchy(rng, width, size=None):
    return width * np.abs(rng.standard_cauchy(size))


def horseshoe(rng, width, sizes):
    """The pool's scale, and each block's whitened coefficients. The slab is met by rejection."""
    while True:
        pooled = half_cauchy(rng, width)
        blocks = [pooled * half_cauchy(rng, 1) * rng.standard_normal(size) for size in sizes]
        if rng.random() < np.exp(-sum(block @ block for block in blocks) / (2 * SLAB_SD**2)):
            return pooled, blocks


def people(rng):
    """The complete table, and the one that the model is given."""
    X = pd.DataFrame(oracles.inputs(rng, ROWS, 2), columns=["x", "z"])
    X["level"] = rng.permutation(np.repeat(LEVELS, [40, 24, 16]))
    X["grade"] = pd.Categorical.from_codes(rng.permutation(ROWS) % 3, GRADES, ordered=True)
    return X, X.assign(**oracles.blanked(rng, X[["x", "z"]], BLANK))


def true_function(rng, seen, sparse, slopes_times, curves_times):
    """A draw of the location as a function of a table; and the true values that a fit reports."""
    sizes = [len(covariance) for covariance in COVARIANCES.values()]
    if sparse:
        scale, whitened = horseshoe(rng, 10 / (len(sizes) * np.sqrt(ROWS)), sizes)
    else:
        scale = slopes_times * abs(rng.standard_normal())
        whitened = [scale * rng.standard_normal(size) for size in sizes]
    roots = map(np.linalg.cholesky, COVARIANCES.values())
    x, z, level, grade = (root @ own for root, own in zip(roots, whitened, strict=True))
    _, curves = horseshoe(rng, 0.1 * curves_times, [CURVE_SIZE, CURVE_SIZE])

    numbers = seen[["x", "z"]]
    mean, sd = numbers.mean(), numbers.std(ddof=0)
    bases = [
        SplineBasis.learn(own.dropna(), CURVE_SIZE) for _, own in ((numbers - mean) / sd).items()
    ]
    coef = np.concatenate([x / sd["x"], z / sd["z"], level, grade])

    def columns(X):
        indicators = [X["level"] == k for k in LEVELS[1:]] + [X["grade"] == k for k in GRADES[1:]]
        return np.column_stack([X["x"], X["z"], *indicators]).astype(float)

    intercept = rng.normal(0, 5) - np.nanmean(columns(seen), axis=0) @ coef

    def location(X):
        standardised = ((X[["x", "z"]] - mean) / sd).to_numpy().T
        bends = [own @ basis(x) for own, basis, x in zip(curves, bases, standardised, strict=True)]
        return intercept + columns(X) @ coef + sum(bends)

    return location, {"intercept": intercept, "coef": coef, "prior_scale": scale}


def outcome(rng, location, family):
    """y, or None if it is too lopsided; and the family's own true values."""
    if family == "negative_binomial":
        shape = np.exp(rng.normal(1, 2))
        y = rng.poisson(rng.gamma(shape, np.exp(np.minimum(location, 20)) / shape))
        return y if np.mean(y > 0) > 0.2 and y.max() < 70 else None, {"shape": shape}
    cutpoints = np.cumsum([0, rng.exponential(5)] if family == "ordinal" else [0])
    y = np.searchsorted(cutpoints, location + rng.logistic(size=ROWS))
    counts = np.bincount(y, minlength=len(cutpoints) + 1)
    return y if counts.min() >= 5 else None, {"cutpoints": cutpoints}


def ranks(seed, family="bernoulli", sparse=False, grouped=False, slopes_times=1, curves_times=1):
    """For one study: the share of posterior draws under each true value.

    The last two widen the true priors, to show how wrong a prior must be to be caught.
    """
    rng, y = np.random.default_rng(seed), None
    while y is None:
        X, seen = people(rng)
        location, truth = true_function(rng, seen, sparse, slopes_times, curves_times)
        truth["group_sd"], groups = abs(rng.standard_normal()), np.arange(ROWS) % GROUPS
        effects = grouped * truth["group_sd"] * rng.standard_normal(GROUPS)
        y, own = outcome(rng, location(X) + effects[groups], family)
    truth |= own
    if "cutpoints" in truth:
        truth["cutpoints"] = truth["cutpoints"] - truth["intercept"]

    settings = {"prior": "sparse" if sparse else "normal", "group": "site" if grouped else None}
    model = oracles.bayesian(family, chains=1, draws=200, random_state=seed, **settings)
    model.fit(seen.assign(site=groups) if grouped else seen, y)
    found = {
        name: (draws[0] < truth[name]).mean(axis=0) for name, draws in model.posterior_.items()
    }

    # The curves show in the location of a few people.
    probes = PROBES.assign(site=0) if grouped else PROBES
    draws, true_location = model.predict_dist(probes).draws(512), location(PROBES) + effects[0]
    if family == "negative_binomial":
        found["location"] = (draws < np.exp(true_location)).mean(axis=0)
    else:
        found["location"] = (draws[..., 0] > expit(-true_location)).mean(axis=0)
    return {
        f"{name} {place}": rank
        for name, own in found.items()
        for place, rank in enumerate(np.atleast_1d(own))
    }


def departures(studies, **settings):
    """For each quantity, how many standard errors its ranks are from a uniform's mean and
    variance."""
    centred = pd.DataFrame(ranks(seed, **settings) for seed in range(studies)) - 0.5
    bias = centred.mean() / np.sqrt(1 / 12 / studies)
    spread = ((centred**2).mean() - 1 / 12) / np.sqrt(1 / 180 / studies)
    return pd.DataFrame({"bias": bias, "spread": spread})
