"""Access control lists, which can open a file to others whatever its mode says."""

import errno
import os
import sys

from recover_fast import _native

_LINUX_ATTRIBUTES = ("system.posix_acl_access", "system.posix_acl_default")


def has_acl(path: str) -> bool:
    if sys.platform == "linux":
        return bool(_acl_attributes(path))
    return _native.has_macos_acl(path)


def clear_acl(path: str) -> None:
    if sys.platform == "linux":
        for name in _acl_attributes(path):
            os.removexattr(path, name, follow_symlinks=False)
    elif has_acl(path):  # On a disk without ACLs, such as exFAT, even clearing them is an error.
        _native.clear_macos_acl(path)


if sys.platform == "linux":

    def _acl_attributes(path: str) -> list[str]:
        try:
            names = os.listxattr(path, follow_symlinks=False)
        except OSError as error:
            if error.errno == errno.ENOTSUP:
                return []
            raise
        return [name for name in names if name in _LINUX_ATTRIBUTES]
