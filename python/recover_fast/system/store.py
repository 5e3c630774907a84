"""The typed face of the de-duplicating store. docs/formats.md describes what it keeps on disk.

Contents are named by their SHA-256. Any number of processes may add and read at once, and a kill
at any moment loses only what that process had not finished adding. Failures are OSError.
"""

import contextlib
import errno
import os
from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct

from recover_fast import _native
from recover_fast.model import Stamp
from recover_fast.system import odometer, writer
from recover_fast.system.settings import Progress


class Stored(Struct, frozen=True, array_like=True, tag=True, gc=False):
    sha256: str
    size: int
    new_bytes: int
    """How much of it, before compression, the store did not hold yet."""
    stamp: Stamp | None
    """Of the file, which stayed so throughout the read."""


class NotStored(Struct, frozen=True, array_like=True, tag=True, gc=False):
    reason: str
    changed: bool
    """The file was written, cut or replaced during the read."""

    def as_error(self, path: str) -> OSError:
        return OSError(errno.EIO, self.reason, path)


_RESULTS = msgspec.msgpack.Decoder(list[Stored | NotStored])


class Store:
    """The store in `folder`, as it is on opening plus what is done through this object.

    Opening and reading create nothing. The first addition makes the folder, but not its parent.
    """

    def __init__(self, folder: str, *, quick: bool = False) -> None:
        """`quick` compresses less, for a user who is waiting."""
        self.folder = folder
        with self._naming_folder():
            self._store = _native.Store(folder, quick)

    def add_files(
        self, paths: Sequence[str], progress: Progress | None = None
    ) -> list[Stored | NotStored]:
        """Store the exact bytes of files, on all cores. All is on the disk when this returns.

        One result a path. Neighbours in `paths` are compressed together, so give many at once.
        """
        with self._writing():
            return _RESULTS.decode(self._store.add_files(paths, _watcher(progress, len(paths))))

    def add_bytes(self, contents: Sequence[bytes]) -> list[Stored]:
        with self._writing():
            return msgspec.msgpack.decode(self._store.add_bytes(contents), type=list[Stored])

    def missing(self, hashes: Sequence[str]) -> list[str]:
        """Those that are absent, in whole or part, or known to be damaged. Reads no data."""
        return self._store.missing(hashes)

    def damaged(self, hashes: Sequence[str], progress: Progress | None = None) -> list[str]:
        """Read contents back, on all cores, and return those that do not match their hash.

        The damage is put on record, so adding the same bytes again heals it.
        """
        with self._naming_folder():
            return self._store.damaged(hashes, _watcher(progress, len(hashes)))

    def matches(self, hashes: Sequence[str], paths: Sequence[str]) -> bool:
        """Read contents back like `damaged`, but compare each with a file, byte for byte."""
        with self._naming_folder():
            return self._store.matches(hashes, paths)

    def read(self, sha256: str) -> Iterator[bytes]:
        """The content in pieces. Raises OSError at the latest in place of ending, if damaged."""
        with self._naming_folder():
            for piece in iter(self._store.open(sha256).next_piece, None):
                odometer.add(len(piece))
                yield piece

    def keep_only(self, hashes: Sequence[str]) -> None:
        """Free the space of all other contents. Nobody else may be using the store."""
        with self._naming_folder():
            self._store.keep_only(hashes)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        writer.require_writing()
        with self._naming_folder():
            with contextlib.suppress(FileExistsError):
                writer.make_private_folder(self.folder)
                writer.sync_path(os.path.realpath(os.path.dirname(self.folder)))
            yield

    @contextlib.contextmanager
    def _naming_folder(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            error.filename = error.filename or self.folder
            raise


def _watcher(progress: Progress | None, total: int) -> "_native.Watcher | None":
    return (lambda done, read: progress(done, total, read)) if progress else None
