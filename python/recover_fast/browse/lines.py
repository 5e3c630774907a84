"""The base of both panes: only the lines in view are ever drawn, and never from markup."""

from typing import ClassVar

from rich.segment import Segment
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.scroll_view import ScrollView
from textual.strip import Strip


class Lines(ScrollView, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup,b", "leap(-1)"),
        Binding("pagedown,space", "leap(1)"),
    ]

    @property
    def cells(self) -> int:
        return max(self.scrollable_content_region.width, 1)

    def text_at(self, number: int) -> Text:
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        number, style = self.scroll_offset.y + y, self.rich_style
        if number >= self.virtual_size.height:
            return Strip.blank(self.cells, style)
        text = self.text_at(number)
        segments = Segment.apply_style(text.render(self.app.console), style)
        return Strip(segments).adjust_cell_length(self.cells, style)
