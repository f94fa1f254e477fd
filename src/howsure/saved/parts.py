"""What both kinds of predictor have, as plain data: a family, an input model and groups."""

from dataclasses import replace

import numpy as np

from howsure.columns import Schema, SplineBasis
from howsure.errors import HowsureError
from howsure.families import FAMILIES, Family
from howsure.imputation import (
    ColumnModel,
    FactorModel,
    GaussianModel,
    InputModel,
    MixtureModel,
    Moments,
)
from howsure.imputation.covariates import Covariate
from howsure.imputation.factor_analysis import Factors
from howsure.imputation.recoding import RecodedModel, recoded_schema
from howsure.model import GroupEffects
from howsure.saved.container import Record


def write_family(family: Family) -> Record:
    return {"kind": family.name, **family.settings()}


def read_family(record: Record) -> Family:
    name = record["kind"]
    if name not in FAMILIES:
        raise HowsureError(
            f"The model's family, {name!r}, is not one of howsure's own. Import the code that "
            "defines and registers it, and then load the model."
        )
    return FAMILIES[name].from_settings(record)


def write_groups(groups: GroupEffects) -> Record:
    return {
        "effects": groups.known,
        "sd": groups.sd,
        "information": groups.information,
        "slopes": list(groups.slopes),
        "shuffles": groups.shuffles,
    }


def read_groups(record: Record, schema: Schema) -> GroupEffects:
    slopes = {int(place): schema.columns[int(place)] for place in record["slopes"]}
    if record["information"] is None:  # format 1 had none
        groups = GroupEffects.of_draws(record["effects"], record["sd"], slopes)
    else:
        groups = GroupEffects(record["effects"], record["sd"], record["information"], slopes)
    return replace(groups, shuffles=record["shuffles"])


def write_spline(basis: SplineBasis) -> Record:
    return {"knots": basis.knots, "spline_coefficients": basis.coefficients}


def read_spline(record: Record) -> SplineBasis:
    return SplineBasis(record["knots"], record["spline_coefficients"])


def write_moments(moments: Moments) -> Record:
    return {"mean": moments.mean, "covariance": moments.covariance, "rows": float(moments.rows)}


def read_moments(record: Record) -> Moments:
    return Moments(record["mean"], record["covariance"], np.asarray(record["rows"]))


def write_input_model(model: InputModel) -> Record:
    match model:
        case GaussianModel():
            curves = [{"column": own.column, **write_spline(own.basis)} for own in model.covariates]
            return {"kind": "gaussian", **write_moments(model.moments), "curves": curves}
        case MixtureModel(components=(means, covariances, rows)):
            return {
                "kind": "mixture",
                "weights": model.weights,
                "mean": means,
                "covariance": covariances,
                "rows": rows,
            }
        case RecodedModel():
            return {"kind": "recoded", "input_model": write_input_model(model.inner)}
        case FactorModel(factors=factors):
            return {
                "kind": "factors",
                "mean": factors.mean,
                "loadings": factors.loadings,
                "noise_variances": factors.noise,
                "single_columns": model.single_columns,
            }
    raise TypeError(f"{type(model).__name__} has no saved form.")


def read_column_model(record: Record, schema: Schema) -> ColumnModel:
    match record["kind"]:
        case "gaussian":
            covariates = [Covariate(own["column"], read_spline(own)) for own in record["curves"]]
            return GaussianModel(schema, read_moments(record), tuple(covariates))
        case "mixture":
            return MixtureModel(schema, record["weights"], read_moments(record))
        case "recoded":
            inner = read_column_model(record["input_model"], recoded_schema(schema))
            return RecodedModel(schema, inner)
    raise KeyError(record["kind"])


def read_input_model(record: Record, schema: Schema) -> InputModel:
    if record["kind"] != "factors":
        return read_column_model(record, schema)
    factors = Factors(record["mean"], record["loadings"], record["noise_variances"])
    return FactorModel(schema, factors, tuple(record["single_columns"]))
