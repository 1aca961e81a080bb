"""Long work in separate processes, where a user's code may hold the GIL or crash."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any

from fairmark.core.errors import WorkerDiedError
from fairmark.parallel.executor import Executor, Item, Result
from fairmark.parallel.helpers import ONE_THREAD_VARIABLES


class WorkerDied:
    """Stands for the result of an item whose process ended, as by lack of memory."""


class Processes:
    """Each process has a pool to itself, so that its death fails only one item.

    Loky starts them, as it needs no `if __name__ == "__main__"` in the caller's script.
    """

    def __init__(self, executor: Executor) -> None:
        """With one job and no cluster, the work stays in this process, where a debugger can follow it."""
        self.executor = executor
        self.width = executor.jobs  # how many items run at once
        self._idle: list[Any] = []
        self._busy: dict[Future[Any], tuple[Any, Any]] = {}

    def each(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | WorkerDied]]:
        """Yield results as they finish. Items are taken one by one, so the next may depend on earlier results."""
        if self.executor.scheduler:
            yield from self._on_the_cluster(function, items)
            return
        for item in items:
            if self.executor.jobs == 1:
                yield item, function(item)
                continue
            pool = self._idle.pop() if self._idle else _new_pool()
            self._busy[pool.submit(function, item)] = item, pool
            if len(self._busy) == self.executor.jobs:
                yield self._next()
        while self._busy:
            yield self._next()

    def _on_the_cluster(self, function: Callable[[Item], Any], items: Iterable[Item]) -> Iterator[tuple[Item, Any]]:
        from fairmark.parallel.cluster import ClusterMap, connected

        with connected(str(self.executor.scheduler)) as client:
            remote = ClusterMap(client, function, exclusive=True)
            for _, task in remote.as_done(items):
                try:
                    result = remote.result(task)
                except WorkerDiedError:
                    result = WorkerDied()
                self.width = remote.width
                yield task.item, result

    def _next(self) -> tuple[Any, Any]:
        # Once Polars is loaded, Ctrl-C no longer ends a wait that has no time limit.
        while not (done := wait(self._busy, 0.2, FIRST_COMPLETED).done):
            continue
        future = done.pop()
        item, pool = self._busy.pop(future)
        if isinstance(future.exception(), BrokenExecutor):
            return item, WorkerDied()
        self._idle.append(pool)
        return item, future.result()

    def __enter__(self) -> Processes:
        return self

    def __exit__(self, *_: object) -> None:
        for pool in (*self._idle, *(pool for _, pool in self._busy.values())):
            pool.shutdown(kill_workers=True)  # a user's model may have left threads that would never end


def _new_pool() -> Any:
    from loky import ProcessPoolExecutor

    threads = {name: os.environ.get(name, "1") for name in ONE_THREAD_VARIABLES}
    return ProcessPoolExecutor(1, initializer=_start_worker, initargs=(os.getpid(),), env=threads)


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.getppid() == parent:  # on Windows a launcher may stand between
        threading.Thread(target=watch, daemon=True).start()
