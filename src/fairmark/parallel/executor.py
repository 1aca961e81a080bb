"""`Executor`, through which all parallel work goes."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

from fairmark.core.errors import InputError
from fairmark.parallel.helpers import SharedWork, could_help

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]
Context = Callable[[], AbstractContextManager[Any]]


def all_cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_jobs() -> int:
    """Up to 8 cores: each job holds a case in memory, and all share one interpreter."""
    return min(all_cores(), 8)


@dataclass(frozen=True)
class Executor:
    """Runs work on threads: NumPy and the decompressors release the lock, and Polars and pykdtree hang after a fork.

    With a `scheduler`, work that is `portable` goes to that Dask cluster instead. Its function may write files, but
    must change no object: on another machine that would be a copy. `within` gives a context to run the work in.
    """

    jobs: int = 1
    progress: Progress | None = None
    scheduler: str | None = None
    needed_next: Sequence[str] = ()  # modules to import while helpers are at work, so that no core is idle afterwards

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        *,
        cost: Callable[[Item], float] | None = None,
        portable: bool = False,
        with_helpers: bool = False,
        within: Context = nullcontext,
        on_done: Callable[[Item, Result], object] | None = None,
    ) -> list[Result]:
        """The results in the items' order. Costly items start first, and the first exception ends the work.

        `with_helpers` lets portable work go to other processes on this machine. It is for our own code, on files, and
        without `within`.
        """
        order = sorted(range(len(items)), key=lambda index: -cost(items[index]) if cost else 0)
        results: dict[int, Result] = {}
        self.report(0, len(items))
        ordered = [items[index] for index in order]
        if portable and self.scheduler and items:
            finished = self._on_the_cluster(function, ordered, within)
        elif with_helpers and self.jobs > 1 and could_help(len(items)):
            finished = SharedWork(function, ordered, self.jobs).results(self.needed_next)
        else:
            finished = self._on_threads(function, ordered, within)
        with closing(finished):
            for place, result in finished:
                results[order[place]] = result
                if on_done:
                    on_done(items[order[place]], result)
                self.report(len(results), len(items))
        return [results[index] for index in range(len(items))]

    def stream(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        take: Callable[[Result], object],
        *,
        portable: bool = False,
        within: Context = nullcontext,
    ) -> None:
        """Hand each result to `take`, in order. Items are drawn only as workers come free, so few are held at once."""
        if portable and self.scheduler:
            from fairmark.parallel.cluster import ClusterMap, connected

            with connected(self.scheduler) as client:
                for result in ClusterMap(client, function, within).in_order(items):
                    take(result)
            return
        waiting: deque[Future[Result]] = deque()
        pool = ThreadPoolExecutor(self.jobs)
        with within():
            try:
                for item in items:
                    waiting.append(pool.submit(function, item))
                    if len(waiting) > self.jobs:
                        take(waiting.popleft().result())
                while waiting:
                    take(waiting.popleft().result())
            finally:
                pool.shutdown(cancel_futures=True)

    def in_turn(
        self,
        function: Callable[[Item, Executor], Result],
        items: Sequence[Item],
        take: Callable[[Item, Result], object],
        *,
        within: Context = nullcontext,
    ) -> None:
        """For portable work that is itself parallel. Locally each item gets all threads; on a cluster it gets one."""
        numbered = enumerate(items, 1)

        def taken(result: Result) -> None:
            done, item = next(numbered)
            take(item, result)
            self.report(done, len(items))

        self.report(0, len(items))
        if self.scheduler:
            self.stream(lambda item: function(item, Executor()), items, taken, portable=True, within=within)
            return
        with within():
            for item in items:
                taken(function(item, Executor(self.jobs)))

    def report(self, done: int, total: int) -> None:
        if self.progress:
            self.progress(done, total)

    def _on_threads(
        self, function: Callable[[Item], Result], items: Sequence[Item], within: Context
    ) -> Generator[tuple[int, Result]]:
        # Even one job gets a thread: OpenMP's pool then ends with it, and cannot hang a child that the caller forks.
        pool, is_done = ThreadPoolExecutor(self.jobs), False
        with within():
            try:
                futures = {pool.submit(function, item): place for place, item in enumerate(items)}
                for future in as_completed(futures):
                    yield futures[future], future.result()
                is_done = True
            finally:
                pool.shutdown(wait=is_done, cancel_futures=True)

    def _on_the_cluster(
        self, function: Callable[[Item], Result], items: Sequence[Item], within: Context
    ) -> Generator[tuple[int, Result]]:
        from fairmark.parallel.cluster import ClusterMap, connected

        with connected(str(self.scheduler)) as client:
            remote = ClusterMap(client, function, within)
            for place, task in remote.as_done(items):
                yield place, remote.result(task)


def make_executor(
    jobs: int | None, progress: Progress | None, scheduler: str | os.PathLike[str] | None = None
) -> Executor:
    """Connects to the cluster at once, so that a wrong address is refused before any work."""
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs cannot be {jobs}.", "Give 1 or more, or leave it out to use the available cores.")
    if scheduler is None:
        return Executor(jobs or default_jobs(), progress)
    from fairmark.parallel.cluster import connected

    if not isinstance(scheduler, str | os.PathLike):
        cause = f"scheduler is a {type(scheduler).__name__}, and not an address."
        raise InputError(cause, "Give cluster.scheduler_address, or client.scheduler.address.")
    with connected(address := os.fspath(scheduler)):
        return Executor(jobs or default_jobs(), progress, address)
