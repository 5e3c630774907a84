"""Being told to stop: by Ctrl-C, by `kill`, or by the terminal closing."""

import contextlib
import signal
from collections.abc import Callable, Iterator

_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def interrupt_on_stop(*, even_if_ignored: bool = False) -> None:
    """Have the others raise KeyboardInterrupt as Ctrl-C does, so that the same clean-up runs."""
    with contextlib.suppress(ValueError):  # Only the main thread may.
        for number in _STOPS:
            if even_if_ignored or signal.getsignal(number) is signal.SIG_DFL:  # For `nohup`.
                signal.signal(number, _interrupt)


def _interrupt(*_: object) -> None:
    for number in _STOPS:  # `timeout` sends two, and the second would cut the clean-up short.
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """An interruption takes effect when the block ends. For short work, such as cleaning up."""
    with deferred(lambda: None):
        yield


@contextlib.contextmanager
def deferred(wind_up: Callable[[], object]) -> Iterator[None]:
    """An interruption calls `wind_up`, and takes effect when the block ends."""
    held: list[int] = []
    handlers = {}

    def hold(number: int, _: object) -> None:
        held.append(number)
        wind_up()

    try:
        with contextlib.suppress(ValueError):  # No other thread is ever interrupted.
            for number in (signal.SIGINT, *_STOPS):
                if callable(signal.getsignal(number)):
                    handlers[number] = signal.signal(number, hold)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
