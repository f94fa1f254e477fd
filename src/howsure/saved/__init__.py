"""Saved models. docs/format.md describes the file, which names no class or field of ours.

Reading takes three steps:

1. `container`: from bytes to plain data, which is dicts, lists, text, numbers and arrays.
2. `format1`: pure functions that upgrade an older format's plain data to the present one's.
3. `models`: from plain data to objects, with `columns`, `inputs`, `regression` and `ensemble`.

Writing is the first and the last of these, backward.
"""

import os

from howsure.errors import HowsureError
from howsure.saved import container, format1, models
from howsure.saved.container import FORMAT
from howsure.saved.models import Saved

__all__ = ["FORMAT", "Saved", "read", "write"]

UPGRADES = {1: format1.upgrade}
"""From each older format to the next."""


def write(path: str | os.PathLike[str], saved: Saved) -> None:
    container.write(path, models.write(saved))


def read(path: str | os.PathLike[str], network: object = None) -> Saved:
    """`network` is the user's function, for a model that was trained with one."""
    version, content = container.read(path)
    try:
        for older in range(version, FORMAT):
            content = UPGRADES[older](content)
        return models.read(content, network)
    except HowsureError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise container.damaged(path) from error
