"""Long work in processes of its own, where a user's code may hold the interpreter's lock, or crash."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any

from fairmark.core.errors import WorkerDiedError
from fairmark.core.parallel import Item, Result

_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


class Died:
    """Stands for the result of an item whose process ended, as by lack of memory."""


class Processes:
    """Each worker has a pool to itself, so that its death takes only its own item along.

    Loky starts them, as it needs no `if __name__ == "__main__"` in the caller's script.
    """

    def __init__(self, jobs: int, *, in_place: bool = False, scheduler: str | None = None) -> None:
        """`in_place` works in this process instead, where a debugger can follow; and `scheduler` on that cluster."""
        self.jobs, self.scheduler, self._in_place = jobs, scheduler, in_place
        self.width = jobs  # how many items are done at once
        self._idle: list[Any] = []
        self._busy: dict[Future[Any], tuple[Any, Any]] = {}

    def each(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result | Died]]:
        """As they finish. An item is drawn only when a worker is free, so which comes next may rest on the results."""
        if self.scheduler:
            yield from self._on_the_cluster(self.scheduler, function, items)
            return
        for item in items:
            if self._in_place:
                yield item, function(item)
                continue
            pool = self._idle.pop() if self._idle else _new_pool()
            self._busy[pool.submit(function, item)] = item, pool
            if len(self._busy) == self.jobs:
                yield self._next()
        while self._busy:
            yield self._next()

    def _on_the_cluster(
        self, scheduler: str, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | Died]]:
        from fairmark.core.cluster import Spread, connected

        drawn: dict[int, Item] = {}
        with connected(scheduler) as client:
            spread = Spread(client, function, alone=True)
            for number, future in spread.as_done(drawn.setdefault(*numbered) for numbered in enumerate(items)):
                try:
                    result = spread.result(future)
                except WorkerDiedError:
                    result = Died()
                self.width = spread.width
                yield drawn.pop(number), result

    def _next(self) -> tuple[Any, Any]:
        # Once Polars is loaded, Ctrl-C no longer ends a wait that has no time limit.
        while not (done := wait(self._busy, 0.2, FIRST_COMPLETED).done):
            continue
        future = done.pop()
        item, pool = self._busy.pop(future)
        if isinstance(future.exception(), BrokenExecutor):
            return item, Died()
        self._idle.append(pool)
        return item, future.result()

    def __enter__(self) -> Processes:
        return self

    def __exit__(self, *_: object) -> None:
        for pool in (*self._idle, *(pool for _, pool in self._busy.values())):
            pool.shutdown(kill_workers=True)  # a user's model may have left threads that would never end


def _new_pool() -> Any:
    from loky import ProcessPoolExecutor

    threads = {name: os.environ.get(name, "1") for name in _THREADS}
    return ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=threads)


def _serve(parent: int) -> None:
    """Ctrl-C is the parent's to answer. If the parent is killed, nobody wants the work."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.getppid() == parent:  # on Windows a launcher may stand between
        threading.Thread(target=watch, daemon=True).start()
