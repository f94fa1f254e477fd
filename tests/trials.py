"""Simulated trials with a known truth, and an equation worked out as its instructions say."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests import oracles

EFFECT, WEAK_SD = 0.5, 0.1


def trial(seed, rows=200, covariates=20, blank=0.0, modifier=0.0, risk=False):
    """Gives X, y, and each row's true difference. The drug adds EFFECT + `modifier` * x0."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, covariates))).add_prefix("x")
    is_treated = rng.random(rows) < 0.5
    untreated = X.to_numpy() @ rng.normal(0, WEAK_SD, covariates)
    treated = untreated + EFFECT + modifier * X["x0"].to_numpy()
    y = oracles.outcome(
        rng, np.where(is_treated, treated, untreated), "bernoulli" if risk else "gaussian"
    )
    X = oracles.blanked(rng, X, blank).assign(arm=np.where(is_treated, "drug", "placebo"))
    return X, y, expit(treated) - expit(untreated) if risk else treated - untreated


def looked_up(equation, X, part):
    """(rows, draws): the sum of one part's points. It is NaN for a row that a table lacks."""
    total = 0
    lines = equation[equation["part"] == part].fillna({"input": "", "input_2": ""})
    for names, table in lines.groupby(["input", "input_2"], sort=False):
        weights = np.ones((len(X), len(table)))
        for name, keys in zip(names, (table["value"], table["value_2"]), strict=True):
            weights *= _weights(X[name], keys) if name else 1
        weights[np.abs(weights.sum(axis=1) - 1) > 1e-9] = np.nan
        total = total + weights @ table.filter(like="draw_").to_numpy()
    return total


def _weights(answers, keys):
    numbers = pd.to_numeric(keys, errors="coerce")
    as_text = answers.astype(str).to_numpy()[:, None] == keys.astype(str).to_numpy()
    if answers.dtype.kind not in "fiu":
        return as_text
    nodes = np.unique(numbers.dropna())
    hats = [np.interp(answers, nodes, nodes == own, 0, 0) for own in numbers]
    does_not_apply = answers.isna().to_numpy()[:, None] & (keys == "(does not apply)").to_numpy()
    return np.nan_to_num(np.transpose(hats)) + does_not_apply
