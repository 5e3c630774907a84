"""Writing new files and proving them on the disk, while the caller's thread makes the bytes."""

import contextlib
import errno
import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from recover_fast import _native  # noqa: TID251
from recover_fast.system import writer
from recover_fast.system.files import read_chunks
from recover_fast.system.journal.entries import Version
from recover_fast.system.journal.plan import FileStep
from recover_fast.system.limits import MIB

_WORTH_A_THREAD = MIB // 4
_MOST_WAITING = 8 * MIB
_BETWEEN_SYNCS = 32 * MIB
_MOST_UNPROVEN = 2048


class Staging:
    """Files with one mtime, each of which is synced and read back by the end of `prove`."""

    def __init__(self, time_ns: int) -> None:
        self._time_ns = time_ns
        self._unproven: dict[str, tuple[FileStep, _Sink]] = {}
        """Small files, by hidden name. Synced one by one, each would wait for the disk."""

    def add(self, step: FileStep, chunks: Iterable[bytes], hidden: str) -> Version:
        with _naming(step, hidden):
            sink = self._write(step, chunks, hidden)
        if len(self._unproven) >= _MOST_UNPROVEN:
            self.prove()
        return Version(sink.digest.hexdigest(), sink.size)

    def prove(self) -> None:
        if not self._unproven:
            return
        hidden, (step, _) = next(iter(self._unproven.items()))
        with _naming(step, hidden):
            writer.sync_paths(list(self._unproven))
        for hidden, (step, sink) in self._unproven.items():
            with _naming(step, hidden):
                _read_back(hidden, sink)
        self._unproven.clear()

    def _write(self, step: FileStep, chunks: Iterable[bytes], hidden: str) -> "_Sink":
        writer.write_new(hidden, ())
        with writer.open_at_end(hidden) as file, ThreadPoolExecutor(2) as beside:
            descriptor = file.fileno()
            sink = _Sink(file.write, lambda: beside.submit(os.fsync, descriptor))
            sink.put_all(chunks)
            file.flush()
            give_to_owner(hidden)
            os.utime(hidden, ns=(self._time_ns, self._time_ns))
            if step.check or sink.size > _WORTH_A_THREAD:
                reading = beside.submit(_read_back, hidden, sink)
                syncing = beside.submit(writer.sync, descriptor)
                if step.check:
                    step.check(hidden)
                for task in filter(None, (syncing, sink.syncing, reading)):
                    task.result()
            else:
                self._unproven[hidden] = step, sink
        return sink


@contextlib.contextmanager
def _naming(step: FileStep, hidden: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.filename in (None, hidden):
            error.filename = step.path
        raise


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


def _read_back(path: str, written: _Sink) -> None:
    checksum, size = 0, os.lstat(path).st_size
    for chunk in read_chunks(path, size):
        checksum = _native.crc32(chunk, checksum)
    if (size, checksum) != (written.size, written.checksum):
        raise OSError(errno.EIO, "What was written does not read back", path)


def give_to_owner(path: str) -> None:
    """A private file of root's would lock the user out of their own session."""
    if os.geteuid() == 0:
        owner = os.stat(os.path.dirname(path))
        if owner.st_uid:
            os.chown(path, owner.st_uid, owner.st_gid)
