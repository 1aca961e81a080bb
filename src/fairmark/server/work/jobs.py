"""Doing a job whose lease has been taken, and ending it whatever happens."""

from __future__ import annotations

import traceback
from contextlib import suppress

from fairmark.server import store
from fairmark.server.models import Job
from fairmark.server.refusals import as_refusal, tells_of_a_full_disk
from fairmark.server.work import pooling, queue, ranking, running, scoring
from fairmark.server.work.confinement import KilledError, LimitError
from fairmark.server.work.errands import STOPPING, Errands, FaultError, OutdatedError, StoppingError

_WAIT_FOR_ROOM = 10  # seconds
_WORK = {"run": running.run, "score": scoring.score, "rank": ranking.rank, "pool": pooling.pool, "apply": pooling.apply}


def run(job: Job) -> None:
    with suppress(queue.LeaseLostError):  # whatever it has found out comes too late
        try:
            with store.scratch() as folder:
                _WORK[job.kind](job, folder, Errands(job, folder))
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
            if as_refusal(error) or tells_of_a_full_disk(str(error)) or not store.has_room(share=0.1):
                queue.hand_back(job, "The disk is full.", counts=False, wait=_WAIT_FOR_ROOM)
            elif isinstance(error, FaultError):
                queue.fail(job, str(error))
            else:
                queue.hand_back(job, traceback.format_exc(), counts=True)
