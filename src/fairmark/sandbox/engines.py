"""The back end for Podman and Docker, which can also hand over GPUs."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp

from fairmark.sandbox.output import TooMuchError, size_of
from fairmark.sandbox.terms import (
    INPUT,
    NOBODY,
    OPEN_FILES,
    OUTPUT,
    SLACK,
    Ending,
    Limits,
    Meanwhile,
    Program,
    Runner,
    SandboxError,
)
from fairmark.sandbox.usage import within_ceiling
from fairmark.sandbox.watch import Watch

ISOLATION = ("--network=none", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges")
_GPUS = {"podman": "--device=nvidia.com/gpu=all", "docker": "--gpus=all"}
_PREFIX = "fairmark-sandbox"
_PATIENCE = 3600  # seconds, as importing a large image takes a while
_PAUSES = (0.01, 0.1)  # seconds before a container's state is asked for again


@dataclass(frozen=True)
class Engine:
    name: str  # podman or docker
    gpus: bool = False

    @contextmanager
    def prepared(self, program: Program, meanwhile: Meanwhile) -> Iterator[Runner]:
        """The unpacked root is imported, so the image's own volumes, labels and user count for nothing."""
        self._remove_orphans()
        image = f"localhost/{_PREFIX}:{_new_name()}"
        try:
            with subprocess.Popen(["tar", "-C", program.root, "-c", "."], stdout=subprocess.PIPE) as packing:
                assert packing.stdout
                self.call("import", "-", image, given=packing.stdout.fileno(), meanwhile=meanwhile)
            if packing.returncode:
                raise SandboxError("tar could not read the program's files.")
            yield partial(self._run, program, image)
        finally:
            with suppress(SandboxError):
                self.call("rmi", "--force", image)

    def call(self, *words: str, given: int = subprocess.DEVNULL, meanwhile: Meanwhile = lambda: None) -> str:
        if not shutil.which(self.name):
            raise SandboxError(f"{self.name} is not installed.")
        with TemporaryFile() as said, TemporaryFile() as errors:
            command, deadline = [self.name, *words], time.monotonic() + _PATIENCE
            with subprocess.Popen(command, stdin=given, stdout=said, stderr=errors, start_new_session=True) as process:
                try:
                    while process.poll() is None and time.monotonic() < deadline:
                        meanwhile()
                        time.sleep(0.005)
                finally:
                    process.kill()
            (stream := errors if process.returncode else said).seek(0)
            text = stream.read().decode(errors="replace").strip()
        if process.returncode:
            raise SandboxError(text[-1000:] or f"`{self.name} {words[0]}` gave no answer.")
        return text

    def _run(
        self, program: Program, image: str, inputs: Path, out: Path, limits: Limits, meanwhile: Meanwhile
    ) -> Ending:
        with ExitStack() as stack:
            written = stack.enter_context(_output_folder(Path(program.root).parent))
            stack.callback(os.close, output := os.open(written, os.O_RDONLY | os.O_DIRECTORY))
            mounts = [f"{source}:{place}:ro" for place, source in {INPUT: inputs, **program.mounts}.items()]
            options = [
                *self._options(program, limits),
                *(f"--volume={own}" for own in [*mounts, f"{written}:{OUTPUT}"]),
            ]
            with ExitStack() as alive:
                container = _Container(self, f"{_PREFIX}-{_new_name()}", stack)
                alive.enter_context(container.removed_in_the_end())
                self.call("create", f"--name={container.name}", *options, image, *program.command[1:])
                watch = Watch(process := container.start(), limits)
                alive.callback(process.kill)  # first: while its log is not read, the container cannot be removed
                watch.follow(partial(container.look, watch, output, limits), meanwhile)
                state = container.state()
            if state["OOMKilled"]:
                watch.passed = watch.passed or "memory"
            if state["Status"] in ("created", "configured") and not (watch.passed or "exec" in watch.log):
                raise SandboxError(watch.log.strip())
            return watch.ending(process.wait(), output, out)

    def _options(self, program: Program, limits: Limits) -> list[str]:
        """The engine's own limits lie past ours. It may have no cgroup to hold them with, and so the watch decides."""
        user, memory = (os.geteuid() or NOBODY, os.getegid() or NOBODY), limits.memory + SLACK
        options = [
            *(*ISOLATION, "--pull=never", "--log-driver=none", "--hostname=sandbox", f"--user={user[0]}:{user[1]}"),
            *(f"--memory={2 * memory}", f"--memory-swap={2 * memory}", f"--pids-limit={limits.most_tasks}"),
            *(f"--tmpfs=/tmp:exec,mode=1777,size={memory}", f"--shm-size={memory}", "--oom-score-adj=1000"),
            *(
                f"--ulimit=nofile={OPEN_FILES}",
                "--ulimit=core=0",
                f"--ulimit=fsize={max(memory, limits.output + SLACK)}",
            ),
            *(f"--env={name}={value}" for name, value in program.variables.items()),
            f"--workdir={program.folder}",
            *[_GPUS[self.name]] * self.gpus,
        ]
        if self.name == "docker":
            return [*options, f"--entrypoint={program.command[0]}"]
        return [
            *(*options, f"--entrypoint={json.dumps(program.command[:1])}", *["--userns=keep-id"] * bool(os.geteuid())),
            *("--http-proxy=false", "--no-hosts", "--read-only-tmpfs=false", "--systemd=false"),
            *(f"--ulimit=nproc={_most_of_a_user(limits)}", f"--timeout={int(limits.time) + 60}"),
        ]

    def _remove_orphans(self) -> None:
        """What a worker leaves that is killed with all its processes."""
        containers = self.call("ps", "--all", f"--filter=name={_PREFIX}-", "--format={{.Names}}")
        images = self.call("images", f"--filter=reference=localhost/{_PREFIX}", "--format={{.Repository}}:{{.Tag}}")
        for name in (name for name in containers.split() if _is_orphan(name.removeprefix(f"{_PREFIX}-"))):
            _Container(self, name).remove()
        for name in (name for name in images.split() if _is_orphan(name.rpartition(":")[2])):
            with suppress(SandboxError):
                self.call("rmi", "--force", name)


