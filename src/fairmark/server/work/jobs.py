"""Doing a job whose lease has been taken, and ending it whatever happens."""

from __future__ import annotations

import traceback
from contextlib import suppress

from fairmark.server import disk, store
from fairmark.server.models import Job
from fairmark.server.refusals import is_full_disk, is_outage, tells_of_a_full_disk
from fairmark.server.work import pooling, queue, ranking, running, scoring
from fairmark.server.work.confinement import KilledError, LimitError
from fairmark.server.work.errands import STOPPING, Errands, FaultError, OutdatedError, StoppingError
from fairmark.server.work.lease import Lease

_WAIT = 10  # seconds
_WORK = {"run": running.run, "score": scoring.score, "rank": ranking.rank, "pool": pooling.pool, "apply": pooling.apply}


def run(job: Job) -> None:
    with suppress(queue.LeaseLostError):  # whatever it has found out comes too late
        try:
            with (
                disk.scratch() as folder,
                Lease(job, folder) as lease,
                store.calling((errands := Errands(job, folder, lease)).meanwhile),
            ):
                _WORK[job.kind](job, folder, errands)
        except queue.LeaseLostError:
            raise
        except OutdatedError:
            queue.hand_back(job, "The challenge changed meanwhile.", counts=False)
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
