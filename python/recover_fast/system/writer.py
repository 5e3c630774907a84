"""The one writer. What it makes is private, appears all at once, and replaces no user's file."""

import contextlib
import errno
import itertools
import os
import sys
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence

from recover_fast import _native
from recover_fast.errors import RecoverFastError
from recover_fast.model import Stamp
from recover_fast.system.acl import clear_acl
from recover_fast.system.files import StrPath, current_stamp
from recover_fast.system.signals import uninterrupted

FILE_MODE = 0o600
FOLDER_MODE = 0o700

_WAIT_SECONDS = 5.0
_REPLACED = ".replaced"
_NO_SUCH_RENAME = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)
_NO_SUCH_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY)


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

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        """Add a file. `name` is relative, with `/` between its parts; folders are made for it."""
        *folders, _ = parts = name.split("/")
        if any(part in ("", ".", "..") for part in parts):
            raise OSError(errno.EINVAL, "Not a plain relative path", name)
        folder = self.path
        for part in folders:
            folder = os.path.join(folder, part)
            if folder not in self._folders:
                make_folder(folder)
                self._folders.add(folder)
        path = os.path.join(self.path, name)
        write_new(path, chunks)
        self._files.append(path)

    def sync(self) -> None:
        for path in (*self._files, *self._folders - {self.path}):
            sync_path(path, drain=False)
        sync_path(self.path)


@contextlib.contextmanager
def staged_folder(path: StrPath) -> Iterator[Stage]:
    """Fill a new folder, which appears at `path` only if the block ends without an error."""
    target = new_path(path)
    with _staging_name(target) as name:
        stage = Stage(name)
        yield stage
        stage.sync()
        rename_new(name, target)


def publish_file(path: StrPath, chunks: Iterable[bytes]) -> None:
    """Write a new file, which appears at `path` only once all of it is on the disk."""
    target = new_path(path)
    with _staging_name(target) as name:
        write_new(name, chunks)
        sync_path(name)
        rename_new(name, target)


def replace_own(path: str, chunks: Iterable[bytes], read_as: Stamp) -> None:
    """Put a new version of one of our own documents in its place, unless it has changed since."""
    with _staging_name(path) as name:
        write_new(name, chunks)
        sync_path(name)
        if current_stamp(path) != read_as:
            raise RecoverFastError(
                "output_changed",
                f"Something else changed {path} in the meantime, and it was left as it is.",
                "Close the other program, then try again.",
            )
        os.replace(name, path)
        sync_path(os.path.realpath(os.path.dirname(path)))


def save_own(path: str, data: bytes) -> None:
    """Create a small document of ours, or replace it all at once."""
    make_folders(os.path.dirname(path))
    if stamp := current_stamp(path):
        replace_own(path, [data], stamp)
    else:
        publish_file(path, [data])


@contextlib.contextmanager
def own_stage(name: str) -> Iterator[Stage]:
    """A folder beside `name`, to fill and `put_in_place`. Otherwise it is deleted."""
    make_folders(os.path.dirname(name))
    with _staging_name(name, wait=True) as path:
        yield Stage(path)


def put_in_place(stage: Stage, target: str) -> None:
    """The folder of ours that is at `target` is deleted only once the new one has its name."""
    stage.sync()
    make_folders(os.path.dirname(target))
    aside = target + _REPLACED
    if os.path.lexists(target):
        discard(aside)
        os.rename(target, aside)
    try:
        rename_new(stage.path, target)
    except BaseException:
        if os.path.lexists(aside) and not os.path.lexists(target):
            os.rename(aside, target)
        raise
    discard(aside)


def in_place(target: str) -> str | None:
    """The folder that stands for `target`. A kill in `put_in_place` leaves the old one aside."""
    return next(filter(os.path.isdir, (target, target + _REPLACED)), None)


def take_away(name: str) -> None:
    """Delete a folder of ours, with whatever a killed run left of its `own_stage`."""
    if os.path.isdir(os.path.dirname(name)):
        with _staging_name(name, wait=True):
            discard(name + _REPLACED)
            discard(name)


def replace_disposable(path: str, chunks: Iterable[bytes], *, keep_newest: int) -> None:
    """Write over one of our own files that is safe to lose, and trim its folder to the newest.

    Readers see the old file or the new one. It is not synced, so they must check what they read.
    """
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        os.makedirs(os.path.dirname(folder), FOLDER_MODE, exist_ok=True)
        make_folder(folder)
        clear_acl(folder)
    staging = f"{path}.{os.urandom(6).hex()}"
    try:
        write_new(staging, chunks)
        os.replace(staging, path)
    finally:
        discard(staging)
    with os.scandir(folder) as entries:
        by_age = sorted((entry.stat().st_mtime_ns, entry.path) for entry in entries)
    for _, old in by_age[:-keep_newest]:
        os.unlink(old)


