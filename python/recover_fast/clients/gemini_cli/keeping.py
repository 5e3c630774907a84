"""A Gemini CLI session: its files, its subagents', their cut outputs, and the project's marker."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta

from recover_fast.clients.common.extracts import Index
from recover_fast.clients.gemini_cli import GeminiCli, places
from recover_fast.clients.keeping import GLOBAL, Keeper, Parcel, Role
from recover_fast.model import Client, Transcript
from recover_fast.system.documents import compact_json
from recover_fast.system.editing import with_fields
from recover_fast.system.files import current_stamp, names_in, read_regular, subfolders
from recover_fast.system.journal import Plan

_PROJECTS = Index(within=("projects",))
_SAVED = re.compile(r"logs\.json|checkpoint-.*\.json")
_SHORTEST_RETENTION = timedelta(days=1)


class GeminiKeeper(Keeper):
    def owner(self, transcript: Transcript) -> tuple[str | None, str]:
        project = os.path.basename(places.project_folder(transcript.path) or "")
        return project or None, places.parent_id(transcript.path) or super().owner(transcript)[1]

    def fill(self, parcel: Parcel, transcript: Transcript) -> None:
        super().fill(parcel, transcript)
        if places.parent_id(transcript.path):
            parcel.folders.add(os.path.dirname(transcript.path))
        for output in places.saved_outputs(transcript.path).values():
            parcel.add_folder(os.path.dirname(output))
        if files := places.project_files(transcript.path):
            parcel.add_if_there(files[0], Role.META, deletable=False)
            parcel.add_entries(files[1], _PROJECTS, transcript.cwd or "")

    def others(self) -> Iterator[Parcel]:
        """Each project's saved chats and typed prompts."""
        for folder in subfolders(self.places.path_of(".gemini/tmp")):
            parcel = Parcel(Client.GEMINI_CLI, GLOBAL, os.path.basename(folder))
            for name in filter(_SAVED.fullmatch, names_in(folder)):
                parcel.add_if_there(os.path.join(folder, name), Role.HISTORY, deletable=False)
            yield parcel

    def is_enlisted_copy(self, path: str, archived: Iterable[bytes]) -> bool:
        if not path.endswith(".json"):
            return False
        try:
            here = read_regular(path, self.settings.limits.line_bytes).data
            return _dated(here, "") == _dated(b"".join(archived), "")
        except (OSError, ValueError, RecursionError):
            return False

    def enlist(self, plan: Plan, files: Mapping[str, Role]) -> None:
        """The clean-up goes by `lastUpdated`, whatever the file's own time."""
        now = datetime.now(UTC)
        time = now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        paths = [path for path, role in files.items() if role is Role.MAIN]
        for transcript in GeminiCli().describe(paths, self.settings):
            path = transcript.path
            if transcript.updated_at and now - transcript.updated_at < _SHORTEST_RETENTION:
                continue
            if path.endswith(".jsonl"):
                record = compact_json({"$set": {"lastUpdated": time}})
                plan.append(path, record, current_stamp(path))
            elif f"{path}l" not in paths:  # Else the log has taken its place.
                self._redate(plan, path, time)

    def _redate(self, plan: Plan, path: str, time: str) -> None:
        try:
            read = read_regular(path, self.settings.limits.line_bytes)
            plan.rewrite(path, read.stamp, [_dated(read.data, time)].copy)
        except (OSError, ValueError, RecursionError):
            self.settings.warn(f"{path} cannot be given a new date, so Gemini CLI may delete it.")


def _dated(document: bytes, time: str) -> bytes:
    return with_fields(document.removeprefix(codecs.BOM_UTF8), lastUpdated=time)


KEEPER = GeminiKeeper
