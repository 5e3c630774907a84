"""The shapes of Codex's records.

A rollout holds two streams: `response_item` is what the model got, and `event_msg` what the user
saw. The conversation is read from the first; the second says which messages a person typed, and
how commands ended.
"""

from typing import Any

from msgspec import Struct

BOOKKEEPING_TYPES = frozenset(
    """
    session_meta turn_context world_state token_usage_record inter_agent_communication_metadata
    additional_tools configuration_update compaction compaction_summary ghost_snapshot
    """.split()  # noqa: SIM905
)

FAILURE_MARK = "[The tool call failed.]\n"
"""Starts a failed output in a migrated thread: the model's stream has no field for that."""
_INJECTED_STARTS = ("<", "# AGENTS.md instructions")


class Part(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    image_url: str | None = None


Parts = list[Part] | str | None


def texts_in(parts: Parts) -> list[str]:
    if isinstance(parts, str):
        return [parts]
    return [part.text for part in parts or () if part.text]


def typed_texts(parts: Parts) -> list[str]:
    """Without the tags that Codex puts around an attached image."""
    return [
        t for t in texts_in(parts) if t != "</image>" and not t.startswith(("<image ", "<image>"))
    ]


def looks_typed(text: str) -> bool:
    """Codex sends its own context in the user's role too."""
    return not text.lstrip().startswith(_INJECTED_STARTS)


class Item(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    content: Parts = None
    status: str | None = None
    command: Any = None
    cwd: str | None = None
    aggregated_output: str | None = None
    exit_code: int | None = None
    changes: Any = None


class Payload(Struct, gc=False):
    type: str | None = None
    role: str | None = None
    content: Parts = None
    summary: Parts = None
    message: Any = None
    name: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    item: Item | None = None
    cwd: Any = None


class Record(Payload, gc=False):
    """The earliest rollouts have no envelope: each line is a payload."""

    timestamp: str | float | None = None
    payload: Payload | None = None