def temporary_folder(prefix: str) -> str:
    """A new private folder among the system's temporary files. It is left for the user."""
    import tempfile

    with uninterrupted():
        tempfile.gettempdir()  # It tries the folder out with a file.
    path = os.path.realpath(tempfile.mkdtemp(prefix=prefix))
    try:
        _make_private(path)
    except BaseException:
        discard(path)
        raise
    return path


@contextlib.contextmanager
def scratch_copies(paths: Sequence[str]) -> Iterator[str]:
    """A private temporary folder with a copy of each file, deleted when the block ends."""
    import shutil

    folder = temporary_folder("recover-fast-")
    try:
        if sum(map(os.path.getsize, paths)) > shutil.disk_usage(folder).free // 2:
            raise OSError(errno.ENOSPC, "No room for a private copy; set TMPDIR", paths[0])
        for path in paths:
            shutil.copyfile(path, os.path.join(folder, os.path.basename(path)))
        yield folder
    finally:
        discard(folder)


@contextlib.contextmanager
def _staging_name(target: str, *, wait: bool = False) -> Iterator[str]:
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


@contextlib.contextmanager
def locked(path: str, target: str, refusal: str, *, wait: bool) -> Iterator[None]:
    """Be the only writer of `target`. The kernel holds the lock, so it ends with its process."""
    deadline = time.monotonic() + _WAIT_SECONDS * wait
    with contextlib.ExitStack() as held:
        while not _take_lock(path, held):
            if time.monotonic() >= deadline:
                hint = "then try again" if wait else "or choose another name"
                raise RecoverFastError(
                    refusal, f"Another run is writing {target}.", f"Wait for it to finish, {hint}."
                )
            time.sleep(0.02)
        yield


@uninterrupted()
def _take_lock(path: str, held: contextlib.ExitStack) -> bool:
    if (descriptor := _lock(path)) is not None:
        held.callback(os.close, descriptor)
        held.callback(discard, path)
    return descriptor is not None


def _lock(path: str) -> int | None:
    import fcntl

    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, FILE_MODE)
    with contextlib.ExitStack() as unless_held, contextlib.suppress(BlockingIOError):
        unless_held.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have unlinked the file between our open and our lock.
        if (stamp := current_stamp(path)) and stamp.inode == os.fstat(descriptor).st_ino:
            unless_held.pop_all()
            return descriptor
    return None


def make_folders(path: str) -> None:
    """Make whichever of a folder and its parents are missing, private and durable."""
    require_writing()
    if not os.path.isdir(path):
        parent = os.path.dirname(path)
        make_folders(parent)
        with contextlib.suppress(FileExistsError):
            make_private_folder(path)
        sync_path(os.path.realpath(parent))


def make_folder(path: str) -> None:
    os.mkdir(path, FOLDER_MODE)
    os.chmod(path, FOLDER_MODE)  # The umask may have taken bits away.


def make_private_folder(path: str) -> None:
    make_folder(path)
    _make_private(path)  # Its contents then have nothing to inherit.


def _make_private(path: str) -> None:
    try:
        clear_acl(path)
    except OSError as error:
        raise RecoverFastError(
            "acl_control_failed",
            f"Cannot remove the access that {os.path.dirname(path)} hands down: {error.strerror}.",
            "Choose a folder that is not shared, on a local disk.",
        ) from error


def write_new(path: str, chunks: Iterable[bytes]) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW, FILE_MODE)
    with open(descriptor, "wb") as file:
        _make_private(path)
        os.fchmod(descriptor, FILE_MODE)
        file.writelines(chunks)


def sync_path(path: str, *, drain: bool = True) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        sync(descriptor, drain=drain)
    except OSError as error:
        if error.errno not in _NO_SUCH_SYNC or not os.path.isdir(path):
            raise  # Some network and FUSE file systems sync files, but not folders.
    finally:
        os.close(descriptor)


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


def rename_new(staging: str, target: str) -> None:
    """Never replaces `target`. Where only a link can promise that, `staging` keeps its name too."""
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
    sync_path(os.path.dirname(target))


def _rename_over_claim(folder: str, target: str) -> None:
    """`mkdir` claims the name, and a folder's rename replaces nothing but an empty folder."""
    os.mkdir(target, FOLDER_MODE)
    try:
        os.rename(folder, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.rmdir(target)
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


def discard_if_empty(folder: str) -> None:
    if os.path.isdir(folder) and not os.listdir(folder):
        os.rmdir(folder)
