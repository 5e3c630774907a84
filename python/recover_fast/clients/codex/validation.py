"""The rules that Codex and its API hold a rollout's records to."""

from collections.abc import Iterator

from msgspec import UNSET, Struct

from recover_fast.clients.codex import CodexFacts
from recover_fast.clients.codex.problems import CALL_TYPES, FOREIGN_PARTS, OUTPUT_TYPES
from recover_fast.clients.common.violations import Fingerprint, Flaw, Violation
from recover_fast.clients.reading import ReadContext
from recover_fast.system.settings import Settings

_SHOWN = tuple(
    f"payload.item.{name}"
    for name in (
        "aggregated_output",
        "content[].text",
        "content[].image_url",
        "result.content[].text",
        "summary_text[]",
    )
)
"""The screen's copies of what the model gets."""
_ORPHAN = "Resume leaves this result out: it answers no call."
_UNANSWERED = "This call has no result, so resume tells the model that it was aborted."


class _Part(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    image_url: str | None = None


class _Payload(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    role: str | None = None
    content: list[_Part] | str | None = None
    summary: list[_Part] | str | None = None
    name: str | None = None
    call_id: str | None = None
    arguments: object = UNSET
    input: object = None
    output: list[_Part] | dict[str, object] | str | None = None
    replacement_history: "list[_Payload] | None" = None


class _Record(Struct, gc=False):
    type: str | None = None
    payload: _Payload | None = None


def field_violations(path: str, context: ReadContext) -> Iterator[Violation]:
    """Of any rollout: the fields that the client or the API cannot use, and calls left unpaired."""
    return _violations(path, None, context, None)


def read_back(
    path: str, thread_id: str, entries: Fingerprint, settings: Settings
) -> Iterator[Violation]:
    """Of a rollout that we wrote: those, and any fault in its header."""
    return _violations(path, thread_id, ReadContext(settings), entries)


def _violations(
    path: str, thread_id: str | None, context: ReadContext, entries: Fingerprint | None
) -> Iterator[Violation]:
    waiting: dict[str | None, int] = {}
    has_header = False
    for number, record in context.records(path, _Record, CodexFacts, unread=_SHOWN):
        payload = record.payload
        if payload is None or record.type == "event_msg":
            continue
        flaws: list[Flaw] = []
        if record.type == "response_item":
            flaws += _item_flaws(payload)
            if payload.type in CALL_TYPES:
                waiting[payload.call_id] = number + 1
            elif payload.type in OUTPUT_TYPES and not waiting.pop(payload.call_id, None):
                flaws.append(("orphan_tool_result", "/payload/call_id", _ORPHAN))
        elif record.type == "session_meta" and thread_id and not has_header:
            has_header = True
            flaws += _header_flaws(payload, number, thread_id)
        if entries is not None:
            _add_entries(entries, payload)
        for code, pointer, text in flaws:
            yield Violation(code, number + 1, pointer, text)
    for number in waiting.values():
        yield Violation("unanswered_tool_call", number, "/payload/call_id", _UNANSWERED)


def _header_flaws(header: _Payload, number: int, thread_id: str) -> Iterator[Flaw]:
    if number:
        yield "codex_header_not_first", "/type", "The header is not the first record."
    if (header.id or "").lower() != thread_id:
        yield "codex_id_mismatch", "/payload/id", "The header's id is not that in the file's name."


def _item_flaws(item: _Payload) -> Iterator[Flaw]:
    if item.type == "message" and isinstance(item.content, list):
        for index, part in enumerate(item.content):
            if part.type is None or part.type in FOREIGN_PARTS:
                pointer = f"/payload/content/{index}/type"
                yield (
                    "codex_unknown_content",
                    pointer,
                    "Resume drops this message: Codex does not know this part.",
                )
    elif item.type in ("function_call", "custom_tool_call"):
        if not item.name:
            yield "tool_name_empty", "/payload/name", "The API refuses a call with no name."
        if item.type == "function_call" and not isinstance(item.arguments, str):
            text = "Resume drops this call: its arguments are not a string."
            yield "codex_arguments_not_string", "/payload/arguments", text


def _add_entries(entries: Fingerprint, item: _Payload) -> None:
    if item.type in CALL_TYPES:
        text = item.arguments if item.input is None else item.input
        entries.add(item.call_id, item.name, text)
    elif item.role or item.call_id:
        entries.add(item.role or item.call_id)
    parts = item.content or item.summary or item.output
    if isinstance(parts, list):
        for part in parts:
            entries.add(part.text or part.image_url)
    elif parts is not None:
        entries.add(parts)
    for kept in item.replacement_history or ():
        _add_entries(entries, kept)
