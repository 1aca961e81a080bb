"""The manual's pages, and a reader who follows their examples.

A `sh` or `python` block is run, and a `text` block shows lines that the block before it prints. A comment on the line
above a block changes that:

- `<!-- saved as FILE -->`: the block is written to that file.
- `<!-- exits with 2 -->`: its last command must end with that status.
- `<!-- not run: WHY -->`: it is skipped. `test_pages.py` lists these.

A page may also say `<!-- data: kits brats -->` to find those folders of the validation data in its own folder, and
`<!-- followed by tests/FILE.py -->` if its examples need more than `test_pages.py` sets up.
"""

import contextlib
import io
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import httpx

from tests.support import command, until, write

ROOT = Path(__file__).parents[2]
ADDRESS = "http://127.0.0.1:8000"

_BLOCK = re.compile(r"(?:<!-- ((?:not run:|saved as|exits with) .+?) -->\n)?```(\w+)\n((?s:.*?))```")
COMMAND = re.compile(r"(?m)^.*<<'END'\n(?s:.*?)^END$|^\S(?:.*\\\n)*.*")


class Block(NamedTuple):
    language: str
    text: str
    mark: str

    @property
    def runs(self):
        return not self.mark.startswith("not run")

    def marked(self, start):
        return self.mark.removeprefix(start).strip() if self.mark.startswith(start) else None


def written_pages():
    """All that are not generated."""
    paths = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    return sorted(path.relative_to(ROOT).as_posix() for path in paths if path.parent != ROOT / "docs/reference")


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks_of(name):
    return [Block(language, text, mark) for mark, language, text in _BLOCK.findall(page(name))]


def blocks(name, language):
    return [block.text for block in blocks_of(name) if block.language == language]


class Reader(contextlib.ExitStack):
    """`instead` holds, by how a command starts, what to do in its place; that is given the command."""

    def __init__(self, monkeypatch, instead=(), **names):
        super().__init__()
        self.instead, self.names, self.address, self.printed = dict(instead), names, None, ""
        self._monkeypatch = monkeypatch
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        monkeypatch.setenv("no_proxy", "127.0.0.1")

    def follow(self, name):
        """The number of blocks that were run."""
        examples = [block for block in blocks_of(name) if block.runs]
        for block in examples:
            language, text, _ = block
            if file := block.marked("saved as"):
                write(file, text)
            elif language == "sh":
                *first, last = COMMAND.findall(text)
                self.printed = "".join(self._do(line) or "" for line in first)
                self.printed += self._do(last, int(block.marked("exits with") or 0)) or ""
            elif language == "python":
                with contextlib.redirect_stdout(io.StringIO()) as output:
                    exec(text, self.names)
                self.printed = output.getvalue()
            elif language == "text":
                printed = " ".join(self.printed.split())
                assert [line for line in text.splitlines() if " ".join(line.split()) not in printed] == [], self.printed
        return sum(block.language in ("sh", "python") for block in examples)

    def run(self, line, status=0):
        """By bash; but fairmark alone runs in this process, which saves its imports."""
        if ADDRESS in line:
            line = line.replace(ADDRESS, self.address)
        program, _, rest = line.partition(" ")
        if program == "cd":
            return self._monkeypatch.chdir(rest)
        if program == "export":
            return self._monkeypatch.setenv(*rest.split("=", 1))
        if line.startswith("fairmark view"):
            return _view(line)
        if program != "fairmark" or self.address or re.search("[|<>]", rest):
            return _bash(line, status)
        result = command(*_bash(f"printf '%s\\0' {rest}").split("\0")[:-1])
        assert result.exit_code == status, (line, result.output)
        return result.stdout + result.stderr

    def serve(self, line):
        """In another terminal, on a port that is free. Gives the file of what it prints."""
        log = Path("served.log").resolve()
        with log.open("w") as file:
            server = subprocess.Popen([*line.split(), "--port", "0"], stdout=file, stderr=file, start_new_session=True)
        self.callback(_stop, server)
        until(lambda: "Ctrl-C" in log.read_text() or server.poll() is not None, 600)
        assert server.poll() is None, log.read_text()
        self.address = re.search(r"runs at (\S+)/ ", log.read_text())[1]
        return log

    def _do(self, line, status=0):
        starts = [start for start in self.instead if line.startswith(start)]
        return self.instead[starts[0]](line) if starts else self.run(line, status)


def _bash(line, status=0):
    done = subprocess.run(["bash", "-o", "pipefail", "-ec", line], capture_output=True, encoding="utf-8")
    assert done.returncode == status, (line, done.stdout, done.stderr)
    return done.stdout + done.stderr


def _view(line):
    """Starts the viewer, loads its first page and presses Ctrl-C."""
    with subprocess.Popen(shlex.split(line), stdout=subprocess.PIPE, text=True, start_new_session=True) as viewer:
        try:
            printed = viewer.stdout.readline()
            httpx.get(re.search(r"http\S+", printed)[0], trust_env=False, timeout=90).raise_for_status()
        finally:
            _stop(viewer)
    return printed


def _stop(server):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(server.pid, signal.SIGINT)
    try:
        server.wait(60)
    except subprocess.TimeoutExpired:
        os.killpg(server.pid, signal.SIGKILL)
        raise
