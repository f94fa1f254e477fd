"""Simulations with a known truth, and the same models in NumPyro. Benchmarks share them."""

import time

import numpy as np
from scipy.linalg import helmert
from scipy.special import expit

import howsure
from howsure import families
from howsure.scales import Bounds

FAMILIES = ["bernoulli", "gaussian", "student", "negative_binomial", "categorical", "ordinal"]
WARPED_FAMILIES = ["transformation", "proportional_hazards"]
CLASS_FAMILIES = ["bernoulli", "categorical", "ordinal"]
CONTRASTS = helmert(3)  # the same prior as on three free logits, in a form that NUTS finds easy
CUTS = np.array([-1.0, 0.3, 1.5])


def correlation(columns, rho=0.5):
    return rho ** np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))


def inputs(rng, rows, columns, rho=0.5):
    return rng.standard_normal((rows, columns)) @ np.linalg.cholesky(correlation(columns, rho)).T


def blanked(rng, X, share):
    blank = rng.random(X.shape) < share
    return X.mask(blank) if hasattr(X, "mask") else np.where(blank, np.nan, X)


def outcome(rng, linear, family):
    """`linear` is (rows, 3) for the categorical family, and (rows,) for the others."""
    if family == "bernoulli":
        return (rng.random(len(linear)) < expit(linear)).astype(int)
    if family == "gaussian":
        return linear + rng.standard_normal(len(linear))
    if family == "student":
        return linear + rng.standard_t(5, len(linear))
    if family == "negative_binomial":
        return rng.negative_binomial(3, 3 / (3 + np.exp(linear)))
    if family == "transformation":
        return np.exp((linear + rng.standard_normal(len(linear))) / 2)
    if family == "proportional_hazards":
        time = (rng.exponential(size=len(linear)) / np.exp(linear)) ** (1 / 1.5)
        followed = rng.uniform(0, 3, len(linear))
        return howsure.censored(np.minimum(time, followed), time < followed)
    if family == "ordinal":
        return np.searchsorted(CUTS, linear + rng.logistic(size=len(linear)))
    return np.argmax(linear + rng.gumbel(size=linear.shape), axis=1)


def cohort(rows, columns, blank=0.0, family="bernoulli", seed=0):
    """Correlated Gaussian inputs, and a linear predictor with an sd near 1."""
    rng = np.random.default_rng(seed)
    X = inputs(rng, rows, columns)
    shape = (columns, 3) if family == "categorical" else columns
    linear = X @ rng.normal(0, columns**-0.5, shape)
    return blanked(rng, X, blank), outcome(rng, linear, family)


def bayesian(family, **settings):
    kind = howsure.BayesianClassifier if family in CLASS_FAMILIES else howsure.BayesianRegressor
    return kind(family=family, **settings)


def warped_likelihood(y, family):
    """A function from the location to the log likelihood, which samples the other parameters.

    The spline's basis is howsure's. All else is written from docs/methods.md.
    """
    import jax.numpy as jnp
    import numpyro.distributions as dist
    from numpyro import sample

    if family == "transformation":
        own = families.Transformation.learn(families.Observations.exactly(y), Bounds(0))
    else:
        is_event, y = (y[name] for name in y.dtype.names)
        observed = families.Observations(y, np.where(is_event, y, np.inf))
        own = families.ProportionalHazards.learn(observed, Bounds(0, y.max()))
    basis, slopes = jnp.asarray(own.basis(y)), jnp.asarray(own.splines.slopes(y))

    def log_likelihood(location):
        steps = sample("steps", dist.Normal(0, 0.75).expand([len(basis) - 1]))
        walk = jnp.append(0, jnp.cumsum(steps))
        if family == "transformation":
            weights = jnp.exp(walk) / (jnp.exp(walk) @ own.spreads)
            noise = dist.Normal(location, sample("sigma", dist.HalfNormal(2.5)))
            return noise.log_prob(weights @ basis) + jnp.log(weights @ slopes)
        weights = jnp.exp(sample("level", dist.Normal()) + walk - walk.mean())
        log_cumulative = weights @ basis + location
        return is_event * (log_cumulative + jnp.log(weights @ slopes)) - jnp.exp(log_cumulative)

    return log_likelihood


