"""Counts the bytes that this process streams, so that a progress bar can watch any work.

Passes over many files on all cores are not counted here: they report to `Settings.progress`.
"""

_total = 0


def add(count: int) -> None:
    global _total
    _total += count  # Threads may lose a count to each other, which only a display would notice.


def total() -> int:
    return _total
