"""Simulation-based calibration (Talts et al. 2018). The tests and the benchmarks share it.

Draw parameters from the prior, and data from these, and fit. If the sampler is right, each true
value's rank among its posterior draws is uniform. The priors here are written from docs/methods.md.
A study is dropped if its outcome is too lopsided to fit, which depends on the data alone, and so
leaves the ranks uniform.

Families with units are left out: their outcome is standardised, so their prior depends on the data.
For that reason too, the families that learn a transformation are given a fixed basis.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import howsure
from howsure import bayes, families
from howsure.columns import SplineBasis
from howsure.scales import Compression, IncreasingSplines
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
SPLINES = IncreasingSplines(Compression(0, 1), np.array([1.0, 2, 3, 4]))
CENTRES, SPAN = SPLINES(np.array([6.0]))[:, 0], (0, 1000)
FLOOR, FOLLOW_UP, PROBED_VALUE = 0.5, 40, 6.0
WARPED = {
    "transformation": bayes.Form(
        families.Transformation(SPLINES, CENTRES, np.full(5, 0.2), SPAN), True
    ),
    "proportional_hazards": bayes.Form(
        families.ProportionalHazards(SPLINES, CENTRES, np.zeros(0), SPAN)
    ),
}


class WithFixedBasis(howsure.BayesianRegressor):
    def _forms(self, data):
        return [WARPED[self.family]]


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


def columns(X):
    indicators = [X["level"] == k for k in LEVELS[1:]] + [X["grade"] == k for k in GRADES[1:]]
    return np.column_stack([X["x"], X["z"], *indicators]).astype(float)


def in_units(whitened, seen):
    """The coefficients of `columns`, from each block's whitened ones."""
    roots = map(np.linalg.cholesky, COVARIANCES.values())
    x, z, level, grade = (root @ own for root, own in zip(roots, whitened, strict=True))
    return np.concatenate([x / seen["x"].std(ddof=0), z / seen["z"].std(ddof=0), level, grade])


def true_function(rng, seen, sparse, slopes_times, curves_times):
    """A draw of the location as a function of a table; and the true values that a fit reports."""
    sizes = [len(covariance) for covariance in COVARIANCES.values()]
    if sparse:
        scale, whitened = horseshoe(rng, 10 / (len(sizes) * np.sqrt(ROWS)), sizes)
    else:
        scale = slopes_times * abs(rng.standard_normal())
        whitened = [scale * rng.standard_normal(size) for size in sizes]
    _, curves = horseshoe(rng, 0.1 * curves_times, [CURVE_SIZE, CURVE_SIZE])

    numbers = seen[["x", "z"]]
    mean, sd = numbers.mean(), numbers.std(ddof=0)
    bases = [
        SplineBasis.learn(own.dropna(), CURVE_SIZE) for _, own in ((numbers - mean) / sd).items()
    ]
    coef = in_units(whitened, seen)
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


def warped_outcome(rng, location, family, X, seen):
    """As `outcome`. "risk" is a function: that of PROBED_VALUE or less, for the probes."""
    walk = np.append(0, np.cumsum(rng.normal(0, 0.75, SPLINES.size - 1)))
    grid = np.sinh(np.linspace(0, np.arcsinh(SPAN[1]), 5000))
    basis = SPLINES(grid) - CENTRES[:, None]
    if family == "proportional_hazards":
        h = np.exp(rng.normal() + walk - walk.mean()) @ basis
        time = np.interp(location + np.log(rng.exponential(size=ROWS)), h, grid)
        followed = np.append(FOLLOW_UP, rng.uniform(0, FOLLOW_UP, ROWS - 1))
        y = howsure.censored(np.minimum(time, followed), time < followed)
        is_usable = np.mean(time < followed) > 0.2 and np.mean(time > PROBED_VALUE) > 0.1
        at = np.interp(PROBED_VALUE, grid, h)
        return y if is_usable else None, {"risk": lambda own: -np.expm1(-np.exp(at - own))}

    h, sigma = np.exp(walk) / (0.2 * np.exp(walk).sum()) @ basis, abs(rng.normal(0, 2.5))
    scale = abs(rng.normal(0, 0.2))
    spread = in_units([scale * rng.standard_normal(len(own)) for own in COVARIANCES.values()], seen)

    def sds(X):
        linear = (columns(X) - np.nanmean(columns(seen), axis=0)) @ spread
        return sigma * np.exp(linear / (1 + (linear / 2) ** 4) ** 0.25)

    y = np.maximum(np.interp(location + sds(X) * rng.standard_normal(ROWS), h, grid), FLOOR)
    is_usable = (
        np.mean(y > FLOOR) > 0.3 and PROBED_VALUE < y.max() < grid[-1] and y.min() < PROBED_VALUE
    )
    at = np.interp(PROBED_VALUE, grid, h)
    truth = {"sigma": sigma, "spread": spread, "risk": lambda own: ndtr((at - own) / sds(PROBES))}
    return y if is_usable else None, truth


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
        truth["group_effects"] = effects
        if family in WARPED:
            y, own = warped_outcome(rng, location(X) + effects[groups], family, X, seen)
        else:
            y, own = outcome(rng, location(X) + effects[groups], family)
    truth |= own
    if family == "proportional_hazards":  # a log hazard ratio runs against the time
        truth["coef"], truth["intercept"] = -truth["coef"], -truth["intercept"]
    if "cutpoints" in truth:
        truth["cutpoints"] = truth["cutpoints"] - truth["intercept"]

    settings = {"prior": "sparse" if sparse else "normal", "group": "site" if grouped else None}
    settings |= {"chains": 1, "draws": 200, "random_state": seed, "interactions": ()}
    if family == "transformation":
        settings |= {"bounds": (FLOOR, None), "draws": 500}  # it has the most parameters
    elif family == "negative_binomial":
        settings["bounds"] = (None, None)
    kind = WithFixedBasis if family in WARPED else oracles.bayesian
    model = kind(family=family, **settings)
    model.fit(seen.assign(site=groups) if grouped else seen, y)
    found = {
        name: (draws[0] < truth[name]).mean(axis=0) for name, draws in model.posterior_.items()
    }

    # The curves show in the location of a few people.
    probes = PROBES.assign(site=0) if grouped else PROBES
    p, true_location = model.predict_dist(probes), location(PROBES) + effects[0]
    if family in WARPED:
        risks, true_risk = p.at_most(PROBED_VALUE).draws(512)[..., 1], truth["risk"](true_location)
        is_tied = np.isclose(risks, true_risk, 0, 1e-12)  # both may round to 0 or 1
        found["location"] = np.where(is_tied, rng.random(len(PROBES)), risks < true_risk).mean(
            axis=0
        )
    elif family == "negative_binomial":
        found["location"] = (p.draws(512) < np.exp(true_location)).mean(axis=0)
    else:
        found["location"] = (p.draws(512)[..., 0] > expit(-true_location)).mean(axis=0)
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
