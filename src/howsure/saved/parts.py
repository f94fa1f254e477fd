"""The parts that both kinds of predictor have, as plain data: a family, and an input model."""

import numpy as np

from howsure.columns import Schema, SplineBasis
from howsure.errors import HowsureError
from howsure.families import FAMILIES, Family
from howsure.imputation import FactorModel, GaussianModel, InputModel, Moments
from howsure.imputation.covariates import Covariate
from howsure.imputation.factor_analysis import Factors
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


def write_spline(basis: SplineBasis) -> Record:
    return {"knots": basis.knots, "spline_coefficients": basis.coefficients}


def read_spline(record: Record) -> SplineBasis:
    return SplineBasis(record["knots"], record["spline_coefficients"])


def write_moments(moments: Moments) -> Record:
    return {"mean": moments.mean, "covariance": moments.covariance, "rows": float(moments.rows)}


def read_moments(record: Record) -> Moments:
    return Moments(record["mean"], record["covariance"], np.asarray(record["rows"]))


def write_gaussian(model: GaussianModel) -> Record:
    curves = [{"column": own.column, **write_spline(own.basis)} for own in model.covariates]
    return {"kind": "gaussian", **write_moments(model.moments), "curves": curves}


def read_gaussian(record: Record, schema: Schema) -> GaussianModel:
    covariates = [Covariate(curve["column"], read_spline(curve)) for curve in record["curves"]]
    return GaussianModel(schema, read_moments(record), tuple(covariates))


def write_input_model(model: InputModel) -> Record:
    match model:
        case GaussianModel():
            return write_gaussian(model)
        case FactorModel(factors=factors):
            return {
                "kind": "factors",
                "mean": factors.mean,
                "loadings": factors.loadings,
                "noise_variances": factors.noise,
                "single_columns": model.single_columns,
            }
    raise TypeError(f"{type(model).__name__} has no saved form.")


def read_input_model(record: Record, schema: Schema) -> InputModel:
    match record["kind"]:
        case "gaussian":
            return read_gaussian(record, schema)
        case "factors":
            factors = Factors(record["mean"], record["loadings"], record["noise_variances"])
            return FactorModel(schema, factors, tuple(record["single_columns"]))
    raise KeyError(record["kind"])
