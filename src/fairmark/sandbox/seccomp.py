"""System calls that namespaces do not confine, as a classic BPF filter for bubblewrap."""

from __future__ import annotations

import errno
import platform
import struct

from fairmark.sandbox.base import SandboxError

_MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
# Each call's number on those machines.
_SOCKET, _CLONE, _UNSHARE = (41, 198), (56, 220), (272, 97)
_REFUSED = {
    # Memory that belongs to no process, and so would escape the watch.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    # The worker's keyring is inherited.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # A filter cannot read its flags, which may ask for a user namespace. The C library falls back on clone.
    "clone3": (435, 435),
    # Wide doors into the kernel, which no algorithm needs.
    "bpf": (321, 280),
    "io_uring_setup": (425, 425),
    "perf_event_open": (298, 241),
    "ptrace": (101, 117),
    "syslog": (103, 116),
    "userfaultfd": (323, 282),
}
_FAMILIES = (1, 2, 10, 16)  # UNIX, IPv4, IPv6 and netlink. Another, such as VSOCK, may ignore the network's namespace
_NEW_USERS = 0x10000000  # CLONE_NEWUSER: in a user namespace of its own, a program would have privileges
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _MACHINE, _ARGUMENT = 0, 4, 16  # places in the kernel's struct seccomp_data
_X32 = 0x40000000  # a second numbering of the same calls
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000


def compiled() -> bytes:
    """A refused call seems not to exist, so that libraries fall back on another."""
    if (machine := platform.machine()) not in _MACHINES:
        raise SandboxError(f"its system call filter does not support the processor {machine}.")
    column = list(_MACHINES).index(machine)
    # An instruction, its value, and where to go if it holds and if not; by default on to the next.
    steps = [
        (_LOAD, _MACHINE, "", ""),
        (_IF_EQUAL, _MACHINES[machine], "", "refuse"),
        (_LOAD, _NUMBER, "", ""),
        (_IF_AT_LEAST, _X32, "refuse", ""),
        *((_IF_EQUAL, numbers[column], "refuse", "") for numbers in _REFUSED.values()),
        *((_IF_EQUAL, numbers[column], "flags", "") for numbers in (_CLONE, _UNSHARE)),
        (_IF_EQUAL, _SOCKET[column], "", "allow"),
        (_LOAD, _ARGUMENT, "", ""),
        *((_IF_EQUAL, family, "allow", "") for family in _FAMILIES),
        (_RETURN, _FAIL | errno.ENOSYS, "", ""),
        (_LOAD, _ARGUMENT, "", ""),  # flags
        (_IF_ANY_BIT, _NEW_USERS, "refuse", "allow"),
        (_RETURN, _FAIL | errno.ENOSYS, "", ""),
        (_RETURN, _ALLOW, "", ""),
    ]
    ends = {"flags": len(steps) - 4, "refuse": len(steps) - 2, "allow": len(steps) - 1}
    return b"".join(
        struct.pack("HBBI", code, *(ends[goal] - place - 1 if goal else 0 for goal in goals), value)
        for place, (code, value, *goals) in enumerate(steps)
    )
