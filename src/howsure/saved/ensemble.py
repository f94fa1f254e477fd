"""An ensemble of networks as plain data. Importing this imports JAX."""

from typing import cast

import equinox as eqx
import numpy as np

from howsure.columns import Schema
from howsure.errors import HowsureError
from howsure.families import Rescaling
from howsure.neural import Ensemble
from howsure.neural.architecture import Arrays, Network
from howsure.neural.features import Features
from howsure.neural.head import Head
from howsure.neural.loop import Members
from howsure.neural.own import ArraySchema, NetworkFunction, OwnInputs
from howsure.neural.table_inputs import TableInputs
from howsure.neural.table_network import TableNetwork
from howsure.prediction import Layout
from howsure.saved import parts
from howsure.saved.container import Record


def write(ensemble: Ensemble) -> Record:
    head, rescaling = ensemble.head, ensemble.rescaling
    is_own = isinstance(ensemble.inputs, OwnInputs)
    return {
        "kind": "ensemble",
        "family": parts.write_family(ensemble.family),
        "network": _write_own(ensemble) if is_own else _write_built_in(ensemble),
        "dropout_keys": ensemble.members.keys,
        "head": {"offsets": head.start, "floors": head.floor, "is_log": head.is_log},
        "rescaling": {
            "shift": rescaling.shift,
            "slope": rescaling.slope,
            "log_spread": rescaling.log_spread,
        },
        "lowest_outputs": ensemble.least,
        "steps": ensemble.steps,
        "least_chance": ensemble.least_chance,
        "groups": ensemble.groups and parts.write_groups(ensemble.groups),
        "contraction": ensemble.contraction,
    }


def read(record: Record, schema: Schema, function: object) -> Ensemble:
    family, network = parts.read_family(record["family"]), record["network"]
    inputs: OwnInputs | TableInputs
    if network["kind"] == "own":
        inputs, arrays = _read_own(network, cast(ArraySchema, schema), function, family.size)
    else:
        inputs, arrays = _read_built_in(network, schema, family.size)
    head, rescaling = record["head"], record["rescaling"]
    return Ensemble(
        outcome_family=family,
        inputs=inputs,
        head=Head(head["offsets"], head["floors"], head["is_log"]),
        members=Members(arrays, record["dropout_keys"]),
        rescaling=Rescaling(rescaling["shift"], rescaling["slope"], rescaling["log_spread"]),
        least=record["lowest_outputs"],
        steps=record["steps"],
        least_chance=record["least_chance"],
        groups=record["groups"] and parts.read_groups(record["groups"], schema),
        contraction=np.atleast_1d(record["contraction"]),
    )


def write_array_schema(schema: Schema) -> Record:
    own = cast(ArraySchema, schema)
    return {
        "kind": "array",
        "shape": own.shape,
        "output_elements": own.output_layout.shape,
        "output_axis": own.output_layout.axis,
        "blank_codes": own.codes,
    }


def read_array_schema(record: Record) -> ArraySchema:
    codes = {name: tuple(own) for name, own in record["blank_codes"].items()}
    layout = Layout(tuple(record.get("output_elements", ())), record.get("output_axis", -1))
    return ArraySchema.of(tuple(record["shape"]), layout, codes)


def _write_own(ensemble: Ensemble) -> Record:
    inputs, arrays = cast(OwnInputs, ensemble.inputs), ensemble.members.arrays
    return {
        "kind": "own",
        "dropout": inputs.dropout,
        "input_type": inputs.dtype,
        "layout": inputs.layout,
        "weights": arrays.weights,
        "buffers": arrays.buffers,
    }


def _read_own(
    record: Record, schema: ArraySchema, function: object, outputs: int
) -> tuple[OwnInputs, Arrays]:
    if function is None:
        raise HowsureError(
            "This model was trained with network=, and code is never saved. "
            "Pass the same function: howsure.load(path, network=...)."
        )
    function = cast(NetworkFunction, function)
    inputs = OwnInputs(function, record["dropout"], record["input_type"], record["layout"], schema)
    inputs.check_layout(outputs)
    return inputs, Arrays(record["weights"], record["buffers"])


def _write_built_in(ensemble: Ensemble) -> Record:
    inputs = cast(TableInputs, ensemble.inputs)
    features = inputs.features
    module = cast(TableNetwork, ensemble.architecture.network(ensemble.members.arrays).module)
    layers = zip(module.weights, module.biases, strict=True)
    return {
        "kind": "built_in",
        "dropout": inputs.dropout,
        "input_model": parts.write_input_model(inputs.model),
        "uniforms": inputs.uniforms,
        "features": {
            "terms": features.order,
            "middles": features.middle,
            "widths": features.width,
            "scales": features.scale,
        },
        "waves": {
            "features": module.sources,
            "frequencies": module.frequencies,
            "phases": module.phases,
            "centres": module.centres,
            "is_ramp": module.is_ramp,
        },
        "gates": {"features": module.gates, "waves": module.bend_gates},
        "layers": [{"weights": weights, "biases": biases} for weights, biases in layers],
        "direct_weights": module.direct,
    }


def _read_built_in(record: Record, schema: Schema, outputs: int) -> tuple[TableInputs, Arrays]:
    features, waves, layers = record["features"], record["waves"], record["layers"]
    inputs = TableInputs(
        model=parts.read_column_model(record["input_model"], schema),
        features=Features(
            order=features["terms"],
            numbers=len(features["middles"]),
            middle=features["middles"],
            width=features["widths"],
            scale=features["scales"],
        ),
        uniforms=record["uniforms"],
        hidden=tuple(layer["biases"].shape[-1] for layer in layers[:-1]),
        dropout=record["dropout"],
    )
    saved = {
        "sources": waves["features"],
        "frequencies": waves["frequencies"],
        "phases": waves["phases"],
        "centres": waves["centres"],
        "is_ramp": waves["is_ramp"],
        "gates": record["gates"]["features"],
        "bend_gates": record["gates"]["waves"],
        "weights": [layer["weights"] for layer in layers],
        "biases": [layer["biases"] for layer in layers],
        "direct": record["direct_weights"],
    }
    untrained = inputs.network(outputs, np.random.default_rng(0)).module
    module = eqx.tree_at(
        lambda own: [getattr(own, name) for name in saved], untrained, saved.values()
    )
    return inputs, Network(module, None).arrays()
