import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

import fairmark
from fairmark.cli.running import helpers_to_start
from fairmark.core.errors import InputError
from fairmark.parallel import executor, helpers
from fairmark.parallel.executor import Executor


@pytest.fixture
def eager(monkeypatch):
    """Helpers start at once, however little there is to do. The list holds the size of each batch that one did."""
    monkeypatch.setattr(helpers, "_WORTH_SECONDS", 0)
    monkeypatch.setattr(helpers, "_MANY_ITEMS", 2)
    done, results = [], helpers._Helper.results

    def noted(*given):
        done.append(len((found := results(*given)) or ()))
        return found

    monkeypatch.setattr(helpers._Helper, "results", noted)
    return done


def mapped(function, items=range(20)):
    return Executor(2).map(function, items, portable=True, with_helpers=True)


def test_results_come_in_order_from_two_processes_and_the_helper_then_ends(eager):
    found = mapped(lambda item: time.sleep(0.002) or (item, os.getpid()))
    assert [item for item, _ in found] == list(range(20))
    (helper,) = {process for _, process in found} - {os.getpid()}
    with pytest.raises(ProcessLookupError):
        os.kill(helper, 0)


def test_short_work_starts_no_process():
    assert set(mapped(lambda _: os.getpid(), range(500))) == {os.getpid()}


@pytest.mark.parametrize("fault", ["dies", "cannot start", "prints"])
def test_a_faulty_helper_changes_no_result(eager, monkeypatch, fault):
    parent = os.getpid()
    if fault == "cannot start":
        monkeypatch.setattr(sys, "executable", "python that is not there")

    def square(item):
        if os.getpid() != parent:
            os._exit(1) if fault == "dies" else os.write(1, b"noise\n")
        return time.sleep(0.002) or item**2

    assert mapped(square) == [item**2 for item in range(20)]
    assert eager


def test_an_error_in_a_helper_is_raised_as_it_is(eager):
    def refuse(item):
        if item:
            raise InputError("It is wrong.", "Fix it.")
        time.sleep(2)  # so that the next item is the helper's

    with pytest.raises(InputError, match="It is wrong"):
        mapped(refuse)


def write_masks(folder, cases=40, side=32):
    random = np.random.default_rng(0)
    for name in ("truth", "model"):
        (folder / name).mkdir()
        for case in range(cases):
            Image.fromarray(random.integers(0, 3, (side, side), np.uint8)).save(folder / name / f"case{case}.png")


def test_helpers_score_a_zip_with_a_damaged_file_as_one_thread_does(eager, tmp_path, monkeypatch):
    write_masks(tmp_path)
    monkeypatch.chdir(tmp_path)
    for case in range(0, 40, 2):
        (tmp_path / "model" / f"case{case}.png").write_bytes(b"\x89PNG")
    shutil.make_archive("model", "zip", "model")
    alone, helped = (fairmark.score_segmentation("truth", "model.zip", jobs=jobs) for jobs in (1, 2))
    assert sum(eager) > 0
    assert helped.table().equals(alone.table())
    assert list(map(str, helped.problems)) == list(map(str, alone.problems))


def test_the_command_starts_helpers_ahead_only_for_a_folder_of_some_size(tmp_path, monkeypatch):
    write_masks(tmp_path, cases=3, side=400)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(executor, "all_cores", lambda: 8)
    assert helpers_to_start(["truth", "model"]) == 2
    for others in (["truth", "model", "--jobs=1"], ["truth", "-h"], ["truth/case0.png"], ["."], ["nowhere"], []):
        assert helpers_to_start(others) == 0
    command = [sys.executable, "-m", "fairmark", "score", "segmentation", "truth", "model", "--format", "csv"]
    helped, alone = (subprocess.run(command + more, capture_output=True, check=True) for more in ([], ["--jobs", "1"]))
    assert (helped.stdout, helped.stderr) == (alone.stdout, alone.stderr)
