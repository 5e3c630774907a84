"""A progress bar on stderr, which appears only once the work proves slow."""

import time
from typing import TYPE_CHECKING

from recover_fast.cli.text import size

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 0.7  # Importing rich would double the time of a quick command.
_UPDATE_SECONDS = 0.1


class ProgressBar:
    def __init__(self) -> None:
        self._next_update = time.monotonic() + _PATIENCE_SECONDS
        self._display: Progress | None = None

    def __call__(self, files_done: int, files: int, bytes_read: int) -> None:
        if time.monotonic() < self._next_update:
            return
        self._next_update = time.monotonic() + _UPDATE_SECONDS
        display = self._display = self._display or _start_display()
        display.update(
            display.task_ids[0],
            completed=files_done,
            total=files,
            description=f"Read {size(bytes_read)}",
            refresh=True,
        )

    def stop(self) -> None:
        if self._display is not None:
            self._display.stop()
            self._display = None


def _start_display() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    display = Progress(
        "{task.description}",
        BarColumn(),
        MofNCompleteColumn(),
        "files",
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    display.add_task("")
    display.start()
    return display
