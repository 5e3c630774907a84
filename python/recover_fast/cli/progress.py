"""A progress bar on stderr, which appears only once the work proves slow.

It has a thread of its own, so it also moves while the work has nothing to report: waiting for the
disk, for Git or for a lock.
"""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from recover_fast.system import odometer
from recover_fast.system.text import size

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 0.7  # Importing rich would double the time of a quick command.
_UPDATE_SECONDS = 0.1


class ProgressBar:
    """Runs from its making until `hide`. A report of more work brings it back, unless closed."""

    def __init__(self) -> None:
        self._files_done = self._files = 0
        self._earlier_passes = self._this_pass = 0
        self._is_closed = False
        self._lock = threading.RLock()
        self._painter: threading.Thread | None = None
        self._hiding = threading.Event()
        self.show()

    def __call__(self, files_done: int, files: int, bytes_read: int) -> None:
        self.show()
        if files != self._files or files_done < self._files_done or bytes_read < self._this_pass:
            self._earlier_passes += self._this_pass
        self._files_done, self._files, self._this_pass = files_done, files, bytes_read

    def show(self) -> None:
        with self._lock:
            if self._painter is None and not self._is_closed:
                self._hiding.clear()
                start = (time.monotonic(), self._bytes())
                self._painter = threading.Thread(target=self._paint, args=start, daemon=True)
                self._painter.start()

    def hide(self) -> None:
        """The line is blank when this returns."""
        with self._lock:
            if self._painter is not None:
                self._hiding.set()
                self._painter.join()
                self._painter = None

    def close(self) -> None:
        self._is_closed = True
        self.hide()

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """For printing in the middle of the work."""
        with self._lock:
            was_running = self._painter is not None
            self.hide()
            yield
            if was_running:
                self.show()

    def _bytes(self) -> int:
        return self._earlier_passes + self._this_pass + odometer.total()

    def _paint(self, started: float, bytes_before: int) -> None:
        if self._hiding.wait(_PATIENCE_SECONDS) or not _is_in_foreground():
            return
        with contextlib.suppress(OSError), _display() as display:  # The terminal may have gone.
            task = display.add_task("", total=None)
            while not self._hiding.is_set():
                seconds, handled = time.monotonic() - started, self._bytes() - bytes_before
                done, files = self._files_done, self._files
                is_counting = done < files > 1
                words = [f"{done:,} of {files:,} files"] * is_counting
                words += [f"{size(handled)} at {size(handled / seconds)}/s"] * bool(handled)
                display.tasks[0].total = files if is_counting else None
                description = ", ".join([*words, f"{seconds:.0f} s"])
                display.update(task, completed=done, description=description, refresh=True)
                self._hiding.wait(_UPDATE_SECONDS)


def _is_in_foreground() -> bool:
    """A job that was started with `&` would draw over the prompt."""
    try:
        return os.tcgetpgrp(2) == os.getpgrp()
    except (OSError, AttributeError):  # No shell controls this terminal, or this is Windows.
        return True


def _display() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn

    return Progress(
        SpinnerColumn("line"),
        BarColumn(24),
        "{task.description}",
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
