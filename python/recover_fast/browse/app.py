"""The browser's screen, and keeping its parts in step."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import events, on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Label, Static

from recover_fast.browse import THEME, details, keys
from recover_fast.browse.dialogs import Dialog, Notice, TextBox
from recover_fast.browse.jobs import Jobs, start, stoppable
from recover_fast.browse.listing import Group, Listing, More
from recover_fast.browse.loading import Loader
from recover_fast.browse.pages import Pages
from recover_fast.browse.reader import Reader
from recover_fast.browse.tree import SessionTree
from recover_fast.cli import streams
from recover_fast.cli.app import EXIT_INTERRUPTED
from recover_fast.cli.output import Output
from recover_fast.continuity.grouping import Placed
from recover_fast.errors import RecoverFastError
from recover_fast.sessions.filters import Filters
from recover_fast.sessions.projects.registry import key_of
from recover_fast.system.settings import Settings
from recover_fast.system.text import harmless, plural, printable

T = TypeVar("T")

Departure = Callable[[Output], None]
"""What is to happen once the terminal has been handed back."""

_SCREEN = 2
"""Textual draws on standard error."""
_NARROW_BELOW = 110


class Browser(App[Departure]):
    CSS_PATH = "browser.tcss"
    AUTO_FOCUS = "SessionTree, #body"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            # With priority, the search box has the focus before the next key is sent anywhere.
            Binding(key.key, key.action, priority=key.action == "search")
            for key in (*keys.ACTIONS, *keys.LOOKING)
        ),
        Binding("escape", "escape"),
        Binding("down", "leave_reader"),
        Binding("ctrl+c", "interrupt", priority=True),
    ]

    def __init__(
        self, filters: Filters | None, settings: Settings, shared_options: Sequence[str] = ()
    ) -> None:
        super().__init__()
        self.theme, self.animation_level = THEME, "none"
        self.settings, self.shared_options = stoppable(settings), shared_options
        self.here = os.getcwd()
        self.printed_at_exit: list[str] = []
        """Paths and commands to paste elsewhere, which are hard to select in a dialog."""
        self.listing = Listing(self.here)
        self._jobs = Jobs()
        self._loader = Loader(self.listing, self._jobs, filters, self.settings, self._show)
        self._tree, self._reader = SessionTree(self.listing), Reader(self._jobs)
        self._search = TextBox(placeholder="Search titles and messages", compact=True)
        self._count, self._details = Static(id="count"), Static(id="details")
        self._status, self._keys = Static(id="status"), Static(id="keys")
        self._right = Vertical(self._details, self._reader, id="right")
        self._opened: object = None
        self._unfolded = self._is_acting = self._is_writing = False
        self._loader.glance()

    def compose(self) -> ComposeResult:
        yield Horizontal(Label("/"), self._search, self._count, id="top")
        yield Horizontal(self._tree, self._right)
        yield self._status
        yield self._keys

    def on_mount(self) -> None:
        self.say("")
        self._show()
        self.call_after_refresh(self.action_reload)

    def on_unmount(self) -> None:
        self._jobs.stop()

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width < _NARROW_BELOW, "-narrow")
        self._keys.update(keys.bottom_lines(event.size.width - 2))

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget in (self._reader, self._tree, self._search):
            self.set_class(event.widget is self._reader, "-reading")

    def _fatal_error(self) -> None:
        """Textual's own would print every local variable, and with them transcript text."""
        from rich.traceback import Traceback

        self.panic(Traceback())

    def wind_up(self) -> None:
        """For a signal handler. An exception would tear through Textual, and leave a traceback."""
        if not os.isatty(_SCREEN):  # It has closed, and Textual may be waiting to draw on it.
            for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
                streams.abandon(stream)
            raise KeyboardInterrupt
        try:
            asyncio.get_running_loop().call_soon_threadsafe(self.exit)
        except RuntimeError:  # It has not begun, or is over.
            raise KeyboardInterrupt from None

    # For the actions.

    def say(self, text: str) -> None:
        self._status.display = bool(text)
        self._status.update(Text.assemble((printable(text), "yellow")))

    async def ask(self, dialog: Dialog[T]) -> T | None:
        answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

        def answered(value: T | None) -> None:
            self._keys.visible = True
            if not answer.done():
                answer.set_result(value)

        self._keys.visible = False  # They would contradict the dialog's own.
        self.call_later(self.push_screen, dialog, answered)
        return await answer

    async def wait(self, doing: str, work: Callable[[], T], *, writes: bool = False) -> T:
        """Work that `writes` is always seen through: it can be neither stopped nor quit."""
        self.say(f"{doing}…" if writes else f"{doing}… To stop, press x.")
        self._is_writing = writes
        try:
            return await self._jobs.run("action", work)
        finally:
            self._is_writing = False
            self.say("")

    async def regroup(self, placed: Placed) -> None:
        """Shows a new link, label or hiding, with the cursor still on that session."""
        await self._loader.regroup()
        self._tree.reveal(placed)

    # Keeping the parts in step.

    def _show(self) -> None:
        self._tree.rebuild()
        shown, total = self._tree.count, plural(len(self.listing.sessions), "session")
        is_narrowed = self.listing.query or self.listing.only_marked
        count = f"{shown:,} {'marked ' * self.listing.only_marked}of {total}"
        notes = filter(None, (count if is_narrowed else total, self._loader.activity))
        self._count.update(Text(" · ".join(notes)))

    @on(SessionTree.Moved)
    def _show_row(self) -> None:
        row, home = self._tree.row, os.path.expanduser("~")
        self._details.display = row is not None
        if isinstance(row, Placed):
            self._details.update(details.of_session(row, self.listing, home))
            self._open(row)
            return
        self._opened = None
        if row is None:
            self._reader.show_note(Text(self._loader.why_empty()))
        else:
            group = row.group if isinstance(row, More) else row
            self._details.update(details.of_group(group, home))
            self._reader.show_note(details.summary(group))

    def _open(self, placed: Placed) -> None:
        session = placed.session
        query = self.listing.query if key_of(session) in self.listing.hits else ""
        state = (key_of(session), session.bytes, session.updated_at, query, self._unfolded)
        if state != self._opened:
            self._opened = state
            pages = Pages(session, self.settings, query, full=self._unfolded)
            self._reader.open(pages, at_match=bool(query))

    @on(SessionTree.Entered)
    def _enter_reader(self) -> None:
        self._reader.focus()

    @on(Reader.Turned)
    def _show_place(self) -> None:
        self._right.border_subtitle = self._reader.place

    def on_input_changed(self, event: Input.Changed) -> None:
        if (query := event.input.value.strip()) != self.listing.query:
            self.listing.query, self.listing.hits = query, {}
            self.listing.closed.clear()
            self._tree.follows_first = True
            self._start("search", self._loader.search)
            self._show()

    def on_input_submitted(self) -> None:
        self.action_leave_reader()

    def _start(self, group: str, work: Callable[[], Awaitable[None]]) -> None:
        """It takes the place of the group's earlier work. A refusal is shown, and ends nothing."""

        async def guarded() -> None:
            try:
                await work()
            except RecoverFastError as error:
                key = " Here, l links it." * (error.code == "THREAD_NOT_LINKED")
                text = harmless(f"{error.message}\n\n{error.hint}{key}")
                await self.ask(Notice("That did not work", Text(text)))

        start(self, group, guarded)

    # The keys.

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Text that is typed ahead of a dialog must not be taken for keys."""
        if action == "search" and (self.focused is self._search or isinstance(self.screen, Dialog)):
            return False
        return not self._is_acting or action in ("clear", "escape", "interrupt")

    def action_act(self, name: str) -> None:
        row = self._tree.row
        if self._is_acting or row is None:
            return
        if not isinstance(row, Placed):
            if name != "new":
                self.say("Choose a session first.")
                return
            row = (row if isinstance(row, Group) else row.group).members[0]
        from recover_fast.browse.actions import Actions  # The first screen needs none of it.

        async def act(placed: Placed) -> None:
            try:
                await getattr(Actions(self, placed), name)()
            finally:
                self._is_acting = False

        self.say("")
        self._is_acting, self._tree.follows_first = True, False
        self._start("action", partial(act, row))

    def action_reload(self) -> None:
        self._start("load", self._loader.load)

    def action_search(self) -> None:
        self.set_focus(self._search)

    def action_clear(self) -> None:
        if self._is_acting:
            if not self._is_writing:
                self.workers.cancel_group(self, "action")
        elif self._loader.is_searching:
            self.workers.cancel_group(self, "search")
        else:
            self._search.value = ""
            self.say("")

    def action_escape(self) -> None:
        if self.focused is self._tree:
            self.action_clear()
        self.action_leave_reader()

    def action_leave_reader(self) -> None:
        self.remove_class("-reading")
        self.call_after_refresh(self._tree.focus)

    def action_only_marked(self) -> None:
        self.listing.only_marked = not self.listing.only_marked
        self._tree.follows_first = True
        if self.listing.unchecked and not self._loader.checks_all:
            self.action_reload()
        self._loader.checks_all = True
        self._show()

    def action_unfold(self) -> None:
        self._unfolded = not self._unfolded
        self._show_row()

    def action_turn(self, pages: int) -> None:
        self._reader.turn_by(pages)

    def action_next_match(self) -> None:
        self._reader.next_match()

    def action_help(self) -> None:
        async def show() -> None:
            await self.ask(Notice("Keys", keys.help_text()))

        self._start("action", show)

    def action_interrupt(self) -> None:
        if isinstance(self.screen, Dialog):
            self.screen.action_cancel()
        elif self._is_writing:
            self.say("Still writing. Quit once that is done.")
        else:
            self.exit(return_code=EXIT_INTERRUPTED)
