"""Long work: spread over the cores, with a progress bar on a terminal."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController
lazy from rich.console import Console
lazy from rich.progress import Progress

QUIET_SECONDS = 0.5

LARGEST_REUSED_BYTES = 31 * 2**20
"""Just under the most that glibc will raise its threshold to; see M_MMAP_THRESHOLD in
mallopt(3)."""


@contextmanager
def progress(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that records work done. The bar appears only once the work proves slow."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda done: None
        return
    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(title, total=total)
    start = time.monotonic()

    def advance(done: float) -> None:
        bar.advance(task, done)
        if time.monotonic() - start > QUIET_SECONDS:
            bar.start()

    try:
        yield advance
    finally:
        bar.live.stop()


@cache
def cores() -> int:
    """How many this process may use, within any container's quota."""
    return int(joblib.cpu_count())


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


_limit = ExitStack()
_limit_lock = threading.Lock()
_limit_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the last of several callers is the one to lift it."""
    global _limit_holders
    with _limit_lock:
        if not _limit_holders:
            _limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _limit_holders += 1
    try:
        yield
    finally:
        with _limit_lock:
            _limit_holders -= 1
            if not _limit_holders:
                _limit.close()


@cache
def _reuse_freed_memory() -> None:
    """glibc hands freed arrays back to the system, until it has seen a large one freed. Work in
    blocks would lose a tenth of its time to fetching the same pages again. This touches none."""
    np.empty(LARGEST_REUSED_BYTES, np.uint8)


def each[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    threads: bool = True,
    stop: threading.Event | None = None,
) -> Iterator[Result]:
    """`map` on one thread per core. BLAS gets one thread each, as its own would compete.

    `stop` is set if the work is abandoned, for long calls to look at.
    """
    with one_blas_thread():
        if not threads or len(items) < 2:
            yield from map(function, items)
            return
        _reuse_freed_memory()
        pool = ThreadPoolExecutor(cores())
        try:
            yield from pool.map(function, items)
        except BaseException:
            if stop:
                stop.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
