"""Keeps the texts of a large project out of memory, in a private file that has no name."""

import os
import weakref
from functools import cached_property

from msgspec import Struct

from recover_fast.system.limits import MIB

_KEPT_IN_MEMORY = 8 * MIB


class Spooled(Struct, frozen=True, gc=False):
    spool: "Spool"
    offset: int
    size: int

    def __len__(self) -> int:
        return self.size

    def __bytes__(self) -> bytes:
        return os.pread(self.spool.descriptor, self.size, self.offset)


class Spool:
    def __init__(self) -> None:
        self._room = _KEPT_IN_MEMORY
        self._end = 0
        self._has_failed = False

    def keep(self, data: bytes) -> bytes | Spooled:
        """`bytes` of the result gives `data`. Without a disk to write on, all stays in memory."""
        self._room -= len(data)
        if self._room >= 0 or self._has_failed or not hasattr(os, "pwrite"):
            return data
        try:
            self._has_failed = os.pwrite(self.descriptor, data, self._end) < len(data)
        except OSError:
            self._has_failed = True
        self._end += len(data)
        return data if self._has_failed else Spooled(self, self._end - len(data), len(data))

    @cached_property
    def descriptor(self) -> int:
        from recover_fast.system.writer import nameless_file

        descriptor = nameless_file()
        weakref.finalize(self, os.close, descriptor)
        return descriptor
