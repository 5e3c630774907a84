"""Hashing and writing need no interpreter, so a thread does them while the caller makes bytes."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from recover_fast.system.heap import reuse_freed_pages
from recover_fast.system.limits import MIB

_PIECE = MIB
"""A thread has to wait for the interpreter between pieces, so smaller ones would fall behind."""
_MOST_WAITING = 8


@contextlib.contextmanager
def fed_in_pieces(consume: Callable[[bytes], object]) -> Iterator[Callable[[bytes], None]]:
    """By the end of the block, `consume` has had all bytes that were passed in, in order."""
    gathered: list[bytes] = []
    size = 0
    waiting: deque[Future[object]] = deque()

    def put(chunk: bytes) -> None:
        nonlocal size
        if len(chunk) > 2 * _PIECE:
            for start in range(0, len(chunk), _PIECE):
                put(chunk[start : start + _PIECE])
            return
        gathered.append(bytes(chunk))
        size += len(chunk)
        if size >= _PIECE:
            reuse_freed_pages()
            if len(waiting) >= _MOST_WAITING:
                waiting.popleft().result()
            waiting.append(in_order.submit(consume, b"".join(gathered)))
            gathered.clear()
            size = 0

    with ThreadPoolExecutor(1) as in_order:
        yield put
        for consuming in waiting:
            consuming.result()
    consume(b"".join(gathered))
