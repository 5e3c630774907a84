"""Claude Code: `projects/<folder>/<session>.jsonl`, with subagents in a folder beside it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from recover_fast.clients.base import TITLE_CHARACTERS, ConfigKey, PlainLogAdapter, Variable
from recover_fast.model import Client, Kind, Reading, Session, Transcript
from recover_fast.system.files import walk
from recover_fast.system.folds import (
    Expect,
    Facts,
    count,
    distinct,
    first,
    last,
    starts_with,
    where,
)
from recover_fast.system.home import Home
from recover_fast.system.settings import Settings
from recover_fast.system.times import moment

if TYPE_CHECKING:
    from recover_fast.clients.reading import Conversation, ReadContext

SESSION_ID = ("sessionId", "session_id")
SIDECHAIN = ("isSidechain", "is_sidechain")
AGENT_ID = ("agentId", "agent_id")
TOOL_USE = where("message.content[].type", "tool_use")
NOT_REQUEST_LOG = ~where("type", "api-request-blob")
"""The request log repeats messages, tool calls and all."""

_TEXT = ("message.content[].text", "message.content")
_IS_PROMPT = (
    where("type", "user"),
    ~where("isMeta", True),
    ~where("isCompactSummary", True),
    ~starts_with(_TEXT, "<", "[Request interrupted"),
)
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_FILE_NAME = rf"(?i)(?:agent-(?P<agent>\w[\w-]*)|(?P<session>{UUID}))\.jsonl"


class _ListedFacts(Facts, frozen=True):
    record_marks = (
        ("parentUuid", "uuid"),
        ("type", "sessionId"),
        ("type", "leafUuid"),
        ("type", "messageId"),
    )

    last_session_id: Annotated[str | None, last(*SESSION_ID)]
    agent_ids: Annotated[tuple[str, ...], distinct(*AGENT_ID)]
    sidechain: Annotated[tuple[bool, ...], distinct(*SIDECHAIN, expect=Expect.BOOLEAN)]
    cwds: Annotated[tuple[str, ...], distinct("cwd")]
    relocated_cwd: Annotated[str | None, last("relocatedCwd")]
    branches: Annotated[tuple[str, ...], distinct("gitBranch", "git_branch")]
    first_time: Annotated[str | int | None, first("timestamp", "createdAt", expect=Expect.TIME)]
    last_time: Annotated[str | int | None, last("timestamp", "createdAt", expect=Expect.TIME)]
    forked_from: Annotated[str | None, first("forkedFrom.sessionId")]
    tool_calls: Annotated[int, count(TOOL_USE, NOT_REQUEST_LOG)]
    first_uuid: Annotated[str | None, first("uuid").cut_at(64)]
    about_uuid: Annotated[str | None, first("leafUuid", "messageId").cut_at(1)]
    custom_title: Annotated[str | None, last("customTitle").cut_at(TITLE_CHARACTERS)]
    ai_title: Annotated[str | None, last("aiTitle").cut_at(TITLE_CHARACTERS)]
    summary: Annotated[
        str | None, last("summary", when=(where("type", "summary"),)).cut_at(TITLE_CHARACTERS)
    ]
    first_prompt: Annotated[str | None, first(*_TEXT, when=_IS_PROMPT).cut_at(TITLE_CHARACTERS)]


class ClaudeFacts(_ListedFacts, frozen=True):
    session_ids: Annotated[tuple[str, ...], distinct(*SESSION_ID)]
    main_chain_agent: Annotated[str | None, first(*AGENT_ID, when=(where(SIDECHAIN, False),))]
    origin_cwds: Annotated[tuple[str, ...], distinct("originCwd", "origin_cwd")]
    entrypoints: Annotated[tuple[str, ...], distinct("entrypoint")]
    models: Annotated[tuple[str, ...], distinct("message.model")]
    depths: Annotated[tuple[int, ...], distinct("spawnDepth", "spawn_depth", expect=Expect.INTEGER)]


def config_folder(home: Home) -> str:
    return home.folder(".claude", "CLAUDE_CONFIG_DIR")


class ClaudeCode(PlainLogAdapter[_ListedFacts]):
    client = Client.CLAUDE_CODE
    aliases = ("claude",)
    variables = (Variable("CLAUDE_CONFIG_DIR", ".claude"),)
    config_keys = (
        ConfigKey("claude_projects", ".claude/projects", "projects", moves_parent=True),
        ConfigKey("claude_sessions", ".claude/sessions"),
        ConfigKey("claude_history", ".claude/history.jsonl"),
    )
    often_linked = (".claude/file-history",)
    facts = _ListedFacts
    checked_facts = ClaudeFacts
    has_prompt_history = True
    is_placed_by_cwds = True

    def roots(self, home: Home) -> list[str]:
        return [os.path.join(config_folder(home), "projects")]

    def claims(self, path: str) -> bool:
        return path.endswith(".jsonl")

    def session_in(self, path: str) -> str | None:
        named = re.fullmatch(_FILE_NAME, path.rpartition(os.sep)[2])
        return (named["agent"] or named["session"]) if named else None

    def text_files(self, path: str) -> Sequence[str]:
        return next(self.text_files_of([path]))

    def text_files_of(self, paths: Iterable[str]) -> Iterator[Sequence[str]]:
        outputs: dict[str, Sequence[str]] = {}
        for path in paths:
            # A subagent's large outputs are kept with those of its main session.
            owner = path.removesuffix(".jsonl").rsplit(f"{os.sep}subagents{os.sep}", 1)[0]
            if owner not in outputs:
                folder = f"{owner}{os.sep}tool-results"
                outputs[owner] = list(walk(folder, [])) if os.access(folder, os.F_OK) else ()
            yield path, *outputs[owner]

    def sessions(self, transcripts: Sequence[Transcript], settings: Settings) -> list[Session]:
        from recover_fast.clients.claude_code.listing import complete

        return complete(super().sessions(transcripts, settings))

    def read(self, session: Session, context: "ReadContext") -> "Conversation":
        from recover_fast.clients.claude_code.reader import read

        return read(session, context)

    def identify(self, path: str, reading: Reading, facts: _ListedFacts) -> Transcript:
        kind, session_id, agent_id = _identity(path, reading, facts)
        cwds = facts.cwds
        if facts.relocated_cwd and facts.relocated_cwd not in cwds:
            cwds += (facts.relocated_cwd,)
        return Transcript(
            path,
            self.client,
            kind,
            reading,
            session_id,
            agent_id,
            cwds,
            facts.tool_calls,
            moment(facts.first_time),
            moment(facts.last_time),
            facts.branches[-1] if facts.branches else None,
            facts.custom_title or facts.ai_title or facts.summary or facts.first_prompt,
            None,
            facts.forked_from,
            False,
            facts.first_uuid,
        )


def _identity(
    path: str, reading: Reading, facts: _ListedFacts
) -> tuple[Kind, str | None, str | None]:
    """The kind, session id and agent id.

    The client goes by the file's name. Content decides for a file that was renamed.
    """
    session_id = facts.last_session_id
    has_main_chain = False in facts.sidechain
    if has_main_chain and path.endswith(f"{os.sep}{session_id}.jsonl"):
        return Kind.MAIN, session_id, None
    folder, name = os.path.split(path)
    named = re.fullmatch(_FILE_NAME, name)
    if not has_main_chain and (facts.agent_ids or (named and named["agent"])):
        owner, marker, _ = f"{folder}{os.sep}".rpartition(f"{os.sep}subagents{os.sep}")
        session_id = session_id or (os.path.basename(owner) if marker else None)
        agent_id = facts.agent_ids[0] if facts.agent_ids else named and named["agent"]
        return Kind.SUBAGENT, session_id, agent_id or None
    looks_native = session_id or facts.first_uuid or facts.about_uuid or not reading.records
    if named and named["session"] and (has_main_chain or looks_native):
        return Kind.MAIN, named["session"], None
    return (Kind.MAIN, session_id, None) if has_main_chain else (Kind.OTHER, None, None)
