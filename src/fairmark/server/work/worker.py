"""A worker. Each queue has a thread, so a long run delays no scoring, and scoring no board. The main thread sweeps."""

from __future__ import annotations

import logging
import os
import signal
import socket
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import psutil
from django.conf import settings
from django.db import Error, connection

from fairmark.core.errors import InputError
from fairmark.server import disk, queue, sandboxes, storage_id, store
from fairmark.server.models import Job, Worker, new_code
from fairmark.server.queue import Lease
from fairmark.server.refusals import is_full_disk, is_outage, tells_of_a_full_disk
from fairmark.server.work import closing, comparing, drafts, pooling, reveals, running, scoring
from fairmark.server.work.steps import (
    STOPPING,
    FaultError,
    KilledError,
    LimitError,
    OutdatedError,
    Steps,
    StoppingError,
)

_POLL, _TEST, _TIDY = 0.2, 30, 600  # seconds

_log = logging.getLogger(__name__)
_WAIT = 10  # seconds
_WORK = {
    "run": running.run,
    "score": scoring.score,
    "rank": scoring.rank,
    "pool": pooling.pool,
    "apply": pooling.apply,
    "test": comparing.test_boards,
    "compare": comparing.compare,
    "paper": closing.write_paper,
}


def work(*, tied_to_input: bool = False) -> None:
    """Until a signal ends it, or with `tied_to_input` until standard input closes. Running jobs are handed back."""
    logging.getLogger("fairmark").setLevel(logging.INFO)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: STOPPING.set())
    if tied_to_input:
        threading.Thread(target=_stop_when_input_ends, daemon=True).start()
    me = Worker(name=new_code(), host=socket.gethostname(), machine=_machine(), pid=os.getpid())
    threads = [threading.Thread(target=_repeat, args=(_POLL, take_one, me.name, name)) for name in queue.QUEUES]
    threads.append(threading.Thread(target=_repeat, args=(_POLL, drafts.take_one)))
    threads.append(threading.Thread(target=_repeat, args=(_TEST, reveals.tell_entrants)))
    threads.append(threading.Thread(target=_repeat, args=(_TEST, comparing.queue_missing_tests)))
    threads.append(threading.Thread(target=_repeat, args=(_TIDY, _tidy)))
    threads.append(threading.Thread(target=_repeat, args=(_TEST, sandboxes.test_where_needed)))
    for thread in threads:
        thread.start()
    _repeat(min(2, settings.SITE.lease / 4), _check_in, me)
    for thread in threads:
        thread.join()
    with suppress(Error):
        me.delete()
        storage_id.check_release()  # which tells why, if that has ended it


def take_one(worker: str, name: str) -> bool:
    """Do the next job of that queue, and say whether there was one. None is taken while the disk is full."""
    if name in ("run", "gpu") and not sandboxes.works(gpus=name == "gpu"):
        return False
    if not ((number := queue.next_in(name)) and disk.has_room(share=0.25)):
        return False
    if job := queue.take(number, worker):  # another worker may have been faster
        run_job(job)
    return True


def drain_queue(queues: Sequence[str] = queue.QUEUES) -> None:
    """Do all that is queued, here and now."""
    while drafts.take_one() or any(take_one("inline", name) for name in queues):
        continue


def _repeat(pause: float, step: Callable[..., bool | None], *arguments: object) -> None:
    """Repeat a step, without a pause while it finds work. No trouble with the database or the disk ends the loop."""
    complained = -_TIDY
    while not STOPPING.is_set():
        try:
            if step(*arguments):
                continue
        except Exception:
            if time.monotonic() - complained > 60:
                complained = int(time.monotonic())
                _log.exception("The worker had an error, and continues.")
        if pause >= _TEST:  # PostgreSQL has few connections to give
            connection.close()
        STOPPING.wait(pause)
    connection.close()


def _check_in(me: Worker) -> None:
    """A dead worker of this machine loses its jobs at once; one elsewhere, when its leases end."""
    try:
        storage_id.check_release()
    except InputError:
        STOPPING.set()
    me.seen = queue.database_time()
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
    Job.objects.filter(submission=None, state=Job.State.DONE).delete()
    disk.tidy()
    Worker.objects.filter(seen__lt=queue.database_time() - timedelta(days=1)).delete()


def _stop_when_input_ends() -> None:
    os.read(0, 1)
    STOPPING.set()


def run_job(job: Job) -> None:
    with suppress(queue.LeaseLostError):  # whatever it has found out comes too late
        try:
            with (
                disk.scratch() as folder,
                Lease(job, folder) as lease,
                store.with_heartbeat((steps := Steps(job, folder, lease)).heartbeat),
            ):
                _WORK[job.kind](job, folder, steps)
        except queue.LeaseLostError:
            raise
        except OutdatedError:
            queue.hand_back(job, "The challenge changed during the job.", counts=False)
        except StoppingError:
            queue.hand_back(job, "Its worker was shut down.", counts=False)
        except LimitError as error:
            queue.fail(job, str(error), str(error))
        except KilledError as error:
            queue.hand_back(job, str(error), counts=not STOPPING.is_set())
        except Exception as error:
            if is_full_disk(error) or tells_of_a_full_disk(str(error)) or not disk.has_room(share=0.1):
                queue.hand_back(job, "The disk is full.", counts=False, wait=_WAIT)
            elif is_outage(error):
                queue.hand_back(job, str(error), counts=False, wait=_WAIT)
            elif isinstance(error, FaultError):
                queue.fail(job, str(error))
            else:
                queue.hand_back(job, traceback.format_exc(), counts=True)
