"""The right pane: one page of a conversation at a time."""

import sys
from collections.abc import Callable
from enum import Enum, auto
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message

from recover_fast.browse.jobs import Jobs, start
from recover_fast.browse.lines import Lines
from recover_fast.browse.pages import Block, Page, Pages
from recover_fast.errors import RecoverFastError
from recover_fast.system.text import printable

_LINES_ABOVE_A_MATCH = 3
_SECONDS_BETWEEN_UPDATES = 0.3
_READING = "reading…"
_MATCH = "reverse yellow on black"


class Landing(Enum):
    TOP = auto()
    BOTTOM = auto()
    MATCH = auto()


class Reader(Lines):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("home,g", "first"),
        Binding("end,G", "last"),
        Binding("left", "app.leave_reader"),
    ]

    class Turned(Message):
        """`place` has changed."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.place = ""
        """Where in the conversation the pane is, in words."""
        self._jobs = jobs
        self._pages: Pages | None = None
        self._page: Page | None = None
        self._note = Text()
        self._lines: list[Text] = []
        self._matches: list[int] = []
        self._match = -1
        self._wrapped_to = 0

    def show_note(self, note: Text) -> None:
        self.workers.cancel_group(self, "page")
        self._pages, self._page, self._note = None, None, note
        self._lay_out(Landing.TOP)
        self._say("")

    def open(self, pages: Pages, *, at_match: bool) -> None:
        self.show_note(Text())
        self._pages = pages
        if at_match:
            self._fetch(lambda: pages.next_match(1) or pages.page(1), Landing.MATCH)
        else:
            self._turn(1, Landing.TOP)

    def action_move(self, lines: int) -> None:
        """Past either end of the page, this turns it."""
        page, y = self._page, self.scroll_offset.y
        if page and lines > 0 and y >= self.max_scroll_y and not page.is_last:
            self._turn(page.number + 1, Landing.TOP)
        elif page and lines < 0 and y <= 0 and page.number > 1:
            self._turn(page.number - 1, Landing.BOTTOM)
        else:
            self._scroll(y + lines)

    def action_leap(self, screens: int) -> None:
        self.action_move(screens * (self.size.height - 1))

    def action_first(self) -> None:
        self._turn(1, Landing.TOP)

    def action_last(self) -> None:
        self._turn(sys.maxsize, Landing.BOTTOM)

    def turn_by(self, pages: int) -> None:
        if self._page:
            self._turn(max(self._page.number + pages, 1), Landing.TOP)

    def next_match(self) -> None:
        """After the last comes the first again."""
        page, pages = self._page, self._pages
        if later := [line for line in self._matches if line > self._match]:
            self._show_match(later[0])
        elif page and pages and pages.query:
            self._fetch(
                lambda: pages.next_match(page.number + 1) or pages.next_match(1) or page,
                Landing.MATCH,
            )

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.prevent_default()
        self.action_move(2)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.prevent_default()
        self.action_move(-2)

    def on_resize(self) -> None:
        if self.cells != self._wrapped_to:
            self._lay_out(None)

    def text_at(self, number: int) -> Text:
        return self._lines[number]

    def _turn(self, number: int, landing: Landing) -> None:
        if pages := self._pages:
            self._fetch(lambda: pages.page(number), landing)

    def _fetch(self, find: Callable[[], Page], landing: Landing) -> None:
        async def fetch() -> None:
            ticking = self.set_interval(_SECONDS_BETWEEN_UPDATES, self._say_reached)
            try:
                page = self._page = await self._jobs.run("page", find)
            except RecoverFastError as error:
                self.show_note(Text.assemble((printable(str(error)), "red")))
                return
            finally:
                ticking.stop()
            self._lay_out(landing)
            ending = f" of {page.number:,}" if page.is_last else ", more below"
            self._say("" if page.is_last and page.number == 1 else f"page {page.number:,}{ending}")

        self._say(_READING)
        start(self, "page", fetch)

    def _say_reached(self) -> None:
        if self._pages and self._pages.reached and self.place.startswith(_READING):
            self._say(f"{_READING} at page {self._pages.reached:,}")

    def _say(self, place: str) -> None:
        self.place = place
        self.post_message(self.Turned())

    def _lay_out(self, landing: Landing | None) -> None:
        """With no `landing`, about the same text stays in view."""
        share = self.scroll_offset.y / max(len(self._lines), 1)
        in_view = range(self.scroll_offset.y, self.scroll_offset.y + self.size.height)
        if landing is None and self._matches and self._matches[0] == self._match in in_view:
            landing = Landing.MATCH
        self._wrapped_to, self._matches, self._match = self.cells, [], -1
        self._lines = self._wrapped(self._note) if self._page is None else []
        if self._page:
            self._add_page(self._page)
        self.virtual_size = Size(0, len(self._lines))
        if self._matches and landing is Landing.MATCH:
            self._show_match(self._matches[0])
        else:
            share = share if landing is None else landing is Landing.BOTTOM
            self._scroll(round(share * len(self._lines)))
        self.refresh()

    def _show_match(self, line: int) -> None:
        self._match = line
        self._scroll(line - _LINES_ABOVE_A_MATCH)

    def _scroll(self, line: int) -> None:
        self.scroll_to(y=line, animate=False, immediate=True, force=True)

    def _add_page(self, page: Page) -> None:
        for warning in page.warnings:
            self._lines += self._wrapped(Text.assemble((printable(warning), "yellow")))
        for block in page.blocks:
            if block.heading:
                self._lines += [Text()] * bool(self._lines)
                self._lines.append(Text.assemble((block.heading, f"bold {block.color}")))
            self._add_body(block)
        if not page.blocks:
            self._lines.append(Text.assemble(("Nothing was said in this session.", "dim")))

    def _add_body(self, block: Block) -> None:
        body = Text.assemble((block.body, block.color if block.is_folded else ""))
        query, at = self._pages and self._pages.query, 0
        while block.matches and query and (match := query.find(block.body[at:])):
            body.stylize(_MATCH, at + match[0], at + match[1])
            at += match[1]
        if block.is_folded:
            body.truncate(max(self.cells - 3, 1), overflow="ellipsis")
        for line in [body] if block.is_folded else self._wrapped(body, indent=2):
            if any(span.style == _MATCH for span in line.spans):
                self._matches.append(len(self._lines))
            # Indented, so that no text can pass for a heading.
            line.pad_left(2)
            self._lines.append(line)

    def _wrapped(self, text: Text, indent: int = 0) -> list[Text]:
        return list(text.wrap(self.app.console, max(self.cells - indent - 1, 20), tab_size=4))
