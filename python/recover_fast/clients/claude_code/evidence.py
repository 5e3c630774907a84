"""Claude Code transcripts as evidence. Here a file's place and its content must agree."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated

from msgspec.structs import replace

from recover_fast.clients.claude_code import NOT_REQUEST_LOG, TOOL_USE, ClaudeCode, ClaudeFacts
from recover_fast.clients.claude_code.sidecar import read_sidecar
from recover_fast.clients.evidence import (
    Category,
    Details,
    Evidence,
    Examiner,
    Root,
    Sidecar,
    SourceKind,
    event_counts,
    reread,
    without_zeros,
)
from recover_fast.model import Kind, Reading, Session
from recover_fast.system.folds import count, ids, tally, where
from recover_fast.system.native import scan_files
from recover_fast.system.settings import Settings

_ROLES = ("user", "assistant", "system")
_RECORD_TYPES = (
    *_ROLES,
    *("attachment", "last-prompt", "custom-title", "ai-title", "mode"),
    *("queue-operation", "frame-link"),
)
_CALL_ID = ("toolUseId", "tool_use_id")
_CALL_RECORD = where("type", "tool_use")
_TOOL_RESULT = where("message.content[].type", "tool_result")
_BY_ROOT = {
    SourceKind.LOCAL_AGENT: Category.LOCAL_AGENT_OUTPUT,
    SourceKind.AUXILIARY: Category.OBSERVATIONS,
}
_TOOL_FOLDERS = frozenset({"tool-results", "tool_results", "tasks"})
_CACHE_FOLDERS = frozenset({"metrics", "cache", "caches"})
_ADAPTER = ClaudeCode()


class _DetailedFacts(ClaudeFacts, frozen=True):
    record_types: Annotated[dict[str, int], tally("type")]
    other_roles: Annotated[
        dict[str, int], tally("message.role", when=(~where("type", *_ROLES), NOT_REQUEST_LOG))
    ]
    tool_results: Annotated[int, count(_TOOL_RESULT, NOT_REQUEST_LOG)]
    call_blocks: Annotated[
        tuple[str, ...], ids("message.content[].id", when=(TOOL_USE, NOT_REQUEST_LOG))
    ]
    call_records: Annotated[tuple[str, ...], ids(*_CALL_ID, when=(_CALL_RECORD,))]
    answered_calls: Annotated[
        tuple[str, ...], ids("message.content[].tool_use_id", when=(_TOOL_RESULT, NOT_REQUEST_LOG))
    ]
    mentioned_calls: Annotated[
        tuple[str, ...], ids(*_CALL_ID, when=(~_CALL_RECORD, NOT_REQUEST_LOG))
    ]


class ClaudeExaminer(Examiner):
    def survey(self, files: Mapping[str, Root], settings: Settings) -> list[Evidence]:
        summaries = scan_files(list(files), ClaudeFacts, settings)
        return [
            _classified(path, root, reading, facts)
            for (path, root), (reading, facts) in zip(files.items(), summaries, strict=True)
        ]

    def examine(
        self, items: Sequence[Evidence], pattern: str, settings: Settings
    ) -> list[Evidence]:
        examined = []
        for item, reading, facts in reread(items, _DetailedFacts, pattern, settings):
            path = item.transcript.path
            evidence = _classified(path, item.root, reading, facts)
            is_subagent = evidence.category is Category.SUBAGENT
            sidecar = read_sidecar(path, settings) if is_subagent else None
            examined.append(replace(evidence, details=_details(facts, reading.records, sidecar)))
        return examined

    def spawners(self, sessions: Sequence[Session], settings: Settings) -> dict[str, str]:
        subagents = [session for session in sessions if session.kind is Kind.SUBAGENT]
        known = {session.id for session in subagents}
        parents = {s.id: read_sidecar(s.path, settings).parent_agent_id for s in subagents}
        return {id: parent for id, parent in parents.items() if parent and parent in known - {id}}


def _classified(path: str, root: Root, reading: Reading, facts: ClaudeFacts) -> Evidence:
    transcript = _ADAPTER.identify(path, reading, facts)
    *folders, name = path[len(root.path) :].lstrip(os.sep).split(os.sep)
    stem = name.removesuffix(".jsonl")
    category = _BY_ROOT.get(root.kind) or _category(folders, stem, reading, facts)
    session_ids = facts.session_ids
    if category is Category.MAIN and not session_ids:  # An empty session is known by its name.
        session_ids = (stem,)
        transcript = replace(transcript, kind=Kind.MAIN, session_id=stem)
    return Evidence(
        transcript,
        root,
        category,
        session_ids,
        transcript.cwds + facts.origin_cwds,
        main_session_id=session_ids[0] if category is Category.SUBAGENT else None,
        bucket=f"{root.path}{os.sep}{folders[0]}" if folders else None,
    )


def _category(folders: list[str], stem: str, reading: Reading, facts: ClaudeFacts) -> Category:
    lowered = [folder.lower() for folder in folders]
    if "subagents" in lowered or stem.startswith("agent-"):
        return (
            Category.SUBAGENT if _is_subagent(folders, lowered, stem, facts) else Category.UNKNOWN
        )
    if not _TOOL_FOLDERS.isdisjoint(lowered):
        return Category.TOOL_RESULT_OR_TASK
    if not _CACHE_FOLDERS.isdisjoint(lowered):
        return Category.METRICS_OR_CACHE
    is_empty = not reading.lines and reading.faults is None
    is_main = facts.last_session_id == stem and False in facts.sidechain
    if len(folders) == 1 and (is_empty or (is_main and facts.main_chain_agent is None)):
        return Category.MAIN
    return Category.UNKNOWN


def _is_subagent(folders: list[str], lowered: list[str], stem: str, facts: ClaudeFacts) -> bool:
    if facts.sidechain != (True,) or len(facts.session_ids) != 1 or len(facts.agent_ids) != 1:
        return False
    if stem not in (facts.agent_ids[0], f"agent-{facts.agent_ids[0]}"):
        return False
    if "subagents" not in lowered:
        return len(folders) == 1  # Claude Code 2.0 kept them beside their main.
    return (facts.session_ids[0], "subagents") in zip(folders, lowered[1:], strict=False)


def _details(facts: _DetailedFacts, records: int, sidecar: Sidecar | None) -> Details:
    types = facts.record_types
    messages = {role: types.get(role, 0) + facts.other_roles.get(role, 0) for role in _ROLES}
    messages["tool_use"] = facts.tool_calls + types.get("tool_use", 0)
    messages["tool_result"] = facts.tool_results + types.get("tool_result", 0)
    issued = facts.call_blocks + facts.call_records
    referenced: Sequence[str] = ()
    if sidecar is not None:
        mentioned = {*facts.mentioned_calls, *facts.answered_calls}.difference(issued)
        referenced = (sidecar.tool_use_id,) if sidecar.tool_use_id else tuple(mentioned)
    values = {
        "agent_ids": len(facts.agent_ids),
        "branches": len(facts.branches),
        "cwds": len(facts.cwds),
        "entrypoints": len(facts.entrypoints),
        "models": len(facts.models),
        "origin_cwds": len(facts.origin_cwds),
        "tool_ids": len(issued),
    }
    return Details(
        event_counts(types, _RECORD_TYPES, records),
        without_zeros(messages),
        values,
        bool(facts.models),
        issued,
        referenced,
        sidecar,
    )


EXAMINER = ClaudeExaminer
