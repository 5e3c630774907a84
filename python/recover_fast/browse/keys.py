"""The keys, once: for binding them, for the bottom line and for the help screen.

None needs Ctrl, Alt or a function key, which editors take before their terminal sees them.
"""

from collections.abc import Iterable

from msgspec import Struct
from rich.text import Text

from recover_fast.browse.listing import Mark


class Key(Struct, frozen=True):
    key: str
    action: str
    name: str
    """For the bottom line. Empty if it is only on the help screen."""
    help: str


ACTIONS = (
    Key("r", "act('resume')", "resume", "Resume it in its own client"),
    Key("n", "act('new')", "new", "Start a new session in its project"),
    Key("o", "act('hand_off')", "hand off", "Hand it off to another agent, as files to read"),
    Key("m", "act('migrate')", "migrate", "Migrate it: copy it into another client"),
    Key("p", "act('repair')", "repair", "Repair it, after seeing the plan"),
    Key("l", "act('link')", "link", "Link it to a project"),
    Key("h", "act('hide')", "hide", "Hide it, or unhide it"),
    Key("d", "act('describe')", "describe", "Describe it with a label of your own"),
    Key("c", "act('copy')", "copy @path", "Copy its @path, to give to an agent"),
)
LOOKING = (
    Key("/", "search", "search", "Search titles and messages as you type"),
    Key("x", "clear", "", "Stop the search; again, clear it"),
    Key(".", "next_match", "", "Go to the next match in the conversation"),
    Key("!", "only_marked", "", "Check all sessions and show the marked ones; again, all"),
    Key("t", "unfold", "", "Unfold tool calls and thoughts, or fold them"),
    Key("[", "turn(-1)", "", "Turn back a page of the conversation"),
    Key("]", "turn(1)", "", "Turn on a page"),
    Key("u", "reload", "", "Read the sessions again"),
    Key("?", "help", "help", "Show this help"),
    Key("q", "quit", "quit", "Quit"),
)
_MOVING = (
    ("↑ ↓ k j", "Move a line"),
    ("b Space", "Move a screen"),
    ("g G", "Go to the start, or the end"),
    ("← → Enter", "Close or open a group; leave or enter the conversation"),
)
_KEY_STYLE = "bold cyan"


def key_line(keys: Iterable[tuple[str, str]]) -> Text:
    return Text("  ").join(Text.assemble((key, _KEY_STYLE), f" {name}") for key, name in keys)


def bottom_lines(cells: int) -> Text:
    """One line if that fits, and otherwise two."""
    lines = [key_line((k.key, k.name) for k in keys if k.name) for keys in (ACTIONS, LOOKING)]
    if (one := Text("  ").join(lines)).cell_len <= cells:
        return one
    named = [(key.key, key.name) for key in (*ACTIONS, *LOOKING) if key.name]
    return Text("\n").join([key_line(named[: len(named) // 2]), key_line(named[len(named) // 2 :])])


def help_text() -> Text:
    sections = {
        "With the chosen session": [(key.key, _KEY_STYLE, key.help) for key in ACTIONS],
        "Marks": [(mark.sign, mark.style, mark.meaning.capitalize()) for mark in Mark],
        "Looking": [(key.key, _KEY_STYLE, key.help) for key in LOOKING],
        "Moving": [(keys, _KEY_STYLE, meaning) for keys, meaning in _MOVING],
    }
    text = Text()
    for heading, rows in sections.items():
        text.append(f"{heading}\n", "bold")
        for key, style, meaning in rows:
            text.append(f"  {key:<11}", style).append(f"{meaning}\n")
    text.rstrip()
    return text
