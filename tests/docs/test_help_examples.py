"""The examples of `--help` run. `tests/cli/test_help.py` parses those that need a running site or another service."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fairmark.demo.examples import DEMO_FILES
from tests.challenges import challenge_file
from tests.cli.test_help import EVERYTHING, examples
from tests.docs.pages import Reader

pytestmark = pytest.mark.slow

ON_A_SITE = [f"challenge {word}" for word in ("check", "load", "organiser", "truths", "backup", "restore")]
ONLY_PARSED = ["serve", "worker", "submit", "challenge results", "challenge move", "challenge try"]
RUN_BY_THE_FIXTURE = ["demo"]


def as_raters(task):
    """Both raters get the demo's truth, and the model is one of its submissions."""
    files = DEMO_FILES[task]
    truth = Path("fairmark-demo", files.folder, files.truth)
    copy = shutil.copytree if truth.is_dir() else shutil.copy
    for name, source in {"rater_1": truth, "rater_2": truth, "model": min(truth.parent.glob("submissions/*"))}.items():
        copy(source, name + truth.suffix)


@pytest.mark.parametrize(
    "name", [name for name in EVERYTHING if name not in ON_A_SITE + ONLY_PARSED + RUN_BY_THE_FIXTURE]
)
def test_an_example_runs_after_the_demo(name, demo, monkeypatch):
    demo(None)
    if name.startswith("raters"):
        as_raters(examples(name)[0].split()[2])
    reader = Reader(monkeypatch)
    printed = [reader.run(line) for line in examples(name)]
    assert printed[-1]


def test_the_examples_of_a_site_run_one_after_another(monkeypatch):
    pytest.importorskip("django", reason="needs the server extra")
    file = challenge_file()
    file.with_name("organs.toml").write_text(file.read_text().replace('name = "c"', 'name = "organs"'))
    monkeypatch.chdir(file.parent)
    for line in (line for name in ON_A_SITE for line in examples(name)):
        # A process of its own, as Django opens one site in each.
        done = subprocess.run([sys.executable, "-m", *line.split()], capture_output=True, text=True)
        assert done.returncode == 0, (line, done.stderr)
    assert Path("restored-site/site.toml").is_file()
