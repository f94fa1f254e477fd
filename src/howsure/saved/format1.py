"""From format 1 to format 2, as pure functions of plain data.

Format 1 held the fields of the first release's classes, and their names stand here as text. Its
JSON marks what it has no word for: {"array": number}, {"tuple": [...]}, {"dict": {...}}, and
{"record": the class's name, "fields": {...}}.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from howsure.arrays import Array
from howsure.columns.units import is_known
from howsure.saved.container import Record
from howsure.saved.settings import write_setting

FAMILY_KINDS = {
    "Bernoulli": "bernoulli",
    "Categorical": "categorical",
    "Ordinal": "ordinal",
    "Gaussian": "gaussian",
    "Student": "student",
    "NegativeBinomial": "negative_binomial",
    "GaussianMixture": "mixture",
}


def upgrade(file: Record) -> Record:
    old = _unmarked(file["content"], file["arrays"])
    fitted, settings = old["fitted"], old["settings"]
    new = _imputer(fitted) if old["estimator"] == "BayesianImputer" else _model(fitted, settings)
    return new | {"settings": {name: write_setting(value) for name, value in settings.items()}}


def _unmarked(value: object, arrays: Mapping[str, Array]) -> Any:
    """A record becomes a dict of its fields, with the name of its class under "class"."""
    match value:
        case {"array": number}:
            return arrays[str(number)]
        case {"tuple": items}:
            return tuple(_unmarked(items, arrays))
        case {"dict": dict(items)}:
            return {key: _unmarked(item, arrays) for key, item in items.items()}
        case {"record": name, "fields": fields}:
            return {"class": name, **_unmarked({"dict": fields}, arrays)}
        case list(items):
            return [_unmarked(item, arrays) for item in items]
    return value


def _model(fitted: Record, settings: Record) -> Record:
    schema, cohort, scores = fitted["schema_"], fitted["cohort_"], fitted["scores_"]
    is_bayesian = fitted["predictor_"]["class"] == "LinearPredictor"
    return {
        "kind": "model",
        "inputs": _schema(schema, fitted["wording_"]["units"]),
        "outcome": _outcome(fitted["outcome_"]),
        "predictor": _regression(fitted, settings) if is_bayesian else _ensemble(fitted),
        "training": {
            "rows": cohort["rows"],
            "blank_outcomes": cohort["blank_outcomes"],
            "class_counts": cohort["class_counts"],
            "blank_shares": cohort["blank_shares"],
            "notes": cohort["notes"],
            "weighted": cohort["weighted"],
            "group": _group_name(settings["group"], schema["names"]),
        },
        "wording": fitted["wording_"],
        "validation": _validation(scores) if scores else None,
        "recalibrations": fitted["recalibrations_"],
        "familiarity": None,
        "extrapolation": None,
        "dependence": None,
    }


def _group_name(group: object, names: tuple[str, ...]) -> str | None:
    """Only the setting had it: as a name or a position, alone or in a list."""
    if isinstance(group, list | tuple | np.ndarray):
        group = group[0] if len(group) else None
    if group is None:
        return None
    return str(group) if str(group) in names else names[int(str(group))]


def _validation(old: Record) -> Record:
    return {
        "rows": old["rows"],
        "names": list(old["scores"]),
        "scores": np.array(list(old["scores"].values()), float),
        "findings": old["findings"],
    }


def _imputer(fitted: Record) -> Record:
    return {
        "kind": "imputer",
        "inputs": _schema(fitted["schema_"], {}),
        "outcome": fitted["outcome_"] and _schema(fitted["outcome_"], {}),
        "constants": fitted["constants_"],
        "input_model": _gaussian(fitted["model_"]),
        "draws": [
            _gaussian(fitted["model_"] | {"mean": mean, "covariance": np.linalg.inv(precision)})
            for mean, precision in fitted["draws_"]
        ],
        "matchings": [],
    }


# Columns and outcomes.


def _schema(old: Record, units: Mapping[str, str]) -> Record:
    """Format 1 had `units` only as wording, so those count that are known as units."""
    if old["class"] == "Shaped":
        return {"kind": "array", "shape": old["shape"], "blank_codes": old["codes"]}
    groups = old["groups"]
    return {
        "kind": "table",
        "names": old["names"],
        "named": old["named"],
        "columns": [_column(column) for column in old["columns"]],
        "left_out": old["left_out"],
        "groups": groups and {"name": groups["name"], "labels": groups["labels"], "salt": ""},
        "along": None,
        "blank_codes": old["codes"],
        "tick_all": {},
        "value_labels": {},
        "notations": {},
        "skips": [],
        "units": {name: unit for name, unit in units.items() if is_known(unit)},
    }


def _column(old: Record) -> Record:
    if old["class"] == "Number":
        same = ["name", "mean", "sd", "step", "discrete", "values", "cumulative"]
        new = {"kind": "number", "measures": old["unit"], "straight_widths": [3, 3]}
        return new | {"spared_codes": [], **{name: old[name] for name in same}}
    same = ["name", "levels", "shares", "ordered", "pooled"]
    return {"kind": "category", **{name: old[name] for name in same}}


def _outcome(old: Record) -> Record:
    if old["class"] == "Targets":
        names = old["names"]
        unknown = {
            "codes": [],
            "roundings": [{"step": 0.0, "shared": np.zeros((3, 0))}] * len(names),
        }
        plain = {"gaps": [0.0, 0.0], "open_ended": False, "warp": None}
        scales = [{"bounds": np.array([least, np.inf]), **plain} for least in old["least"]]
        return {"kind": "numbers", "names": names, "scales": scales, **unknown}
    return {"kind": "classes", **{name: old[name] for name in ("name", "labels", "event", "ranks")}}


def _widths(schema: Record) -> list[int]:
    """How many terms each column has."""
    return [1 if old["class"] == "Number" else len(old["levels"]) - 1 for old in schema["columns"]]


# What both kinds of predictor have.


def _family(old: Record) -> Record:
    settings = {name: value for name, value in old.items() if name != "class"}
    if "outputs" in settings:
        settings["targets"] = settings.pop("outputs")
    return {"kind": FAMILY_KINDS[old["class"]], **settings}


def _gaussian(moments: Record) -> Record:
    return {"kind": "gaussian", **_moments(moments), "curves": []}


def _moments(old: Record) -> Record:
    return {"mean": old["mean"], "covariance": old["covariance"], "rows": old["rows"]}


def _spline(old: Record, widths: list[int]) -> tuple[int, Record]:
    """The place of a curve's column, which it knew by its term; and the curve itself."""
    column = int(np.searchsorted(np.cumsum(widths), old["term"], side="right"))
    return column, {"knots": old["knots"], "spline_coefficients": old["splines"]}


