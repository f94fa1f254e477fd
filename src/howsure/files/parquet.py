"""Parquet: one file, or a folder of them as Spark, Dask and Arrow write it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet

from howsure.errors import HowsureError
from howsure.files.options import Limits, Options
from howsure.files.source import Source, unique_names

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
EXACT = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


@dataclass(frozen=True)
class Piece:
    """One row group of one file. It can be read by itself, on any machine that sees the file."""

    file: BinaryIO | Path
    group: int
    rows: range  # its place in its file
    first_row: int  # its place in the whole table, from 1
    partition: dict[str, str | None]  # what folders such as site=001 say of all its rows

    def tables(self, schema: pa.Schema, size: int | None) -> Iterator[pa.Table]:
        """With the columns of `schema`, in `size` rows at a time. One that it lacks is blank."""
        with _opened(self.file) as file:
            own = dict(zip(unique_names(file.schema_arrow.names), file.schema_arrow, strict=True))
            stored = [own[name].name for name in schema.names if name in own]
            ranges, start = _named_ranges(file.schema_arrow), self.rows.start
            for batch in file.iter_batches(size or len(self.rows), [self.group], stored):
                found = dict(zip(unique_names(batch.schema.names), batch.columns, strict=True))
                count = batch.num_rows
                for name, (first, step) in ranges.items():
                    found[name] = pa.array(first + step * np.arange(start, start + count))
                for name, value in self.partition.items():
                    found.setdefault(name, pa.repeat(pa.scalar(value, pa.string()), count))
                columns = [found.get(f.name, pa.nulls(count, f.type)) for f in schema]
                # A table without columns must still have its rows.
                yield pa.table(columns, schema.names).cast(schema) if columns else pa.table(batch)
                start += count


@dataclass(frozen=True)
class Dataset:
    """All the pieces, in order, and every column that any of them has."""

    pieces: list[Piece]
    schema: pa.Schema

    @classmethod
    def of(cls, source: BinaryIO | Path, limits: Limits) -> Self:
        pieces: list[Piece] = []
        schemas, rows = [], 0
        for file, partition in _files(source):
            with _opened(file) as opened:
                metadata = opened.metadata
                schemas.append(_columns(opened.schema_arrow, partition))
            limits.check(rows + metadata.num_rows, len(schemas[-1]))
            _check_content(file, metadata, limits)
            start = 0
            for group in range(metadata.num_row_groups):
                count = metadata.row_group(group).num_rows
                if count:
                    own = range(start, start + count)
                    pieces.append(Piece(file, group, own, rows + start + 1, partition))
                start += count
            rows += start
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        limits.check(rows, len(schema))
        return cls(pieces, schema)

    def columns(self, names: list[str]) -> pa.Schema:
        return pa.schema([self.schema.field(name) for name in names])

    def source(self, options: Options) -> Source:
        def parts(names: list[str]) -> Iterator[pd.DataFrame]:
            schema, size = self.columns(names), options.rows(len(names))
            exact = options.verbatim(self.schema.names)
            if size and self.pieces:
                for piece in self.pieces:
                    yield from frames(piece, schema, size, exact)
                return
            tables = [table for piece in self.pieces for table in piece.tables(schema, None)]
            yield _as_frame(pa.concat_tables(tables or [schema.empty_table()]), 1, exact)

        return Source(self.schema.names, parts)


def read(source: BinaryIO | Path, options: Options) -> Source:
    return Dataset.of(source, options.limits).source(options)


def _opened(file: BinaryIO | Path, **options: Any) -> Any:
    return pyarrow.parquet.ParquetFile(file, **options)


def frames(
    piece: Piece, schema: pa.Schema, size: int | None, exact: list[str]
) -> Iterator[pd.DataFrame]:
    """The rows of a piece. Whole numbers in the `exact` columns stay whole beside a blank."""
    first_row = piece.first_row
    for table in piece.tables(schema, size):
        yield _as_frame(table, first_row, exact)
        first_row += len(table)


def _as_frame(table: pa.Table, first_row: int, exact: list[str]) -> pd.DataFrame:
    frame = table.to_pandas(ignore_metadata=True, date_as_object=False)
    for name, cells in zip(table.schema.names, table.columns, strict=True):
        # Beside a blank, a long id would become a float, and lose digits.
        if cells.type in EXACT and (name in exact or (cells.null_count and _is_long(cells))):
            frame[name] = cells.to_pandas(types_mapper=EXACT.get)
    frame.index = pd.RangeIndex(first_row, first_row + len(table), name="row")
    return frame


def _is_long(cells: pa.ChunkedArray) -> bool:
    return any(abs(end or 0) > 2**53 for end in pc.min_max(cells).as_py().values())


def _files(source: BinaryIO | Path) -> list[tuple[Any, dict[str, str | None]]]:
    """Each file and its partition, with part.2 before part.10."""
    if not isinstance(source, Path) or not source.is_dir():
        return [(source, {})]
    paths = [path.relative_to(source) for path in source.rglob("*") if path.is_file()]
    paths = [path for path in paths if not any(part[0] in "._" for part in path.parts)]
    if not paths:
        raise HowsureError("The folder holds no Parquet files.")

    def in_order(path: Path) -> list[Any]:
        runs = re.split(r"(\d+)", path.as_posix())
        return [int(run) if place % 2 else run for place, run in enumerate(runs)]

    def partition(path: Path) -> dict[str, str | None]:
        pairs = [map(unquote, folder.split("=", 1)) for folder in path.parts[:-1] if "=" in folder]
        return {name: None if value == NULL_PARTITION else value for name, value in pairs}

    return [(source / path, partition(path)) for path in sorted(paths, key=in_order)]


def _indexes(schema: pa.Schema) -> list[Any]:
    return list((schema.pandas_metadata or {}).get("index_columns", []))


def _named_ranges(schema: pa.Schema) -> dict[str, tuple[int, int]]:
    """pandas stores an index that counts up as just its start and its step."""
    ranges = [index for index in _indexes(schema) if isinstance(index, dict) and index["name"]]
    return {str(index["name"]): (index["start"], index["step"]) for index in ranges}


def _columns(schema: pa.Schema, partition: dict[str, str | None]) -> pa.Schema:
    """A file's columns: any named index, those that it stores, and those that its folders give."""
    stored = dict(zip(unique_names(schema.names), schema.types, strict=True))
    indexes = [name for name in _indexes(schema) if isinstance(name, str) and name in stored]
    types = dict.fromkeys(_named_ranges(schema), pa.int64())
    types |= {name: stored[name] for name in indexes} | stored
    types |= {name: pa.string() for name in partition if name not in types}
    return pa.schema({n: kind for n, kind in types.items() if not UNNAMED_INDEX.fullmatch(n)})


def _check_content(file: BinaryIO | Path, metadata: Any, limits: Limits) -> None:
    """A cell may be a long list, or a long text that is stored once for many rows."""
    if math.isinf(limits.unpacked):
        return
    groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
    chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
    if sum(chunk.num_values for chunk in chunks) > limits.cells:
        raise limits.too_many_cells()
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    limits.check_unpacked(size)
    texts = list({chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"})
    with _opened(file, read_dictionary=texts) as opened:
        for column in opened.read(texts).columns:
            for chunk in column.chunks:
                if pa.types.is_dictionary(chunk.type):
                    lengths = pc.binary_length(chunk.dictionary).take(chunk.indices)
                    size += pc.sum(lengths).as_py() or 0
    limits.check_unpacked(size)
