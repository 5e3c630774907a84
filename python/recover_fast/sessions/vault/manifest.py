"""The vault's index: `manifest.jsonl`, and in `rows/` a second copy of each batch of its rows.

Either is made again from the other, so one damaged file loses no row.
"""

import codecs
import gzip
import os
import re
import time
import zlib
from collections.abc import Iterable, Sequence

from msgspec import structs

from recover_fast.sessions.vault.records import Record, from_line, to_line
from recover_fast.system import writer
from recover_fast.system.files import names_in, open_regular
from recover_fast.system.limits import MIB

NAME = "manifest.jsonl"
COPIES = "rows"

_BATCH = re.compile(r"(\d{20})-(\d{1,9})")
_ENDING = ".jsonl.gz"
# Rows are full of hashes, so a copy that unpacks to more than this is not one of ours.
_SMALL_COPY = 16 * MIB
_MOST_GROWTH = 100


class Manifest:
    """Reading creates nothing. Raises OSError if the manifest is there and cannot be opened."""

    def __init__(self, folder: str) -> None:
        self.path = os.path.join(folder, NAME)
        self._copies = os.path.join(folder, COPIES)
        self._batches: dict[str, list[Record]] = {}
        # Listed first, so that a batch which is being written now is not taken for a lost one.
        names = (n.removesuffix(_ENDING) for n in names_in(self._copies) if n.endswith(_ENDING))
        self._copied = set(filter(_BATCH.fullmatch, names))
        self.bad_lines = 0
        for record in map(from_line, self._lines()):
            if record and _BATCH.fullmatch(record.batch):
                self._batches.setdefault(record.batch, []).append(record)
            else:
                self.bad_lines += 1
        self.rows_from_copies = 0
        for name in self._copied:
            held = len(self._batches.get(name, ()))
            if held < _size_of(name) and len(copy := self._read_copy(name)) > held:
                self.rows_from_copies += len(copy) - held
                self._batches[name] = copy

    @property
    def records(self) -> list[Record]:
        """Oldest first."""
        return [record for name in sorted(self._batches) for record in self._batches[name]]

    @property
    def lost_rows(self) -> int:
        """Those of which neither copy can be read."""
        names = self._copied | self._batches.keys()
        return sum(max(_size_of(name) - len(self._batches.get(name, ())), 0) for name in names)

    def bad_copies(self) -> list[str]:
        """The files of `rows/` that are missing or damaged, and can be made again."""
        return [
            self._copy_path(name)
            for name, records in self._batches.items()
            if len(records) == _size_of(name) and self._unpacked(name).count(b"\n") != len(records)
        ]

    def add(self, records: Sequence[Record]) -> None:
        """For the holder of the vault's lock, once the rows' contents are on the disk."""
        latest = int(max(self._copied | self._batches.keys(), default="0").partition("-")[0])
        name = f"{max(time.time_ns(), latest + 1):020}-{len(records)}"
        batch = [structs.replace(record, batch=name) for record in records]
        lines = b"".join(map(to_line, batch))
        writer.put_own(self._copy_path(name), [gzip.compress(lines, 1)])
        self._batches[name] = batch
        writer.append_own(self.path, lines)

    def heal(self) -> None:
        """For the holder of the vault's lock."""
        for path in self.bad_copies():
            records = self._batches[os.path.basename(path).removesuffix(_ENDING)]
            writer.put_own(path, [gzip.compress(b"".join(map(to_line, records)), 1)])
        if self.bad_lines or self.rows_from_copies:
            # A damaged line may be all that is left of its row.
            aside = writer.unused_name(f"{self.path}.damaged") if self.bad_lines else None
            writer.put_own(self.path, map(to_line, self.records), keep_old_as=aside)
            self.bad_lines = self.rows_from_copies = 0

    def _lines(self) -> Iterable[bytes]:
        if os.path.isfile(self.path):
            with open_regular(self.path, follow=True) as file:
                lines = (line.removeprefix(codecs.BOM_UTF8).strip() for line in file)
                yield from filter(None, lines)

    def _copy_path(self, name: str) -> str:
        return os.path.join(self._copies, name + _ENDING)

    def _read_copy(self, name: str) -> list[Record]:
        return list(filter(None, map(from_line, self._unpacked(name).splitlines())))

    def _unpacked(self, name: str) -> bytes:
        try:
            with open_regular(self._copy_path(name), follow=True) as stored:
                most = _SMALL_COPY + _MOST_GROWTH * os.fstat(stored.fileno()).st_size
                rows, file = bytearray(), gzip.GzipFile(fileobj=stored)
                while len(rows) <= most and (chunk := file.read(MIB)):
                    rows += chunk
                return bytes(rows) if len(rows) <= most else b""
        except (OSError, EOFError, zlib.error):
            return b""


def _size_of(batch: str) -> int:
    return int(batch.partition("-")[2])
