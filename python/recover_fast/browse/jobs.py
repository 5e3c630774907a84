"""Slow work, off the thread that draws, and stopping it once nobody wants its result."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable, Coroutine
from typing import TypeVar

from msgspec import structs
from textual.dom import DOMNode

from recover_fast.errors import refusing_os_errors
from recover_fast.system.settings import Settings

T = TypeVar("T")

_SECONDS_TO_STOP = 2
_SECONDS_FOR_AN_ACTION = 60
"""A handoff that is stopped has a half-made, unmasked copy to remove."""


class _Stopped(BaseException):
    """Like KeyboardInterrupt, it passes through code that carries on after a bad file."""


class _Job(threading.Thread):
    is_wanted = True


def checkpoint(*_progress: int) -> None:
    """Ends the calling job, if it is no longer wanted."""
    job = threading.current_thread()
    if isinstance(job, _Job) and not job.is_wanted:
        raise _Stopped


def stoppable(settings: Settings) -> Settings:
    """Settings under which the features print nothing, and pass checkpoints as they read."""
    return structs.replace(settings, progress=checkpoint, checkpoint=checkpoint, on_warning=None)


def start(owner: DOMNode, group: str, work: Callable[[], Coroutine[None, None, None]]) -> None:
    """Cancels the group's earlier work. A coroutine is made only if its turn comes."""
    run: Callable[..., object] = owner.run_worker
    run(work, group=group, exclusive=True)


class Jobs:
    """Threads of our own, since those of asyncio would hold up the exit until a read ends."""

    def __init__(self) -> None:
        self._latest: dict[str, _Job] = {}

    async def run(self, lane: str, work: Callable[[], T]) -> T:
        """The result of `work`. Cancelling this stops the work at its next checkpoint.

        The jobs of one lane run in turn, so that a held key cannot pile up reads.
        """
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        earlier = [self._latest[lane]] if lane in self._latest else []

        def deliver(settle: Callable[[], object]) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(lambda: future.done() or settle())

        def perform() -> None:
            while earlier:
                earlier.pop().join()
            try:
                checkpoint()
                with refusing_os_errors():
                    result = work()
                deliver(lambda: future.set_result(result))
            except _Stopped:
                deliver(future.cancel)
            except Exception as error:
                failure = error
                deliver(lambda: future.set_exception(failure))

        job = self._latest[lane] = _Job(target=perform, daemon=True)
        job.start()
        try:
            return await future
        finally:
            job.is_wanted = False

    def stop(self) -> None:
        """Gives each job time to clear its temporary files away."""
        began = time.monotonic()
        for job in self._latest.values():
            job.is_wanted = False
        for lane, job in self._latest.items():
            patience = _SECONDS_FOR_AN_ACTION if lane == "action" else _SECONDS_TO_STOP
            job.join(max(began + patience - time.monotonic(), 0))
