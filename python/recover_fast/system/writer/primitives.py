"""Single steps on the disk. A caller that strings them together answers for the order."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from recover_fast import _native
from recover_fast.errors import RecoverFastError
from recover_fast.system.acl import clear_acl
from recover_fast.system.signals import uninterrupted

FILE_MODE = 0o600
FOLDER_MODE = 0o700

_NO_SUCH_RENAME = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)
_NO_SUCH_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY)
_MOST_CACHED = 256 << 20
_SYNC_THREADS = 8
_SYNCS_A_TASK = 16


def can_write_here() -> bool:
    """Whether the writer's promises are known to hold on this operating system."""
    return sys.platform in ("linux", "darwin")


def require_writing() -> None:
    if not can_write_here():
        raise RecoverFastError(
            "writing_not_supported_on_platform",
            "recover-fast does not write on this operating system.",
            "Run it on Linux or macOS, with --home pointing at this machine's files.",
        )


def make_folders(path: str) -> None:
    """Make whichever of a folder and its parents are missing, private and durable."""
    require_writing()
    if not os.path.isdir(path):
        make_folders(os.path.dirname(path))
        with contextlib.suppress(FileExistsError):
            make_private_folder(path)
        sync_parents(path)


def make_folder(path: str) -> None:
    os.mkdir(path, FOLDER_MODE)
    os.chmod(path, FOLDER_MODE)  # The umask may have taken bits away.


def make_private_folder(path: str) -> None:
    make_folder(path)
    make_private(path)  # Its contents then have nothing to inherit.


def make_private(path: str) -> None:
    try:
        clear_acl(path)
    except OSError as error:
        raise RecoverFastError(
            "acl_control_failed",
            f"Cannot remove the access that {os.path.dirname(path)} hands down: {error.strerror}.",
            "Choose a folder that is not shared, on a local disk.",
        ) from error


def write_new(path: str, chunks: Iterable[bytes]) -> None:
    with open_new(path) as file:
        file.writelines(chunks)


def spare_the_cache(file: BinaryIO, end: int) -> None:
    """Let go of a long file's pages up to `end`, as soon as they are on the disk.

    Filling new pages costs several times as much as using these again, and crowds out others.
    """
    if end > _MOST_CACHED and hasattr(os, "posix_fadvise"):
        with contextlib.suppress(OSError):
            length = end - _MOST_CACHED
            os.posix_fadvise(file.fileno(), _MOST_CACHED, length, os.POSIX_FADV_DONTNEED)


@contextlib.contextmanager
def open_new(path: str) -> Iterator[BinaryIO]:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW, FILE_MODE)
    with open(descriptor, "wb") as file:
        make_private(path)
        os.fchmod(descriptor, FILE_MODE)
        yield file


def make_executable(path: str) -> None:
    os.chmod(path, FILE_MODE | 0o100)


def open_at_end(path: str) -> BinaryIO:
    """Open a file that is there, to add to it or cut it short."""
    return open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW), "ab")


def sync_path(path: str, *, drain: bool = True) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        sync(descriptor, drain=drain)
    except OSError as error:
        if error.errno not in _NO_SUCH_SYNC or not os.path.isdir(path):
            raise  # Some network and FUSE file systems sync files, but not folders.
    finally:
        os.close(descriptor)


def sync_paths(paths: Sequence[str]) -> None:
    """Several at once if there are many: a file system then commits them together."""

    def sync_from(start: int) -> None:
        for path in others[start : start + _SYNCS_A_TASK]:
            sync_path(path, drain=False)

    last_on_disk = {os.lstat(path).st_dev: path for path in paths}
    others = [path for path in paths if path not in last_on_disk.values()]
    if len(others) > _SYNCS_A_TASK:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(_SYNC_THREADS) as pool:
            list(pool.map(sync_from, range(0, len(others), _SYNCS_A_TASK)))
    else:
        sync_from(0)
    for path in last_on_disk.values():
        sync_path(path)


def sync_parents(*paths: str) -> None:
    """Make the coming and going of these names durable."""
    sync_paths([os.path.realpath(folder) for folder in set(map(os.path.dirname, paths))])


def sync(descriptor: int, *, drain: bool = True) -> None:
    """On macOS, `fsync` stops at the drive's cache. Draining that covers earlier syncs too."""
    os.fsync(descriptor)
    if sys.platform == "darwin" and drain:
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in _NO_SUCH_SYNC:
                raise


def rename_new(staging: str, target: str, *, synced: bool = True) -> None:
    """Never replaces `target`. Where only a link can promise that, `staging` keeps its name too.

    Unless `synced`, the caller follows with `sync_parents`.
    """
    try:
        try:
            _native.rename_no_replace(staging, target)
        except OSError as error:
            if error.errno not in _NO_SUCH_RENAME:
                raise
            if os.path.isdir(staging):  # As on NFS.
                _rename_over_claim(staging, target)
            else:
                os.link(staging, target)  # A link, too, never replaces.
    except OSError as error:
        raise _publication_error(error, target) from error
    if synced:
        sync_path(os.path.dirname(target))


def _rename_over_claim(folder: str, target: str) -> None:
    """`mkdir` claims the name, and a folder's rename replaces nothing but an empty folder."""
    os.mkdir(target, FOLDER_MODE)
    try:
        os.rename(folder, target)
    except BaseException:
        discard_if_empty(target)
        raise


def _publication_error(error: OSError, target: str) -> RecoverFastError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS):
        return RecoverFastError.from_os_error(OSError(error.errno, error.strerror, target))
    if error.errno in (errno.EEXIST, errno.ENOTEMPTY):
        return RecoverFastError(
            "output_race_detected",
            f"Something else created {target} in the meantime, and was left as it is.",
            "Choose another name.",
        )
    unavailable = error.errno in _NO_SUCH_RENAME
    return RecoverFastError(
        "atomic_noreplace_unavailable" if unavailable else "atomic_noreplace_failed",
        f"Cannot put {target} in place without the risk of replacing something: {error.strerror}.",
        "Write it to a local disk, then copy it.",
    )


def rename_over(path: str, target: str) -> None:
    """Whatever is at `target` is lost, so it must be ours or have been saved. Nothing is synced."""
    os.rename(path, target)


def swap_in(new: str, path: str, old: str) -> None:
    """Give `path` the file at `new`, while the one that it had lives on as `old`."""
    try:
        os.link(path, old)
    except OSError:  # A disk without links. The name is then vacant for a moment.
        os.rename(path, old)
    os.rename(new, path)


def remove(path: str) -> None:
    """Delete a file, if it is there."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)


def discard(path: str) -> None:
    """Delete a file or a folder that is our own, if it is there."""
    if not os.path.lexists(path):
        return
    with uninterrupted():
        if os.path.isdir(path) and not os.path.islink(path):
            import shutil

            shutil.rmtree(path)
        else:
            os.unlink(path)


def discard_if_empty(*folders: str) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            os.rmdir(folder)
