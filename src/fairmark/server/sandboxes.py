"""Which sandbox works on this machine, and whether the site has any."""

from __future__ import annotations

import logging
import socket

from django.conf import settings

from fairmark.sandbox.backends import working_backend
from fairmark.sandbox.base import Backend, SandboxError
from fairmark.server import queue
from fairmark.server.models import Phase, Sandbox

_working: dict[bool, Backend] = {}  # by whether it hands over GPUs
_tested: set[bool] = set()

_log = logging.getLogger(__name__)


def test(*, gpus: bool = False) -> None:
    name, obstacle = "", ""
    try:
        _working[gpus] = working_backend(settings.SITE.sandbox, gpus=gpus)
        name = _working[gpus].name
    except SandboxError as error:
        obstacle = str(error)
        _working.pop(gpus, None)
    outcome = {"name": name, "obstacle": obstacle}
    Sandbox.objects.update_or_create(host=socket.gethostname(), gpus=gpus, defaults=outcome)
    _tested.add(gpus)


def test_where_needed() -> None:
    """Test when the worker starts, and again for as long as a phase needs a sandbox and none works."""
    needed = {code.gpus for phase in Phase.objects.filter(kind="code") if (code := phase.code)}
    for gpus in sorted((needed - _working.keys()) | ({False} - _tested)):
        is_first = gpus not in _tested
        test(gpus=gpus)
        if is_first and gpus in needed and not works(gpus=gpus):
            _log.warning(
                "This worker cannot run code entries. %s",
                Sandbox.objects.get(host=socket.gethostname(), gpus=gpus).obstacle,
            )


def works(*, gpus: bool) -> bool:
    return gpus in _working


def backend(*, gpus: bool) -> Backend:
    if not works(gpus=gpus):
        raise SandboxError("The phase now needs a sandbox that this worker does not have.")
    return _working[gpus]


def obstacle(phase: Phase) -> str:
    """Why the phase's programs cannot be run; empty if they can. With no worker running, the last tests count."""
    if not (code := phase.code):
        return ""
    tests = Sandbox.objects.filter(gpus=code.gpus)
    found = list(tests.filter(host__in=queue.living_workers().values("host")) or tests)
    if any(not sandbox.obstacle for sandbox in found):
        return ""
    return f"No sandbox works on this site. {found[0].obstacle}" if found else "No worker has tested its sandbox yet."
