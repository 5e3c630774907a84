"""The left pane: projects, their clients, and their sessions."""

from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message

from recover_fast.browse.lines import Lines
from recover_fast.browse.listing import Group, Listing, Mark, More, Row, row_key
from recover_fast.cli.text import age, folder_name
from recover_fast.continuity.grouping import Placed
from recover_fast.sessions.projects.registry import key_of
from recover_fast.system.folders import parts_of
from recover_fast.system.text import printable


class SessionTree(Lines):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("home,g", "go(0)"),
        Binding("end,G", "go(-1)"),
        Binding("left", "close"),
        Binding("right", "open"),
        Binding("enter", "open(True)"),
    ]

    class Moved(Message):
        """The cursor may be on another row."""

    class Entered(Message):
        """The session under the cursor is to be read."""

    def __init__(self, listing: Listing) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self.cursor = 0
        self.count = 0
        """Of the sessions that pass the search, folded away or not."""
        self.follows_first = True
        """Until it is moved, the cursor stays on the first session, whatever arrives."""
        self._listing = listing

    @property
    def row(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    def rebuild(self) -> None:
        before, shown = self.row, self._listing.shown()
        self.count, self.rows = len(shown), list(self._listing.rows(shown))
        self.virtual_size = Size(0, len(self.rows))
        numbered = enumerate(self.rows)
        if self.follows_first or before is None:
            self._place(next((n for n, row in numbered if isinstance(row, Placed)), 0))
        else:
            wanted = row_key(before)
            self._place(next((n for n, row in numbered if row_key(row) == wanted), self.cursor))

    def reveal(self, placed: Placed) -> None:
        """Keeps the cursor on a session that may have gone to another place in the tree."""
        listing, key = self._listing, key_of(placed.session)
        now = next((each for each in listing.sessions if key_of(each.session) == key), placed)
        group = ("client", now.root, now.session.client)
        listing.closed -= {("project", now.root), group}
        if now not in listing.rows(listing.shown()):
            listing.whole.add(group)
        self.rebuild()

    def action_move(self, rows: int) -> None:
        self.follows_first = False
        self._place(self.cursor + rows)

    def action_leap(self, screens: int) -> None:
        self.action_move(screens * (self.size.height - 1))

    def action_go(self, index: int) -> None:
        self.action_move(index % max(len(self.rows), 1) - self.cursor)

    def action_open(self, toggle: bool = False) -> None:
        self.follows_first = False
        match self.row:
            case Placed():
                self.post_message(self.Entered())
                return
            case More(group):
                self._listing.whole.add(group.key)
            case Group(is_open=True) as group if toggle:
                self._listing.closed.add(group.key)
            case Group() as group:
                self._listing.closed.discard(group.key)
        self.rebuild()

    def action_close(self) -> None:
        row = self.row
        if isinstance(row, Group) and row.is_open:
            self._listing.whole.discard(row.key)
            self.action_open(toggle=True)
            return
        for number in reversed(range(self.cursor)):
            above = self.rows[number]
            if isinstance(above, Group) and not (isinstance(row, Group) and above.client):
                self.action_move(number - self.cursor)
                return

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (number := self.scroll_offset.y + offset.y) < len(self.rows):
            self.action_move(number - self.cursor)
            if not isinstance(self.row, Placed):
                self.action_open(toggle=True)

    def _place(self, cursor: int) -> None:
        self.cursor = max(min(cursor, len(self.rows) - 1), 0)
        # Two rows above it stay in view: for a first session, those name its project and client.
        around = Region(0, max(self.cursor - 2, 0), 1, 4)
        self.call_after_refresh(self.scroll_to_region, around, animate=False, immediate=True)
        self.refresh()
        self.post_message(self.Moved())

    def text_at(self, number: int) -> Text:
        left, right = self._halves(self.rows[number])
        left.truncate(max(self.cells - right.cell_len - 2, 1), overflow="ellipsis", pad=True)
        line = Text.assemble(left, " ", right, " ")
        if number == self.cursor:
            line = Text.assemble(
                (line.plain, "reverse cyan on black" if self.has_focus else "bold underline")
            )
        return line

    def _halves(self, row: Row) -> tuple[Text, Text]:
        if isinstance(row, More):
            return Text.assemble((f"     … {row.count:,} more", "dim")), Text()
        if isinstance(row, Placed):
            marks = Text.assemble(*((m.sign, m.style) for m in self._listing.marks(row)))
            marks.pad_left(4 - len(marks))
            title = Text.assemble(marks, " ", (printable(row.title), "dim" if row.hidden else ""))
            title.highlight_words(self._listing.query.split(), "yellow", case_sensitive=False)
            when = age(row.session.updated_at).removesuffix(" ago").removeprefix("just ")
            return title, Text.assemble((when, "dim"))
        arrow = "▾" if row.is_open else "▸"
        known = self._listing.damaged
        damaged = known and sum(key_of(each.session) in known for each in row.members)
        warning = (f"{damaged:,}{Mark.DAMAGED.sign} " if damaged else "", Mark.DAMAGED.style)
        counts = Text.assemble(warning, (f"{len(row.members):,}", "dim"))
        if row.client:
            return Text.assemble((f"  {arrow} {row.client}", "cyan")), counts
        place = f"  in {printable('/'.join(parts_of(row.root)[-3:-1]))}" * row.has_namesake
        return Text.assemble((f"{arrow} {project_name(row.root)}", "bold"), (place, "dim")), counts

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()


def project_name(root: str) -> str:
    return printable(folder_name(root)) if root else "(no folder)"
