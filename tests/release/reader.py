"""Follows a page of the manual of 0.1.0 with the programs of one environment, and notes each example's facts."""

import contextlib
import doctest
import json
import os
import re
import shlex
import signal
import subprocess
import tomllib
from pathlib import Path

import httpx
import psutil

from tests.docs.pages import COMMAND
from tests.release import facts
from tests.support import until

HERE = Path(__file__).parent
EXAMPLES = tomllib.loads((HERE / "examples.toml").read_text("utf-8"))
# By how an example starts.
NOT_RUN = {
    "make demo": "it installs, and then runs `fairmark demo` as the page index does",
    "source .venv": "the environment is active",
    "pip install": "`make test-install` tries the installation",
    "export FAIRMARK_TOKEN=...": "the reader has a token",
    "export FAIRMARK_DATABASE_PASSWORD=...": "the tests' own servers have their passwords",
    "createdb": "the tests' own server has a database",
    "docker compose up": "it needs a Docker engine",
    "EvaluateSegmentation ": "it is another program",
    "trec_eval ": "it is another program",
    "import torch": "it calls MONAI and not fairmark",
}
_FOR_PROGRAMS = re.compile(r"fairmark (trec-eval|evaluate-segmentation|pool .*>|fuse)")
_PRIVATE = re.compile(r"(^|/)(\.|_work/|__pycache__/|site/|large/|hosted/)|\.log$|cluster.*\.json$")
_ENTER = """
import pathlib, sys
from fairmark.server.opening import open_site
open_site(pathlib.Path(sys.argv[1]))
from fairmark.server import accounts, models, teams
if not (person := accounts.named("entrant")):
    person = models.Person.objects.create_user("entrant", "entrant@example.org")
    teams.apply(person, models.Challenge.objects.get(), team="Analytical", accepts=True)
    teams.decide(models.Person.objects.filter(is_staff=True).first(), person.memberships.get(), approve=True)
print(accounts.new_token(person, "manual"))
"""


def _commands(scripts):
    """A script that starts programs in the background stays whole."""
    return [own for text in filter(None, scripts) for own in ([text] if " &\n" in text else COMMAND.findall(text))]


