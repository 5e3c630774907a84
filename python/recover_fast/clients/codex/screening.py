"""What the scanner collects so that only a rollout which may be faulty is read record by record."""

from typing import Annotated

from recover_fast.clients.codex import HEADER, RESPONSE_ITEM, CodexFacts
from recover_fast.clients.codex.forks import BASE_ID, BASE_OFFSET, BASE_ORDINAL
from recover_fast.clients.codex.problems import FOREIGN_PARTS, HEADER_FIELDS
from recover_fast.system.audits import irregular, setbacks, weight
from recover_fast.system.folds import Expect, count, first, last, present, starts_with, where

PAGINATED = "paginated"
MODEL = last("payload.model", when=(where("type", "turn_context"),))
_OUTPUT = where("payload.type", "function_call_output", "custom_tool_call_output")


class CodexScreen(CodexFacts, frozen=True):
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
    history_mode: Annotated[str | None, first("payload.history_mode", when=HEADER)]
    unnumbered: Annotated[int, count(~present("ordinal"))]
    setbacks: Annotated[int, setbacks("ordinal")]
    source: Annotated[str | None, first("payload.source", when=HEADER)]
    provider: Annotated[str | None, first("payload.model_provider", when=HEADER)]
    model: Annotated[str | None, MODEL]
    cli_version: Annotated[str | None, first("payload.cli_version", when=HEADER)]
    last_cwd: Annotated[
        str | None, last("payload.cwd", when=(where("type", "turn_context", "session_meta"),))
    ]
    base: Annotated[str | None, BASE_ID]
    base_ordinal: Annotated[int | None, BASE_ORDINAL]
    base_offset: Annotated[int | None, BASE_OFFSET]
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
