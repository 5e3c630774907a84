"""Claude Code: `projects/<folder>/<session>.jsonl`, with subagents in a folder beside it."""

import os
from typing import Annotated

from recover_fast.clients.base import FoldingAdapter
from recover_fast.model import Client, Kind, Reading, Transcript
from recover_fast.system.folds import Expect, Facts, count, distinct, first, last, where
from recover_fast.system.home import Home
from recover_fast.system.times import moment

SESSION_ID = ("sessionId", "session_id")
SIDECHAIN = ("isSidechain", "is_sidechain")
AGENT_ID = ("agentId", "agent_id")
TOOL_USE = where("message.content[].type", "tool_use")
NOT_REQUEST_LOG = ~where("type", "api-request-blob")
"""The request log repeats messages, tool calls and all."""


class ClaudeFacts(Facts, frozen=True):
    record_marks = (
        ("parentUuid", "uuid"),
        ("type", "sessionId"),
        ("type", "leafUuid"),
        ("type", "messageId"),
    )

    session_ids: Annotated[tuple[str, ...], distinct(*SESSION_ID)]
    last_session_id: Annotated[str | None, last(*SESSION_ID)]
    agent_ids: Annotated[tuple[str, ...], distinct(*AGENT_ID)]
    sidechain: Annotated[tuple[bool, ...], distinct(*SIDECHAIN, expect=Expect.BOOLEAN)]
    main_chain_agent: Annotated[str | None, first(*AGENT_ID, when=(where(SIDECHAIN, False),))]
    cwds: Annotated[tuple[str, ...], distinct("cwd")]
    origin_cwds: Annotated[tuple[str, ...], distinct("originCwd", "origin_cwd")]
    relocated_cwd: Annotated[str | None, last("relocatedCwd")]
    branches: Annotated[tuple[str, ...], distinct("gitBranch", "git_branch")]
    entrypoints: Annotated[tuple[str, ...], distinct("entrypoint")]
    models: Annotated[tuple[str, ...], distinct("message.model")]
    depths: Annotated[tuple[int, ...], distinct("spawnDepth", "spawn_depth", expect=Expect.INTEGER)]
    first_time: Annotated[str | int | None, first("timestamp", "createdAt", expect=Expect.TIME)]
    last_time: Annotated[str | int | None, last("timestamp", "createdAt", expect=Expect.TIME)]
    forked_from: Annotated[str | None, first("forkedFrom.sessionId")]
    tool_calls: Annotated[int, count(TOOL_USE, NOT_REQUEST_LOG)]


class ClaudeCode(FoldingAdapter[ClaudeFacts]):
    client = Client.CLAUDE_CODE
    facts = ClaudeFacts

    def roots(self, home: Home) -> list[str]:
        return [os.path.join(home.folder(".claude", "CLAUDE_CONFIG_DIR"), "projects")]

    def claims(self, path: str) -> bool:
        return path.endswith(".jsonl")

    def identify(self, path: str, reading: Reading, facts: ClaudeFacts) -> Transcript:
        """Goes by content, so that a file copied out of its folder is still what it was."""
        session_id = facts.last_session_id
        agent_id = None
        if False in facts.sidechain:
            kind = Kind.MAIN
        elif facts.agent_ids:
            kind, agent_id = Kind.SUBAGENT, facts.agent_ids[0]
        else:
            kind = Kind.OTHER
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
            forked_from=facts.forked_from,
        )
