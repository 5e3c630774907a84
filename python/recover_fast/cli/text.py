"""Sizes, counts, columns and commands as people read them."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import accumulate

from recover_fast.system.quoting import shell_command as shell_command
from recover_fast.system.text import folder_name as folder_name
from recover_fast.system.text import local_time as local_time
from recover_fast.system.text import plural as plural
from recover_fast.system.text import size as size


def width(text: str) -> int:
    """The number of terminal cells that `text` takes."""
    return len(text) if text.isascii() else sum(map(_cells, text))


@cache
def _cells(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def clip(text: str, cells: int) -> str:
    """`text` on one line, cut with an ellipsis to fit."""
    text = " ".join(text.split(maxsplit=cells))
    if (start := text[: cells + 1]).isascii():
        return text if len(text) <= cells else f"{text[: cells - 1]}…"
    ends = list(accumulate(map(_cells, start)))
    if len(text) == len(start) and ends[-1] <= cells:
        return text
    return f"{start[: bisect_left(ends, cells)]}…"


def age(time: datetime | None) -> str:
    if time is None:
        return "unknown"
    seconds = (datetime.now(UTC) - time).total_seconds()
    for unit, length in (
        ("y", 365 * 86400),
        ("mo", 30 * 86400),
        ("d", 86400),
        ("h", 3600),
        ("min", 60),
    ):
        if seconds >= length:
            return f"{int(seconds // length)} {unit} ago"
    return "just now" if seconds > -60 else time.date().isoformat()


def short_age(time: datetime | None) -> str:
    """For a column that is headed Age."""
    return age(time).removesuffix(" ago").removeprefix("just ")


def align(rows: Sequence[Sequence[str]], right: Sequence[int], cells: int | None) -> Iterator[str]:
    """With `cells`, the last column is cut so that a line takes no more, if it can be."""
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    room = cells and max(cells - sum(widths[:-1]) - 2 * len(widths[:-1]), 20)
    for row in rows:
        padded = []
        for index, cell in enumerate([*row[:-1], clip(row[-1], room)] if room else row):
            padding = " " * (widths[index] - width(cell))
            padded.append(padding + cell if index in right else cell + padding)
        yield "  ".join(padded).rstrip()
