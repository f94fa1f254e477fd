"""The sampler against Stan's references, NumPyro and nutpie.

Each side runs in a new process with both cores. Compiling and warm-up count, and imports do not.
"""

import numpy as np

from benchmarks.common import afresh, path, resumed, show, table, timed
from tests import oracles


def least_ess(draws):
    from arviz_stats.base import array_stats

    draws = np.asarray(draws).reshape(*np.shape(draws)[:2], -1)
    return float(array_stats.ess(draws, method="bulk", chain_axis=0, draw_axis=1).min())


def ours(rows, columns, blank, family):
    model = oracles.bayesian(family, prior_scale=1.0, smooth=False, draws=1000)
    model, seconds = timed(model.fit, *oracles.cohort(rows, columns, blank, family))
    return {"rate": least_ess(model.posterior_["coef"]) / seconds, "seconds": seconds}


def numpyro(rows, columns, blank, family):
    import numpyro

    numpyro.set_host_device_count(2)
    X, y = oracles.cohort(rows, columns, blank, family)
    slow = blank and rows > 5000
    warm_up, draws = (100, 100) if slow else (500, 1000)
    found = oracles.nuts(X, y, family, warm_up=warm_up, draws=draws, chains=2, phases=slow)
    ess, seconds = least_ess(found["coef"]), found["seconds"]
    # A short run is mostly warm-up, so it is credited with the rate of its sampling alone.
    return {"rate": ess / seconds[1], "seconds": seconds.sum()}


def nutpie(rows, columns, blank, family):
    import nutpie
    import pymc as pm

    X, y = oracles.cohort(rows, columns, blank, family)
    shape = (2,) if family == "categorical" else ()
    with pm.Model() as model:
        linear = X @ pm.Normal("coef", shape=(columns, *shape))
        linear += pm.Normal("intercept", 0, 5, shape=shape)
        if family == "bernoulli":
            pm.Bernoulli("y", logit_p=linear, observed=y)
        elif family == "categorical":
            pm.Categorical("y", logit_p=linear @ oracles.CONTRASTS, observed=y)
        elif family == "ordinal":
            cuts = pm.math.concatenate([[0], pm.Exponential("gaps", 0.2, shape=2).cumsum()])
            pm.OrderedLogistic("y", linear, cuts, compute_p=False, observed=y)
        elif family == "negative_binomial":
            shape = pm.LogNormal("shape", 1, 2)
            pm.NegativeBinomial("y", mu=pm.math.exp(linear), alpha=shape, observed=y)
        elif family == "gaussian":
            pm.Normal("y", linear, pm.HalfNormal("sigma", 2.5), observed=y)
        else:
            freedom, sigma = 2 + pm.Gamma("extra", 2, 0.1), pm.HalfNormal("sigma", 2.5)
            pm.StudentT("y", nu=freedom, mu=linear, sigma=sigma, observed=y)

    def run():
        compiled = nutpie.compile_pymc_model(model)
        return nutpie.sample(compiled, chains=2, seed=0, progress_bar=False)

    trace, seconds = timed(run)
    coef = trace.posterior["coef"].to_numpy()
    return {"rate": least_ess(coef) / seconds, "seconds": seconds}


def race(cases, *rivals):
    lines = {}
    for case in cases:
        label = "{3}, {0:,} x {1}".format(*case)
        line = lines[label] = {"howsure": afresh(ours, *case)[0]["rate"]}
        for rival in rivals:
            key = f"{rival.__name__}/{'-'.join(map(str, case))}"
            line[rival.__name__] = resumed(key, afresh, rival, *case)[0]["rate"]
        line["ratio"] = line["howsure"] / max(line[rival.__name__] for rival in rivals)
    show(lines, 3)


def blanks():
    """Smallest ESS per second, with 20% of cells blank."""
    large = [(10_000, 30, 0.2, family) for family in oracles.FAMILIES]
    race([(1000, 10, 0.2, "bernoulli"), *large], numpyro)


def warped():
    """The same for the families that learn a transformation."""
    race([(10_000, 30, 0.2, family) for family in oracles.WARPED_FAMILIES], numpyro)


def complete():
    """Smallest ESS per second, without blanks."""
    race([(10_000, 30, 0.0, family) for family in oracles.FAMILIES], numpyro, nutpie)


def posteriordb():
    """The largest departures from Stan's reference posteriors."""
    from howsure import BayesianRegressor

    lines = {}
    for folder in sorted(path("posteriordb").iterdir()):
        rows, reference = table(folder / "data.csv"), table(folder / "reference.csv")
        model = BayesianRegressor(family="gaussian", prior_scale=100.0, smooth=False, draws=4000)
        found = model.fit(rows.drop(columns="y"), rows["y"]).summary()
        reference = reference.set_index("term").loc[found.index]
        lines[folder.name] = {
            "mean, in sds": ((found["mean"] - reference["mean"]) / reference["sd"]).abs().max(),
            "sd, relative": (found["sd"] / reference["sd"] - 1).abs().max(),
            "smallest ESS": found["ess"].min(),
        }
    show(lines, 2)


PARTS = [posteriordb, blanks, warped, complete]
