"""A seccomp filter for the doors that no namespace shuts: the kernel's keyrings, vsock, and new user namespaces."""

import errno
import os
import struct
from typing import NamedTuple

from ccmux.sandbox.box import Unavailable


class _Machine(NamedTuple):
    architecture: int  # as the kernel's audit names it
    socket: int
    clone: int
    unshare: int
    add_key: int
    request_key: int
    keyctl: int


_MACHINES = {
    "x86_64": _Machine(0xC000003E, 41, 56, 272, 248, 249, 250),
    "aarch64": _Machine(0xC00000B7, 198, 220, 97, 217, 218, 219),
}
_IO_URING_SETUP = 425  # its rings can open sockets unseen
_CLONE3 = 435  # a filter can't read its flags; the C library falls back to clone

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_CALL, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16  # offsets in struct seccomp_data
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_X32_CALLS = 0x40000000
_AF_VSOCK = 40
# With a user namespace of its own, the agent could get out from under the mount on .git, and replace that file.
# bwrap's --disable-userns needs 0.8, and Ubuntu 22.04 has 0.6.1.
_CLONE_NEWUSER = 0x10000000


def program() -> bytes:
    name = os.uname().machine
    if not (machine := _MACHINES.get(name)):
        raise Unavailable(f"the sandbox runs on x86-64 and arm64, not on {name}", "leave --sandbox out")
    allow, refuse = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _FAIL | errno.ENOSYS)
    # An instruction is an operation, how many to skip if true, how many if false, and an operand.
    code = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, machine.architecture), refuse]
    code += [(_LOAD, 0, 0, _CALL), (_IF_AT_LEAST, 0, 1, _X32_CALLS), refuse]
    for call in (machine.add_key, machine.request_key, machine.keyctl, _IO_URING_SETUP, _CLONE3):
        code += [(_IF_EQUAL, 0, 1, call), refuse]
    for call, test, value in (
        (machine.socket, _IF_EQUAL, _AF_VSOCK),
        (machine.clone, _IF_ANY_BIT, _CLONE_NEWUSER),
        (machine.unshare, _IF_ANY_BIT, _CLONE_NEWUSER),
    ):
        code += [(_IF_EQUAL, 0, 4, call), (_LOAD, 0, 0, _FIRST_ARGUMENT), (test, 0, 1, value), refuse, allow]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in [*code, allow])
