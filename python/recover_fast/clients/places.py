"""Names for files that hold on any machine: their paths in a home where nothing was moved."""

import os
from functools import cached_property

from recover_fast.clients import ADAPTERS
from recover_fast.clients.cline import EXTENSION
from recover_fast.system.settings import Settings

ELSEWHERE = "recover-fast-elsewhere"
"""Stands for the root of the disk, for a file outside the home and every client's folder."""

CONFIGURABLE = {
    "claude_projects": ".claude/projects",
    "claude_sessions": ".claude/sessions",
    "claude_history": ".claude/history.jsonl",
    "codex_sessions": ".codex/sessions",
    "cursor_projects": ".cursor/projects",
    "cursor_db": ".config/Cursor/User",
    "cline_tasks": f".config/Code/User/globalStorage/{EXTENSION}/tasks",
}
"""The place that each key of the config's `[paths]` moves."""

_VARIABLES = (
    (".config", "XDG_CONFIG_HOME", ""),
    (".local/share", "XDG_DATA_HOME", ""),
    (".local/state", "XDG_STATE_HOME", ""),
    (".claude", "CLAUDE_CONFIG_DIR", ""),
    (".codex", "CODEX_HOME", ""),
    (".copilot", "COPILOT_HOME", ""),
    (".gemini", "GEMINI_CLI_HOME", ".gemini"),
    (".cline", "CLINE_DIR", ""),
    (".cline/data", "CLINE_DATA_DIR", ""),
    (".cline/data/sessions", "CLINE_SESSION_DATA_DIR", ""),
    (".cline/data/db", "CLINE_DB_DATA_DIR", ""),
    (".cursor/projects", "CURSOR_DATA_DIR", "projects"),
    (".cursor/chats", "CURSOR_CONFIG_DIR", "chats"),
    (".cursor/acp-sessions", "CURSOR_CONFIG_DIR", "acp-sessions"),
    (".openclaw", "OPENCLAW_HOME", ".openclaw"),
    (".openclaw", "OPENCLAW_STATE_DIR", ""),
)
VARIABLES = (
    *dict.fromkeys(variable for _, variable, _ in _VARIABLES),
    *("CODEX_SQLITE_HOME", "OPENCODE_DB", "VSCODE_APPDATA", "VSCODE_PORTABLE"),
)
"""Every one that says where some client's sessions are."""
_OFTEN_LINKED = (".codex/archived_sessions", ".claude/file-history", ".local/share/opencode")


class Places:
    """Turns the paths of one home into places, and places into its paths."""

    def __init__(self, settings: Settings) -> None:
        home = self._home = settings.home
        self._folders = {"": os.path.realpath(home.path)}
        for place, variable, inside in _VARIABLES:
            if home.variables.get(variable):
                self._folders[place] = os.path.join(home.folder("", variable), inside)
        for key, path in settings.client_paths.items():
            place = CONFIGURABLE[key]
            if key == "cursor_db" and path.endswith(".vscdb"):
                place += "/globalStorage/state.vscdb"
            self._folders[place] = path
            above, name = os.path.split(place)
            if key in ("claude_projects", "codex_sessions") and os.path.basename(path) == name:
                self._folders[above] = os.path.dirname(path)  # Its side files moved with it.
        known = (*(row[0] for row in _VARIABLES), *CONFIGURABLE.values(), *_OFTEN_LINKED)
        self._folders |= {
            place: os.path.realpath(self.path_of(place)) for place in (*known, *self._folders)
        }
        self._places = {folder: place for place, folder in self._folders.items()}
        self._places[self._folders[""]] = ""

    def place_of(self, path: str) -> str:
        folder = path
        while folder not in self._places:
            folder, separator, _ = folder.rpartition(os.sep)
            if not separator:
                return ELSEWHERE + path
        return (self._places[folder] + path[len(folder) :]).lstrip("/")

    def path_of(self, place: str) -> str:
        original = place.removeprefix(ELSEWHERE)
        if original != place and original.startswith(self._roots):
            return original  # A client here looks there too, as through a link to another disk.
        known = place
        while known not in self._folders:
            known = known.rpartition("/")[0]
        return os.path.normpath(f"{self._folders[known]}/{place[len(known) :]}")

    @cached_property
    def _roots(self) -> tuple[str, ...]:
        roots = (root for adapter in ADAPTERS.values() for root in adapter.roots(self._home))
        return tuple(os.path.join(os.path.realpath(root), "") for root in roots)


def is_place(text: str) -> bool:
    """Whether it stays inside whichever folder it is put in."""
    return "\0" not in text and {"", ".", ".."}.isdisjoint(text.split("/"))
