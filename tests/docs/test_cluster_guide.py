"""The guide to long runs and clusters, followed with real Dask processes on loopback."""

import contextlib
import logging
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fairmark.io import journal
from tests.docs.pages import Reader
from tests.support import write

# SLURM's script listens on every interface, which a test must not do.
DASK = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m dask "$@" --host 127.0.0.1 --dashboard-address 127.0.0.1:0\n'
SRUN = '#!/bin/sh\nexec "$@"\n'


@pytest.mark.slow
def test_the_guide_can_be_followed(demo, monkeypatch):
    pytest.importorskip("distributed", reason="needs the cluster extra")
    monkeypatch.setattr(journal, "WRITE_AFTER", 0)  # as the guide says, the demo is too quick to leave a journal
    # As on the command line, warnings go straight to standard error, and not to pytest's or the site's handlers.
    monkeypatch.setattr(logging.getLogger("fairmark"), "propagate", False)
    monkeypatch.setattr(logging.getLogger("fairmark"), "handlers", [])
    monkeypatch.setenv("SLURM_JOB_ID", "1")

    def start(line):
        process = subprocess.Popen(shlex.split(line.removesuffix("&")), start_new_session=True)
        reader.callback(_stop, process)
        return process

    def in_background(line):
        start(line)

    def wait_for_file(line):
        subprocess.run(["bash", "-c", line], check=True, timeout=120)

    def submit(line):
        assert start(line.replace("sbatch", "bash")).wait(300) == 0

    instead = {"fairmark demo": demo, "dask": in_background, "until": wait_for_file, "sbatch": submit}
    with Reader(monkeypatch, instead) as reader:
        for name, script in (("dask", DASK), ("srun", SRUN)):
            write(f"bin/{name}", script).chmod(0o755)
        monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)
        reader.follow("docs/guides/cluster.md")
    assert Path("slurm-result/scores.csv").read_text().count("\ncareful,") > 16


def _stop(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
