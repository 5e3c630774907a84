"""The second half of a restore: rows and index entries, so that the client lists the session."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from msgspec import structs

from recover_fast.clients.common import merging
from recover_fast.clients.common.extracts import Entry, Piece, Row
from recover_fast.clients.common.places import Places
from recover_fast.clients.keeping import Keeper, Role, keeper_for
from recover_fast.model import Client
from recover_fast.sessions.vault.contents import Holdings
from recover_fast.sessions.vault.records import Format, Member, Record
from recover_fast.system.journal import Plan
from recover_fast.system.journal.usage import FileUsage
from recover_fast.system.settings import Settings
from recover_fast.system.text import plural

_PATH_FIELDS = ("rollout_path", "messages_path", "sessionFile")
_EDITOR_STATE = ".vscdb"


class Relisting:
    """Its plans raise OSError or ValueError. `written` is what the restore has put back so far."""

    def __init__(
        self,
        vault: Holdings,
        places: Places,
        settings: Settings,
        written: Mapping[str, list[Member]],
    ) -> None:
        self._vault, self._places, self._settings, self._written = vault, places, settings, written
        self._keepers: dict[Client, Keeper] = {}
        self._usage = FileUsage()
        self.touched: set[str] = set()
        """The sessions of which some rows or entries were missing."""

    def keeper(self, client: Client) -> Keeper:
        if client not in self._keepers:
            self._keepers[client] = keeper_for(client, self._settings, self._places)
        return self._keepers[client]

    def rows(self, records: list[Record]) -> Plan:
        plan = Plan("archive restore", f"the rows of {plural(len(records), 'session')}")
        by_path: dict[str, dict[str, list[Piece]]] = {}
        for record in records:
            for member in record.members:
                if member.format is not Format.ROWS:
                    continue
                stored = self._vault.pieces(member)
                if self.keeper(record.client).fill_in(plan, stored):
                    self.touched.add(record.stable_key)
                if pieces := self._pieces(record, member, stored):
                    path = self._places.path_of(member.place)
                    by_path.setdefault(path, {})[record.stable_key] = pieces
        for path, owners in by_path.items():
            if os.path.lexists(path):
                lacking = merging.add_missing(plan, path, owners)
                if lacking and path.endswith(_EDITOR_STATE) and self._usage.is_open(path):
                    raise ValueError(
                        f"{path} is open in its editor, which would overwrite the restored rows; "
                        "close the editor and restore again"
                    )
                self.touched.update(lacking)
            else:
                pieces = [piece for each in owners.values() for piece in each]
                plan.create(path, partial(list, [merging.new_file(path, pieces)]))
                self.touched.update(owners)
        return plan

    def enlistment(self, records: list[Record]) -> Plan:
        plan = Plan("archive restore", f"the listing of {plural(len(records), 'session')}")
        self._keepers.clear()  # What they remember is from before the restore.
        for record in records:
            if written := self._written[record.stable_key]:
                files = {self._places.path_of(member.place): member.role for member in written}
                self.keeper(record.client).enlist(plan, files)
        return plan

    def _pieces(self, record: Record, member: Member, pieces: list[Piece]) -> list[Piece]:
        path = self._places.path_of(member.place)
        is_needed = not os.path.lexists(path) and merging.is_database(pieces)
        if is_needed and not self.keeper(record.client).creates_databases:
            if member.role is Role.INDEX:
                return []  # The client fills a new index from the files.
            raise ValueError(
                f"{path} does not exist; start {record.client} once and restore again, "
                "or use --output"
            )
        if member.role is not Role.INDEX:
            return pieces
        paths = {_name(m.path): self._places.path_of(m.place) for m in record.members}
        return [_rebased(piece, paths) for piece in pieces]


def _rebased(piece: Piece, paths: dict[str, str]) -> Piece:
    """An index names files by absolute paths, which another home does not share."""

    def moved(fields: dict[str, Any]) -> dict[str, Any]:
        old = {name: fields[name] for name in _PATH_FIELDS if isinstance(fields.get(name), str)}
        new = {name: paths.get(_name(path), path) for name, path in old.items()}
        return fields | {name: path.removesuffix(".zst") for name, path in new.items()}

    if isinstance(piece, Row):
        return structs.replace(piece, cells=moved(piece.cells))
    if isinstance(piece, Entry) and isinstance(piece.value, dict):
        return structs.replace(piece, value=moved(piece.value))
    return piece


def _name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].removesuffix(".zst")
