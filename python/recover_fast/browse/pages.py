"""A conversation cut into pages as it streams by. Only a few pages are ever held."""

from collections.abc import Iterator

from msgspec import Struct, structs

from recover_fast.browse.jobs import checkpoint
from recover_fast.cli.views.conversation import COLORS, folded_line
from recover_fast.model import DamageKind, Event, EventKind, Session
from recover_fast.searching.hits import DEFAULT_KINDS
from recover_fast.sessions.conversation import OpenSession
from recover_fast.sessions.rendering import SPOKEN, body_of, heading_of
from recover_fast.system.native import Query
from recover_fast.system.settings import Settings
from recover_fast.system.text import harmless, printable, size

LONGEST_RECORD = 16_000_000
"""Decoding a record takes several times its size, and holds up the screen meanwhile."""
_PAGE_LINES = 400
_PAGES_KEPT = 64
_PIECE = 2000
_USUAL_CELLS = 80
_AROUND_A_MATCH = 30


class Block(Struct, frozen=True, gc=False):
    """An event, or a piece of a long one. Its texts have no control characters."""

    heading: str
    body: str
    color: str
    is_folded: bool = False
    matches: bool = False


class Page(Struct, frozen=True):
    number: int
    """Counted from 1."""
    blocks: list[Block]
    is_last: bool
    warnings: list[str]

    @property
    def matches(self) -> bool:
        return any(block.matches for block in self.blocks)


class Pages:
    """For one thread at a time. A page that is no longer held is found by reading anew."""

    def __init__(self, session: Session, settings: Settings, query: str, *, full: bool) -> None:
        self._cuts_records = settings.limits.line_bytes > LONGEST_RECORD
        if self._cuts_records:
            limits = structs.replace(settings.limits, line_bytes=LONGEST_RECORD)
            settings = structs.replace(settings, limits=limits)
        self._opened = OpenSession(session, settings)
        self._opened.skip_copies()
        self.query = Query(query, regex=False, ignore_case=None) if query else None
        self._full = full
        self._kept: dict[int, Page] = {}
        self._stream: Iterator[Page] | None = None
        self.reached = 0
        """The number of the page that was read last."""

    def page(self, number: int) -> Page:
        """That page, or the last if there are fewer."""
        return next(page for page in self._onwards(number) if page.number >= number or page.is_last)

    def next_match(self, start: int) -> Page | None:
        return next((p for p in self._onwards(start) if p.number >= start and p.matches), None)

    def _onwards(self, start: int) -> Iterator[Page]:
        """Up to the last page, from `start` or from somewhere before it."""
        if self._kept and start < next(iter(self._kept)):
            self._stream = None
        if self._stream is None:
            self._kept, self._stream = {}, self._read()
        yield from list(self._kept.values())
        while True:
            checkpoint()
            # A stream that is stopped halfway through a page cannot go on.
            stream, self._stream = self._stream, None
            page = next(stream, None)
            self._stream = stream
            if page is None:
                return
            self._kept[page.number], self.reached = page, page.number
            self._kept.pop(page.number - _PAGES_KEPT, None)
            yield page

    def _read(self) -> Iterator[Page]:
        number, lines, blocks = 1, 0, list[Block]()
        for event in self._opened.events(subagents=self._full):
            for block in self._blocks(event):
                if lines >= _PAGE_LINES:
                    yield Page(number, blocks, False, self._warnings())
                    number, lines, blocks = number + 1, 0, []
                blocks.append(block)
                body = "" if block.is_folded else block.body
                lines += 1 + body.count("\n") + len(body) // _USUAL_CELLS
        yield Page(number, blocks, True, self._warnings())

    def _blocks(self, event: Event) -> Iterator[Block]:
        color = "red" if event.failed else COLORS.get(event.kind, "dim")
        query = self.query if event.kind in DEFAULT_KINDS else None
        if self._full or event.kind in SPOKEN:
            heading = heading_of(event, printable((event.tool or "")[:_USUAL_CELLS]))
            for piece in _pieces(body_of(event).rstrip()):
                yield Block(heading, piece, color, matches=bool(query and query.find(piece)))
                heading = ""
        elif event.kind is not EventKind.SYSTEM or event.failed:
            line = folded_line(event)[:_PIECE]
            if match := query and query.find(event.text):
                start = max(match[0] - _AROUND_A_MATCH, 0)
                line = f"{line[0]} …{event.text[start : match[1] + _USUAL_CELLS]}"
            line = harmless(" ".join(line.split()))
            yield Block("", line, color, is_folded=True, matches=bool(match))

    def _warnings(self) -> list[str]:
        left_out = f"Records over {size(LONGEST_RECORD)} are left out here. `show` prints them."
        return [
            left_out
            if self._cuts_records and f"({DamageKind.TOO_LONG})" in warning
            else warning.replace(f"{self._opened.session.path}:", "Its file:")
            for warning in self._opened.warnings
        ]


def _pieces(text: str) -> Iterator[str]:
    """Each ends at the end of a line if it can, or else of a word."""
    start = 0
    while len(text) > (limit := start + _PIECE):
        ends = (text.rfind(separator, start, limit) for separator in "\n ")
        end = next((end for end in ends if end > start), None)
        yield text[start : end or limit]
        start = end + 1 if end else limit
    yield text[start:]
