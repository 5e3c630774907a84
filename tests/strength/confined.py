"""The command under caps and without root's privileges: `confined.py CONDITIONS ARGUMENT...`.

CONDITIONS is a JSON object with any of the keywords of `confine`.
"""

import ctypes
import json
import os
import resource
import sys
from signal import SIG_DFL, SIGHUP
from signal import signal as handle

_CAPABILITY_VERSION = 0x20080522
_WRITING = {"os.mkdir", "os.rename", "os.link", "os.remove", "os.rmdir"}
SIGNALLED = "(signalled)"


def confine(memory=1 << 30, file_size=None, signal=None, at_write=None):
    """`signal` comes just before that change to the disk, or else when the command is loaded."""
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    # Python's own cache would be cut short by the one, and be counted by the other.
    sys.dont_write_bytecode = bool(file_size or at_write)
    if file_size is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))
    if os.geteuid() == 0:  # Without its capabilities, root heeds permissions like anyone.
        header, none = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, none) == 0
    handle(SIGHUP, SIG_DFL)  # The tests may have been started with nohup.
    if signal:
        sys.addaudithook(_Trigger(signal, at_write))


class _Trigger:
    def __init__(self, signal, at_write):
        self.signal, self.at_write, self.count = signal, at_write, 0

    def __call__(self, event, details):
        if self.at_write:
            counts = event in _WRITING or (event == "open" and details[2] & os.O_CREAT)
        else:
            counts = event == "open" and "/recover_fast/cli/views/" in str(details[0])
        self.count += bool(counts)
        if counts and self.count == (self.at_write or 1):
            os.write(2, f"{SIGNALLED}\n".encode())
            os.kill(os.getpid(), self.signal)


if __name__ == "__main__":
    from recover_fast.__main__ import run

    confine(**json.loads(sys.argv.pop(1)))
    run()
