"""OpenCode's records. One set of shapes covers every version, since their fields do not clash."""

from typing import Any

from msgspec import Raw, Struct, field

from recover_fast.clients.common.values import as_number


class Times(Struct, gc=False):
    created: Any = None
    updated: Any = None
    archived: Any = None


class Revert(Struct, gc=False):
    """Everything from this message on, or from this part of it, was undone."""

    message_id: str = field(name="messageID")
    part_id: str | None = field(default=None, name="partID")


class Info(Struct, gc=False):
    """A session's file, or its row."""

    directory: Any = None
    title: Any = None
    parent_id: Any = field(default=None, name="parentID")
    forked_from: Any = None
    time: Times | None = None
    revert: Revert | None = None


class Part(Struct, gc=False):
    type: Any = None
    id: Any = None
    text: Any = None
    synthetic: Any = False
    name: Any = None
    tool: Any = None
    call_id: Any = field(default=None, name="callID")
    state: Raw = Raw()
    """The bulk of a session, so it is decoded only when its events are wanted."""
    prompt: Any = None
    mime: Any = None
    url: Any = None


class ToolState(Struct, gc=False):
    status: Any = None
    input: Any = None
    output: Any = None
    content: Any = None
    error: Any = None
    metadata: Any = None
    structured: Any = None
    attachments: Any = None
    output_paths: Any = field(default=None, name="outputPaths")


class Message(Struct, gc=False):
    role: Any = None
    """In 2.x, the row's `type`."""
    id: Any = None
    time: Times | None = None
    parts: list[Part] = field(default_factory=list, name="content")
    text: Any = None
    files: Any = None
    summary: Any = None
    """In 1.x, true on the answer that is a compaction's summary. In 2.x, that summary."""
    error: Any = None
    path: Any = None
    command: Any = None
    output: Any = None
    exit: Any = None

    @property
    def created(self) -> float:
        return as_number(self.time.created) if self.time else 0
