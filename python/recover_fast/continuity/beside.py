"""Hashing, indexing and writing need no interpreter, so other cores do them meanwhile."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from queue import Queue
from typing import TypeVar

T = TypeVar("T")
Checkpoint = Callable[[], None]
_MOST_WAITING = 2


@contextlib.contextmanager
def fed_beside(consume: Callable[[Iterator[T]], object]) -> Iterator[Callable[[T], None]]:
    """`consume` gets, on a thread, what is passed to the function that this gives."""
    queue: Queue[T | None] = Queue(_MOST_WAITING)
    items: Iterator[T] = iter(queue.get, None)

    def run() -> None:
        try:
            consume(items)
        finally:
            for _ in items:  # After a failure, so that the other side is never left waiting.
                pass

    with ThreadPoolExecutor(1) as pool:
        consuming = pool.submit(run)
        try:
            yield queue.put
        finally:
            queue.put(None)
        consuming.result()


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
