"""Plain data in one safetensors file. Opening one runs none of it.

The header holds the data as JSON, with null in the place of each array. An array's name is its
path in that JSON, such as "predictor/coefficients".
"""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from howsure.arrays import Array
from howsure.errors import HowsureError
from howsure.files.atomic import replacing
from howsure.version import VERSION

type Record = dict[str, Any]
"""Plain data, as it comes from a user's file: dicts, lists, text, numbers, None and arrays."""

FORMAT = 2
MOST_BYTES = 2**31


def write(path: str | os.PathLike[str], content: Record) -> None:
    arrays: dict[str, Array] = {}
    text = json.dumps(_take_arrays(content, [], arrays))
    header = {
        "howsure_format": str(FORMAT),
        "howsure_version": VERSION,
        "content": text,
        "sha256": _digest(text, arrays),
    }
    with replacing(path) as stream:
        stream.write(safetensors.numpy.save(arrays, header))


def read(path: str | os.PathLike[str]) -> tuple[int, Record]:
    """The format's version, and the plain data."""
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
            f"{path} has format {version}, from howsure {header.get('howsure_version', '?')}, and "
            f"this howsure reads up to format {FORMAT}. Upgrade howsure."
        )
    if version < 1 or header.get("sha256") != _digest(text, arrays):
        raise damaged(path)
    try:
        content = json.loads(text)
        if version == 1:  # its arrays are numbered, and its JSON refers to them
            return version, {"content": content, "arrays": arrays}
        return version, _put_arrays(content, arrays)
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise damaged(path) from error


def damaged(path: str | os.PathLike[str]) -> HowsureError:
    return HowsureError(f"{path} is not a howsure model, or it is damaged.")


def _take_arrays(value: object, path: list[str], arrays: dict[str, Array]) -> object:
    """`value` as JSON can hold it. Its arrays go into `arrays`, under their paths."""
    if isinstance(value, np.ndarray):
        arrays["/".join(path)] = np.array(value, order="C")
        return None
    if isinstance(value, dict):
        return {key: _take_arrays(item, [*path, key], arrays) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_take_arrays(item, [*path, str(at)], arrays) for at, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _put_arrays(content: Record, arrays: Mapping[str, Array]) -> Record:
    for name, array in arrays.items():
        *parents, last = name.split("/")
        parent: Any = content
        for step in parents:
            parent = parent[int(step) if isinstance(parent, list) else step]
        parent[int(last) if isinstance(parent, list) else last] = array
    return content


def _digest(text: str, arrays: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
