"""Gives tool calls ids and names that every API takes, and works out what each one did."""

import difflib
import posixpath
import re
from functools import cache, lru_cache

from recover_fast.clients import edits
from recover_fast.clients.edits import (
    Delete,
    Hunk,
    Move,
    Patch,
    Replace,
    Run,
    Touch,
    Write,
    dialect_of,
)
from recover_fast.clients.writing import FOREIGN_TOOL, RAW_INPUT, Tally, ToolCall, Work
from recover_fast.model import Client, Event

_SAFE = re.compile(r"[A-Za-z0-9_-]{1,64}")
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]")
_FOREIGN = re.compile(FOREIGN_TOOL.format(f"({'|'.join(Client)})") + "(.+)")
READING_TOOLS = frozenset(("Read", "read", "read_file", "read_files", "view"))
_DELEGATING = frozenset(("agent", "task", "subagent", "spawn_agent", "invoke_agent"))
_CHANGES = (Write, Replace, Patch, Delete, Move)
_LONGEST_COMPARED = 200
"""In lines. Comparing takes time that grows with the square of this."""


_dialect_of = cache(dialect_of)


class Calls:
    """Translates the calls of one conversation."""

    def __init__(self, client: Client, cwd: str, tally: Tally) -> None:
        self._client, self._cwd, self._tally = client, cwd, tally
        self._taken: set[int] = set()

    def call(self, event: Event) -> ToolCall:
        origin, tool = _origin_and_tool(self._client, event.tool or "")
        arguments = {} if event.arguments is None else event.arguments
        if tool != event.tool:
            if origin is self._client:
                self._tally.changed["names_replaced"] += 1
            elif isinstance(arguments, dict) and arguments.keys() == {RAW_INPUT}:
                arguments = arguments[RAW_INPUT]
        if tool in _dialect_of(origin).tools_with_own_records:
            self._tally.changed[f"{tool}_call"] += 1
        elif tool.lower() in _DELEGATING:
            self._tally.dropped["subagent_transcripts"] += 1
        return ToolCall(self._id(event.call_id), tool, arguments, origin)

    def work(self, call: ToolCall, result: Event | None) -> list[Work]:
        if call.tool in READING_TOOLS:
            return []
        work: list[Work] = []
        asked = edits.Call(call.tool, call.arguments, result, self._cwd)
        try:
            operations = _dialect_of(call.origin).operations(asked)
        except (LookupError, TypeError):  # Details from a pack may have any shape.
            return []
        for operation in operations:
            if isinstance(operation, Run):
                operation.cwd = None if operation.cwd == self._cwd else operation.cwd
                work.append(operation)
            elif isinstance(operation, Touch):
                if not work or operation.path is None:
                    return []
            elif isinstance(operation, _CHANGES):
                operation.path = self._absolute(operation.path)
                if isinstance(operation, Move):
                    operation.target = self._absolute(operation.target)
                elif isinstance(operation, Replace) and not operation.hunks:
                    operation.hunks = [_hunk(operation.old, operation.new)]
                work.append(operation)
        return work

    def _absolute(self, path: str) -> str:
        if path.startswith("/"):
            return path
        return posixpath.normpath(edits.resolved(path, self._cwd) or path)

    def _id(self, given: str | None) -> str:
        name = given or ""
        if hash(name) in self._taken or not _SAFE.fullmatch(name):
            self._tally.changed["ids_replaced"] += 1
            name = f"{_UNSAFE.sub('_', name)[:40] or 'call'}_{len(self._taken)}"
            while hash(name) in self._taken:
                name += "_"
        self._taken.add(hash(name))
        return name


@lru_cache(maxsize=1024)
def _origin_and_tool(client: Client, tool: str) -> tuple[Client, str]:
    """A session that was migrated before holds other clients' tools."""
    if foreign := _FOREIGN.fullmatch(tool):
        client, tool = Client(foreign[1]), foreign[2]
    elif (other := _dialect_of(client).takes_tools_of) and tool[:1].isupper():
        client = other if tool in _tools_of(other) - _tools_of(client) else client
    return client, _UNSAFE.sub("_", tool)[:64] or "unnamed_tool"


@cache
def _tools_of(client: Client) -> frozenset[str]:
    dialect = dialect_of(client)
    return dialect.harmless_tools.union(dialect.file_tools, dialect.command_tools)


def _hunk(old: str, new: str) -> Hunk:
    """For the screen, where the client kept no diff of its own."""
    before, after = old.splitlines(), new.splitlines()
    if len(before) + len(after) > _LONGEST_COMPARED or len(before) == 1:
        return Hunk([*(f"-{line}" for line in before), *(f"+{line}" for line in after)])
    lines = difflib.unified_diff(before, after, n=_LONGEST_COMPARED, lineterm="")
    return Hunk(list(lines)[3:])
