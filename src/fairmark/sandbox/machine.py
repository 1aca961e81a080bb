"""What this machine's kernel offers a sandbox, and how to get what it does not."""

from __future__ import annotations

import ctypes
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

from fairmark.sandbox.base import SandboxError

ROOT = Path("/")  # of /proc and /sys
_SEND_SIGNAL, _OPEN = 424, 434  # the same on x86, Arm, POWER and RISC-V


def check_kernel() -> None:
    """Raise unless the kernel has what every back end needs."""
    if not Path(f"/proc/self/task/{os.getpid()}/children").exists():
        raise SandboxError("This kernel does not list a process's children, so limits cannot be enforced.")
    try:
        os.close(open_process(os.getpid()))
    except OSError as error:
        raise SandboxError(
            f"The system call pidfd_open fails ({error.strerror}). "
            "Use Linux 5.3 or later, and allow that call if this runs in a container."
        ) from None


def has_selinux() -> bool:
    """Enforcing or not: the engines label files either way."""
    return (ROOT / "sys/fs/selinux/enforce").exists()


def user_namespace_advice() -> str:
    """Which setting forbids bubblewrap its user namespace, and how to change it. Empty if none does."""
    if not (program := shutil.which("bwrap")):
        return ""
    if _setting("user.max_user_namespaces") == "0":
        return "User namespaces are switched off. As root, run `sysctl user.max_user_namespaces=15000`."
    if _setting("kernel.unprivileged_userns_clone") == "0":
        return "User namespaces are for root only. As root, run `sysctl kernel.unprivileged_userns_clone=1`."
    if _setting("kernel.apparmor_restrict_unprivileged_userns") == "1":
        profile = f"abi <abi/4.0>, profile bwrap {Path(program).resolve()} flags=(unconfined) {{ userns, }}"
        return (
            "AppArmor restricts user namespaces here, as on Ubuntu 24.04. To allow them for bubblewrap, as root, "
            f"put `{profile}` in /etc/apparmor.d/bwrap and run `apparmor_parser -r /etc/apparmor.d/bwrap`."
        )
    return ""


def _setting(name: str) -> str:
    with suppress(OSError):
        return ROOT.joinpath("proc/sys", *name.split(".")).read_text().strip()
    return ""


def open_process(process: int) -> int:
    """A pidfd. It becomes readable when the process ends and, unlike an id, never passes to another process."""
    return _call(_OPEN, process, 0)


def kill_process(handle: int) -> None:
    _call(_SEND_SIGNAL, handle, signal.SIGKILL, 0, 0)


def _call(*numbers: int) -> int:
    """Directly, because a Python that was built for old systems, such as conda's, lacks `os.pidfd_open`."""
    if (result := ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, numbers))) < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return result
