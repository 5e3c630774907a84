"""An invented home and project, small enough to read."""

import json
import os
from collections.abc import Iterator
from typing import Any

from recover_fast.clients.claude_code.places import project_folder_name

MAIN = "5b1f0c52-7d3e-4a86-9c41-2e8a6f0d7b13"
CODEX_THREAD = "019b7a10-42c8-7e55-8d20-6f3b9a1c4e77"
_OTHER_MAIN = "c94e27a8-1b60-4f3d-a572-08d5e3b6f9c4"
_AGENT = "a71c3e9"
_CALL = "toolu_sample_0001"

PROJECT_FILES = {
    "README.md": "# Tide tables\n\nPrints the day's high and low water for a harbour.\n",
    "tides.py": "def next_high(heights):\n    return max(heights, key=heights.get)\n",
}

Record = dict[str, Any]


def home_files(project: str) -> dict[str, bytes]:
    """Two Claude Code sessions, a subagent and a Codex thread. One is another project's."""
    elsewhere = os.path.join(os.path.dirname(project), "deleted-blog")
    call = {
        "type": "tool_use",
        "id": _CALL,
        "name": "Agent",
        "input": {"prompt": "Find time bugs."},
    }
    result = {"type": "tool_result", "tool_use_id": _CALL, "content": "Local times repeat."}
    main = ("High water is an hour off in October.", [call], [result], "I will keep times in UTC.")
    subagent = f"{_bucket(project)}/{MAIN}/subagents/agent-{_AGENT}"
    rollout = f".codex/sessions/2026/01/02/rollout-2026-01-02T10-00-00-{CODEX_THREAD}.jsonl"
    files = {
        f"{_bucket(project)}/{MAIN}.jsonl": _claude(MAIN, project, main),
        f"{subagent}.jsonl": _claude(
            MAIN, project, ("Find time bugs.", "Local times repeat."), _AGENT
        ),
        f"{subagent}.meta.json": iter([{"agentType": "general-purpose", "toolUseId": _CALL}]),
        f"{_bucket(elsewhere)}/{_OTHER_MAIN}.jsonl": _claude(
            _OTHER_MAIN, elsewhere, ("Suggest a title.", "Notes from the quay.")
        ),
        rollout: _codex(project, "Which harbours do we cover?", "Only Falmouth so far."),
    }
    return {
        name: "".join(
            json.dumps(record, separators=(",", ":")) + "\n" for record in records
        ).encode()
        for name, records in files.items()
    }


def annotations() -> bytes:
    """What the sample project's owner would write after reading the first bundle."""
    approved = {"human_reviewed": True, "share_approved": True}
    owned = {
        "content_project": "this-project",
        "mapping_status": "confirmed",
        "confidence": "verified",
    }
    decision = {
        "summary": "Times are kept in UTC, and made local only for display.",
        "status": "active",
        "confidence": "verified",
        "current_artifact_corroborated": True,
    }
    continuation = {"objective": "Add a second harbour.", "next_steps": ["Test the clock change."]}
    document = {
        "schema_version": "1.0",
        "sessions_by_id": dict.fromkeys((MAIN, CODEX_THREAD), approved | owned),
        "decisions": [approved | decision],
        "continuation": approved | continuation,
    }
    return f"{json.dumps(document, indent=2)}\n".encode()


def _bucket(cwd: str) -> str:
    return f".claude/projects/{project_folder_name(cwd)}"


def _claude(
    session: str, cwd: str, turns: tuple[str | list[Any], ...], agent: str | None = None
) -> Iterator[Record]:
    parent = None
    for number, turn in enumerate(turns):
        role = "assistant" if number % 2 else "user"
        uuid = f"{session[:24]}{agent or '0':0>8}{number:04}"
        content = [{"type": "text", "text": turn}] if isinstance(turn, str) else turn
        yield {
            "parentUuid": parent,
            "isSidechain": agent is not None,
            **({"agentId": agent} if agent else {}),
            "cwd": cwd,
            "sessionId": session,
            "gitBranch": "main",
            "type": role,
            "message": {"role": role, "content": content},
            "uuid": uuid,
            "timestamp": f"2026-01-02T09:00:{number:02}.000Z",
        }
        parent = uuid


def _codex(cwd: str, question: str, answer: str) -> Iterator[Record]:
    time = "2026-01-02T10:00:00.000Z"

    def message(role: str, kind: str, text: str) -> Record:
        return {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}

    for kind, payload in (
        ("session_meta", {"id": CODEX_THREAD, "timestamp": time, "cwd": cwd, "source": "cli"}),
        ("response_item", message("user", "input_text", question)),
        ("event_msg", {"type": "user_message", "message": question}),
        ("event_msg", {"type": "agent_message", "message": answer}),
        ("response_item", message("assistant", "output_text", answer)),
    ):
        yield {"timestamp": time, "type": kind, "payload": payload}
