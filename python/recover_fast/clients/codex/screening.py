"""What the scanner collects so that only a rollout which may be faulty is read record by record."""

from typing import Annotated

from recover_fast.clients.codex import HEADER, RESPONSE_ITEM
from recover_fast.clients.codex.headers import PAGINATED, HeaderFacts
from recover_fast.clients.codex.problems import (
    CALL_TYPES,
    FOREIGN_PARTS,
    HEADER_FIELDS,
    OUTPUT_TYPES,
)
from recover_fast.system.audits import Links, irregular, links, setbacks, weight
from recover_fast.system.folds import Expect, count, first, ids, last, present, starts_with, where

_OUTPUT = where("payload.type", *OUTPUT_TYPES)


class CodexScreen(HeaderFacts, frozen=True):
    irregular: Annotated[int, irregular()]
    first_type: Annotated[str | None, first("type")]
    untyped: Annotated[int, count(~present("type"))]
    untimed: Annotated[int, count(~present("timestamp"))]
    headers: Annotated[int, count(*HEADER)]
    whole_headers: Annotated[
        int,
        count(
            *HEADER,
            *(present(f"payload.{key}") for key in ("id", *HEADER_FIELDS)),
        ),
    ]
    unnumbered: Annotated[int, count(~present("ordinal"))]
    setbacks: Annotated[int, setbacks("ordinal")]
    last_cwd: Annotated[
        str | None, last("payload.cwd", when=(where("type", "turn_context", "session_meta"),))
    ]
    first_ordinal: Annotated[int | None, first("ordinal", expect=Expect.INTEGER)]
    answers: Annotated[int, count(where("payload.role", "assistant"), RESPONSE_ITEM)]
    encrypted: Annotated[int, count(present("payload.encrypted_content"))]
    foreign_parts: Annotated[int, count(where("payload.content[].type", *FOREIGN_PARTS))]
    bare_arguments: Annotated[
        int, count(where("payload.type", "function_call"), ~starts_with("payload.arguments", "{"))
    ]
    untyped_parts: Annotated[
        int,
        count(
            ~present("payload.content[].type"),
            where("payload.type", "message"),
            RESPONSE_ITEM,
        ),
    ]
    nameless_calls: Annotated[
        int,
        count(where("payload.type", "function_call", "custom_tool_call"), ~present("payload.name")),
    ]
    calls: Annotated[
        Links,
        links(
            ids("payload.call_id", when=(where("payload.type", *CALL_TYPES),)),
            ids("payload.call_id", when=(_OUTPUT,)),
        ),
    ]
    compacted_bytes: Annotated[int, weight(where("type", "compacted"))]
    message_bytes: Annotated[int, weight(where("payload.role", "user"))]
    output_bytes: Annotated[int, weight(_OUTPUT)]
    event_bytes: Annotated[int, weight(where("type", "event_msg"))]

    def is_suspect(self, thread_id: str | None) -> bool:
        return bool(
            self.irregular
            or self.first_type != "session_meta"
            or self.untyped
            or self.untimed
            or self.foreign_parts
            or self.bare_arguments
            or self.untyped_parts
            or self.nameless_calls
            or self.calls.unknown
            or self.calls.unreferenced
            or self.whole_headers < self.headers
            or (self.thread_id or "").lower() != thread_id
            or (self.history_mode == PAGINATED and (self.unnumbered or self.setbacks))
        )

    @property
    def is_paginated(self) -> bool:
        has_header = self.first_type == "session_meta"
        return self.history_mode == PAGINATED or (not has_header and self.first_ordinal is not None)

    @property
    def bytes_by_cause(self) -> dict[str, int]:
        return {
            "history repeated by compactions": self.compacted_bytes,
            "prompts and their images": self.message_bytes,
            "tool results": self.output_bytes,
            "display events": self.event_bytes,
        }