def _input_model(old: Record, widths: list[int]) -> Record:
    if old["class"] == "FactorModel":
        return {
            "kind": "factors",
            "mean": old["mean"],
            "loadings": old["loadings"],
            "noise_variances": old["noise"],
            "single_columns": old["kept"],
        }
    splines = [_spline(curve, widths) for curve in old["bends"]]
    curves = [{"column": column, **spline} for column, spline in splines]
    return {"kind": "gaussian", **_moments(old["moments"]), "curves": curves}


# The Bayesian regression.


def _regression(fitted: Record, settings: Record) -> Record:
    old, sampled, widths = fitted["predictor_"], fitted["sampled_"], _widths(fitted["schema_"])
    inputs = old["inputs"]
    regressor_widths = widths
    if inputs["class"] == "FactorModel":
        scores = [1] * inputs["loadings"].shape[1]
        regressor_widths = scores + [widths[column] for column in inputs["kept"]]
    return {
        "kind": "regression",
        "family": _family(old["family"]),
        "family_picked": settings["family"] == "auto",
        "input_model": _input_model(inputs, widths),
        "terms": _terms(old["design"], regressor_widths),
        "coefficients": old["coef"],
        "spread_slopes": None,
        "warps": None,
        "remarks": [],
        "priors": [],
        "auxiliary_outputs": old["shared"],
        "groups": None if old["group_sd"] is None else _group_effects(old),
        "uniforms": old["ranks"],
        "fill_errors": old["drift"],
        "posterior": {
            "draws": sampled["draws"],
            "largest_r_hat": np.asarray(sampled["r_hat"]),
            "smallest_ess": np.asarray(sampled["ess"]),
            # Taking the shrinkage off needs the training rows. A fixed prior is left alone anyway.
            "unshrunk": None if "prior_scale" in sampled["draws"] else {},
            "centred": False,
        },
    }


