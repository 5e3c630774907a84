"""Chunks are written beside the thread that makes them."""

import hashlib

from recover_fast.system.journal.plan import FileStep
from recover_fast.system.journal.staging import Staging


def test_large_and_small_chunks_keep_their_order(tmp_path):
    sizes = [*[1 << 20] * 12, 5, 1 << 20, 0, 9 << 20, 1 << 20, 7, 1 << 20]
    chunks = [bytes([number]) * size for number, size in enumerate(sizes)]
    step = FileStep(str(tmp_path / "session"), None, lambda: chunks)
    version = Staging(0).add(step, chunks, str(tmp_path / "new"))
    written = hashlib.sha256((tmp_path / "new").read_bytes()).hexdigest()
    assert written == hashlib.sha256(b"".join(chunks)).hexdigest()
    assert version.size == sum(sizes)
