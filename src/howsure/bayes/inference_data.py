"""A fit as ArviZ takes it: the draws, and the log likelihood of each row under each.

The log likelihood needs the rows, which no saved model holds. So a model that was fitted in this
process keeps them in memory, with all its draws. A loaded one is given them again, and has only the
draws that predict.
"""

import warnings
from dataclasses import replace
from typing import Any, cast

import numpy as np

from howsure.arrays import Array, log_sum_exp
from howsure.bayes.posterior import EFFECTS, SLOPES, reported
from howsure.bayes.predictor import BayesianPredictor, Fresh
from howsure.bayes.warp_errors import with_warp
from howsure.columns import Classes, has_outcome
from howsure.columns.outcome import on_latent_scale
from howsure.errors import HowsureError, HowsureWarning
from howsure.families import Observations
from howsure.model import Detail, Model
from howsure.prediction.distribution import Distribution


def to_arviz(model: Model, X: Any, y: Any) -> Any:
    try:
        import xarray
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("to_arviz needs ArviZ: pip install '.[arviz]'") from error
    predictor = cast(BayesianPredictor, model.predictor)
    draws, fit = _draws_and_fit(model, predictor, X, y)
    chains, count = draws["coef"].shape[:2]
    coords = {"chain": np.arange(chains), "draw": np.arange(count)}
    variables = {name: _labelled(model, predictor, name, own) for name, own in draws.items()}
    labels = {axis: own for _, _, by_axis in variables.values() for axis, own in by_axis.items()}
    posterior = {name: (axes, own) for name, (axes, own, _) in variables.items()}
    groups = {"posterior": xarray.Dataset(posterior, coords | labels)}
    if fit:
        rows = np.flatnonzero(has_outcome(fit.observed.points))
        values = _log_likelihood(model, fit, rows).T.reshape(chains, count, len(rows))
        coords["row"] = fit.cells.index[rows].to_flat_index().to_numpy()
        name, observed = model.outcome.name.replace("/", "_"), fit.observed.points[rows].ravel()
        groups["log_likelihood"] = xarray.Dataset({name: (tuple(coords), values)}, coords)
        groups["observed_data"] = xarray.Dataset({name: ("row", observed)}, {"row": coords["row"]})
    return xarray.DataTree.from_dict(groups)


def _draws_and_fit(
    model: Model, predictor: BayesianPredictor, X: Any, y: Any
) -> tuple[dict[str, Array], Fresh | None]:
    """The draws are those of the `Fresh` regression, if there is one."""
    if (X is None) != (y is None):
        raise HowsureError("to_arviz takes both X and y, or neither.")
    draws, fit = predictor.draws(model.outcome), predictor.fresh
    if X is None:
        if fit is None:
            note = (
                "This model does not hold its training rows, so there is no log likelihood for "
                "loo. Pass them, as in to_arviz(X, y)."
            )
            warnings.warn(note, HowsureWarning, stacklevel=4)
        return draws, fit
    cells = model.schema.read(X)
    observed = model.read_outcome(y, len(cells.index))
    if fit is not None:
        return draws, Fresh(fit.regression, cells, observed)
    regression = predictor.regression
    intercept, coef = reported(regression.coefficients, regression.design, predictor.sampled_family)
    kept = predictor.for_users({"intercept": intercept[None], "coef": coef[None]}, model.outcome)
    return kept, Fresh(regression, cells, observed)


def _labelled(
    model: Model, predictor: BayesianPredictor, name: str, draws: Array
) -> tuple[list[str], Array, dict[str, list[str]]]:
    """Its axes, itself, and the labels of those axes that have any."""
    outcome, schema, family = model.outcome, model.schema, predictor.sampled_family
    classes = outcome.written if isinstance(outcome, Classes) else []
    by_class = {"class": classes[1:]} if family.locations > 1 else {}
    groups = [str(label) for label in schema.groups.labels] if schema.groups else []
    labels: dict[str, dict[str, list[str]]] = {
        "intercept": by_class,
        "coef": by_class | {"term": predictor.terms},
        "spread": {"spread_term": schema.terms},
        "slope_sd": {"slope": predictor.slopes},
        EFFECTS: by_class | {"group": groups[: draws.shape[-1]]},
        SLOPES: by_class | {"slope": predictor.slopes, "group": groups[: draws.shape[-1]]},
    }
    own = labels.get(name, {})
    if name not in labels and draws.ndim > 2:
        own = {f"{name}_name": family.row_names(name, classes)}
    return ["chain", "draw", *own], draws, own


def _log_likelihood(model: Model, fit: Fresh, rows: Array) -> Array:
    """(rows, draws), with the blanks integrated out. It is not weighted."""
    predictor = replace(cast(BayesianPredictor, model.predictor), regression=fit.regression)
    outcome = with_warp(model.outcome, fit.regression.warp_errors)
    model = replace(model, predictor=predictor, outcome=outcome, extrapolation=None)
    observed = fit.observed[rows].map(np.ravel)

    def by_draw(distribution: Distribution, positions: Array) -> Array:
        own: Observations = observed[positions]
        family, outputs, log_slopes = distribution.family, distribution.block.outputs, np.zeros(1)
        if any(distribution.scales):
            own, log_slopes = on_latent_scale(own, distribution.scales)
        each = family.log_likelihood(
            own.map(lambda ends: ends[:, None, None]), family.split(outputs)
        )
        return np.asarray(
            log_sum_exp(each, 1) - np.log(outputs.shape[1]) + log_slopes[:, None], float
        )

    return model.predict_cells(fit.cells[rows], Detail.FULL).map(by_draw)
