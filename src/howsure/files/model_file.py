"""A saved model: one safetensors file, whose header holds JSON. Opening one runs none of it.

Arrays are stored by number. The JSON holds everything else, and marks what JSON has no word for:
{"array": number}, {"tuple": [...]}, {"dict": {...}} and {"record": class name, "fields": {...}}.
"""

import dataclasses
import hashlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from howsure.arrays import Array
from howsure.errors import HowsureError
from howsure.files.atomic import replacing

FORMAT = 1
MOST_BYTES = 2**31


def write(path: str | os.PathLike[str], content: Any) -> None:
    arrays: dict[str, Array] = {}
    text = json.dumps(_encode(content, arrays))
    header = {"howsure_format": str(FORMAT), "content": text, "sha256": _digest(text, arrays)}
    with replacing(path) as stream:
        stream.write(safetensors.numpy.save(arrays, header))


def read(path: str | os.PathLike[str], records: Callable[[str], type]) -> Any:
    """`records` gives the class for a record's name, and raises KeyError for any other."""
    with Path(path).open("rb") as stream:  # for Python's own errors, which name the file
        if os.fstat(stream.fileno()).st_size > MOST_BYTES:
            raise HowsureError(f"{path} is larger than a model can be ({MOST_BYTES >> 30} GiB).")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version, text = int(header["howsure_format"]), header["content"]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged(path) from error
    if version > FORMAT:
        raise HowsureError(
            f"{path} has format {version}, and this howsure reads up to {FORMAT}. Upgrade howsure."
        )
    if version < 1 or header.get("sha256") != _digest(text, arrays):
        raise damaged(path)
    try:
        return _decode(json.loads(text), arrays, records)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise damaged(path) from error


def damaged(path: str | os.PathLike[str]) -> HowsureError:
    return HowsureError(f"{path} is not a howsure model, or it is damaged.")


def _digest(text: str, arrays: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        arrays[str(len(arrays))] = np.array(value, order="C")
        return {"array": len(arrays) - 1}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if dataclasses.is_dataclass(value):
        fields = {
            f.name: _encode(getattr(value, f.name), arrays)
            for f in dataclasses.fields(value)
            if f.metadata.get("saved", True)
        }
        return {"record": type(value).__name__, "fields": fields}
    if isinstance(value, Mapping):
        return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    items = [_encode(item, arrays) for item in value]
    return {"tuple": items} if isinstance(value, tuple) else items


def _decode(value: Any, arrays: Mapping[str, Array], records: Callable[[str], type]) -> Any:
    match value:
        case {"array": number}:
            return arrays[str(number)]
        case {"tuple": items}:
            return tuple(_decode(items, arrays, records))
        case {"dict": dict(items)}:
            return {key: _decode(item, arrays, records) for key, item in items.items()}
        case {"record": name, "fields": fields}:
            return records(name)(**_decode({"dict": fields}, arrays, records))
        case list(items):
            return [_decode(item, arrays, records) for item in items]
    return value
