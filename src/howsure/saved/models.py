"""Whole models as plain data, and back."""

from dataclasses import asdict
from typing import NamedTuple, cast

import numpy as np

from howsure.bayes import BayesianPredictor, Imputer
from howsure.bayes.imputer import joint_schema
from howsure.columns import Schema
from howsure.errors import HowsureError
from howsure.imputation import Familiarity
from howsure.imputation.matching import Matching
from howsure.model import Cohort, Model, Predictor, Validation, Wording
from howsure.model.extrapolation import Extrapolation
from howsure.model.records import Score
from howsure.model.territory import Boxes, Stretches, Territory
from howsure.prediction.together import Correlogram, Dependence
from howsure.saved import columns, parts, regression
from howsure.saved.container import Record
from howsure.saved.settings import read_setting, write_setting
lazy from howsure.neural import Ensemble
lazy from howsure.saved import ensemble


class Saved(NamedTuple):
    model: Model | Imputer
    settings: dict[str, object]  # of the estimator that fitted it


def write(saved: Saved) -> Record:
    model = saved.model
    record = _write_model(model) if isinstance(model, Model) else _write_imputer(model)
    settings = {name: write_setting(value) for name, value in saved.settings.items()}
    return record | {"settings": settings}


def read(record: Record, network: object) -> Saved:
    if network is not None and record["inputs"]["kind"] != "array":
        raise HowsureError("This model was not trained with network=, so load it without.")
    model = _read_imputer(record) if record["kind"] == "imputer" else _read_model(record, network)
    return Saved(model, {name: read_setting(value) for name, value in record["settings"].items()})


def _write_model(model: Model) -> Record:
    cohort, wording, validation = model.cohort, model.wording, model.validation
    inputs, predictor = _write_function(model.schema, model.predictor)
    return {
        "kind": "model",
        "inputs": inputs,
        "outcome": columns.write_outcome(model.outcome),
        "predictor": predictor,
        "training": {
            "rows": cohort.rows,
            "blank_outcomes": cohort.blank_outcomes,
            "class_counts": cohort.class_counts,
            "blank_shares": cohort.blank_shares,
            "notes": cohort.notes,
            "weighted": cohort.weighted,
            "group": cohort.group,
            "censored_rows": cohort.censored_rows,
            "digest": cohort.digest,
            "later_digests": cohort.later_digests,
        },
        "wording": _write_wording(wording),
        "validation": validation and _write_validation(validation),
        "recalibrations": model.recalibrations,
        "familiarity": model.familiarity and asdict(model.familiarity),
        "extrapolation": model.extrapolation and asdict(model.extrapolation),
        "dependence": model.dependence and _write_dependence(model.dependence),
    }


def _read_model(record: Record, network: object) -> Model:
    training, wording = record["training"], record["wording"]
    schema, predictor = _read_function(record["inputs"], record["predictor"], network)
    return Model(
        schema=schema,
        predictor=predictor,
        outcome=columns.read_outcome(record["outcome"]),
        cohort=Cohort(
            rows=training["rows"],
            blank_outcomes=training["blank_outcomes"],
            class_counts=tuple(training["class_counts"]),
            blank_shares=training["blank_shares"],
            notes=tuple(training["notes"]),
            weighted=training["weighted"],
            group=training["group"],
            censored_rows=training.get("censored_rows", 0),
            digest=training.get("digest"),
            later_digests=tuple(training.get("later_digests", ())),
        ),
        wording=_read_wording(wording),
        validation=record["validation"] and _read_validation(record["validation"]),
        recalibrations=tuple(record["recalibrations"]),
        familiarity=record["familiarity"] and Familiarity(**record["familiarity"]),
        extrapolation=record["extrapolation"] and _read_extrapolation(record["extrapolation"]),
        dependence=record["dependence"] and _read_dependence(record["dependence"]),
    )


def _read_extrapolation(record: Record) -> Extrapolation:
    own = record["territory"]
    regions = Stretches(**own["stretches"]), Boxes(**own["boxes"])
    return Extrapolation(Territory(own["columns"], own["slopes"], *regions), record["spreads"])


def _write_dependence(dependence: Dependence) -> Record:
    return {"noise": asdict(dependence.noise), "fills": asdict(dependence.fills)}


def _read_dependence(record: Record) -> Dependence:
    return Dependence(Correlogram(**record["noise"]), Correlogram(**record["fills"]))


def _write_wording(wording: Wording) -> Record:
    return {
        "title": wording.title,
        "labels": wording.labels,
        "units": wording.units,
        "levels": wording.levels,
        "sections": list(wording.sections.items()),
        "cases": wording.cases,
        "notice": wording.notice,
    }


def _read_wording(record: Record) -> Wording:
    return Wording(
        title=record["title"],
        labels=record["labels"],
        units=record["units"],
        levels=record.get("levels", {}),
        sections=dict(record.get("sections", [])),
        cases=record.get("cases", ""),
        notice=record.get("notice", ""),
    )


def _write_function(schema: Schema, predictor: Predictor) -> tuple[Record, Record]:
    """The inputs and the predictor. Only an ensemble may take arrays, and only it needs JAX."""
    if isinstance(predictor, BayesianPredictor):
        return columns.write_schema(schema), regression.write(predictor)
    write_schema = columns.write_schema if schema.columns else ensemble.write_array_schema
    return write_schema(schema), ensemble.write(cast("Ensemble", predictor))


def _read_function(inputs: Record, predictor: Record, network: object) -> tuple[Schema, Predictor]:
    if predictor["kind"] == "regression":
        schema = columns.read_schema(inputs)
        return schema, regression.read(predictor, schema)
    read_schema = columns.read_schema if inputs["kind"] == "table" else ensemble.read_array_schema
    schema = read_schema(inputs)
    return schema, ensemble.read(predictor, schema, network)


def _write_validation(validation: Validation) -> Record:
    return {
        "rows": validation.rows,
        "names": list(validation.scores),
        "scores": np.array(list(validation.scores.values()), float),
        "findings": validation.findings,
        "method": validation.method,
        "caution": validation.caution,
    }


def _read_validation(record: Record) -> Validation:
    lines = zip(record["names"], record["scores"].tolist(), strict=True)
    scores = {name: Score(*line) for name, line in lines}
    method, caution = record.get("method", ""), record.get("caution", "")
    return Validation(record["rows"], scores, tuple(record["findings"]), method, caution)


def _write_imputer(imputer: Imputer) -> Record:
    return {
        "kind": "imputer",
        "inputs": columns.write_schema(imputer.schema),
        "outcome": imputer.outcome and columns.write_schema(imputer.outcome),
        "constants": imputer.constants,
        "input_model": parts.write_input_model(imputer.model),
        "draws": [parts.write_input_model(draw) for draw in imputer.draws],
        "matchings": [matching._asdict() for matching in imputer.matchings],
    }


def _read_imputer(record: Record) -> Imputer:
    schema = columns.read_schema(record["inputs"])
    outcome = record["outcome"] and columns.read_schema(record["outcome"])
    joint = joint_schema(schema, outcome)
    return Imputer(
        schema=schema,
        outcome=outcome,
        constants=record["constants"],
        model=parts.read_column_model(record["input_model"], joint),
        draws=[parts.read_column_model(draw, joint) for draw in record["draws"]],
        matchings=[Matching(**matching) for matching in record["matchings"]],
    )
