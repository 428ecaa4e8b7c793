"""A seccomp filter for the two doors that no namespace shuts: the kernel's keyrings, and a virtual machine's vsock."""

import errno
import os
import struct

from ccmux.sandbox.box import Unavailable

# The audit number, `socket`, and the refused calls: add_key, request_key, keyctl, and io_uring_setup, whose rings can
# open sockets unseen.
_MACHINES = {
    "x86_64": (0xC000003E, 41, (248, 249, 250, 425)),
    "aarch64": (0xC00000B7, 198, (217, 218, 219, 425)),
}
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_CALL, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16  # offsets in struct seccomp_data
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_X32_CALLS = 0x40000000
_AF_VSOCK = 40


def program() -> bytes:
    machine = os.uname().machine
    if machine not in _MACHINES:
        raise Unavailable(f"the sandbox runs on x86-64 and arm64, not on {machine}", "leave --sandbox out")
    architecture, socket, refused = _MACHINES[machine]
    refuse = (_RETURN, 0, 0, _FAIL | errno.ENOSYS)
    # An instruction is an operation, how many to skip if true, how many if false, and an operand.
    code = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), refuse]
    code += [(_LOAD, 0, 0, _CALL), (_IF_AT_LEAST, 0, 1, _X32_CALLS), refuse]
    for call in refused:
        code += [(_IF_EQUAL, 0, 1, call), refuse]
    code += [(_IF_EQUAL, 0, 3, socket), (_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_EQUAL, 0, 1, _AF_VSOCK), refuse]
    code += [(_RETURN, 0, 0, _ALLOW)]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in code)
