"""Comparing and moving folder paths and Git remotes, wherever they were recorded."""

import os
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct


def is_windows_path(path: str) -> bool:
    return path[1:2] == ":" or path.startswith("\\\\")


def parts_of(path: str) -> list[str]:
    if is_windows_path(path):
        plain = path.replace("\\\\?\\UNC\\", "\\\\").removeprefix("\\\\?\\")
        path = plain.replace("\\", "/")
    return path.rstrip("/").split("/")


def folder_key(path: str) -> str:
    """The spelling to compare by. It ends in `/`, so that a prefix is whole components."""
    if is_windows_path(path):  # Where neither case nor the kind of slash matters.
        path = "/".join(parts_of(path)).lower()
    return f"{path.rstrip('/') if path.isascii() else _composed(path)}/"


def _composed(path: str) -> str:
    return unicodedata.normalize("NFC", path).rstrip("/")


def below(path: str, root: str) -> str | None:
    """The part of `path` under `root`, with `/` in it: empty for `root` itself, None if outside."""
    key = folder_key(root)
    if not folder_key(path).startswith(key):
        return None
    return "/".join(parts_of(path)[key.count("/") :])


def ancestors(path: str) -> Iterator[str]:
    """`path`, then each folder above it."""
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def joined(root: str, relative: str) -> str:
    if not relative:
        return root
    if is_windows_path(root):
        return "\\".join([root.rstrip("\\/"), *relative.split("/")])
    return f"{root.rstrip('/')}/{relative}"


def absolute(typed: str) -> str:
    """A folder as someone typed it, which may be one of another machine."""
    return typed if is_windows_path(typed) else os.path.abspath(os.path.expanduser(typed))


@lru_cache(maxsize=1024)
def normal_remote(url: str) -> str:
    """`host/path` in lower case, without scheme, user, port or `.git`; or `file:PATH`."""
    url = url.strip()
    parts = re.fullmatch(r"(?!file:)\w[\w+.-]*://(?:[^/]*@)?([^/]*?)(?::\d*)?(?:/([^?#]*).*)?", url)
    parts = parts or re.fullmatch(r"(?!file:)(?:[^/]*@)?([^/:\\]{2,}):(.*)", url)
    if parts is None:
        return f"file:{url.removeprefix('file://').rstrip('/').removesuffix('.git').rstrip('/')}"
    return f"{parts[1]}/{(parts[2] or '').strip('/')}".lower().removesuffix(".git")


class Move(Struct, frozen=True):
    """A folder, and everything in it, went from `old` to `new`."""

    old: str
    new: str

    def of(self, path: str) -> str | None:
        """Where `path` is now. None if it was not in the folder."""
        relative = below(path, self.old)
        if relative is None or ".." in relative.split("/"):
            return None
        if below(self.new, self.old) is not None and below(path, self.new) is not None:
            return None  # It moved into a subfolder of itself, and this path is there already.
        return joined(self.new, relative)
