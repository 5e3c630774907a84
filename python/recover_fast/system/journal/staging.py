"""Writing a large file and proving it on the disk, while the caller's thread makes the bytes."""

import errno
import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from recover_fast import _native  # noqa: TID251
from recover_fast.system import writer
from recover_fast.system.files import read_chunks
from recover_fast.system.journal.entries import Version
from recover_fast.system.limits import MIB

_WORTH_A_THREAD = MIB // 4
_MOST_WAITING = 8 * MIB
_BETWEEN_SYNCS = 32 * MIB


def stage(
    path: str, chunks: Iterable[bytes], time_ns: int, check: Callable[[str], None] | None
) -> Version:
    """Write a new file with this mtime, sync it and read it back. `check` is given its path."""
    writer.write_new(path, ())
    with writer.open_at_end(path) as file, ThreadPoolExecutor(2) as beside:
        descriptor = file.fileno()
        sink = _Sink(file.write, lambda: beside.submit(os.fsync, descriptor))
        sink.put_all(chunks)
        file.flush()
        give_to_owner(path)
        os.utime(path, ns=(time_ns, time_ns))
        if check or sink.size > _WORTH_A_THREAD:
            reading = beside.submit(_checksum_of, path)
            syncing = beside.submit(writer.sync, descriptor)
            if check:
                check(path)
            syncing.result()
            found = reading.result()
        else:
            writer.sync(descriptor)
            found = _checksum_of(path)
        if sink.syncing:
            sink.syncing.result()
    if found != (sink.size, sink.checksum):
        raise OSError(errno.EIO, "What was written does not read back", path)
    return Version(sink.digest.hexdigest(), sink.size)


class _Sink:
    """Keeps the disk busy from the start, so that the last sync has little left to do."""

    def __init__(self, write: Callable[[bytes], int], sync: Callable[[], Future[None]]) -> None:
        self.digest = hashlib.sha256()
        self.checksum = self.size = 0
        self.syncing: Future[None] | None = None
        self._write, self._sync, self._synced = write, sync, 0

    def put_all(self, chunks: Iterable[bytes]) -> None:
        """A few may wait their turn, so that the caller goes on while a sync holds up a write."""
        waiting: deque[tuple[Future[None], int]] = deque()
        with ThreadPoolExecutor(1) as in_order:
            for chunk in chunks:
                is_small = len(chunk) < _WORTH_A_THREAD
                while waiting and (is_small or sum(size for _, size in waiting) > _MOST_WAITING):
                    waiting.popleft()[0].result()
                if is_small:
                    self._put(chunk)
                else:
                    waiting.append((in_order.submit(self._put, bytes(chunk)), len(chunk)))
            for putting, _ in waiting:
                putting.result()

    def _put(self, chunk: bytes) -> None:
        self.digest.update(chunk)
        self.checksum = _native.crc32(bytes(chunk), self.checksum)
        self.size += self._write(chunk)
        if self.size - self._synced > _BETWEEN_SYNCS and (not self.syncing or self.syncing.done()):
            if self.syncing:
                self.syncing.result()  # A failed write is reported to one sync only.
            self.syncing, self._synced = self._sync(), self.size


def _checksum_of(path: str) -> tuple[int, int]:
    checksum, size = 0, os.lstat(path).st_size
    for chunk in read_chunks(path, size):
        checksum = _native.crc32(chunk, checksum)
    return size, checksum


def give_to_owner(path: str) -> None:
    """A private file of root's would lock the user out of their own session."""
    if os.geteuid() == 0:
        owner = os.stat(os.path.dirname(path))
        if owner.st_uid:
            os.chown(path, owner.st_uid, owner.st_gid)