def _group_effects(old: Record) -> Record:
    """They were intercepts alone, with one sd for all the locations."""
    effects = old["effects"][:, None]
    sd = np.tile(old["group_sd"], (len(effects), 1, 1))
    return {"effects": effects, "sd": sd, "information": None, "slopes": [], "shuffles": False}


def _terms(design: Record, widths: list[int]) -> list[Record]:
    """The intercept and the main effects went without saying."""
    splines = [_spline(curve, widths) for curve in design["curves"]]
    return [
        {"kind": "intercept"},
        *({"kind": "main_effect", "regressor": place} for place in range(len(widths))),
        *({"kind": "interaction", "regressors": pair} for pair in design["interactions"]),
        *({"kind": "curve", "regressor": place, **spline} for place, spline in splines),
    ]


# The ensemble.


def _ensemble(fitted: Record) -> Record:
    old = fitted["predictor_"]
    head, adjustment = old["head"], old["adjustment"]
    is_own = old["inputs"]["class"] == "OwnInputs"
    return {
        "kind": "ensemble",
        "groups": None,
        "contraction": 1.0,
        "least_chance": 0.0,
        "family": _family(old["family"]),
        "network": _own_network(old) if is_own else _built_in_network(old, fitted["schema_"]),
        "dropout_keys": old["keys"],
        "head": {"offsets": head["start"], "floors": head["floor"], "is_log": head["bounded"]},
        "rescaling": {name: adjustment[name] for name in ("shift", "slope", "log_spread")},
        "lowest_outputs": old["least"],
        "steps": old["steps"],
    }


def _own_network(old: Record) -> Record:
    inputs = old["inputs"]
    return {
        "kind": "own",
        "dropout": inputs["dropout"],
        "input_type": inputs["dtype"],
        "layout": inputs["layout"],
        "weights": old["weights"],
        "buffers": old["buffers"],
    }


def _built_in_network(old: Record, schema: Record) -> Record:
    """Its weights were one list, in the order of the module's fields."""
    inputs, features = old["inputs"], old["inputs"]["features"]
    frequencies, phases, *of_layers, direct = old["weights"]
    weights, biases = of_layers[: len(of_layers) // 2], of_layers[len(of_layers) // 2 :]
    (wave_features,) = old["buffers"]
    return {
        "kind": "built_in",
        "dropout": inputs["dropout"],
        "input_model": _input_model(inputs["model"], _widths(schema)),
        "uniforms": inputs["ranks"],
        "features": {
            "terms": features["order"],
            "middles": features["middle"],
            "widths": features["width"],
            "scales": features["scale"],
        },
        "waves": {
            "features": wave_features,
            "frequencies": frequencies,
            "phases": phases,
            "centres": np.zeros_like(phases),
            "is_ramp": np.zeros(phases.shape, bool),
        },
        "gates": dict.fromkeys(["features", "waves"], np.ones(direct.shape[:2], np.float32)),
        "layers": [{"weights": w, "biases": b} for w, b in zip(weights, biases, strict=True)],
        "direct_weights": direct,
    }
