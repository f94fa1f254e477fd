"""What howsure raises and warns of, so that callers can tell it from a bug."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral


class HowsureError(ValueError):
    """The data, a setting or a file is at fault. The message names the cause."""


class HowsureWarning(UserWarning):
    """The work went on, and something about it is worth knowing."""


@contextmanager
def about(path: object) -> Iterator[None]:
    """Name the file in any of our errors."""
    try:
        yield
    except HowsureError as error:
        raise HowsureError(f"{path}: {error}") from error


def listed(values: Iterable[object], most: int = 8) -> str:
    """The first few of `values`, for a message."""
    shown = [repr(value) if isinstance(value, str) else str(value) for value in values]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def hint(name: str, names: Iterable[str]) -> str:
    """A sentence that offers the nearest of `names`, or nothing."""
    near = get_close_matches(name, list(names), n=1, cutoff=0.7)
    return f" Did you mean {near[0]!r}?" if near else ""


def require_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise HowsureError(f"{name} must be a whole number of {least} or more, not {value!r}.")


def require_choice(name: str, value: object, choices: list[object]) -> None:
    if value not in choices:
        raise HowsureError(f"{name} must be one of {listed(choices)}, not {value!r}.")
