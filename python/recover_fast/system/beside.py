"""Hashing, indexing and writing need no interpreter, so a thread does them beside the caller."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar

from recover_fast.system.heap import reuse_freed_pages
from recover_fast.system.limits import MIB

T = TypeVar("T")
Checkpoint = Callable[[], None]

PIECE = MIB
"""A thread has to wait for the interpreter between pieces, so smaller ones would fall behind."""


@contextlib.contextmanager
def fed_in_order(
    consume: Callable[[T], object], most_waiting: int
) -> Iterator[Callable[[T], None]]:
    """By the end of the block, `consume` has had all that was passed in."""
    waiting: deque[Future[object]] = deque()

    def put(item: T) -> None:
        reuse_freed_pages()
        if len(waiting) >= most_waiting:
            waiting.popleft().result()
        waiting.append(thread.submit(consume, item))

    with ThreadPoolExecutor(1) as thread:
        yield put
        for consuming in waiting:
            consuming.result()


@contextlib.contextmanager
def fed_in_pieces(consume: Callable[[bytes], object]) -> Iterator[Callable[[bytes], None]]:
    """`fed_in_order` for bytes, which are gathered or cut to about the size of a `PIECE`."""
    gathered: list[bytes] = []
    size = 0

    def put(chunk: bytes) -> None:
        nonlocal size
        if len(chunk) > 2 * PIECE:
            for start in range(0, len(chunk), PIECE):
                put(chunk[start : start + PIECE])
            return
        gathered.append(bytes(chunk))
        size += len(chunk)
        if size >= PIECE:
            put_piece(b"".join(gathered))
            gathered.clear()
            size = 0

    with fed_in_order(consume, most_waiting=8) as put_piece:
        yield put
    consume(b"".join(gathered))


@contextlib.contextmanager
def begun_beside(work: Callable[[Checkpoint], T]) -> Iterator[Future[T]]:
    """`work` is given a function to call often, which ends it once the block has been left."""
    is_left = False

    def checkpoint() -> None:
        if is_left:
            raise CancelledError

    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(work, checkpoint)
        finally:
            is_left = True
