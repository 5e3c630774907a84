"""Chunks are written beside the thread that makes them."""

import hashlib

from recover_fast.system.journal.staging import stage


def test_large_and_small_chunks_keep_their_order(tmp_path):
    sizes = [*[1 << 20] * 12, 5, 1 << 20, 0, 9 << 20, 1 << 20, 7, 1 << 20]
    chunks = [bytes([number]) * size for number, size in enumerate(sizes)]
    version = stage(str(tmp_path / "new"), chunks, 0, None)
    written = hashlib.sha256((tmp_path / "new").read_bytes()).hexdigest()
    assert written == hashlib.sha256(b"".join(chunks)).hexdigest()
    assert version.size == sum(sizes)
