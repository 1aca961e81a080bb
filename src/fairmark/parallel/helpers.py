"""Helper processes, which take over from all threads but one.

Threads take turns in the interpreter: two of them gain little on large cases, and lose on small ones. So each job but
the first hands its items to a process, in batches. It takes one that the command line has started ahead, or starts
one once the work has proved long. A helper is only a faster way to the same results: if it fails for any reason, its
job does the batch itself, and so meets any error at first hand.

The processes talk through their standard streams. Unlike `multiprocessing` and Loky, that works inside a daemon
process such as a data loader, and leaves nothing behind when the parent is killed.
"""

from __future__ import annotations

import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

_WORTH_SECONDS = 1.5  # of work that is left. A helper takes a third of a second to start.
_BATCH_SECONDS = 0.1
_TRIAL_ITEMS = 8  # for each job, before their pace is trusted
_MANY_ITEMS = 100  # fewer do not show their pace in time
_SERVE = """import sys
sys.path[:] = sys.argv[2:]
from fairmark.parallel.helpers import serve
serve(sys.argv[1])"""

ONE_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_started_ahead: list[_Helper] = []


@contextmanager
def started_ahead(module: str, count: int) -> Iterator[None]:
    """Helpers that import a module while this process does the same, and are thus ready when its work begins.

    The working folder must stay the same within this context.
    """
    _started_ahead.extend(_Helper(module) for _ in range(count))
    try:
        yield
    finally:
        while _started_ahead:
            _started_ahead.pop().end()


def could_help(items: int) -> bool:
    return items >= _MANY_ITEMS or bool(_started_ahead)


class SharedWork:
    def __init__(self, function: Callable[[Any], Any], items: Sequence[Any], jobs: int) -> None:
        self._function, self._items, self._jobs = function, items, jobs
        self._lock, self._taken, self._started = threading.Lock(), 0, time.monotonic()
        self._finished: queue.SimpleQueue[list[tuple[int, Any]] | BaseException] = queue.SimpleQueue()
        self._helpers: list[_Helper] = []

    def results(self, needed_next: Sequence[str]) -> Generator[tuple[int, Any]]:
        """Each item's place and its result, as they finish."""
        are_all_helped = len(_started_ahead) >= self._jobs - 1  # two threads must not import at once
        for _ in range(1, self._jobs):
            threading.Thread(target=self._work, args=(True,)).start()
        try:
            for module in needed_next if are_all_helped else ():
                import_module(module)
            threading.Thread(target=self._work, args=(False,)).start()
            left = len(self._items)
            while left:
                if isinstance(finished := self._finished.get(), BaseException):
                    raise finished
                left -= len(finished)
                yield from finished
        finally:
            with self._lock:
                self._taken = len(self._items)
                for helper in self._helpers:
                    helper.end()

    def _work(self, may_have_help: bool) -> None:
        helper = None
        try:
            while places := self._take():
                batch = [self._items[place] for place in places]
                if may_have_help and not helper:
                    helper = self._helper_if_worth_it()
                results = helper and helper.results(self._function, batch)
                self._finished.put(list(zip(places, results or map(self._function, batch), strict=True)))
        except BaseException as error:
            self._finished.put(error)

    def _pace(self) -> float | None:
        """The seconds that a job takes for an item."""
        is_known = self._taken >= _TRIAL_ITEMS * self._jobs
        return max(1e-6, (time.monotonic() - self._started) * self._jobs / self._taken) if is_known else None

    def _take(self) -> range:
        """Batches shrink towards the end, so that the jobs finish together."""
        with self._lock:
            left, pace = len(self._items) - self._taken, self._pace()
            size = min(int(_BATCH_SECONDS / pace), left // (2 * self._jobs), self._taken // self._jobs) if pace else 1
            first = self._taken
            self._taken += min(left, max(1, size))
            return range(first, self._taken)

    def _helper_if_worth_it(self) -> _Helper | None:
        with self._lock:
            seconds_left = (self._pace() or 0) * (len(self._items) - self._taken) / self._jobs
            if not _started_ahead and seconds_left < _WORTH_SECONDS:
                return None
            self._helpers.append(_started_ahead.pop() if _started_ahead else _Helper(self._function.__module__))
            return self._helpers[-1]


class _Helper:
    def __init__(self, module: str) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._has_function = False
        if not Path(sys.executable or "").name.casefold().startswith("python"):
            return  # it is the program in which Python is embedded
        with suppress(Exception):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _SERVE, module, *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | dict.fromkeys(ONE_THREAD_VARIABLES, "1"),
                start_new_session=True,  # Ctrl-C is for the parent
            )

    def results(self, function: Callable[[Any], Any], batch: Sequence[Any]) -> list[Any] | None:
        """None if it has failed, now or before."""
        from fairmark.parallel.pickling import pickled

        if not (process := self._process):
            return None
        assert process.stdin and process.stdout
        try:
            process.stdin.write(pickled((None if self._has_function else function, batch)))
            process.stdin.flush()
            self._has_function = True
            return pickle.load(process.stdout)
        except Exception:
            self.end()
            return None

    def end(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


def serve(module: str) -> None:
    """What a helper runs. It ends when its input does, as when the parent is killed."""
    requests, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    import_module(module)
    from fairmark.parallel.pickling import pickled

    function, batch = pickle.load(requests)
    while True:
        answers.write(pickled(list(map(function, batch))))
        answers.flush()
        _, batch = pickle.load(requests)
