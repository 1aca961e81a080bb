"""Runs commands, one a line of standard input, with only what Windows and macOS both give to fairmark's own code.

Libraries keep what they have, since they were built for this system.
"""

import builtins
import os
import re
import shlex
import signal
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from types import ModuleType

MODULES = {"fcntl", "grp", "posix", "pty", "pwd", "readline", "resource", "syslog", "termios", "tty"}
NAMES = {
    os: r"fork.*|.*chown|fchmod|get(e?[ug]id|pg.*|loadavg|priority)|set(e?[ug]id|sid|pg.*)|killpg|mkfifo|nice|uname"
    r"|f?statvfs|sysconf|sync|fdatasync|p(read|write)v?|sendfile|wait[34]|sched_.*|posix_.*|pidfd_.*|memfd_.*|symlink"
    r"|O_(DIRECTORY|NOFOLLOW|NONBLOCK|CLOEXEC|TMPFILE|PATH|D?SYNC)",
    signal: r"SIG(KILL|HUP|PIPE|ALRM|CHLD|QUIT|STOP|CONT|USR.)|alarm|pause|setitimer|pthread_.*",
}
FORBIDDEN = re.compile(r'[<>:"\\|?*]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)


def is_ours(frame):
    return frame.f_globals.get("__name__", "").startswith("fairmark")


def hide(module, pattern):
    hidden = {name for name in dir(module) if re.fullmatch(pattern, name)}

    class Lacking(ModuleType):
        def __getattribute__(self, name):
            if name in hidden and is_ours(sys._getframe(1)):
                raise AttributeError(f"module '{module.__name__}' has no attribute '{name}'")
            return super().__getattribute__(name)

    module.__class__ = Lacking


def guarded_import(name, *arguments, real=builtins.__import__, **options):
    if name in MODULES and is_ours(sys._getframe(1)):
        raise ModuleNotFoundError(name)
    return real(name, *arguments, **options)


def open_files():
    for link in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            yield link.readlink()


def audit(event, arguments):
    """Windows neither moves nor removes an open file, nor a folder that holds one; and it opens no folder."""
    if event in ("os.rename", "os.remove") and sys._getframe(1).f_globals["__name__"] != "tempfile":
        for path in (Path(os.fsdecode(own)).resolve() for own in arguments[: 1 + (event == "os.rename")]):
            if path.is_relative_to(Path.cwd()):
                assert not any(held.is_relative_to(path) for held in open_files()), f"{path} is open"
    if event == "open" and not isinstance(arguments[0], int) and is_ours(sys._getframe(1)):
        assert not Path(os.fsdecode(arguments[0])).is_dir(), f"{arguments[0]} is a folder"


if __name__ == "__main__":
    for module, pattern in NAMES.items():
        hide(module, pattern)
    builtins.__import__ = guarded_import
    sys.addaudithook(audit)
    warnings.filterwarnings("error", category=EncodingWarning, module="fairmark")

    from fairmark.cli.main import main

    for line in sys.stdin.read().splitlines():
        sys.argv[1:] = shlex.split(line)
        try:
            main()
        except SystemExit as ending:
            assert not ending.code, f"{line}: exit status {ending.code}"
    assert not (names := [path for path in Path().rglob("*") if FORBIDDEN.search(path.name)]), names
