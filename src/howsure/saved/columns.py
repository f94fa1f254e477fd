"""How a table is read, and what is predicted, as plain data."""

from dataclasses import asdict
from typing import cast

import numpy as np

from howsure.columns import (
    Category,
    Censoring,
    Classes,
    Codebook,
    Column,
    Groups,
    Number,
    Schema,
    Targets,
    Ticks,
)
from howsure.columns.skips import Skip
from howsure.saved.container import Record
from howsure.scales import Bounds, Rounding, Scale, Warp


def write_schema(schema: Schema) -> Record:
    groups = schema.groups
    return {
        "kind": "table",
        "names": schema.names,
        "named": schema.named,
        "columns": [_write_column(column) for column in schema.columns],
        "left_out": schema.left_out,
        "groups": groups and asdict(groups),
        "along": schema.along and _write_column(schema.along),
        "treatment": schema.treatment,
        "blank_codes": schema.codes,
        "tick_all": {
            name: {"separator": ticks.separator, "boxes": ticks.boxes}
            for name, ticks in schema.ticks.items()
        },
        "value_labels": schema.codebook.labels,
        "units": schema.codebook.units,
        "notations": schema.codebook.notations,
        "skips": [asdict(skip) for skip in schema.skips],
    }


def read_schema(record: Record) -> Schema:
    groups = record["groups"]
    return Schema(
        names=tuple(record["names"]),
        named=record["named"],
        columns=tuple(_read_column(column) for column in record["columns"]),
        left_out=record["left_out"],
        groups=groups and Groups(**groups | {"labels": tuple(groups["labels"])}),
        along=record["along"] and cast(Number, _read_column(record["along"])),
        treatment=record.get("treatment"),
        codes={name: tuple(codes) for name, codes in record["blank_codes"].items()},
        ticks={
            name: Ticks(name, ticks["separator"], tuple(ticks["boxes"]))
            for name, ticks in record["tick_all"].items()
        },
        codebook=Codebook(record["value_labels"], record["units"], record["notations"]),
        skips=tuple(
            Skip(own["column"], own["gate"], tuple(own["cells"])) for own in record["skips"]
        ),
    )


def _write_column(column: Column) -> Record:
    if isinstance(column, Number):
        return {
            "kind": "number",
            "name": column.name,
            "measures": column.unit,
            "mean": column.mean,
            "sd": column.sd,
            "step": column.step,
            "discrete": column.discrete,
            "values": column.values,
            "cumulative": column.cumulative,
            "straight_widths": column.straight,
            "spared_codes": column.spared,
        }
    return {
        "kind": "category",
        "name": column.name,
        "levels": column.levels,
        "shares": column.shares,
        "ordered": column.ordered,
        "pooled": column.pooled,
    }


def _read_column(record: Record) -> Column:
    if record["kind"] == "number":
        return Number(
            name=record["name"],
            unit=record["measures"],
            mean=record["mean"],
            sd=record["sd"],
            step=record["step"],
            discrete=record["discrete"],
            values=record["values"],
            cumulative=record["cumulative"],
            straight=tuple(record["straight_widths"]),
            spared=tuple(record["spared_codes"]),
        )
    return Category(
        name=record["name"],
        levels=tuple(record["levels"]),
        shares=record["shares"],
        ordered=record["ordered"],
        pooled=record["pooled"],
    )


def write_outcome(outcome: Classes | Targets) -> Record:
    if isinstance(outcome, Targets):
        return {
            "kind": "numbers",
            "names": outcome.names,
            "scales": [_write_scale(scale) for scale in outcome.scales],
            "codes": outcome.codes,
            "roundings": [{"step": own.step, "shared": own.shared} for own in outcome.roundings],
            "is_time": outcome.is_time,
            "censoring": outcome.censoring and asdict(outcome.censoring),
        }
    return {
        "kind": "classes",
        "name": outcome.name,
        "labels": outcome.labels,
        "event": outcome.event,
        "ranks": outcome.ranks,
    }


def read_outcome(record: Record) -> Classes | Targets:
    if record["kind"] == "numbers":
        censoring = record.get("censoring")
        return Targets(
            names=tuple(record["names"]),
            scales=tuple(_read_scale(scale) for scale in record["scales"]),
            codes=tuple(record["codes"]),
            roundings=tuple(Rounding(own["step"], own["shared"]) for own in record["roundings"]),
            is_time=record.get("is_time", False),
            censoring=censoring and Censoring(tuple(censoring["columns"]), censoring["has_status"]),
        )
    return Classes(
        name=record["name"],
        labels=tuple(record["labels"]),
        event=record["event"],
        ranks=tuple(record["ranks"]),
    )


def _write_scale(scale: Scale) -> Record:
    bounds, warp = scale.bounds, scale.warp
    return {
        "bounds": np.array([bounds.low, bounds.high]),  # as an array, for they may be infinite
        "gaps": [bounds.low_gap, bounds.high_gap],
        "open_ended": bounds.is_open_ended,
        "warp": warp and {"knots": warp.knots, "slopes": warp.slopes, "first": warp.first},
    }


def _read_scale(record: Record) -> Scale:
    (low, high), (low_gap, high_gap) = record["bounds"].tolist(), record["gaps"]
    warp = record["warp"]
    return Scale(
        Bounds(low, high, low_gap, high_gap, record["open_ended"]),
        warp and Warp(warp["knots"], warp["slopes"], warp["first"]),
    )
