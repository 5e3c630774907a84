"""Codex's display cache: the turns that it shows of paginated rollouts, with byte offsets."""

from msgspec import Struct

from recover_fast.clients.codex import rollout_id
from recover_fast.clients.codex.places import database_in
from recover_fast.system.journal import Plan, Value
from recover_fast.system.settings import Settings
from recover_fast.system.sqlite import open_read_only

_TURNS = "thread_turns"
_ITEMS = "thread_items"
_PROJECTION = "thread_history_projection_state"
_TABLES = (_TURNS, _ITEMS, _PROJECTION)


class Mark(Struct, frozen=True):
    """A byte offset in the display cache, and the ordinal of the line that starts there."""

    database: str
    table: str
    key: dict[str, Value]
    column: str
    offset: int
    ordinal: int


class _MarkColumns(Struct, frozen=True):
    table: str
    key: str
    offset: str
    ordinal: str
    after: int = 0
    """1 where the offset is that of the end of the ordinal's line."""


_TURN_START = _MarkColumns(_TURNS, "turn_id", "rollout_byte_offset", "rollout_ordinal")
_TURN_END = _MarkColumns(_TURNS, "turn_id", "rollout_end_byte_offset", "rollout_end_ordinal", 1)
_NEXT = _MarkColumns(_PROJECTION, "thread_id", "next_rollout_byte_offset", "next_rollout_ordinal")


class DisplayCache:
    """Of one Codex home. Raises OSError or ValueError if it cannot be read."""

    def __init__(self, home: str, settings: Settings) -> None:
        self.path = database_in(home, "thread_history", settings) or ""
        self.read_up_to: dict[str, int] = {}
        """By rollout id, the byte from which Codex will read on."""
        self._columns: dict[str, frozenset[str]] = {}
        if self.path:
            with open_read_only(self.path, tables=_TABLES) as database:
                found = {table: database.columns(table) for table in _TABLES}
                self._columns = {t: names for t, names in found.items() if "thread_id" in names}
                if _PROJECTION in self._columns:
                    query = f"SELECT thread_id, CAST({_NEXT.offset} AS INTEGER) FROM {_PROJECTION}"
                    self.read_up_to = dict(database.execute(query))

    def marks(self, rollout: str) -> list[Mark]:
        return [
            Mark(self.path, of.table, _key(rollout, **{of.key: id}), of.offset, at, n + of.after)
            for of in (_TURN_START, _TURN_END, _NEXT)
            for id, at, n in self._select(rollout, of.table, of.key, of.offset, of.ordinal)
            if isinstance(at, int) and isinstance(n, int)
        ]

    def items(self, rollout: str) -> dict[int, str]:
        """Each prompt, answer and call as JSON, by the ordinal of the record that it came from."""
        rows = self._select(rollout, _ITEMS, "rollout_ordinal", "item_json")
        return {n: item for n, item in rows if isinstance(n, int) and isinstance(item, str)}

    def forget(self, plan: Plan, rollout: str, *, refillable: bool = True) -> None:
        """Have Codex read a rollout afresh. Unless they are `refillable`, `undo` keeps the rows."""
        remove = plan.clear_rows if refillable else plan.delete_rows
        for table in self._columns:
            remove(self.path, table, _key(rollout))

    def rewind(self, plan: Plan, rollout: str, end: int) -> None:
        """Take out what came from the ordinal `end` on, which Codex will give to new records."""
        gone = set()
        for n, id in self._select(rollout, _ITEMS, "rollout_ordinal", "item_id"):
            if isinstance(n, int) and n >= end:
                gone.add(id)
                plan.delete_rows(self.path, _ITEMS, _key(rollout, rollout_ordinal=n))
        for pointer in ("first_user_item_id", "final_agent_item_id"):
            for turn, id in self._select(rollout, _TURNS, "turn_id", pointer):
                if id in gone:
                    key = _key(rollout, turn_id=turn)
                    plan.update_rows(self.path, _TURNS, key, {pointer: None})
        for mark in self.marks(rollout):
            if mark.column == _TURN_START.offset and mark.ordinal >= end:
                plan.delete_rows(self.path, _TURNS, mark.key)
            for of in (_TURN_END, _NEXT):
                if mark.column == of.offset and mark.ordinal > end:
                    plan.update_rows(self.path, of.table, mark.key, {of.ordinal: end - of.after})

    def _select(self, rollout: str, table: str, *columns: str) -> list[tuple[Value, ...]]:
        """Nothing if this version of the cache lacks one of the columns."""
        thread = rollout_id(rollout)
        if thread not in self.read_up_to or not self._columns.get(table, set()) >= {*columns}:
            return []
        with open_read_only(self.path, tables=(table,)) as database:
            query = f"SELECT {', '.join(columns)} FROM {table} WHERE thread_id = ?"
            return database.execute(query, (thread,)).fetchall()


def _key(rollout: str, **columns: Value) -> dict[str, Value]:
    return {"thread_id": rollout_id(rollout), **columns}
