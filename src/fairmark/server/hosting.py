"""Serving the site with Cheroot, and keeping its workers alive.

Cheroot passes a body on as it arrives. So an upload is written once, and one that is refused is not stored at all.
"""

from __future__ import annotations

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from cheroot import wsgi
from django.core.wsgi import get_wsgi_application

from fairmark.core.errors import InputError
from fairmark.core.hosts import is_loopback
from fairmark.server.site import CONFIG, Site

_THREADS = 32  # each upload or download holds one
_LINGER = 30  # seconds for which a refused upload is still read, as a browser takes no answer until it has sent all

_log = logging.getLogger(__name__)


class _Gateway(wsgi.Gateway_10):
    """Cheroot itself would read the rest of a refused body into memory, in one piece, before it answers."""

    def start_response(self, *given: Any, **named: Any) -> Any:
        if getattr(self.req.rfile, "remaining", 0) or self.req.chunked_read:
            self.req.close_connection = True
        return super().start_response(*given, **named)

    def respond(self) -> None:
        if self.req.method == b"HEAD":
            self._respond_without_body()
        else:
            super().respond()
        deadline = time.monotonic() + _LINGER
        with suppress(OSError):
            while getattr(self.req.rfile, "remaining", 0) and time.monotonic() < deadline:
                if not self.req.rfile.read(2**20):
                    break

    def _respond_without_body(self) -> None:
        """Django leaves this to the server, and Cheroot to the application. A download is not even read."""
        with closing(self.req.server.wsgi_app(self.env, self.start_response)):
            self.req.ensure_headers_sent()


class _Server(wsgi.Server):
    @staticmethod
    def bind_socket(socket_: Any, bind_addr: Any) -> Any:
        """Cheroot does this only for a named port, so after port 0 a restart on the same one would have to wait."""
        socket_.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        return wsgi.Server.bind_socket(socket_, bind_addr)  # type: ignore[no-untyped-call]


def serve(site: Site, host: str, port: int, workers: int, announce: Callable[[], None]) -> None:
    """Until Ctrl-C or SIGTERM. `announce` is called once the site has its address."""
    server = _listen(site, host, port)
    shown = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    site.note_address(f"http://{shown}:{server.bind_addr[1]}")
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    answering = threading.Thread(target=server.serve, daemon=True)
    answering.start()
    running: list[subprocess.Popen[bytes]] = []
    try:
        announce()
        running += [_start_worker(site) for _ in range(workers)]
        while not stopping.wait(0.5) and answering.is_alive():
            for place, worker in enumerate(running):
                if worker.poll() is not None:
                    _log.error("A worker ended with status %d. Starting another.", worker.returncode)
                    worker.communicate()
                    running[place] = _start_worker(site)
    finally:
        for worker in running:
            with suppress(subprocess.TimeoutExpired):
                worker.communicate(timeout=10)  # which closes its input
            worker.kill()
        server.stop()


def _listen(site: Site, host: str, port: int) -> Any:
    if not (site.url or is_loopback(host)):
        cause = f"--host {host} opens the site to other machines, and it has no public address."
        raise InputError(cause, f"Set url in {site.folder / CONFIG}.")
    server = _Server(
        (host, port), get_wsgi_application(), _THREADS, "fairmark", request_queue_size=socket.SOMAXCONN, timeout=60
    )
    server.gateway, server.max_request_header_size = _Gateway, 2**16
    server.keep_alive_conn_limit, server.shutdown_timeout = 256, 2
    try:
        server.prepare()
    except OSError as error:
        raise _unusable(host, port, error) from None
    return server


def check_port(host: str, port: int) -> None:
    """Refuse a port that is in use, before any long work is done."""
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise _unusable(host, port, error) from None


def _unusable(host: str, port: int, error: OSError) -> InputError:
    cause = f"The port {port} is in use." if "in use" in str(error) else f"{host}:{port} cannot be opened ({error})."
    return InputError(cause, "Give another with --port.")


def _start_worker(site: Site) -> subprocess.Popen[bytes]:
    """Its input is a pipe from here, which closes however this process ends."""
    command = [sys.executable, "-P", "-m", "fairmark", "worker", str(site.folder), "--tied-to-input"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
