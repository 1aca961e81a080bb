"""A worker: a thread for each lane, so that a long run delays no scoring and that no board. The main one sweeps."""

from __future__ import annotations

import logging
import os
import signal
import socket
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from importlib import import_module
from pathlib import Path

import psutil
from django.conf import settings
from django.db import Error, connection
from django_tasks_db.management.commands import db_worker
from django_tasks_db.models import DBTaskResult

from fairmark.core.errors import InputError
from fairmark.server import clock, disk, seal
from fairmark.server.models import Worker, new_code
from fairmark.server.work import queue, sandboxes
from fairmark.server.work.errands import STOPPING

LANES = ("run", "gpu", "score", "rank")
_POLL, _TEST, _TIDY = 0.2, 30, 600  # seconds

_log = logging.getLogger(__name__)


def work(*, tied_to_input: bool = False) -> None:
    """Until a signal ends it, or with `tied_to_input` until standard input closes. Running jobs are handed back."""
    logging.getLogger("fairmark").setLevel(logging.INFO)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: STOPPING.set())
    if tied_to_input:
        threading.Thread(target=_stop_when_input_ends, daemon=True).start()
    me = Worker(name=new_code(), host=socket.gethostname(), machine=_machine(), pid=os.getpid())
    import_module("fairmark.server.work.jobs")  # once, and not by several threads at a time
    lanes = [threading.Thread(target=_repeat, args=(_POLL, take_one, me.name, lane)) for lane in LANES]
    lanes.append(threading.Thread(target=_repeat, args=(_TIDY, _tidy)))
    lanes.append(threading.Thread(target=_repeat, args=(_TEST, sandboxes.test_where_needed)))
    for thread in lanes:
        thread.start()
    _repeat(min(2, settings.SITE.lease / 4), _keep_watch, me)
    for thread in lanes:
        thread.join()
    with suppress(Error):
        me.delete()
        seal.check_release()  # which tells why, if that has ended it


def take_one(worker: str, lane: str) -> bool:
    """Whether there was a job. On a full disk there is none, as its result could not be kept."""
    if lane in ("run", "gpu") and not sandboxes.works(gpus=lane == "gpu"):
        return False
    if not (DBTaskResult.objects.ready().filter(queue_name=lane).exists() and disk.has_room(share=0.25)):
        return False
    db_worker.Worker(
        queue_names=[lane],
        excluded_queue_names=[],
        backend_name="default",
        worker_id=worker,
        interval=0,
        batch=True,
        max_tasks=1,
        startup_delay=False,
    ).run()
    return True


def work_off() -> None:
    """Do all that is queued, here and now."""
    while any(take_one("inline", lane) for lane in LANES):
        continue


def _repeat(pause: float, step: Callable[..., bool | None], *arguments: object) -> None:
    """At once again while the step finds work. No trouble with the database or the disk ends it."""
    complained = -_TIDY
    while not STOPPING.is_set():
        try:
            if step(*arguments):
                continue
        except Exception:
            if time.monotonic() - complained > 60:
                complained = int(time.monotonic())
                _log.exception("The worker met a fault, and goes on.")
        if pause >= _TEST:  # PostgreSQL has few connections to give
            connection.close()
        STOPPING.wait(pause)
    connection.close()


def _keep_watch(me: Worker) -> None:
    """A dead worker of this machine loses its jobs at once; one elsewhere, when its leases end."""
    try:
        seal.check_release()
    except InputError:
        STOPPING.set()
    me.seen = clock.now()
    me.save()
    dead = [other.name for other in Worker.objects.filter(machine=me.machine) if not _is_running(other.pid)]
    queue.sweep(dead)
    if dead:
        Worker.objects.filter(name__in=dead).delete()


def _machine() -> str:
    """A host's name will not do: containers and cloned machines may share one, and yet not see one another."""
    with suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {Path('/proc/self/ns/pid').readlink()}"
    return f"{socket.gethostname()} {uuid.getnode()}"


def _is_running(pid: int) -> bool:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def _tidy() -> None:
    queue.tidy()
    disk.tidy()
    Worker.objects.filter(seen__lt=clock.now() - timedelta(days=1)).delete()


def _stop_when_input_ends() -> None:
    os.read(0, 1)
    STOPPING.set()
