"""The folder of a project in which a conversation goes on."""

import os
from enum import StrEnum

from recover_fast.system.folders import below, joined


class Placing(StrEnum):
    ROOT = "project-root"
    SUBDIRECTORY = "preserved-subdirectory"
    MISSING = "missing-subdirectory-fallback"
    NOT_DIRECTORY = "not-directory-fallback"
    UNSAFE = "unsafe-subdirectory-fallback"


def target_in(root: str, relative: str) -> tuple[str, Placing]:
    """`root` has its links resolved. The result never lies outside it."""
    if not relative:
        return root, Placing.ROOT
    path = joined(root, relative)
    if "\0" in path or ".." in relative.split("/") or below(os.path.realpath(path), root) is None:
        return root, Placing.UNSAFE
    if os.path.isdir(path):
        return path, Placing.SUBDIRECTORY
    return root, Placing.NOT_DIRECTORY if os.path.lexists(path) else Placing.MISSING
