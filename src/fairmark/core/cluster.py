"""One function's items on a Dask cluster. If a worker dies, Dask gives its items to another."""

from __future__ import annotations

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
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairmark.core.errors import ClusterError, WorkerDiedError
from fairmark.core.extras import need
from fairmark.core.parcels import SAME_INSTALL, Parcel, Terms, close_archives, do, result_of

CONNECT_SECONDS = 10.0
_SMALL = 100_000  # bytes of work that may as well go with every item
_QUIET_SECONDS = 10.0  # before the lack of workers is mentioned
_ADDRESS = "Give the address that `dask scheduler` prints, such as tcp://head:8786, or its --scheduler-file."


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A Dask client. Its own log would repeat our messages, with tracebacks."""
    need("cluster", "--scheduler")
    from distributed import Client

    with suppress(OSError, ValueError, KeyError, TypeError):
        address = str(json.loads(Path(address).read_bytes())["address"])
    if not re.fullmatch(r"\w+://.+|[^/\\]+:\d+", address):
        raise ClusterError(f"--scheduler '{address}' is no address, and no file that holds one.", _ADDRESS)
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
    """To unpickle it is to make it."""

    function: Callable[..., Any]
    arguments: tuple[object, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


class Spread:
    def __init__(
        self,
        client: Any,
        function: Callable[[Any], Any],
        within: Callable[[], AbstractContextManager[Any]] = nullcontext,
        *,
        alone: bool = False,
    ) -> None:
        """`alone` gives an item its worker's whole process, for work that seeds the global generators."""
        self._client, self._terms = client, Terms(uuid.uuid4().hex, str(Path.cwd()), alone)
        self._work = work = pickle.dumps(Parcel.of((function, within)))
        if len(work) > _SMALL:  # the scheduler keeps this, whereas scattered data would die with a worker
            self._work = self._submit(bytes, work)
        self._names: dict[str, str] = {}  # of the items under way
        self._width, self._counted, self._idle_since = 0, 0.0, time.monotonic()

    @property
    def width(self) -> int:
        """How many items the workers can do at once. They come and go, as under SLURM."""
        if (now := time.monotonic()) > self._counted + 1:
            with self._failures():
                threads = self._client.nthreads()
            self._width, self._counted = len(threads) if self._terms.alone else sum(threads.values()), now
            if threads:
                self._idle_since = now
            elif now > self._idle_since + _QUIET_SECONDS:
                self._idle_since = float("inf")
                logging.getLogger("fairmark").warning("The cluster has no workers. Waiting for one.")
        return max(1, self._width)

    def in_order(self, items: Iterable[Any]) -> Iterator[Any]:
        """The results."""
        waiting: deque[Any] = deque()
        for item in items:
            waiting.append(self._start(item))
            while len(waiting) > self._ahead():
                yield self.result(waiting.popleft())
        while waiting:
            yield self.result(waiting.popleft())

    def as_done(self, items: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        """Each item's number, and what `result` makes its result of. Items are drawn as workers come free."""
        done: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        numbered, waiting = enumerate(items), dict[int, Any]()
        while True:
            while len(waiting) < self._ahead() and (drawn := next(numbered, None)):
                waiting[number := drawn[0]] = self._start(drawn[1])
                waiting[number].add_done_callback(lambda future, number=number: done.put((number, future)))
            if not waiting:
                return
            try:
                number, future = done.get(timeout=0.2)  # once Polars is loaded, Ctrl-C ends no endless wait
            except queue.Empty:
                continue
            del waiting[number]
            yield number, future

    def result(self, future: Any) -> Any:
        while not future.done() and self.width:
            with suppress(TimeoutError), self._failures():
                future.exception(timeout=0.2)
        name = self._names.pop(future.key)
        if future.status == "error":
            with self._failures():
                error = future.exception()
            raise _explained(error, name)
        with self._failures():
            done = future.result()
        return result_of(done)

    def _ahead(self) -> int:
        return self.width if self._terms.alone else 2 * self.width + 2

    def _start(self, item: object) -> Any:
        """Dask is given only bytes and a standard function. A worker that lacks our code would die of anything else."""
        call = _Call(do, (self._terms, pickle.PickleBuffer(b""), Parcel.of(item)))
        future = self._submit(
            pickle.loads, pickle.dumps(call, 5, buffer_callback=lambda _: False), buffers=[self._work]
        )
        self._names[future.key] = _name_of(item)
        return future

    def _submit(self, function: Callable[..., Any], *arguments: object, **named: object) -> Any:
        with self._failures(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, **named, key=f"fairmark-{uuid.uuid4().hex}")

    @contextmanager
    def _failures(self) -> Iterator[None]:
        from distributed.client import ClosedClientError

        try:
            yield
        except TimeoutError:
            raise
        except (OSError, CancelledError, ClosedClientError) as error:
            raise ClusterError(f"The scheduler was lost ({error}).", "Start it anew, and run this again.") from None


def _name_of(item: object) -> str:
    first = item[0] if isinstance(item, tuple) else item
    name = getattr(first, "name", first)
    return f"The work on {name}" if isinstance(name, str) else "One piece of the work"


def _explained(error: BaseException, name: str) -> BaseException:
    from distributed import KilledWorker

    if isinstance(error, KilledWorker):
        cause = f"{name} has ended every worker that took it."
        return WorkerDiedError(cause, "They may have run out of memory: give them more, or fewer threads.")
    if isinstance(error, ModuleNotFoundError):
        return ClusterError(f"A worker cannot load the work ({error}).", SAME_INSTALL)
    return error
