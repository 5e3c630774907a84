"""A Claude Code session: its transcript, the folder of the same name, and its file backups."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from recover_fast.clients.claude_code import UUID
from recover_fast.clients.claude_code.places import projects_root_of
from recover_fast.clients.keeping import ANY, GLOBAL, Keeper, Parcel, Role, stem
from recover_fast.model import Client, Kind, Transcript
from recover_fast.system.files import names_in, read_chunks
from recover_fast.system.journal.usage import process_is_running
from recover_fast.system.native import FileFilter, Query

GLOBALS = "claude-globals"

_ID = re.compile(UUID, re.IGNORECASE)
_OUTPUTS = b"tool-results"
_OWNER = re.compile(rf"({UUID})[/\\]+$".encode(), re.IGNORECASE)
_LOOK_BACK = 64


class ClaudeKeeper(Keeper):
    def owner(self, transcript: Transcript) -> tuple[str | None, str]:
        bucket, id = self._bucket_and_id(transcript)
        return os.path.basename(bucket), id

    def fill(self, parcel: Parcel, transcript: Transcript) -> None:
        bucket, id = self._bucket_and_id(transcript)
        if transcript.kind is Kind.OTHER:
            parcel.add(transcript.path, Role.EXTRA)
            return
        super().fill(parcel, transcript)
        # Outside a project's folder, a neighbour of the same name could be anything of the user's.
        is_in_project = os.path.dirname(bucket) == self._root and id.strip(".") and id != "memory"
        if (is_in_project and os.sep not in id) or _ID.fullmatch(id):
            parcel.add_folder(os.path.join(bucket, id), _role)
            parcel.add_folder(self.places.path_of(f".claude/file-history/{id}"))

    def others(self) -> Iterator[Parcel]:
        history = Parcel(Client.CLAUDE_CODE, GLOBAL, "history", GLOBALS)
        path = self.places.path_of(".claude/history.jsonl")
        history.add_if_there(path, Role.HISTORY, deletable=False)
        yield history
        folder = self.places.path_of(".claude/sessions")
        for name in names_in(folder):
            if name.endswith(".json") and stem(name).isdecimal():
                process = Parcel(Client.CLAUDE_CODE, GLOBAL, f"sessions-{stem(name)}", GLOBALS)
                process.add_if_there(os.path.join(folder, name), Role.META)
                process.is_open = process_is_running(int(stem(name)), None)
                yield process

    def add_needs(self, parcels: Sequence[Parcel]) -> None:
        """A fork's records go on naming large outputs in the folder of the original."""
        owners = {t.path: p for p in parcels for t in p.transcripts if t.kind is Kind.MAIN}
        query = Query(_OUTPUTS.decode(), regex=False, ignore_case=False)
        verdicts = FileFilter(query, self.settings).verdicts(list(owners))
        for (path, parcel), may_name_some in zip(owners.items(), verdicts, strict=True):
            try:
                parcel.needs.update(_output_owners(path) if may_name_some else ())
            except OSError:
                parcel.needs.add(ANY)

    @cached_property
    def _root(self) -> str:
        return self.places.path_of(".claude/projects")

    def _bucket_and_id(self, transcript: Transcript) -> tuple[str, str]:
        path, root = transcript.path, self._root
        if not path.startswith(root + os.sep):
            root = projects_root_of(path)
        *folders, name = path[len(root) :].lstrip(os.sep).split(os.sep)
        bucket = os.path.join(root, *folders[:1])
        if len(folders) > 1:
            return bucket, folders[1]
        is_flat_subagent = transcript.kind is Kind.SUBAGENT and transcript.session_id
        return bucket, (is_flat_subagent or stem(name))


def _role(path: str) -> Role:
    if f"{os.sep}subagents{os.sep}" not in path:
        return Role.EXTRA
    return {".jsonl": Role.SUBAGENT, ".json": Role.META}.get(os.path.splitext(path)[1], Role.EXTRA)


def _output_owners(path: str) -> Iterator[str]:
    text = b""
    for chunk in read_chunks(path, os.path.getsize(path)):
        text, at = text[-_LOOK_BACK:] + chunk, 0
        while (at := text.find(_OUTPUTS, at + 1)) > 0:
            if owner := _OWNER.search(text[max(at - _LOOK_BACK, 0) : at]):
                yield owner[1].decode()


KEEPER = ClaudeKeeper
