"""Output that does not fit ends a command with status 2."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import write

ROOM = 100  # bytes


@pytest.fixture(autouse=True)
def _files():
    write("qrels", "1 0 d1 1\n")
    for name in "xy":
        write(name, "".join(f"1 Q0 d{rank} {rank} {-rank} t\n" for rank in range(50)))
    write("t.csv", "algorithm,case,dice\na,1,0.5\nb,1,0.6\n")


def assert_refused(words, unbuffered="1"):
    with Path("printed").open("wb") as printed:
        done = subprocess.run(
            [sys.executable, "-B", "-m", "fairmark", *words.split()],
            stdout=printed,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (ROOM, ROOM)),
        )
    assert (done.returncode, done.stderr.count("cannot be written (File too large)")) == (2, 1), done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("unbuffered", ["1", ""])
@pytest.mark.parametrize("words", ["fuse x y", "pool x y", "rank t.csv --format csv", "metrics", "--help"])
def test_a_short_write_to_standard_output_is_an_error(words, unbuffered):
    assert_refused(words, unbuffered)


@pytest.mark.parametrize("words", ["fuse x y --out out.gz", "pool x y --out out", "score retrieval qrels x --out out"])
def test_a_file_that_does_not_fit_is_not_left_in_part(words):
    assert_refused(words)
    assert {path.name for path in Path().iterdir()} == {"qrels", "x", "y", "t.csv", "printed"}
