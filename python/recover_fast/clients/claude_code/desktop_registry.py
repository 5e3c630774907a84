"""The desktop app's registry. The app lists only the sessions that have an entry in it."""

import contextlib
import os
from datetime import datetime

import msgspec
from msgspec import Struct

from recover_fast.clients.claude_code.places import LOCAL_AGENT_FOLDER, metadata_roots
from recover_fast.system.files import names_in, read_regular, subfolders
from recover_fast.system.journal import Plan
from recover_fast.system.loose_json import load_json
from recover_fast.system.settings import Settings


class _Stored(Struct, rename="camel"):
    cli_session_id: str | None = None
    cwd: str | None = None
    origin_cwd: str | None = None


class Entry(Struct, frozen=True, kw_only=True):
    session_id: str
    cwd: str
    title: str
    model: str | None
    created_at: datetime
    updated_at: datetime
    prompts: int
    git_branch: str | None

    def encoded(self) -> bytes:
        created, updated = (int(t.timestamp() * 1000) for t in (self.created_at, self.updated_at))
        fields = {
            "sessionId": f"local_{self.session_id}",
            "cliSessionId": self.session_id,
            "cwd": self.cwd,
            "originCwd": self.cwd,
            "createdAt": created,
            "lastFocusedAt": updated,
            "lastActivityAt": updated,
            **({"model": self.model} if self.model else {}),
            "title": self.title,
            "titleSource": "auto",
            "isArchived": False,
            "completedTurns": self.prompts,
            "writtenBranches": [self.git_branch]
            if self.git_branch not in (None, "", "HEAD")
            else [],
            "permissionMode": "default",
            "remoteMcpServersConfig": [],
            "alwaysAllowedReasons": [],
            "sessionPermissionUpdates": [],
        }
        return msgspec.json.encode(fields)


class DesktopRegistry:
    def __init__(self, settings: Settings) -> None:
        self.session_ids: set[str] = set()
        self.workspaces: dict[str, str] = {}
        """For each project folder that the app knows, where its entries are."""
        roots = (r for r in metadata_roots(settings.home) if not r.endswith(LOCAL_AGENT_FOLDER))
        accounts = (account for root in roots for account in subfolders(root))
        for workspace in (folder for account in accounts for folder in subfolders(account)):
            for name in names_in(workspace):
                if name.startswith("local_") and name.endswith(".json"):
                    self._read(workspace, name, settings.recovery_limits.metadata_file_bytes)

    def _read(self, workspace: str, name: str, limit: int) -> None:
        self.session_ids.add(name.removeprefix("local_").removesuffix(".json"))
        with contextlib.suppress(OSError, ValueError):
            stored = load_json(read_regular(os.path.join(workspace, name), limit).data, _Stored)
            self.session_ids.add(stored.cli_session_id)
            for cwd in filter(None, (stored.cwd, stored.origin_cwd)):
                self.workspaces.setdefault(cwd, workspace)

    def lacks(self, session_id: str, cwd: str) -> bool:
        """Whether the app knows this project, but not this session of it."""
        return cwd in self.workspaces and session_id not in self.session_ids

    def register(self, plan: Plan, entry: Entry) -> None:
        """For a session that it `lacks`. The entry grants no permission."""
        plan.create(self.path_of(entry.session_id, entry.cwd), lambda: [entry.encoded()])

    def path_of(self, session_id: str, cwd: str) -> str:
        return os.path.join(self.workspaces[cwd], f"local_{session_id}.json")
