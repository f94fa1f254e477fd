"""The draws in the user's units, and how well they have converged."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.bayes.chain import Problem
from howsure.bayes.prior import GROUPS, LINEAR
from howsure.columns import Schema
from howsure.families import Ordinal
from howsure.prediction.prediction import tails

MOST_R_HAT, LEAST_ESS = 1.01, 400
SUMMARISED = ("cutpoints", "sigma", "freedom", "shape", "group_sd")


def named_draws(
    draws: Array, problem: Problem, schema: Schema, shift: float, unit: float
) -> dict[str, Array]:
    """`shift` and `unit` undo the outcome's standardisation. With several classes, each is
    compared with the first."""
    layout, family = problem.layout, problem.family

    def contrast(values: Array) -> Array:
        return values[:, :, 0] if layout.locations == 1 else values[:, :, 1:] - values[:, :, :1]

    coef = contrast(layout.coef(draws)) * unit
    intercept, coef = problem.design.in_units(schema, coef[..., 0] + shift, coef[..., 1:])
    named = {"intercept": intercept, "coef": coef} | family.named(draws[..., layout.shared_span])
    if "sigma" in named:
        named["sigma"] = named["sigma"] * unit
    if isinstance(family, Ordinal):
        cuts = np.cumsum(np.insert(named.pop("gaps"), 0, 0, axis=-1), axis=-1)
        named["cutpoints"] = cuts - intercept[..., None]
    if layout.groups:
        named["group_sd"] = draws[..., layout.size + GROUPS] * unit
    if LINEAR in problem.prior.learned:
        named["prior_scale"] = draws[..., layout.size + LINEAR]
    return named


@np.errstate(all="ignore")  # a chain that never moved has no R-hat, and has not converged
def diagnose(draws: Array) -> tuple[Array, Array]:
    """Rank-normalised split R-hat and bulk ESS of (chains, draws, parameters)."""
    from arviz_stats.base import array_stats

    if len(draws) == 1:  # R-hat can still compare the parts of one chain
        half = draws.shape[1] // 2
        draws = np.concatenate([draws[:, :half], draws[:, half : 2 * half]])
    axes: Any = {"chain_axis": 0, "draw_axis": 1}
    return array_stats.rhat(draws, **axes), array_stats.ess(draws, method="bulk", **axes)


def worst(named: dict[str, Array]) -> tuple[float, float]:
    """The largest R-hat and the smallest ESS among what a summary shows."""
    parts = [named[name] for name in ("intercept", "coef", *SUMMARISED) if name in named]
    r_hat, ess = diagnose(np.concatenate([p.reshape(*p.shape[:2], -1) for p in parts], axis=-1))
    return float(r_hat.max()), float(ess.min())


def is_converged(r_hat: float, ess: float) -> bool:
    return r_hat < MOST_R_HAT and ess > LEAST_ESS


def summarise(
    named: dict[str, Array], terms: list[str], classes: list[str], ratio: str | None, level: float
) -> pd.DataFrame:
    """`classes` are in the order of the contrasts or of the cutpoints."""
    coef, names = (
        np.concatenate([named["intercept"][..., None], named["coef"]], -1),
        ["intercept", *terms],
    )
    if coef.ndim == 4:
        names = [f"{label} vs {classes[0]}: {name}" for label in classes[1:] for name in names]
    elif "cutpoints" in named:  # they take the intercept's place
        coef, names = coef[..., 1:], terms
    parts, ratios = [coef.reshape(*coef.shape[:2], -1)], len(names)
    for name in SUMMARISED:
        if name in named:
            parts.append(named[name].reshape(*coef.shape[:2], -1))
            cuts = [f"cutpoint {a}|{b}" for a, b in itertools.pairwise(classes)]
            names = names + (cuts if name == "cutpoints" else [name])
    draws = np.concatenate(parts, axis=-1)
    table = pd.DataFrame(index=pd.Index(names, name="term"))
    table["mean"], table["sd"] = draws.mean(axis=(0, 1)), draws.std(axis=(0, 1), ddof=1)
    table["lower"], table["upper"] = np.quantile(draws, tails(level), axis=(0, 1))
    if ratio:
        for end, source in (("", "mean"), ("_lower", "lower"), ("_upper", "upper")):
            logs = np.where(np.arange(len(table)) < ratios, table[source], np.nan)
            table[ratio + end] = np.exp(np.minimum(logs, 700))
    table["r_hat"], table["ess"] = diagnose(draws)
    return table
