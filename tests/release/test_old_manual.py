"""The examples in the manual of 0.1.0 give what they gave then, except where the changelog says otherwise.

`recorded/` holds what 0.1.0 gave. To record it again, install commit f11a878 with its extras, medpy and pytrec_eval
into an environment, and run this file with FAIRMARK_RECORD set to that environment's `bin`.
"""

import contextlib
import json
import os
import re
import shutil
import sys
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from filelock import FileLock

pytest.importorskip("django", reason="needs the server extra")

from tests import stores
from tests.entries import sandbox
from tests.release.facts import differences
from tests.release.inputs import prepare
from tests.release.reader import EXAMPLES, HERE, OldReader
from tests.support import needs, write

RECORDING = os.environ.get("FAIRMARK_RECORD")
PROGRAMS = Path(RECORDING or Path(sys.executable).parent)
LISTED = tomllib.loads((HERE / "differences.toml").read_text("utf-8"))
# Pages that are followed a second time, with an upgrade step that brings the old values back.
UPGRADED = {"guides/comparing with --absent skip": {"-m dice --out": "-m dice --absent skip --out"}}


@pytest.fixture
def demo(tmp_path_factory):
    """Its folder and its facts. It runs once for all pages, or once ever in the folder FAIRMARK_TEST_OLD_DEMO."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    home = Path(os.environ.get("FAIRMARK_TEST_OLD_DEMO", shared / "old-manual"))
    with FileLock(f"{home}.lock"):
        if not (home / ".facts").exists():
            home.mkdir(exist_ok=True)
            with contextlib.chdir(home), OldReader(PROGRAMS, "index") as reader:
                write(".facts", json.dumps(reader.run("fairmark demo")))
    return home / "fairmark-demo", json.loads((home / ".facts").read_text())


@contextlib.contextmanager
def services(page, monkeypatch):
    with contextlib.ExitStack() as stack:
        if page == "code":
            sandbox()
        elif page.endswith("entering"):
            needs("curl")
        elif page == "large-sites":
            for name in [name for name in os.environ if name.startswith(("AWS_", "PG"))]:
                monkeypatch.delenv(name)
            for name, value in stores.VARIABLES.items():
                monkeypatch.setenv(name, value)
            postgres, s3 = stack.enter_context(stores.running_postgres()), stores.S3()
            stack.callback(s3.stop)
            for path in ("site/storage.toml", "storage.toml"):
                write(path, postgres.new() + s3.new())
        yield


def follow(page, steps, demo, monkeypatch):
    folder, of_demo = demo

    def copy_demo():
        shutil.copytree(folder, "fairmark-demo")
        return of_demo if page == "index" else None

    with services(page, monkeypatch), OldReader(PROGRAMS, page) as reader:
        prepare(reader, folder)
        reader.replacements |= steps
        if "fairmark demo\n" in "".join(reader.blocks("sh")):
            reader.instead["fairmark demo"] = copy_demo
        return reader.follow()


def save(path, examples):
    """A line for each example."""
    lines = (f"{json.dumps(name)}: {json.dumps(own, ensure_ascii=False)}" for name, own in examples.items())
    write(path, "{\n" + ",\n".join(lines) + "\n}\n")


@pytest.mark.slow
@pytest.mark.parametrize("way", [*EXAMPLES, *(() if RECORDING else UPGRADED)])
def test_every_difference_from_the_first_release_is_a_listed_upgrade_step(way, demo, monkeypatch):
    page = way.split()[0]
    now = follow(page, UPGRADED.get(way, {}), demo, monkeypatch)
    record = HERE / "recorded" / f"{page.replace('/', '-')}.json"
    save("observed.json", now)
    if RECORDING:
        save(record, now)
        assert {name: own["status"] for name, own in now.items() if own.get("status")} == {}
        return
    then = json.loads(record.read_text("utf-8"))
    assert list(now) == list(then)
    found = {
        f"{example.split()[0]} {name}": (example, facts.get(name), now[example].get(name))
        for example, facts in then.items()
        for name in differences(facts, now[example])
    }
    listed = [pattern for step in LISTED["steps"] for pattern in step["differences"].get(way, ())]
    allowed = [*listed, *LISTED["varies"]["everywhere"], *LISTED["varies"].get(page, ())]
    assert {name: how for name, how in found.items() if not any(fnmatchcase(name, own) for own in allowed)} == {}
    assert [pattern for pattern in listed if not any(fnmatchcase(name, pattern) for name in found)] == []


@pytest.mark.parametrize("step", LISTED["steps"], ids=lambda step: re.sub(r"\W+", "-", step["changelog"])[:40])
def test_each_listed_difference_is_in_the_changelog(step):
    assert step["changelog"] in " ".join((HERE.parents[1] / "CHANGELOG.md").read_text("utf-8").split())
    assert step["differences"].keys() <= {*EXAMPLES, *UPGRADED}
