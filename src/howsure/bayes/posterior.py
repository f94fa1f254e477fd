"""The draws as users read them: by name, in their own units, and with their convergence."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
lazy from arviz_stats.base import array_stats

from howsure.arrays import Array
from howsure.bayes.coefficients import Coefficients
from howsure.bayes.design import Design
from howsure.families import Family
from howsure.model import GroupEffects
from howsure.prediction.prediction import tails

MOST_R_HAT, LEAST_ESS = 1.01, 400
"""As Vehtari et al. (2021) advise."""

EFFECTS, SLOPES = "group_effects", "group_slopes"

LARGEST_LOG_RATIO = 700
"""Its exponential is still a finite float."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """
    Attributes:
        draws: each (chains, draws, ...). They are "intercept" and "coef", which are those of the
            input model's regressors; what the family reports; and any "spread", "group_sd",
            "slope_sd", "group_effects", "group_slopes" and "prior_scale".
        r_hat, ess: the worst among all but the last three.
        unshrunk: those of `draws` that change when each term's own shrinkage is taken off; see
            `unshrinking`. None if that could not be done.
        is_centred: whether a main effect is that at the mean of the inputs that it interacts with.
            In a model of format 1, it is that where they are 0.
    """

    draws: dict[str, Array]
    r_hat: float
    ess: float
    unshrunk: dict[str, Array] | None = None
    is_centred: bool = True

    @classmethod
    def of(
        cls,
        coefficients: Coefficients,
        prior_scale: Array | None,
        chains: int,
        design: Design,
        family: Family,
    ) -> Self:
        """From all the draws, one chain after another. `prior_scale` is None if it was fixed."""
        draws = named_draws(coefficients, chains, design, family)
        if prior_scale is not None:
            draws["prior_scale"] = prior_scale.reshape(chains, -1)
        r_hat, ess = _diagnostics(_side_by_side(list(_shown(draws).values())))
        return cls(draws, float(r_hat.max()), float(ess.min()))

    @property
    def converged(self) -> bool:
        return self.r_hat < MOST_R_HAT and self.ess > LEAST_ESS


def named_draws(
    coefficients: Coefficients, chains: int, design: Design, family: Family
) -> dict[str, Array]:
    """See `Posterior.draws`."""
    named = dict(zip(("intercept", "coef"), reported(coefficients, design, family), strict=True))
    named |= family.report(named["intercept"], coefficients.auxiliary.T)
    if coefficients.spread is not None:
        named["spread"] = coefficients.spread.T / design.schema.scale
    if coefficients.groups:
        named |= _of_groups(coefficients.groups, family)
    return {name: own.reshape(chains, -1, *own.shape[1:]) for name, own in named.items()}


def reported(coefficients: Coefficients, design: Design, family: Family) -> tuple[Array, Array]:
    """The intercept (draws, ...), and the other coefficients (draws, ..., terms)."""
    return design.report(_as_reported(coefficients.coef, family))


def _as_reported(values: Array, family: Family) -> Array:
    """From (locations, ..., draws) to (draws, ...). Only differences between classes have a
    meaning, so with several locations, an axis after the draws sets each against the first."""
    values = family.reported_sign * np.moveaxis(values, -1, 0)
    return np.asarray(values[:, 0] if values.shape[1] == 1 else values[:, 1:] - values[:, :1])


def _of_groups(groups: GroupEffects, family: Family) -> dict[str, Array]:
    """An intercept is that at the slopes' inputs' means. A slope is for one unit of its input."""
    scales = np.array([column.scale[0] for column in groups.slopes.values()])
    effects, named = _as_reported(groups.known, family), {"group_sd": groups.sd[0, 0]}
    if groups.slopes:
        named["slope_sd"] = groups.sd[0, 1:].T / scales
    if groups.count:
        named[EFFECTS] = effects[..., 0, :]
    if groups.count and groups.slopes:
        named[SLOPES] = effects[..., 1:, :] / scales[:, None].astype(np.float32)
    return named


def summary_table(
    draws: dict[str, Array],
    terms: list[str],
    slopes: list[str],
    classes: list[str],
    family: Family,
    level: float,
) -> pd.DataFrame:
    """A line for each coefficient, and then for each other parameter. `terms` names the "coef", and
    `slopes` the "slope_sd"."""
    others = _shown(draws)
    intercept, coef = others.pop("intercept"), others.pop("coef")
    spread_names = [f"log sigma: {term}" for term in terms]
    if family.reports_intercept:
        coef, terms = np.concatenate([intercept[..., None], coef], axis=-1), ["intercept", *terms]
    if family.locations > 1:
        terms = [f"{label} vs {classes[0]}: {term}" for label in classes[1:] for term in terms]
    names = list(terms)
    for name, own in others.items():
        if name == "spread":
            names += spread_names[: own.shape[-1]]
        elif name == "slope_sd":
            names += [f"slope_sd: {term}" for term in slopes]
        else:
            names += family.row_names(name, classes) if own.ndim > 2 else [name]

    columns = _side_by_side([coef, *others.values()])
    table = pd.DataFrame(index=pd.Index(names, name="term"))
    table["mean"] = columns.mean(axis=(0, 1))
    table["sd"] = columns.std(axis=(0, 1), ddof=1)
    table["lower"], table["upper"] = np.quantile(columns, tails(level), axis=(0, 1))
    if family.ratio:
        is_coefficient = np.arange(len(table)) < len(terms)
        for suffix, source in (("", "mean"), ("_lower", "lower"), ("_upper", "upper")):
            ratios = np.exp(np.minimum(table[source], LARGEST_LOG_RATIO))
            table[family.ratio + suffix] = np.where(is_coefficient, ratios, np.nan)
    table["r_hat"], table["ess"] = _diagnostics(columns)
    return table


def effective_draws(draws: Array) -> Array:
    """(parameters,), from (chains, draws, ..., parameters): the least over the axes between."""
    ess = _diagnostics(_side_by_side([draws]))[1]
    return np.asarray(np.nan_to_num(ess).reshape(-1, draws.shape[-1]).min(axis=0))


def _shown(draws: dict[str, Array]) -> dict[str, Array]:
    """The prior's scale is no finding about the outcome, and single groups are too many to list.
    So nobody waits for these to converge."""
    return {name: draws[name] for name in draws if name not in ("prior_scale", EFFECTS, SLOPES)}


def _side_by_side(parts: list[Array]) -> Array:
    """From several (chains, draws, ...) to one (chains, draws, parameters)."""
    return np.concatenate([part.reshape(*part.shape[:2], -1) for part in parts], axis=-1)


@np.errstate(all="ignore")  # a chain that never moved has no R-hat, and has not converged
def _diagnostics(draws: Array) -> tuple[Array, Array]:
    """Each parameter's rank-normalised split R-hat and bulk ESS (Vehtari et al. 2021)."""
    if len(draws) == 1:  # R-hat can still compare the parts of one chain
        half = draws.shape[1] // 2
        draws = np.concatenate([draws[:, :half], draws[:, half : 2 * half]])
    r_hat = array_stats.rhat(draws, chain_axis=0, draw_axis=1)
    ess = array_stats.ess(draws, chain_axis=0, draw_axis=1, method="bulk")
    return r_hat, ess
