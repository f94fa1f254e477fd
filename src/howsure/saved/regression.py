"""A Bayesian regression as plain data."""

import numpy as np

from howsure.bayes import BayesianPredictor
from howsure.bayes.coefficients import Coefficients
from howsure.bayes.design import Design
from howsure.bayes.posterior import Posterior
from howsure.bayes.regression import Regression
from howsure.bayes.terms import (
    Curve,
    DenseBlock,
    Interaction,
    Intercept,
    MainEffect,
    Pool,
    Ranks,
    Surface,
    held_in_range,
    main_effects,
)
from howsure.bayes.warp_errors import WarpErrors
from howsure.columns import RankBasis, Schema
from howsure.families import WarpedFamily
from howsure.saved import parts
from howsure.saved.container import Record


def write(predictor: BayesianPredictor) -> Record:
    regression, posterior = predictor.regression, predictor.posterior
    coefficients, groups = regression.coefficients, regression.coefficients.groups
    errors = regression.warp_errors
    return {
        "kind": "regression",
        "family": parts.write_family(predictor.sampled_family),
        "family_picked": predictor.family_was_picked,
        "remarks": predictor.remarks,
        "advice": predictor.advice,
        "priors": [[term, *prior] for term, prior in predictor.priors.items()],
        "input_model": parts.write_input_model(regression.inputs),
        "terms": [_write_block(block) for block in regression.design.blocks],
        "coefficients": coefficients.coef,
        "auxiliary_outputs": coefficients.auxiliary,
        "spread_slopes": coefficients.spread,
        "warps": errors and {"weights": errors.weights, "edges": errors.edges},
        "groups": groups and parts.write_groups(groups),
        "uniforms": regression.uniforms,
        "fill_errors": regression.fill_errors,
        "posterior": {
            "draws": posterior.draws,
            "largest_r_hat": np.asarray(posterior.r_hat),  # as an array, for it may be NaN
            "smallest_ess": np.asarray(posterior.ess),
            "unshrunk": posterior.unshrunk,
            "centred": posterior.is_centred,
        },
    }


def read(record: Record, schema: Schema) -> BayesianPredictor:
    inputs = parts.read_input_model(record["input_model"], schema)
    effects = main_effects(inputs.regressors)
    blocks = tuple(_read_block(block, effects) for block in record["terms"])
    groups = record["groups"] and parts.read_groups(record["groups"], schema)
    family, warp_errors = parts.read_family(record["family"]), None
    if isinstance(family, WarpedFamily):
        warp_errors = WarpErrors(family, record["warps"]["weights"], record["warps"]["edges"])
        family = family.latent
    regression = Regression(
        family=family,
        inputs=inputs,
        design=Design(inputs.regressors, blocks),
        coefficients=Coefficients(
            record["coefficients"], record["auxiliary_outputs"], groups, record["spread_slopes"]
        ),
        uniforms=record["uniforms"],
        fill_errors=record["fill_errors"],
        warp_errors=warp_errors,
    )
    sampled = record["posterior"]
    r_hat, ess = float(sampled["largest_r_hat"]), float(sampled["smallest_ess"])
    posterior = Posterior(
        sampled["draws"], r_hat, ess, sampled.get("unshrunk"), sampled.get("centred", False)
    )
    priors = {term: (mean, sd) for term, mean, sd in record.get("priors", [])}
    remarks, advice = tuple(record["remarks"]), tuple(record.get("advice", ()))
    return BayesianPredictor(
        regression, posterior, record["family_picked"], remarks, priors, advice
    )


def _write_block(block: DenseBlock) -> Record:
    match block:
        case Intercept():
            return {"kind": "intercept"}
        case MainEffect():
            return {"kind": "main_effect", "regressor": block.place}
        case Interaction():
            places = [block.first.place, block.second.place]
            return {"kind": "interaction", "regressors": places, "found": block.pool is Pool.FOUND}
        case Surface():
            sides = [_write_block(side) for side in (block.first, block.second)]
            return {"kind": "surface", "sides": sides}
        case Ranks():
            basis = {"knots": block.basis.knots, "values": block.basis.values}
            return {"kind": "ranks", "regressor": block.line.place, **basis}
        case Curve():
            return {
                "kind": "curve",
                "regressor": block.line.place,
                **parts.write_spline(block.basis),
            }
    raise TypeError(f"{type(block).__name__} has no saved form.")


def _read_block(record: Record, effects: list[MainEffect]) -> DenseBlock:
    match record["kind"]:
        case "intercept":
            return Intercept()
        case "main_effect":
            return effects[int(record["regressor"])]
        case "interaction":
            first, second = record["regressors"]
            if record.get("found"):
                return Interaction(held_in_range(effects[first]), held_in_range(effects[second]))
            return Interaction(effects[first], effects[second], Pool.INPUTS)
        case "ranks":
            return _read_side(record, effects)
        case "surface":
            first, second = (_read_side(side, effects) for side in record["sides"])
            return Surface(first, second)
        case "curve":
            return Curve(effects[record["regressor"]], parts.read_spline(record))
    raise KeyError(record["kind"])


def _read_side(record: Record, effects: list[MainEffect]) -> MainEffect | Ranks:
    effect = effects[int(record["regressor"])]
    if record["kind"] == "main_effect":
        return effect
    return Ranks(effect, RankBasis(record["knots"], record["values"]))
