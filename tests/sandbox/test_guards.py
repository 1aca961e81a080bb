"""Each guard, with a control in which the same program gets through. All that they aim at is the test's own."""

import os
import secrets
import socket
import subprocess
import sys
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import pytest

from fairmark.sandbox import bubblewrap, engines, seccomp
from fairmark.sandbox.backends import working_backend
from fairmark.sandbox.base import RunLimits, SandboxError
from tests.entries import busybox, image, once, program, python, running, sandbox, script, tar
from tests.support import until, write

DONE = 'echo done > "$OUTPUT/a"'


@pytest.fixture(params=["bubblewrap", "podman"])
def backend(request):
    return sandbox(request.param)


def open_the_network(monkeypatch):
    monkeypatch.setattr(bubblewrap, "ISOLATION", (*bubblewrap.ISOLATION, "--share-net"))
    monkeypatch.setattr(engines, "ISOLATION", ("--network=host", *engines.ISOLATION[1:]))


def test_a_program_cannot_connect(backend, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(0)
        caller = program(
            python(f"import socket\nsocket.create_connection({listener.getsockname()}).sendall(b'out')"), "fairmark"
        )
        ending, _ = once(backend, caller)
        assert (ending.status, "ConnectionRefusedError" in ending.log) == ("failed", True)
        with pytest.raises(BlockingIOError):
            listener.accept()
        open_the_network(monkeypatch)
        once(backend, caller)
        with listener.accept()[0] as connection:
            assert connection.recv(9) == b"out"


def test_a_back_end_that_leaks_fails_its_own_test(backend, monkeypatch):
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        monkeypatch.setattr("fairmark.sandbox.backends._PROBE", 'echo "has a network" > "$OUTPUT/faults"')
    open_the_network(monkeypatch)
    with pytest.raises(SandboxError, match=f"{backend.name}: a program in it has a network"):
        working_backend([backend.name])


def test_a_program_reads_nothing_outside_its_input(backend):
    truth = write("mock/truth.txt", "MOCK-TRUTH").absolute()
    ways = [truth, f"$INPUT/../mock/{truth.name}", f"/proc/1/root{truth}", f"/proc/{os.getpid()}/root{truth}"]
    reader = program(script(f'cat {" ".join(map(str, ways))} > "$OUTPUT/a"'))
    ending, files = once(backend, reader)
    assert (ending.status, files, "MOCK" in ending.log) == ("failed", {"a": b""}, False)
    Path(reader.root, "mock").mkdir()
    assert b"MOCK-TRUTH" in once(backend, replace(reader, mounts={**reader.mounts, "/mock": str(truth.parent)}))[1]["a"]


def test_a_program_sees_none_of_the_workers_variables(backend, monkeypatch):
    monkeypatch.setenv("MOCK_SECRET", "MOCK-VALUE")
    reader = program(script('env > "$OUTPUT/a"; cat /proc/[0-9]*/environ >> "$OUTPUT/a"; true'))
    said = once(backend, reader)[1]["a"]
    assert (b"MOCK-VALUE" in said, b"INPUT=/input" in said, b"OUTPUT=/output" in said) == (False, True, True)
    assert b"MOCK-VALUE" in once(backend, replace(reader, variables={**reader.variables, **os.environ}))[1]["a"]


def test_a_program_writes_only_to_its_output_and_scratch_folders_and_has_no_privileges(backend):
    places = "/input/case.txt /input/new /entry/new /new /etc/passwd /usr/new /tmp/new /dev/shm/new /output/new"
    text = f"for place in {places}; do (echo >> $place) 2> /dev/null && echo $place; done; "
    text += 'id -u; grep -E "CapEff|NoNew" /proc/self/status'
    *writable, user, _, capabilities, _, no_more = once(backend, program(script(text)))[0].log.split()
    assert writable == ["/tmp/new", "/dev/shm/new", "/output/new"]
    assert (user != "0", int(capabilities, 16), no_more) == (True, 0, "1")
    assert [own.read_text() for own in Path("input").iterdir()] == ["INPUT-DATA"]


def test_no_link_in_the_output_is_followed(backend):
    truth = write("mock/truth.txt", "MOCK-TRUTH").absolute()
    text = f'cd "$OUTPUT"; ln -s {truth} a; ln -s {truth.parent} folder; mkfifo pipe'
    ending, files = once(backend, program(script(text)))
    assert (ending.status, files, "/output/a is not a readable regular file" in ending.log) == ("link", {}, True)
    assert once(backend, program(script(f"{text}; mkdir b; echo own > b/c")))[1] == {"b/c": b"own\n"}
    Path("plain").mkdir()
    subprocess.run(["sh", "-c", text], env={**os.environ, "OUTPUT": "plain"}, check=True)
    assert Path("plain/a").read_text() == Path("plain/folder/truth.txt").read_text() == "MOCK-TRUTH"


HOLD = "python -c \"import time; held = b'x' * 60_000_000; time.sleep(1.5)\""
EXCESSES = {  # what passes the limit, that limit, and one that it does not pass
    "time": ("time", "sleep 1", 0.4, 30),
    "memory": ("memory", f"{HOLD} & {HOLD} & {HOLD} & wait $!", 120e6, 400e6),  # no one process passes it
    "memory in files": ("memory", "head -c 50000000 /dev/zero > /tmp/a; sleep 1", 30e6, 100e6),
    "processes": ("processes", "for n in $(seq 30); do sleep 1.5 & done; wait $!", 20, 60),
    "output": ("output", 'for n in 1 2 3; do head -c 500000 /dev/zero > "$OUTPUT/$n"; done', 1e6, 2e6),
    "output with holes": ("output", 'truncate -s 1500000 "$OUTPUT/b"', 1e6, 2e6),
    "log": ("log", "head -c 300000 /dev/zero | tr '\\0' x", 1e5, 1e6),
}


@pytest.mark.parametrize("excess", EXCESSES)
def test_each_limit_stops_the_whole_job_and_leaves_no_process(backend, excess):
    limit, text, low, high = EXCESSES[excess]
    mark = f"99.{secrets.randbelow(10**12)}"
    entry = program(script(f"setsid sleep {mark} > /dev/null 2>&1 &\n{text}\n{DONE}"), "fairmark")
    ending, _ = once(backend, entry, **{limit: low if limit == "time" else int(low)})
    assert (ending.status, running(mark), len(ending.log) <= 101_000) == (limit, [], True)
    ending, files = once(backend, entry, **{limit: int(high)})
    assert (ending.status, running(mark), files["a"]) == ("ok", [], b"done\n")
    if limit in ("time", "memory"):
        assert low < (ending.seconds if limit == "time" else ending.memory) < high


def test_a_process_that_is_left_behind_would_be_seen():
    mark = f"99.{secrets.randbelow(10**12)}"
    with subprocess.Popen(["sleep", mark]) as process:
        time.sleep(0.2)
        found = running(mark)
        process.kill()
    assert found == [process.pid]


def test_a_run_that_is_interrupted_leaves_no_process(backend):
    mark = f"99.{secrets.randbelow(10**12)}"

    def heartbeat():
        if running(mark):
            raise KeyboardInterrupt

    Path("input").mkdir()
    with backend.prepared(program(script(f"sleep {mark}")), lambda: None) as run, pytest.raises(KeyboardInterrupt):
        run(Path("input").absolute(), Path("out"), RunLimits(), heartbeat)
    assert running(mark) == []


def test_a_program_dies_with_the_process_that_watches_it(backend):
    mark = f"99.{secrets.randbelow(10**12)}"
    write("input/case.txt", "")
    trying = [
        "challenge",
        "try",
        script(f"sleep {mark}"),
        "--input",
        "input",
        "--out",
        "out",
        "--sandbox",
        backend.name,
    ]
    with subprocess.Popen([sys.executable, "-m", "fairmark", *trying]) as watcher:
        until(lambda: running(mark))
        watcher.kill()
    assert until(lambda: not running(mark), 20)


def test_bubblewrap_refuses_memory_that_belongs_to_no_process(monkeypatch):
    entry = program(python("import os\nos.memfd_create('x')\nopen('/output/a', 'w')"), "fairmark")
    assert "Function not implemented" in once(sandbox(), entry)[0].log
    monkeypatch.delitem(seccomp._REFUSED, "memfd_create")
    assert once(sandbox(), entry)[0].status == "ok"


@pytest.mark.parametrize("kind", ["docker", "oci"])
def test_an_image_runs_its_own_command_with_its_own_variables(backend, kind):
    layers = [
        busybox() | {"app/old": ""},
        {"app/.wh.old": "", "app/go": 'cat /input/* > /output/a; ls; echo "$WORD $1"'},
    ]
    entry = image(layers, kind=kind, Entrypoint=["/bin/sh", "go"], Cmd=["two"], Env=["WORD=one"], WorkingDir="/app")
    ending, files = once(backend, program(entry))
    assert (ending.status, ending.log, files) == ("ok", "go\none two", {"a": b"INPUT-DATA"})


def test_a_zip_runs_on_a_base_image_and_sees_nothing_of_this_machine(backend):
    base = image([busybox()], "base.tar", Env=["WORD=one"])
    ending, _ = once(backend, program(script(f'ls /usr 2> /dev/null || echo "$WORD"; {DONE}'), str(base)))
    assert (ending.status, ending.log) == ("ok", "one")


def test_an_archive_that_podman_has_saved_runs():
    podman, name = sandbox("podman"), f"localhost/fairmark-test:{secrets.token_hex(4)}"

    command = 'CMD ["/bin/cp","/input/case.txt","/output/a"]'
    podman.call("import", "--change", command, str(write("root.tar", tar(busybox()))), name)
    try:
        for form in ("docker-archive", "oci-archive"):
            podman.call("save", "--format", form, "-o", f"{form}.tar", name)
            assert once(sandbox(), program(f"{form}.tar"))[1] == {"a": b"INPUT-DATA"}
    finally:
        podman.call("rmi", name)


def test_a_command_that_the_image_lacks_is_the_entrys_fault(backend):
    ending, _ = once(backend, program(image([busybox()], Cmd=["/lost"])))
    assert (ending.status, "/lost" in ending.log) == ("failed", True)


def test_podman_is_asked_again_when_it_loses_sight_of_an_ending_process(monkeypatch):
    podman, copier = sandbox("podman"), program(script(DONE))
    call, fails = engines.Engine.call, cycle([True, False])

    def stumbling(engine, *words, **options):
        if "inspect" in words and next(fails):
            raise SandboxError("Error: read /proc/4875/cgroup: no such process")
        return call(engine, *words, **options)

    monkeypatch.setattr(engines.Engine, "call", stumbling)
    ending, files = once(podman, copier)
    assert (ending.status, files) == ("ok", {"a": b"done\n"})
    fails = cycle([True])
    with pytest.raises(SandboxError, match="no such process"):
        once(podman, copier)


def test_without_a_back_end_each_gives_its_reason(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SandboxError, match=r"needs Linux|bubblewrap: bwrap is not installed.* podman: podman is not"):
        working_backend()
