"""A Dask cluster on loopback, started as the manual does, in a folder that is not the test's."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import until


class Cluster:
    def __init__(self, folder):
        self.folder, self.file, self.workers = folder, folder / "scheduler.json", []
        self.scheduler = self._start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")
        until(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        self.address = json.loads(self.file.read_text())["address"]

    def add_worker(self, threads=1, **environment):
        """Without a nanny, so that one that is killed stays dead."""
        options = "--nthreads", str(threads), "--no-nanny", "--dashboard-address", "127.0.0.1:0"
        self.workers.append(self._start("worker", *options, "--local-directory", self.folder, **environment))

    def wait_for_workers(self):
        with self.client() as client:
            until(lambda: len(client.nthreads()) == sum(worker.poll() is None for worker in self.workers))

    def client(self):
        from distributed import Client

        return Client(self.address, set_as_default=False)

    def items_done(self):
        """By each worker that lives."""
        with self.client() as client:
            return list(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    def stop(self):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()

    def _start(self, role, *options, **environment):
        command = [sys.executable, "-m", "dask", role, "--host", "127.0.0.1", "--no-dashboard", *options]
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        with (self.folder / f"{role}.log").open("a") as log:
            return subprocess.Popen(
                [*command, "--scheduler-file", self.file],
                cwd=self.folder,
                env={**os.environ, **threads, **environment},
                stdout=log,
                stderr=log,
            )


@contextmanager
def running_cluster(folder, threads=(1, 1)):
    """With a worker for each number of threads."""
    pytest.importorskip("distributed", reason="needs the cluster extra")
    Path(folder).mkdir(exist_ok=True)
    cluster = Cluster(Path(folder).absolute())
    try:
        for own in threads:
            cluster.add_worker(own)
        cluster.wait_for_workers()
        yield cluster
    finally:
        cluster.stop()
