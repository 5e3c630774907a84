"""Questions and answers over the panes.

Editors keep Escape and most Ctrl keys for themselves, so every dialog has a plain way out too.
"""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Static

from recover_fast.browse.keys import key_line
from recover_fast.cli.output import Output
from recover_fast.system.text import printable

T = TypeVar("T")


class Sheet(Output):
    """Collects what a view prints, so that a dialog says it in the command's own words."""

    def __init__(self, shared_options: Sequence[str], *, next_steps: bool = True) -> None:
        super().__init__(as_json=False)
        self.shared_options = list(shared_options)
        self.columns = 72
        self._color, self._next_steps = True, next_steps
        self._printed = b""

    def warning(self, text: str) -> None:
        self.line(text, color="yellow")

    def next_step(self, purpose: str, *arguments: str) -> None:
        if self._next_steps:
            super().next_step(purpose, *arguments)

    def _write(self, data: bytes) -> None:
        self._printed += data

    @property
    def text(self) -> Text:
        """The only escape codes in it are the colours that `Output` added."""
        return Text.from_ansi(self._printed.decode().strip("\n"))


class TextBox(Input):
    def validate_value(self, value: str) -> str:
        """What is pasted may hold anything."""
        return printable(value)


class Dialog(ModalScreen[T | None]):
    """It gives None if it is cancelled."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "cancel")]

    def __init__(self, heading: str, body: Text, *keys: tuple[str, str]) -> None:
        super().__init__()
        self._heading, self._body, self._keys = heading, body, keys

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog"):
            yield Static(Text(printable(self._heading)), id="heading")
            with VerticalScroll(id="body"):
                yield Static(self._body)
            yield from self.fields()
            yield Static(key_line(self._keys), id="answers")

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_keys)

    def _show_keys(self) -> None:
        scrolling = [("↑↓", "see the rest")] * (self.query_one("#body").max_scroll_y > 0)
        self.query_one("#answers", Static).update(key_line([*self._keys, *scrolling]))

    def fields(self) -> list[Widget]:
        return []

    def answer(self, value: T | None) -> None:
        if self.is_active:  # A second key may come before the screen has gone.
            self.dismiss(value)

    def action_cancel(self) -> None:
        self.answer(None)


class Notice(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,n,N,question_mark", "cancel")]

    def __init__(self, heading: str, body: Text) -> None:
        super().__init__(heading, body, ("Enter", "close"))


class Question(Dialog[bool]):
    """Only `y` agrees: Enter is too easily pressed once too often."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("y,Y", "agree"), Binding("n,N", "cancel")]

    def __init__(self, heading: str, body: Text, yes: str, no: str = "cancel") -> None:
        super().__init__(heading, body, ("y", yes), ("n", no))

    def action_agree(self) -> None:
        self.answer(True)


class Choice(Dialog[int]):
    """One of up to nine things, by its digit. It gives the index."""

    def __init__(self, heading: str, choices: Sequence[str]) -> None:
        self._digits = [str(number) for number in range(1, len(choices) + 1)]
        lines = (key_line([pair]) for pair in zip(self._digits, choices, strict=True))
        keys = (f"1-{len(choices)}", "choose"), ("q", "cancel")
        super().__init__(heading, Text("\n").join(lines), *keys)

    def on_key(self, event: events.Key) -> None:
        if event.key in self._digits:
            self.answer(self._digits.index(event.key))


class Prompt(Dialog[str]):
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("tab", "cancel")]

    def __init__(self, heading: str, body: Text, value: str) -> None:
        super().__init__(heading, body, ("Enter", "save"), ("Tab", "cancel"))
        self._value = value

    def fields(self) -> list[Widget]:
        return [TextBox(self._value, compact=True)]

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.answer(event.value)