class OldReader(contextlib.ExitStack):
    """
    Attributes:
        replacements: Text in a command, such as a placeholder, and what the reader types in its place.
        before: By how a command starts, what the page tells the reader to do before it.
        instead: By how a command starts, what gives its facts in place of running it.
        given: Python that defines the names which the page takes for granted.
        afterwards: Commands that use the page's example files.
    """

    def __init__(self, programs, page):
        super().__init__()
        self.page, self.home, self.folder, self.site = page, Path.cwd(), Path.cwd(), None
        self.replacements, self.before, self.instead, self.given, self.afterwards = {}, {}, {}, "", []
        self._python, self._servers = programs / "python", contextlib.ExitStack()
        path = f"{programs}{os.pathsep}{os.environ['PATH']}"
        self.variables = {**os.environ, "PATH": path, "no_proxy": "127.0.0.1", "COLUMNS": "120"}
        self.callback(self.stop_servers)

    def blocks(self, language):
        return [block[language] for block in EXAMPLES[self.page] if language in block]

    def follow(self):
        """The facts of each example, by its number and its first line."""
        scripts = [block.get("sh") for block in EXAMPLES[self.page]]
        # All Python blocks run in one process, at the place of the first.
        place = next((n for n, block in enumerate(EXAMPLES[self.page]) if "python" in block), len(scripts))
        found = [(command, self._do(command)) for command in (*_commands(scripts[:place]), *self.afterwards)]
        found += self._run_python()
        found += [(command, self._do(command)) for command in _commands(scripts[place:])]
        return {
            f"{number} {text.splitlines()[0].partition('  #')[0].strip()}": own
            for number, (text, own) in enumerate(found, 1)
            if own
        }

    def run(self, command):
        then = self._files()
        with (
            (self.home / ".out").open("w") as out,
            (self.home / ".err").open("w") as errors,
            self._started(command, stdout=out, stderr=errors) as process,
        ):
            status = process.wait(900)
        printed, warned = ((self.home / name).read_text("utf-8") for name in (".out", ".err"))
        print(f"$ {command}\n{printed}{warned}")  # pytest shows it after a failure
        found = {"status": status, "warnings": len(re.findall("(?m)^warning:", warned))}
        if "--format json" in command:
            found |= facts.of_json(printed)
        elif _FOR_PROGRAMS.match(command):
            found |= facts.of_text(re.sub(r"(?m)^.*(milliseconds|fairmark \d).*\n", "", printed))
        elif "--help" not in command:
            found |= facts.of_prose(re.sub(r"http\S+", "", printed))
        written = [path for path, changed in self._files().items() if then.get(path) != changed]
        return found | facts.of_files(written, self.home)

    def serve(self, command):
        """In another terminal, on a free port of this machine. That stands for each address in the page."""
        log = self.home / "served.log"
        with log.open("w") as file:
            server = self._servers.enter_context(self._started(f"exec {command} --port 0", stdout=file, stderr=file))

        def ports():
            assert server.poll() is None, log.read_text()
            return [own.laddr.port for own in psutil.Process(server.pid).net_connections() if own.status == "LISTEN"]

        until(lambda: "Ctrl-C" in log.read_text() or server.poll() is not None, 1200)
        self.address = f"http://127.0.0.1:{ports()[0]}"
        self.replacements |= dict.fromkeys(("https://challenges.example.org", "http://127.0.0.1:8000"), self.address)
        return {"challenges": " ".join(sorted(own["name"] for own in self.get("challenges")))}

    def work(self, command):
        """In another terminal."""
        log = self.home / "worker.log"
        with log.open("w") as file:
            worker = self._servers.enter_context(self._started(f"exec {command}", stdout=file, stderr=file))
        until(lambda: log.read_text() or worker.poll() is not None, 300)
        return {"status": worker.poll()}

    def stop_servers(self):
        self._servers.close()

    def get(self, path):
        return httpx.get(f"{self.address}/api/v1/{path}", trust_env=False, timeout=120).raise_for_status().json()

    def enter(self, site):
        """What a guide does in a browser: join the challenge, be approved, and make a token."""
        self.variables["FAIRMARK_TOKEN"] = self._python_output("-c", _ENTER, site).strip()

    def _do(self, command):
        if command.startswith(tuple(NOT_RUN)):
            return None
        for start in [start for start in self.before if command.startswith(start)]:
            self.before.pop(start)()
        for start, substitute in self.instead.items():
            if command.startswith(start):
                return substitute()
        command = re.sub(r"(?m) +# .*", "", command) if "\n" not in command else command
        for text, typed in self.replacements.items():
            command = command.replace(text, typed)
        assert "example.org" not in command
        program, _, rest = command.partition(" ")
        if program == "cd":
            self.folder = (self.folder / rest).resolve()
        elif program == "export" and "\n" not in command:
            self.variables |= dict(setting.split("=", 1) for setting in shlex.split(rest))
        elif command.startswith(("fairmark serve", "fairmark demo --serve")):
            return self.serve(command)
        elif command.startswith("fairmark worker"):
            return self.work(command)
        else:
            found = self.run(command)
            return {"status": found["status"]} if program == "cat" else found
        return None

    def _run_python(self):
        scripts = [block for block in self.blocks("python") if not block.startswith(tuple(NOT_RUN))]
        parser = doctest.DocTestParser()
        scripts += ["".join(line.source for line in parser.get_examples(block)) for block in self.blocks("pycon")]
        if not scripts:
            return []
        _, *results = json.loads(self._python_output(HERE / "evaluate.py", input=json.dumps([self.given, *scripts])))
        readers, found = {"table": facts.of_table, "prose": facts.of_prose, "text": facts.of_text}, []
        for script, result in zip(scripts, results, strict=True):
            own = {"printed": result["printed"]}
            for number, (kind, value) in enumerate(result["returned"], 1):
                own |= {f"value {number} {name}": fact for name, fact in readers[kind](value).items()}
            found.append((script, own))
        return found

    def _python_output(self, *arguments, **more):
        command = [self._python, "-P", *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self.variables, capture_output=True, text=True, **more)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @contextlib.contextmanager
    def _started(self, command, **streams):
        """All that it starts is stopped with it."""
        line, place = ["bash", "-o", "pipefail", "-ec", command], {"cwd": self.folder, "env": self.variables}
        process = subprocess.Popen(line, stdin=subprocess.DEVNULL, start_new_session=True, **place, **streams)
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(60)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _files(self):
        paths = (path for path in self.home.rglob("*") if not _PRIVATE.search(path.relative_to(self.home).as_posix()))
        return {path: path.stat().st_mtime_ns for path in paths if path.is_file()}
