"""Tab, pressed in real shells."""

import os
import re
import select
import subprocess
import sys
import sysconfig

import pytest

from tests.support import needs, until, write

pty = pytest.importorskip("pty", reason="needs a POSIX terminal")

ON_THE_TERMINAL = "import os, sys; os.login_tty(os.dup(0)); os.execv(sys.argv[1], sys.argv[1:])"
SHELLS = {
    "bash": (["--norc", "-i"], "source {}"),
    "zsh": (["-f", "-i"], "bindkey -e; autoload -Uz compinit; compinit -u -D; source {}"),
    "fish": (["--no-config", "-i"], "source {}"),
}
COMPLETED = {
    "score seg\tmy-tr\t--lab\torg\t": "score segmentation my-truth.zip --labels organs.toml",
    "rank --format lat\t": "rank --format latex",
}


@pytest.mark.slow
@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_values_and_files(shell, tmp_path):
    program, (flags, load) = needs(shell), SHELLS[shell]
    for name in ("my-truth.zip", "organs.toml"):
        write(name, "")
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    env = {"PATH": path, "HOME": str(tmp_path), "TERM": "vt100", "LANG": "C.UTF-8"}
    # --show-completion looks for the shell among its parents.
    subprocess.run([program, flags[0], "-c", "fairmark --show-completion > script; true"], env=env, check=True)
    ours, theirs = pty.openpty()
    start = [sys.executable, "-I", "-c", ON_THE_TERMINAL, program, *flags]
    process = subprocess.Popen(start, stdin=theirs, env=env)
    screen = bytearray()

    def shown(pattern):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 4096))
        return re.search(pattern, screen.decode(errors="replace"))

    try:
        os.write(ours, f"{load.format('./script')}; echo ready$HOME\n".encode())
        until(lambda: shown("ready/"), 30)
        found = {}
        for number, typed in enumerate(COMPLETED):
            # Ctrl-A goes to the start of the line, which is then echoed and not run.
            os.write(ours, f"fairmark {typed}\x01echo ''{number}''= \n".encode())
            found[typed] = until(lambda n=number: shown(rf"{n}= fairmark (.*)\r\n"), 30)[1].strip()
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
    assert found == COMPLETED
