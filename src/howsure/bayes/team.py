"""Several chains, shared out among the cores. Each has its own stream of chance, so the draws are
the same however that is done."""

import multiprocessing
import threading
import time
from collections.abc import Callable

import joblib
import numpy as np

from howsure.bayes.chain import Chain
from howsure.bayes.problem import Problem
from howsure.work import cores, each, one_blas_thread, progress

type Advance = Callable[[int], None]
type Task[Result] = Callable[[Chain, Advance], Result]

LEAST_THREADED_WORK = 1_000_000
"""With less in a step, NumPy's calls are so short that threads mostly wait for each other."""

LEAST_SECONDS_APART = 6.0
"""Such steps go to other processes instead, once that is worth the two seconds that they take to
start."""


class Team:
    """A core runs the chains of its *lane* in turn. These share one design matrix, as a large
    table's would otherwise fill the memory."""

    def __init__(self, problem: Problem, count: int, rng: np.random.Generator) -> None:
        self.lanes: list[list[Chain]] = []
        streams = rng.spawn(count)
        for places in np.array_split(np.arange(count), min(cores(), count)):
            first = Chain(problem, streams[places[0]])
            others = [Chain(problem, streams[place], beside=first) for place in places[1:]]
            self.lanes.append([first, *others])
        self.has_threads = problem.work_per_step > LEAST_THREADED_WORK
        self.seconds_per_step = 0.0  # for all the chains, as the last task found

    @property
    def chains(self) -> list[Chain]:
        return [chain for lane in self.lanes for chain in lane]

    def run[Result](self, task: Task[Result], title: str, steps: int) -> list[Result]:
        """`task` takes so many steps of each chain."""
        with progress(title, len(self.chains) * steps) as advance:
            if self._is_better_apart(steps):
                return self._in_processes(task, advance, steps)
            start = time.perf_counter()
            results = self._in_this_process(task, advance)
            self.seconds_per_step = (time.perf_counter() - start) / steps
            return results

    def _is_better_apart(self, steps: int) -> bool:
        """Not within a pool of the caller's, which has the cores busy already."""
        is_main = threading.current_thread() is threading.main_thread()
        has_cores = len(self.lanes) > 1 and is_main and not multiprocessing.parent_process()
        is_long = steps * self.seconds_per_step > LEAST_SECONDS_APART
        return has_cores and is_long and not self.has_threads

    def _in_this_process[Result](self, task: Task[Result], advance_bar: Advance) -> list[Result]:
        stop = threading.Event()

        def advance(done: int) -> None:
            if stop.is_set():  # lets Ctrl-C end the other threads too
                raise InterruptedError
            advance_bar(done)

        def on_lane(lane: list[Chain]) -> list[Result]:
            return [task(chain, advance) for chain in lane]

        return [
            result for own in each(on_lane, self.lanes, self.has_threads, stop) for result in own
        ]

    def _in_processes[Result](
        self, task: Task[Result], advance: Advance, steps: int
    ) -> list[Result]:
        pool = joblib.Parallel(len(self.lanes), "loky", return_as="generator", max_nbytes=None)
        jobs, results = [joblib.delayed(_apart)(task, lane) for lane in self.lanes], []
        for place, (lane, own) in enumerate(pool(jobs)):
            self.lanes[place] = lane
            results += own
            advance(len(lane) * steps)
        return results


@one_blas_thread()
def _apart[Result](task: Task[Result], lane: list[Chain]) -> tuple[list[Chain], list[Result]]:
    """The lane is a copy, and so goes back with the results."""
    return lane, [task(chain, lambda _: None) for chain in lane]