@dataclass
class _Container:
    engine: Engine
    name: str
    stack: ExitStack = field(default_factory=ExitStack)
    first: int = 0
    folders: list[int] = field(default_factory=list)

    def start(self) -> subprocess.Popen[bytes]:
        command = [self.engine.name, "start", "--attach", self.name]
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def state(self) -> dict[str, object]:
        """Podman fails to answer if the container's process ends while it looks, so it is asked again."""
        ask = partial(self.engine.call, "container", "inspect", "--format={{json .State}}", self.name)
        for pause in _PAUSES:
            with suppress(SandboxError):
                return json.loads(ask())
            time.sleep(pause)
        return json.loads(ask())

    def look(self, watch: Watch, output: int, limits: Limits) -> None:
        if not self.first and (state := self.state())["Running"]:
            self.first = int(str(state["Pid"]))
            for place in ("/tmp", "/dev/shm"):
                with suppress(OSError):  # it has ended; or it is root's, and then the engine's limit holds
                    self.folders.append(os.open(f"/proc/{self.first}/root{place}", os.O_RDONLY | os.O_DIRECTORY))
                    self.stack.callback(os.close, self.folders[-1])
        if self.first:
            watch.measure(self.first, self.folders)
        try:
            size_of(output, limits.output)
        except TooMuchError:
            watch.passed = watch.passed or "output"

    @contextmanager
    def removed_in_the_end(self) -> Iterator[None]:
        """A container would outlive this process if that were killed. So a shell waits for its end too."""
        command = ["/bin/sh", "-c", 'read -r _; exec "$@"', "sh", self.engine.name, *self._removal()]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        ) as shell:
            try:
                yield
            finally:
                self.remove()
                shell.kill()

    def _removal(self) -> list[str]:
        return ["rm", "--force", *["--time=0"] * (self.engine.name == "podman"), self.name]

    def remove(self) -> None:
        """If that fails while it runs, nothing must go on as if it had ended."""
        try:
            self.engine.call(*self._removal())
        except SandboxError as error:
            if "no such container" not in str(error).casefold():
                raise


@contextmanager
def _output_folder(home: Path) -> Iterator[Path]:
    """What a program leaves may be too deep or too locked for Python to remove."""
    (folder := Path(mkdtemp(dir=home))).chmod(0o777)
    try:
        yield folder
    finally:
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, "--", folder], check=False, stderr=subprocess.DEVNULL)


def _most_of_a_user(limits: Limits) -> int:
    """Without root the container has a namespace of users to itself. As root, all containers run as the one nobody."""
    import resource

    return within_ceiling(resource.RLIMIT_NPROC, limits.most_tasks if os.geteuid() else 2**14)


def _space() -> str:
    return str(Path("/proc/self/ns/pid").stat().st_ino)


def _new_name() -> str:
    return f"{_space()}-{os.getpid()}-{os.urandom(4).hex()}"


def _is_orphan(name: str) -> bool:
    space, process, *_ = [*name.split("-"), ""]
    return space == _space() and not Path("/proc", process).exists()
