"""Maps one function over items on a Dask cluster. If a worker dies, Dask gives its items to another.

Dask's `get_executor` is not enough: it fails every item that shared a worker with the one that killed it, and it
waits for ever when there are no workers.
"""

from __future__ import annotations

import asyncio
import json
import logging
import pickle
import queue
import re
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairmark.core.errors import ClusterError, WorkerDiedError
from fairmark.core.extras import need
from fairmark.parallel.payload import SAME_INSTALL, MapSettings, Payload, run_item, unpack_result
from fairmark.parallel.pickling import close_archives

CONNECT_SECONDS = 10.0
NO_WORKERS_SECONDS = 300.0  # before the work is given up, unless Dask's own setting says otherwise
NO_WORKERS = "The cluster has no workers."
_POLL_SECONDS = 0.2  # once Polars is loaded, Ctrl-C cannot interrupt a wait that has no timeout
_INLINE_BYTES = 100_000  # a pickled function up to this size is sent with every item
_QUIET_SECONDS = 10.0  # before warning that there are no workers
_TIMEOUT_KEY = "distributed.scheduler.no-workers-timeout"
_START_ONE = f"Start one, and run this again. To wait longer for workers, set Dask's {_TIMEOUT_KEY}."
_ADDRESS = "Give the address that `dask scheduler` prints, such as tcp://head:8786, or its --scheduler-file."


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A Dask client. Its own log would repeat our messages, with tracebacks."""
    need("cluster", "--scheduler")
    from distributed import Client

    with suppress(OSError, ValueError, KeyError, TypeError):
        address = str(json.loads(Path(address).read_bytes())["address"])
    if not re.fullmatch(r"\w+://.+|[^/\\]+:\d+", address):
        raise ClusterError(f"--scheduler '{address}' is neither an address nor a scheduler file.", _ADDRESS)
    with ExitStack() as stack:
        stack.callback(close_archives)
        for log in map(logging.getLogger, ("distributed.client", "distributed.batched", "distributed.core")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL + 1)
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ClusterError(f"The scheduler at {address} cannot be reached ({error}).", _ADDRESS) from None
        try:
            yield client
        finally:
            with suppress(OSError):
                client.close(timeout=2)  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class _Call:
    """Unpickling this calls the function."""

    function: Callable[..., Any]
    arguments: tuple[object, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


@dataclass(eq=False)
class _Task:
    """An item that has been submitted."""

    item: Any
    call: bytes
    future: Any


class ClusterMap:
    def __init__(
        self,
        client: Any,
        function: Callable[[Any], Any],
        within: Callable[[], AbstractContextManager[Any]] = nullcontext,
        *,
        exclusive: bool = False,
    ) -> None:
        """`exclusive` gives an item its worker's whole process, for work that seeds the global generators."""
        self._client, self._settings = client, MapSettings(uuid.uuid4().hex, str(Path.cwd()), exclusive)
        self._packed = pickle.dumps(Payload.of((function, within)))
        self._work = self._send_work()
        self._running: set[_Task] = set()
        self._ran_alone: _Task | None = None  # the task that had the cluster to itself, if any
        self._width, self._counted, self._has_warned = 0, 0.0, False
        self._empty_since: float | None = None

    @property
    def width(self) -> int:
        """How many items the workers can do at once. They come and go, as under SLURM."""
        if (now := time.monotonic()) > self._counted + 1:
            with self._connection_errors():
                threads = self._client.nthreads()
            self._width, self._counted = len(threads) if self._settings.exclusive else sum(threads.values()), now
            if threads:
                self._empty_since, self._has_warned = None, False
            else:
                self._empty_since = self._empty_since or now
                self._check_no_workers(now - self._empty_since)
        return max(1, self._width)

    def _check_no_workers(self, seconds: float) -> None:
        if seconds > (timeout := _no_workers_timeout()):
            raise ClusterError(NO_WORKERS, _START_ONE)
        if seconds >= _QUIET_SECONDS and not self._has_warned:
            self._has_warned = True
            logging.getLogger("fairmark").warning("%s Waiting up to %g seconds for one.", NO_WORKERS, timeout)

    def in_order(self, items: Iterable[Any]) -> Iterator[Any]:
        waiting: deque[_Task] = deque()
        for item in items:
            waiting.append(self._start(item))
            while len(waiting) > self._most_in_flight():
                yield self.result(waiting.popleft())
        while waiting:
            yield self.result(waiting.popleft())

    def as_done(self, items: Iterable[Any]) -> Iterator[tuple[int, _Task]]:
        """Yield each item's number and its finished task, for `result`. Items are taken as workers become free."""
        done: queue.SimpleQueue[int] = queue.SimpleQueue()
        numbered, waiting = enumerate(items), dict[int, _Task]()
        while True:
            while len(waiting) < self._most_in_flight() and (drawn := next(numbered, None)):
                waiting[number := drawn[0]] = self._start(drawn[1])
                waiting[number].future.add_done_callback(lambda _, number=number: done.put(number))
            if not waiting:
                return
            try:
                number = done.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            yield number, waiting.pop(number)

    def result(self, task: _Task) -> Any:
        """Dask blames a worker's death on all of its tasks, so a suspect is run again alone before it is blamed."""
        from distributed import KilledWorker

        outcome = self._outcome(task.future)
        if isinstance(outcome, KilledWorker) and not (task is self._ran_alone and outcome.task == task.future.key):
            self._start_again_alone(task)
            outcome = self._outcome(task.future)
        self._running.remove(task)
        if isinstance(outcome, BaseException):
            raise _as_cluster_error(outcome, task)
        return unpack_result(outcome)

    def _outcome(self, future: Any) -> bytes | BaseException:
        """A result that is lost with its worker is computed again, so fetching one may also wait for workers."""

        async def fetch() -> bytes | BaseException:
            while not (found := await self._client.gather([future], errors="skip", asynchronous=True)):
                if future.cancelled():
                    raise ConnectionError("it cancelled the work")
                if error := await future.exception():
                    return error
            return found[0]

        fetching = asyncio.run_coroutine_threadsafe(fetch(), self._client.loop.asyncio_loop)
        try:
            while not wait([fetching], _POLL_SECONDS).done and self.width:
                continue
            with self._connection_errors():
                return fetching.result()
        finally:
            fetching.cancel()

    def _start_again_alone(self, task: _Task) -> None:
        while not all(other.future.done() for other in self._running) and self.width:
            time.sleep(_POLL_SECONDS)
        if not isinstance(self._work, bytes) and self._work.status == "error":
            self._work = self._send_work()
        task.future, self._ran_alone = self._send(task.call), task

    def _most_in_flight(self) -> int:
        return self.width if self._settings.exclusive else 2 * self.width + 2

    def _start(self, item: object) -> _Task:
        """Dask gets only bytes and a standard function. Anything else would crash a worker that lacks fairmark."""
        call = _Call(run_item, (self._settings, pickle.PickleBuffer(b""), Payload.of(item)))
        pickled = pickle.dumps(call, 5, buffer_callback=lambda _: False)
        task = _Task(item, pickled, self._send(pickled))
        self._ran_alone = None if self._running else task
        self._running.add(task)
        return task

    def _send(self, call: bytes) -> Any:
        return self._submit(pickle.loads, call, buffers=[self._work])

    def _send_work(self) -> Any:
        """The scheduler keeps large work as a task, whereas scattered data would die with a worker."""
        return self._submit(bytes, self._packed) if len(self._packed) > _INLINE_BYTES else self._packed

    def _submit(self, function: Callable[..., Any], *arguments: object, **named: object) -> Any:
        with self._connection_errors(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, **named, key=f"fairmark-{uuid.uuid4().hex}")

    @contextmanager
    def _connection_errors(self) -> Iterator[None]:
        from distributed.client import ClosedClientError

        try:
            yield
        except (OSError, CancelledError, ClosedClientError) as error:
            raise ClusterError(f"The scheduler was lost ({error}).", "Restart it, and run this again.") from None


def _no_workers_timeout() -> float:
    """The seconds for which the cluster may be without workers."""
    import dask.config
    from dask.utils import parse_timedelta

    return parse_timedelta(dask.config.get(_TIMEOUT_KEY, None)) or NO_WORKERS_SECONDS


def _name_of(item: object) -> str:
    first = item[0] if isinstance(item, tuple) else item
    name = getattr(first, "name", first)
    return f"The work on {name}" if isinstance(name, str) else "One piece of the work"


def _as_cluster_error(error: BaseException, task: _Task) -> BaseException:
    from distributed.scheduler import KilledWorker, NoWorkerError

    if isinstance(error, KilledWorker):
        mend = "They may have run out of memory: give them more, or fewer threads."
        if error.task != task.future.key:
            return ClusterError("Workers keep dying while the work is sent to them.", mend)
        return WorkerDiedError(f"{_name_of(task.item)} has crashed every worker that tried it.", mend)
    if isinstance(error, NoWorkerError):  # the scheduler's own patience has run out
        return ClusterError(NO_WORKERS, _START_ONE)
    if isinstance(error, ModuleNotFoundError):
        return ClusterError(f"A worker cannot load the work ({error}).", SAME_INSTALL)
    return error
