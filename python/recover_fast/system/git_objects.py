"""Where a repository keeps its objects, read from its files without running Git."""

import os

from recover_fast.errors import RecoverFastError
from recover_fast.system.files import read_regular
from recover_fast.system.limits import RecoveryLimits


def object_stores(common_dir: str, limits: RecoveryLimits) -> list[str]:
    """The repository's own object folder, and every one that it borrows from."""
    own = os.path.realpath(os.path.join(common_dir, "objects"))
    if not os.path.isdir(own):
        raise _store_error("git_object_store_unresolved", own, "is not a folder")
    stores = [own]
    for store in stores:
        for borrowed in _alternates(store, limits):
            if borrowed not in stores:
                stores.append(borrowed)
            if len(stores) > limits.object_stores:
                raise _store_error("git_object_store_budget_exceeded", own, "borrows too widely")
    return stores


def _alternates(store: str, limits: RecoveryLimits) -> list[str]:
    path = os.path.join(store, "info", "alternates")
    try:
        contents = read_regular(path, limits.alternates_bytes)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        too_large = os.lstat(path).st_size > limits.alternates_bytes
        code = "git_object_store_budget_exceeded" if too_large else "git_alternates_unsafe"
        raise _store_error(code, path, f"cannot be read ({error.strerror})") from error
    if not contents.stable:
        raise _store_error("git_alternates_changed_during_read", path, "changed as it was read")
    lines = os.fsdecode(contents.data).removesuffix("\n").split("\n")
    if len(lines) > limits.alternates_lines:
        raise _store_error("git_object_store_budget_exceeded", path, "has too many lines")
    names = [line for line in lines if line and not line.startswith("#")]
    for name in names:
        if name.startswith('"') or min(name) < " " or not os.path.isdir(os.path.join(store, name)):
            raise _store_error(
                "git_alternates_unsafe", path, "names a missing or oddly spelt folder"
            )
    return [os.path.realpath(os.path.join(store, name)) for name in names]


def _store_error(code: str, path: str, problem: str) -> RecoverFastError:
    return RecoverFastError(
        code,
        f"Cannot tell where Git keeps this project's objects: {path} {problem}.",
        "Run `git fsck` in the project, mend what it reports, and try again.",
    )
