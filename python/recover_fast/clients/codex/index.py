"""Codex's index, which decides what the picker shows."""

import contextlib
import os
from datetime import UTC, datetime

import msgspec
from msgspec import Struct, structs

from recover_fast.clients.codex import is_archived
from recover_fast.clients.codex.headers import HeaderFacts
from recover_fast.clients.codex.places import database_in
from recover_fast.system.files import read_regular
from recover_fast.system.journal import Plan, Value
from recover_fast.system.limits import MIB
from recover_fast.system.settings import Settings
from recover_fast.system.sqlite import open_read_only

DEFAULT_PROVIDER = "openai"


class Row(Struct, frozen=True, gc=False):
    """What the index says of a thread."""

    rollout_path: str
    preview: str | None
    """The picker leaves out a thread for which this is empty."""
    model_provider: str
    source: str
    archived: int

    def leads_to(self, path: str) -> bool:
        """Whether Codex finds the rollout that it knows as `path`, perhaps through a link."""
        own = self.rollout_path
        return own == path or ("\0" not in own and indexed_path(os.path.realpath(own)) == path)


class Thread(Struct, frozen=True, kw_only=True):
    """What it takes to have a thread listed."""

    id: str
    rollout_path: str
    cwd: str
    first_prompt: str
    created_at: datetime | None
    updated_at: datetime | None
    name: str | None = None
    source: str = "cli"
    model_provider: str = DEFAULT_PROVIDER
    history_mode: str = "legacy"
    cli_version: str = ""
    git_branch: str | None = None
    model: str | None = None
    """Without it Codex resumes under its default model, which may compact the thread at once."""

    def with_header(self, header: HeaderFacts) -> "Thread":
        return structs.replace(
            self,
            source=header.source or self.source,
            model_provider=header.provider or self.model_provider,
            history_mode=header.history_mode or self.history_mode,
            cli_version=header.cli_version or self.cli_version,
        )


def configured_provider(home: str) -> str:
    """The provider whose threads the picker shows. Nothing else of the config is used."""
    with contextlib.suppress(OSError, ValueError, RecursionError, AttributeError):
        data = read_regular(os.path.realpath(os.path.join(home, "config.toml")), MIB).data
        config = msgspec.toml.decode(data.decode("utf-8-sig"))
        profile = config.get("profiles", {}).get(str(config.get("profile")), {})
        return str(profile.get("model_provider") or config.get("model_provider", DEFAULT_PROVIDER))
    return DEFAULT_PROVIDER


class Index:
    """The thread index of one Codex home. Raises OSError or ValueError if it cannot be read.

    Without a database no step is planned: Codex fills a new one from the rollouts.
    """

    def __init__(self, home: str, settings: Settings) -> None:
        self.path = database_in(home, "state", settings)
        self.rows: dict[str, Row] = {}
        self.is_filled = False
        """Codex has finished its one pass over the rollouts, and will not look for more."""
        self._columns: frozenset[str] = frozenset()
        if self.path:
            self._read(self.path)

    def _read(self, path: str) -> None:
        with open_read_only(path, tables=("threads", "backfill_state")) as database:
            self._columns = columns = database.columns("threads")
            if not {"id", "rollout_path"} <= columns:
                raise ValueError("It has no table of threads")
            preview = next((c for c in ("preview", "first_user_message") if c in columns), "NULL")
            rest = (c if c in columns else "''" for c in ("model_provider", "source", "archived"))
            query = f"SELECT id, CAST(rollout_path AS TEXT), {preview}, {', '.join(rest)}"
            self.rows = {id: Row(*row) for id, *row in database.execute(f"{query} FROM threads")}
            self.is_filled = "status" not in database.columns("backfill_state") or all(
                status == "complete"
                for (status,) in database.execute("SELECT status FROM backfill_state")
            )

    def register(self, plan: Plan, thread: Thread) -> None:
        """Add the row of a thread that has none."""
        created = thread.created_at or thread.updated_at or datetime.now(UTC)
        updated = int((thread.updated_at or created).timestamp())
        archived = is_archived(thread.rollout_path)
        values: dict[str, Value] = {
            "rollout_path": indexed_path(thread.rollout_path),
            "created_at": int(created.timestamp()),
            "updated_at": updated,
            "source": thread.source,
            "model_provider": thread.model_provider,
            "cwd": thread.cwd,
            "title": thread.name or thread.first_prompt,
            "name": thread.name,
            "preview": thread.first_prompt,
            "first_user_message": thread.first_prompt,
            "history_mode": thread.history_mode,
            "cli_version": thread.cli_version,
            "git_branch": thread.git_branch,
            "model": thread.model,
            "archived": int(archived),
            "archived_at": updated if archived else None,
            # The narrowest rights: a row must never grant what the user did not.
            "sandbox_policy": '{"type":"read-only"}',
            "approval_mode": "on-request",
        }
        if self.path:
            plan.insert_row(self.path, "threads", {"id": thread.id}, self._known(values))

    def update(self, plan: Plan, thread_id: str, **values: Value) -> None:
        """Set those of the columns that this version of the index has, if the thread has a row."""
        if self.path and thread_id in self.rows and (known := self._known(values)):
            plan.update_rows(self.path, "threads", {"id": thread_id}, known)

    def _known(self, values: dict[str, Value]) -> dict[str, Value]:
        return {column: value for column, value in values.items() if column in self._columns}


def indexed_path(path: str) -> str:
    """The index goes on naming a rollout by its plain name once it is compressed."""
    return path.removesuffix(".zst")