def nuts(
    X,
    y,
    family="bernoulli",
    groups=None,
    prior_scale=1.0,
    warm_up=500,
    draws=1000,
    chains=1,
    phases=False,
):
    """Draws shaped (chain, draw, ...), in the units of X and y, with each blank as a parameter.

    With `phases`, "seconds" times the warm-up and the sampling apart.
    """
    import jax
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as dist
    from numpyro import sample

    centre, scale = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
    standard = np.nan_to_num((X - centre) / scale)
    holes, columns = np.nonzero(np.isnan(X)), X.shape[1]
    shift, unit = (y.mean(), y.std()) if family in ("gaussian", "student") else (0, 1)
    classes = (2,) if family == "categorical" else ()
    warped = warped_likelihood(y, family) if family in WARPED_FAMILIES else None

    def model():
        x = jnp.asarray(standard)
        if len(holes[0]):
            mean = sample("mean", dist.Normal(0, 5).expand([columns]))
            sds = sample("sds", dist.HalfNormal(3).expand([columns]))
            root = sds[:, None] * sample("root", dist.LKJCholesky(columns))
            x = x.at[holes].set(sample("fills", dist.Normal().expand([len(holes[0])]).mask(False)))
            sample("x", dist.MultivariateNormal(mean, scale_tril=root), obs=x)
        size = prior_scale or sample("prior_scale", dist.HalfNormal(1))
        linear = sample("intercept", dist.Normal(0, 5).expand(classes))
        linear += x @ sample("coef", dist.Normal(0, size).expand([columns, *classes]))
        if groups is not None:
            effects = sample("effects", dist.Normal().expand([groups.max() + 1]))
            linear += sample("group_sd", dist.HalfNormal(1)) * effects[groups]
        if warped:
            numpyro.factor("y", warped(linear).sum())
            return
        if family == "bernoulli":
            likelihood = dist.Bernoulli(logits=linear)
        elif family == "categorical":
            likelihood = dist.Categorical(logits=linear @ CONTRASTS)
        elif family == "ordinal":
            gaps = sample("gaps", dist.Exponential(0.2).expand([y.max() - 1]))
            likelihood = dist.OrderedLogistic(linear, jnp.append(0, jnp.cumsum(gaps)))
        elif family == "negative_binomial":
            shape = sample("shape", dist.LogNormal(1, 2))
            likelihood = dist.NegativeBinomial2(jnp.exp(linear), shape)
        elif family == "gaussian":
            likelihood = dist.Normal(linear, sample("sigma", dist.HalfNormal(2.5)))
        else:
            freedom = numpyro.deterministic("freedom", 2 + sample("extra", dist.Gamma(2, 0.1)))
            likelihood = dist.StudentT(freedom, linear, sample("sigma", dist.HalfNormal(2.5)))
        sample("y", likelihood, obs=(y - shift) / unit if unit != 1 else y)

    # A head start on the mass matrix, without which large models take many times as long to tune.
    sizes = {"intercept": 2 if classes else 1, "coef": columns * (2 if classes else 1)}
    if len(holes[0]):
        sizes |= {"mean": columns, "sds": columns, "root": columns * (columns - 1) // 2}
    if family in ("gaussian", "student", "transformation"):
        sizes["sigma"] = 1
    elif family == "ordinal":
        sizes["gaps"] = y.max() - 1
    elif warped:
        sizes["level"] = 1
    kernel = numpyro.infer.NUTS(
        model,
        init_strategy=numpyro.infer.init_to_uniform(radius=0.1),
        inverse_mass_matrix={(name,): jnp.full(size, 2 / len(y)) for name, size in sizes.items()},
        dense_mass=[("steps",)] if warped else False,
    )
    run = numpyro.infer.MCMC(
        kernel, num_warmup=warm_up, num_samples=draws, num_chains=chains, progress_bar=False
    )
    clock = [time.perf_counter()]
    if phases:
        run.warmup(jax.random.key(1))
        jax.block_until_ready(run.last_state)
    clock.append(time.perf_counter())
    run.run(jax.random.key(0))
    found = {name: np.asarray(v) for name, v in run.get_samples(group_by_chain=True).items()}
    found["seconds"] = np.diff([*clock, time.perf_counter()])
    coef, intercept = found["coef"], found["intercept"]
    if classes:  # each class against the first
        against = CONTRASTS[:, 1:] - CONTRASTS[:, :1]
        coef, intercept = (coef @ against).swapaxes(-1, -2), intercept @ against
    found["coef"] = coef * unit / scale
    found["intercept"] = intercept * unit + shift - found["coef"] @ centre
    return found | {name: found[name] * unit for name in ("sigma", "group_sd") if name in found}
