"""Chunks are written beside the thread that makes them."""

import hashlib
import io

import pytest

from recover_fast.system.journal import staging
from recover_fast.system.journal.plan import FileStep
from recover_fast.system.journal.staging import Staging
from recover_fast.system.writer import primitives


def test_large_and_small_chunks_keep_their_order(tmp_path, early_proofs):
    sizes = [*[1 << 20] * 12, 5, 1 << 20, 0, 9 << 20, 1 << 20, 7, 1 << 20]
    chunks = [bytes([number]) * size for number, size in enumerate(sizes)]
    step = FileStep(str(tmp_path / "session"), None, lambda: chunks)
    version = Staging(0).add(step, chunks, str(tmp_path / "new"))
    written = hashlib.sha256((tmp_path / "new").read_bytes()).hexdigest()
    assert written == hashlib.sha256(b"".join(chunks)).hexdigest()
    assert version.size == sum(sizes)


@pytest.fixture
def early_proofs(monkeypatch):
    monkeypatch.setattr(staging, "_BETWEEN_SYNCS", 1 << 20)
    monkeypatch.setattr(primitives, "_MOST_CACHED", 1 << 20)


@pytest.mark.parametrize("spoilt", [0, 3 << 20, (8 << 20) - 1, 8 << 20])
def test_a_wrong_byte_anywhere_is_found(tmp_path, monkeypatch, early_proofs, spoilt):
    class Spoiling(io.FileIO):
        def write(self, data):
            at = spoilt - self.tell()
            is_hit = 0 <= at < len(data) or at == len(data) == (8 << 20) - self.tell()
            super().write(data[:at] + b"!" + data[at + 1 :] if is_hit else data)
            return len(data)

    monkeypatch.setattr(staging.writer, "open_at_end", lambda path: Spoiling(path, "a"))
    chunks = [bytes(1 << 20)] * 8
    step = FileStep(str(tmp_path / "session"), None, lambda: chunks)
    with pytest.raises(OSError, match="does not read back"):
        Staging(0).add(step, chunks, str(tmp_path / "new"))
