"""An estimator's settings, which users may give in containers that JSON has no word for."""

from collections.abc import Iterable, Mapping

import numpy as np


def write_setting(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        pairs = [[write_setting(key), write_setting(item)] for key, item in value.items()]
        return {"kind": "mapping", "items": pairs}
    if not isinstance(value, Iterable):  # such as a date among the codes for a blank
        return str(value)
    items = [write_setting(item) for item in value]
    return {"kind": "tuple", "items": items} if isinstance(value, tuple) else items


def read_setting(value: object) -> object:
    match value:
        case {"kind": "mapping", "items": pairs}:
            return {read_setting(key): read_setting(item) for key, item in pairs}
        case {"kind": "tuple", "items": items}:
            return tuple(read_setting(item) for item in items)
        case list(items):
            return [read_setting(item) for item in items]
    return value
