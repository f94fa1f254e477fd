"""The conditions under which a network may run on JAX."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import jax
from jax._src.xla_bridge import backends_are_initialized

from howsure.errors import HowsureError

_has_lost_its_threads = False


def _after_fork() -> None:
    global _has_lost_its_threads
    _has_lost_its_threads = backends_are_initialized()


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_after_fork)

# Before JAX 0.8, it is experimental.
_enable_x64 = import_module("jax" if hasattr(jax, "enable_x64") else "jax.experimental").enable_x64


@contextmanager
def on_jax() -> Iterator[None]:
    """For this thread, as a context or a decorator.

    Two of JAX's flags change the random numbers that a key gives, and so a saved model's dropout
    masks. They are held at their defaults.
    """
    if _has_lost_its_threads:
        raise HowsureError(
            "This process was forked after JAX had started, and a network would hang in it. Start "
            'workers with multiprocessing.get_context("spawn"), or use joblib.'
        )
    with _enable_x64(False), jax.threefry_partitionable(True):
        yield
