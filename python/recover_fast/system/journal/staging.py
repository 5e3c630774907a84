"""Writing new files and proving them on the disk, while the caller's thread makes the bytes."""

import contextlib
import errno
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate
from typing import BinaryIO

from recover_fast import _native  # noqa: TID251
from recover_fast.system import odometer, writer
from recover_fast.system.beside import Checkpoint, checked, fed_in_pieces, spread_files
from recover_fast.system.files import open_regular
from recover_fast.system.journal.entries import Change
from recover_fast.system.journal.plan import FileStep, Version
from recover_fast.system.limits import MIB

_WORTH_A_THREAD = MIB // 4
_BETWEEN_SYNCS = 32 * MIB
_MOST_UNPROVEN = 2048


def write_all(steps: Sequence[FileStep], change: Change, tell: Callable[[int], None]) -> None:
    """Give each step's new bytes their hidden name. `tell` hears how many steps are done."""

    def write(indexes: Iterable[int], checkpoint: Checkpoint) -> int:
        staging, count = Staging(change.time_ns), 0
        for index in checked(indexes, checkpoint):
            if chunks := (step := steps[index]).chunks:
                hidden = change.beside(index, "new")
                change.files[index].after = staging.add(step, checked(chunks(), checkpoint), hidden)
            count += 1
        staging.prove()
        return count

    def others(done: int) -> Iterator[int]:
        for count, index in enumerate((at for at in range(len(steps)) if at not in sizes), done):
            tell(count)
            yield index

    sizes = {at: step.stored.size for at, step in enumerate(steps) if step.stored}
    with spread_files(write, sizes) as counts:
        for done in accumulate(counts):
            tell(done)
    write(others(len(sizes)), lambda: None)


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
        return Version(step.stored.sha256 if step.stored else sink.digest.hexdigest(), sink.size)

    def prove(self) -> None:
        if not self._unproven:
            return
        hidden, (step, _) = next(iter(self._unproven.items()))
        with _naming(step, hidden):
            writer.sync_paths(list(self._unproven))
        for hidden, (step, sink) in self._unproven.items():
            with _naming(step, hidden):
                sink.prove_rest()
        self._unproven.clear()

    def _write(self, step: FileStep, chunks: Iterable[bytes], hidden: str) -> "_Sink":
        writer.write_new(hidden, ())
        with writer.open_at_end(hidden) as file, ThreadPoolExecutor(2) as beside:
            sink = _Sink(file, hidden, beside, step)
            sink.put_all(chunks)
            file.flush()
            give_to_owner(hidden)
            os.utime(hidden, ns=(self._time_ns, self._time_ns))
            if step.check or sink.size > (_BETWEEN_SYNCS if step.stored else _WORTH_A_THREAD):
                proving = beside.submit(sink.prove_rest)
                syncing = beside.submit(writer.sync, file.fileno())
                if step.check:
                    step.check(hidden)
                syncing.result()
                proving.result()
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
    """Syncs and reads back as it goes, so that little of either is left for the end."""

    def __init__(
        self, file: BinaryIO, path: str, beside: ThreadPoolExecutor, step: FileStep
    ) -> None:
        self.digest = hashlib.sha256()
        self.size = 0
        self._file, self._path, self._beside = file, path, beside
        self._step = step
        self._start = self._checksum = 0
        """Of the bytes whose proof has not begun."""
        self._proving: Future[None] | None = None

    def put_all(self, chunks: Iterable[bytes]) -> None:
        stored = self._step.stored
        is_short = stored and stored.size <= _BETWEEN_SYNCS  # Other files keep the cores busy.
        with contextlib.nullcontext(self._put) if is_short else fed_in_pieces(self._put) as put:
            for chunk in chunks:
                put(chunk)
                del chunk  # It may be long, and so may the next.

    def prove_rest(self) -> None:
        if self._proving:
            self._proving.result()
        _read_back(self._path, self._start, self.size, self._checksum)
        if os.lstat(self._path).st_size != self.size:
            raise _not_read_back(self._path)

    def _put(self, piece: bytes) -> None:
        if not self._step.stored:
            self.digest.update(piece)
        self._checksum = _native.crc32(piece, self._checksum)
        self.size += self._file.write(piece)
        if self.size - self._start > _BETWEEN_SYNCS and (not self._proving or self._proving.done()):
            if self._proving:
                self._proving.result()  # A failed write is reported to one sync only.
            self._file.flush()
            self._proving = self._beside.submit(self._prove, self._start, self.size, self._checksum)
            self._start, self._checksum = self.size, 0

    def _prove(self, start: int, end: int, checksum: int) -> None:
        os.fsync(self._file.fileno())
        _read_back(self._path, start, end, checksum)
        if not self._step.check:
            writer.spare_the_cache(self._file, end)


def _read_back(path: str, start: int, end: int, checksum: int) -> None:
    found, left = 0, end - start
    with open_regular(path) as file:
        file.seek(start)
        while left and (chunk := file.read(min(left, MIB))):
            odometer.add(len(chunk))
            found, left = _native.crc32(chunk, found), left - len(chunk)
    if left or found != checksum:
        raise _not_read_back(path)


def _not_read_back(path: str) -> OSError:
    return OSError(errno.EIO, "What was written does not read back", path)


def give_to_owner(path: str) -> None:
    """A private file of root's would lock the user out of their own session."""
    if os.geteuid() == 0:
        owner = os.stat(os.path.dirname(path))
        if owner.st_uid:
            os.chown(path, owner.st_uid, owner.st_gid)
