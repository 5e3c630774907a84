"""New files and folders for the user. They appear all at once, and replace nothing."""

import contextlib
import errno
import itertools
import os
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator

from recover_fast.errors import RecoverFastError
from recover_fast.system.files import StrPath
from recover_fast.system.writer.locks import locked
from recover_fast.system.writer.primitives import (
    discard,
    make_folder,
    make_private_folder,
    open_new,
    rename_new,
    require_writing,
    spare_the_cache,
    sync_path,
    sync_paths,
    write_new,
)

_BETWEEN_SPARINGS = 32 << 20


def new_path(path: StrPath) -> str:
    """`path` with its parent resolved. Refuses unless the parent exists and `path` does not."""
    require_writing()
    if os.fspath(path) == "-":
        raise RecoverFastError(
            "output_invalid",
            "This cannot be written to standard output.",
            "Give it a name in place of -.",
        )
    parent, name = os.path.split(os.fspath(path).rstrip(os.sep) or os.sep)
    target = os.path.join(os.path.realpath(parent), name)
    if os.path.lexists(target):
        raise RecoverFastError(
            "output_exists",
            f"{target} already exists.",
            "Choose a new name: nothing is ever overwritten.",
        )
    if not os.path.isdir(os.path.dirname(target)):
        raise RecoverFastError(
            "output_parent_invalid",
            f"There is no folder {os.path.dirname(target)} to put {name} in.",
            "Create that folder, or choose one that exists.",
        )
    return target


def unused_name(stem: str, suffix: str = "") -> str:
    """`stem` and `suffix`, with a number between them if that name is taken."""
    names = (f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


class Stage:
    """A hidden folder that is being filled. `path` can be read, to check what was written."""

    def __init__(self, path: str) -> None:
        make_private_folder(path)
        self.path = path
        self._folders = {path}
        self._files: list[str] = []
        self._making_folder = threading.Lock()  # Several threads may write.

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        with self.open(name) as write:
            for chunk in chunks:
                write(chunk)

    @contextlib.contextmanager
    def open(self, name: str) -> Iterator[Callable[[bytes], None]]:
        """Add a file. `name` is relative, with `/` between its parts; folders are made for it."""
        *folders, _ = parts = name.split("/")
        if any(part in ("", ".", "..") for part in parts):
            raise OSError(errno.EINVAL, "Not a plain relative path", name)
        folder = self.path
        for part in folders:
            folder = os.path.join(folder, part)
            with self._making_folder:
                if folder not in self._folders:
                    make_folder(folder)
                    self._folders.add(folder)
        path = os.path.join(self.path, name)
        written = spared = 0

        def write(chunk: bytes) -> None:
            nonlocal written, spared
            written += file.write(chunk)
            if written - spared > _BETWEEN_SPARINGS:
                spare_the_cache(file, spared := written)

        with open_new(path) as file:
            yield write
        self._files.append(path)

    def sync(self) -> None:
        sync_paths([*self._files, *self._folders])


@contextlib.contextmanager
def staged_folder(path: StrPath) -> Iterator[Stage]:
    """Fill a new folder, which appears at `path` only if the block ends without an error."""
    target = new_path(path)
    with staging_name(target) as name:
        stage = Stage(name)
        yield stage
        stage.sync()
        rename_new(name, target)


def publish_file(path: StrPath, chunks: Iterable[bytes]) -> None:
    """Write a new file, which appears at `path` only once all of it is on the disk."""
    target = new_path(path)
    with staging_name(target) as name:
        write_new(name, chunks)
        sync_path(name)
        rename_new(name, target)


@contextlib.contextmanager
def staging_name(target: str, *, wait: bool = False) -> Iterator[str]:
    """A hidden name beside `target` that is ours alone, and is free again afterwards."""
    parent, name = os.path.split(target)
    stem = os.path.join(parent, f".recover-fast-{zlib.crc32(os.fsencode(name)):08x}")
    staging = f"{stem}.staging"
    try:
        with locked(f"{stem}.lock", target, "output_locked", wait=wait):
            discard(staging)  # Whoever left it no longer holds the lock, so was killed.
            try:
                yield staging
            finally:
                discard(staging)
    except OSError as error:
        if str(error.filename or stem).startswith(stem):
            error.filename = target  # The hidden name would mean nothing to the user.
        raise RecoverFastError.from_os_error(error) from error
