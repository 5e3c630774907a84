"""Codex: `sessions/YYYY/MM/DD/rollout-<time>-<thread>.jsonl`, perhaps compressed."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

from recover_fast.clients.base import TITLE_CHARACTERS, ConfigKey, PlainLogAdapter, Variable
from recover_fast.model import Client, Kind, Reading, Session, Transcript
from recover_fast.system.folders import normal_remote
from recover_fast.system.folds import Facts, count, distinct, first, last, present, where
from recover_fast.system.home import Home
from recover_fast.system.settings import Settings
from recover_fast.system.times import moment

if TYPE_CHECKING:
    from recover_fast.clients.reading import Conversation, Inherited, ReadContext

ROLLOUT_NAME = re.compile(
    r"rollout-[0-9T-]{19}-(?P<thread>[0-9a-f-]{36})(?:_(?P<rollout>[0-9a-f-]{36}))?", re.IGNORECASE
)
FOLDERS = ("archived_sessions", "sessions")
HEADER = (where("type", "session_meta"),)
RESPONSE_ITEM = where("type", "response_item")
TOOL_CALL = where(
    "payload.type", "function_call", "custom_tool_call", "local_shell_call", "web_search_call"
)


class CodexFacts(Facts, frozen=True):
    record_marks = (("timestamp", "type", "payload"),)

    # A fork holds its parent's header too, so its own facts are those of the first.
    thread_id: Annotated[str | None, first("payload.id", when=HEADER)]
    subagent_id: Annotated[
        str | None, first("payload.id", when=(*HEADER, present("payload.source.subagent")))
    ]
    parent_id: Annotated[
        str | None,
        first(
            "payload.source.subagent.thread_spawn.parent_thread_id",
            "payload.parent_thread_id",
            when=HEADER,
        ),
    ]
    forked_from: Annotated[str | None, first("payload.forked_from_id", when=HEADER)]
    branch: Annotated[str | None, first("payload.git.branch", when=HEADER)]
    remote: Annotated[str | None, first("payload.git.repository_url", when=HEADER)]
    commit: Annotated[str | None, first("payload.git.commit_hash", when=HEADER)]
    cwds: Annotated[
        tuple[str, ...],
        distinct("payload.cwd", when=(where("type", "session_meta", "turn_context"),)),
    ]
    first_time: Annotated[str | None, first("timestamp")]
    last_time: Annotated[str | None, last("timestamp")]
    tool_calls: Annotated[int, count(RESPONSE_ITEM, TOOL_CALL)]
    legacy_prompt: Annotated[
        str | None,
        first("payload.message", when=(where("payload.type", "user_message"),)).cut_at(
            TITLE_CHARACTERS
        ),
    ]
    prompt: Annotated[
        str | None,
        first(
            "payload.item.content[].text", when=(where("payload.item.type", "UserMessage"),)
        ).cut_at(TITLE_CHARACTERS),
    ]


def rollout_id(path: str) -> str | None:
    """What a fork calls this file: its thread's id, or for a continuation its own."""
    named = ROLLOUT_NAME.match(os.path.basename(path))
    return (named["rollout"] or named["thread"]).lower() if named else None


def own_home(home: Home) -> str:
    return home.folder(".codex", "CODEX_HOME")


def home_of(path: str) -> str | None:
    """The Codex home in which a rollout lies."""
    for folder in FOLDERS:
        home, marker, _ = path.rpartition(f"{os.sep}{folder}{os.sep}")
        if marker:
            return home
    return None


def is_archived(path: str) -> bool:
    return f"{os.sep}archived_sessions{os.sep}" in path


class Codex(PlainLogAdapter[CodexFacts]):
    client = Client.CODEX
    variables = (Variable("CODEX_HOME", ".codex"), Variable("CODEX_SQLITE_HOME"))
    config_keys = (
        # A thread's forks may be in either folder.
        ConfigKey("codex_sessions", ".codex/sessions", "sessions", FOLDERS[:1], moves_parent=True),
    )
    often_linked = (".codex/archived_sessions",)
    facts = CodexFacts
    has_prompt_history = True

    def roots(self, home: Home) -> list[str]:
        return [os.path.join(own_home(home), folder) for folder in FOLDERS]

    def claims(self, path: str) -> bool:
        name = path.rpartition(os.sep)[2]
        return name.startswith("rollout-") and name.endswith((".jsonl", ".jsonl.zst"))

    def session_in(self, path: str) -> str | None:
        named = ROLLOUT_NAME.match(path.rpartition(os.sep)[2])
        return named["thread"].lower() if named else None

    def preference(self, transcript: Transcript) -> int:
        """A revert goes on in a new file with a later id. A plain file wins over its `.zst`."""
        rollout = rollout_id(transcript.path)
        is_continuation = rollout is not None and rollout != transcript.session_id
        order = int(rollout.replace("-", "") or "0", 16) if rollout and is_continuation else 0
        return order * 2 + (not transcript.path.endswith(".zst"))

    def sessions(self, transcripts: Sequence[Transcript], settings: Settings) -> list[Session]:
        from recover_fast.clients.codex.names import with_names

        sessions = super().sessions(transcripts, settings)
        for session in sessions:
            if len(session.transcripts) > 1:  # The first prompt is in the oldest file.
                session.title = self.in_order(session)[0].title or session.title
        return with_names(sessions, settings)

    def in_order(self, session: Session) -> Sequence[Transcript]:
        return list({rollout_id(t.path): t for t in reversed(session.transcripts)}.values())

    def inherited(self, session: Session, settings: Settings) -> Iterable["Inherited"]:
        from recover_fast.clients.codex.inheriting import inherited

        return inherited([transcript.path for transcript in self.in_order(session)], settings)

    def read(self, session: Session, context: "ReadContext") -> "Conversation":
        from recover_fast.clients.codex.reader import read

        return read([transcript.path for transcript in self.in_order(session)], context)

    def identify(self, path: str, reading: Reading, facts: CodexFacts) -> Transcript:
        thread_id = self.session_in(path) or facts.thread_id
        is_subagent = thread_id is not None and facts.subagent_id == thread_id
        return Transcript(
            path,
            self.client,
            Kind.SUBAGENT if is_subagent else Kind.MAIN if thread_id else Kind.OTHER,
            reading,
            thread_id,
            None,
            facts.cwds,
            facts.tool_calls,
            moment(facts.first_time),
            moment(facts.last_time),
            facts.branch,
            facts.legacy_prompt or facts.prompt,
            parent_id=facts.parent_id if is_subagent else None,
            forked_from=facts.forked_from,
            archived=is_archived(path),
            remote=facts.remote and normal_remote(facts.remote),
            commit=facts.commit,
        )
