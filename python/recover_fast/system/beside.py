"""Hashing, indexing and writing need no interpreter, so a thread does them beside the caller."""

import contextlib
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar

from recover_fast.system.heap import reuse_freed_pages
from recover_fast.system.limits import MIB

T = TypeVar("T")
R = TypeVar("R")
Checkpoint = Callable[[], None]

PIECE = MIB
"""A thread has to wait for the interpreter between pieces, so smaller ones would fall behind."""
_TURN_SECONDS = 0.0001
_MOST_THREADS = 6
_BYTES_A_TASK = 32 * MIB
_SMALL_FILE = 48 << 10
"""With smaller ones, threads spend more on handing the interpreter over than they save."""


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

    with _pool(1) as (thread, _):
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
    with _pool(1) as (pool, checkpoint):
        yield pool.submit(work, checkpoint)


@contextlib.contextmanager
def spread_files(
    work: Callable[[list[T], Checkpoint], R], sizes: Mapping[T, int]
) -> Iterator[Iterator[R]]:
    """`begun_beside` for runs of neighbouring files, on all cores. The results come in order."""
    batches = list(in_batches(sizes, sizes.__getitem__, _BYTES_A_TASK))
    if len(batches) < 2 or sum(sizes.values()) < len(sizes) * _SMALL_FILE:
        yield (work(batch, lambda: None) for batch in batches)
        return
    # One more than the cores, since some thread is mostly waiting for the disk.
    with _pool(min((os.cpu_count() or 1) + 1, _MOST_THREADS)) as (pool, checkpoint):
        yield pool.map(lambda batch: work(batch, checkpoint), batches)


def checked(items: Iterable[T], checkpoint: Checkpoint) -> Iterator[T]:
    for item in items:
        checkpoint()
        yield item


def in_batches(items: Iterable[T], size_of: Callable[[T], int], full: int) -> Iterator[list[T]]:
    """Each batch ends with the item that makes it `full`."""
    batch, size = list[T](), 0
    for item in items:
        batch.append(item)
        if (size := size + size_of(item)) >= full:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@contextlib.contextmanager
def _pool(threads: int) -> Iterator[tuple[ThreadPoolExecutor, Checkpoint]]:
    is_left = False

    def checkpoint() -> None:
        if is_left:
            raise CancelledError

    pool = ThreadPoolExecutor(threads)
    with _SHORT_TURNS:
        try:
            yield pool, checkpoint
        finally:
            is_left = True
            pool.shutdown(cancel_futures=True)


class _ShortTurns:
    """By default a thread waits up to 5 ms for the interpreter, which is longer than a piece takes.

    The setting is the whole process's, so the last one to leave puts it back.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._usual = threading.Lock(), 0, 0.0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._usual = sys.getswitchinterval()
                sys.setswitchinterval(min(self._usual, _TURN_SECONDS))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                sys.setswitchinterval(self._usual)


_SHORT_TURNS = _ShortTurns()
