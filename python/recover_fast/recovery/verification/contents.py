"""The outer layers of verification: the entries on disk, and their checksums."""

import hashlib
import os
import stat
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from recover_fast.recovery.bundle.derived import Checksum
from recover_fast.recovery.bundle.layout import AnyFile, BundleFile, T
from recover_fast.recovery.verification.faults import Faults
from recover_fast.system.acl import has_acl
from recover_fast.system.files import read_regular
from recover_fast.system.limits import RecoveryLimits
from recover_fast.system.spelling import folded
from recover_fast.system.writer import FILE_MODE, FOLDER_MODE

_MOST_ENTRIES = 10_000  # A bundle has about sixty. This keeps a mistaken path from being walked.


class Entries(Struct):
    files: dict[str, os.stat_result] = {}
    folders: set[str] = set()


class Contents:
    """A folder that should be a bundle or, with a `prefix`, the part of one under that name.

    `exposed` collects the faults that concern only who else can read it.
    """

    def __init__(self, root: str, prefix: str, limits: RecoveryLimits) -> None:
        self.faults = Faults()
        self.exposed = Faults()
        self.entries = Entries()
        self.prefix = prefix
        self._root = root
        self._limits = limits
        self._data: dict[str, bytes | None] = {}

    def check_entries(self) -> None:
        self._check_access(self._root, ".", os.lstat(self._root), "root_mode_invalid")
        spellings: set[str] = set()
        pending = [(self._root, self.prefix)]
        while pending:
            folder, prefix = pending.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = [
                        (e.path, prefix + e.name, e.stat(follow_symlinks=False)) for e in listing
                    ]
            except OSError:
                self.faults.report("stat_failed", prefix or ".")
                continue
            if len(spellings) + len(entries) > _MOST_ENTRIES:
                self.faults.report("bundle_root_invalid", ".")
                return
            for path, name, status in entries:
                if folded(name) in spellings:
                    self.faults.report("path_collision", name)
                spellings.add(folded(name))
                self._check_entry(path, name, status)
                if name in self.entries.folders:
                    pending.append((path, f"{name}/"))

    def _check_entry(self, path: str, name: str, status: os.stat_result) -> None:
        if stat.S_ISDIR(status.st_mode):
            self.entries.folders.add(name)
            self._check_access(path, name, status, "directory_mode_invalid")
        elif stat.S_ISREG(status.st_mode):
            self.entries.files[name] = status
            self._check_access(path, name, status, "file_mode_invalid")
            if status.st_nlink > 1:
                self.exposed.report("hardlink_entry", name)
        else:
            is_link = stat.S_ISLNK(status.st_mode)
            self.faults.report("symlink_entry" if is_link else "non_regular_entry", name)

    def _check_access(self, path: str, name: str, status: os.stat_result, code: str) -> None:
        if stat.S_IMODE(status.st_mode) != (
            FOLDER_MODE if stat.S_ISDIR(status.st_mode) else FILE_MODE
        ):
            self.exposed.report(code, name)
        try:
            if has_acl(path):
                self.exposed.report("extended_acl_present", name)
        except OSError:
            self.exposed.report("acl_check_failed", name)

    def check_sums(self, listing: AnyFile, rows: Sequence[Checksum]) -> None:
        """Compare the files with the `rows` that `listing` gives for all but itself."""
        listed = {listing.path}
        for row in rows:
            name = self.prefix + row.path
            if name in listed or any(part in ("", ".", "..") for part in row.path.split("/")):
                self.faults.report("checksum_path_invalid", listing.path)
            elif name not in self.entries.files:
                self.faults.report("missing_bundle_file", name)
            else:
                self._check_sum(name, row)
            listed.add(name)
        for name in self.entries.files.keys() - listed:
            self.faults.report("unexpected_bundle_file", name)

    def _check_sum(self, name: str, row: Checksum) -> None:
        status = self.entries.files[name]
        if stat.S_IMODE(status.st_mode) != int(row.mode, 8):
            self.exposed.report("mode_mismatch", name)
        if status.st_size != row.size:
            self.faults.report("size_mismatch", name)
        data = self.read(name)
        if data is not None and hashlib.sha256(data).hexdigest() != row.sha256.lower():
            self.faults.report("checksum_mismatch", name)

    def read(self, name: str) -> bytes | None:
        """Each file is read once, so the bytes that are judged are the bytes that were hashed."""
        if name not in self._data:
            self._data[name] = self._read(name)
            if self._data[name] is None:
                self.faults.report("bundle_file_unreadable", name)
        return self._data[name]

    def _read(self, name: str) -> bytes | None:
        limits, is_lines = self._limits, name.endswith(".jsonl")
        path = os.path.join(self._root, name.removeprefix(self.prefix))
        try:
            data = read_regular(
                path, limits.bundle_jsonl_bytes if is_lines else limits.bundle_json_bytes
            ).data
        except OSError:
            return None
        return None if is_lines and _has_long_line(data, limits.bundle_line_bytes) else data

    def load(self, file: BundleFile[T]) -> T | None:
        """The typed content of `file`, or None after reporting why there is none."""
        if file.path not in self.entries.files:
            self.faults.report(file.invalid, file.path)
            return None
        data = self.read(file.path)
        try:
            return None if data is None else file.decode(data)
        except msgspec.ValidationError as error:
            place = str(error).rpartition(" - at ")[2]
            code = next((c for field, c in file.by_field.items() if f".{field}" in place), None)
            if place.endswith(".recovery_readiness`"):
                code = "readiness_invalid"
            self.faults.report(code or file.invalid, file.path)
        except ValueError:
            self.faults.report("jsonl_schema_invalid" if file.is_lines else file.invalid, file.path)
        return None


def _has_long_line(data: bytes, limit: int) -> bool:
    start = 0
    while len(data) - start > limit:
        start = data.rfind(b"\n", start, start + limit + 1) + 1
        if not start:
            return True
    return False
