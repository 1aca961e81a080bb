"""The one parallel map."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]


def all_cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_jobs() -> int:
    """Up to 8 cores: each job holds a case in memory, and all share one interpreter."""
    return min(all_cores(), 8)


@dataclass(frozen=True)
class Workers:
    """Runs work on threads: NumPy and the decompressors release the lock, and Polars and pykdtree hang after a fork."""

    jobs: int = 1
    progress: Progress | None = None
    scheduler: str | None = None

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], *, cost: Callable[[Item], float] | None = None
    ) -> list[Result]:
        """The results in the items' order. Costly items start first, and the first exception ends the work."""
        order = sorted(range(len(items)), key=lambda index: -cost(items[index]) if cost else 0)
        results: dict[int, Result] = {}
        self.report(0, len(items))
        # Even one job gets a thread: OpenMP's pool then ends with it, and cannot hang a child that the caller forks.
        pool = ThreadPoolExecutor(self.jobs)
        try:
            futures = {pool.submit(function, items[index]): index for index in order}
            for future in as_completed(futures):
                results[futures[future]] = future.result()
                self.report(len(results), len(items))
        finally:
            pool.shutdown(wait=len(results) == len(items), cancel_futures=True)
        return [results[index] for index in range(len(items))]

    def stream(
        self, function: Callable[[Item], Result], items: Iterable[Item], take: Callable[[Result], object]
    ) -> None:
        """Hand each result to `take`, in order. Items are drawn only as workers come free, so few are held at once."""
        waiting: deque[Future[Result]] = deque()
        pool = ThreadPoolExecutor(self.jobs)
        try:
            for item in items:
                waiting.append(pool.submit(function, item))
                if len(waiting) > self.jobs:
                    take(waiting.popleft().result())
            while waiting:
                take(waiting.popleft().result())
        finally:
            pool.shutdown(cancel_futures=True)

    def report(self, done: int, total: int) -> None:
        if self.progress:
            self.progress(done, total)
