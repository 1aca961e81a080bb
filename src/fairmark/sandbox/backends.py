"""Choosing a back end. None is used before it has shown that it confines a program."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from fairmark.core.errors import some
from fairmark.sandbox.base import Backend, RunLimits, SandboxError
from fairmark.sandbox.bubblewrap import Bubblewrap
from fairmark.sandbox.engines import Engine
from fairmark.sandbox.machine import check_kernel, user_namespace_advice
from fairmark.sandbox.programs import on_base

NAMES = ("bubblewrap", "podman", "docker")
USUAL = NAMES[:2]  # Docker's daemon is root, and may be another machine's, so it must be asked for

# It uses the shell's own commands alone, and writes a line for each guard that does not hold.
_PROBE = """
fault() { echo "$1" >> "$OUTPUT/faults"; }
: > "$OUTPUT/faults"
while read -r name rest; do
  case $name in
    lo:* | tunl0: | *gre0: | gretap0: | erspan0: | *vti0: | sit0: | ip6tnl0:) ;;  # a new namespace may have these
    *:*) fault "has a network";;
  esac
done < /proc/net/dev
while read -r name value rest; do
  case $name$value in Uid:0 | CapEff:*[1-9a-f]* | NoNewPrivs:0) fault "has privileges";; esac
done < /proc/self/status
[ -r "$INPUT/case" ] || fault "cannot read its input"
(echo >> "$INPUT/case") 2> /dev/null && fault "can write to its input"
[ "$HTTP_PROXY$HTTPS_PROXY$FTP_PROXY$ALL_PROXY$http_proxy$https_proxy$ftp_proxy$all_proxy" ] &&
  fault "sees the machine's proxy settings"
[ -e "$1" ] && fault "sees the machine's files"
[ "$2" = gpus ] && [ ! -e /dev/nvidiactl ] && [ ! -e /dev/dxg ] && fault "gets no GPU"
exit 0
"""


def working_backend(names: Sequence[str] = USUAL, *, gpus: bool = False) -> Backend:
    """The first back end that passes its test. If none does, the error gives the reason for each."""
    if sys.platform != "linux":
        raise SandboxError("A sandbox needs Linux.")
    check_kernel()
    reasons = []
    for name in names:
        try:
            if name == "bubblewrap" and gpus:
                raise SandboxError("it cannot give access to a GPU.")
            _test(backend := Bubblewrap() if name == "bubblewrap" else Engine(name, gpus), gpus=gpus)
        except (SandboxError, OSError) as error:
            reasons.append(f"{name}: {' '.join(str(error).split())[:400].rstrip('.')}.")
            if name == "bubblewrap" and not gpus and (advice := user_namespace_advice()):
                reasons.append(advice)
        else:
            return backend
    raise SandboxError(" ".join(reasons))


def _test(backend: Backend, *, gpus: bool) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for inner in (folder / "entry", folder / "input"):
            inner.mkdir()
            inner.chmod(0o755)
        (case := folder / "input" / "case").touch()
        case.chmod(0o666)
        program = on_base("system", folder, ["/bin/sh", "-c", _PROBE, "probe", name, "gpus" * gpus])
        with backend.prepared(program, lambda: None) as run:
            ending = run(case.parent, folder / "out", RunLimits(time=60, memory=10**8, output=10**6), lambda: None)
        if ending.status != "ok":
            raise SandboxError(f"a test program did not run. {ending.log}")
        if faults := (folder / "out" / "faults").read_text().splitlines():
            raise SandboxError(f"a program in it {some(dict.fromkeys(faults))}.")
