"""What the scanner collects so that only a file which may be faulty is read record by record."""

import contextlib
import re
from typing import Annotated

from recover_fast.clients.claude_code import TOOL_USE, ClaudeFacts, problems
from recover_fast.system.audits import (
    Links,
    detours,
    irregular,
    is_array,
    is_object,
    is_word,
    links,
    longest_image_side,
    shorter_than,
    weight,
)
from recover_fast.system.files import read_chunks
from recover_fast.system.folds import count, first, ids, last, present, starts_with, where
from recover_fast.system.limits import LONGEST_IMAGE_SIDE

_BLOCK = "message.content[]"
_IN_RESULT = f"{_BLOCK}.content[]"
_ON_CHAIN = where("type", *problems.CHAIN_TYPES)
_COMPACTION = where("subtype", "compact_boundary")
_IS_ROOT = (present("uuid"), ~present("parentUuid"), ~_COMPACTION)
_THINKING = where(f"{_BLOCK}.type", "thinking")
_NOT_PROGRESS = ~where("type", "progress")
_RESULT = where(f"{_BLOCK}.type", "tool_result")
_UNATTRIBUTED = ~present("sourceToolAssistantUUID")


class ClaudeScreen(ClaudeFacts, frozen=True):
    irregular: Annotated[int, irregular()]
    chain: Annotated[Links, links(ids("uuid", when=(_ON_CHAIN,)), ids("parentUuid"))]
    # The results of parallel calls, and progress, leave the line in every healthy session.
    detours: Annotated[
        int,
        detours(
            ids("uuid", when=(_NOT_PROGRESS,)),
            ids("parentUuid", when=(_UNATTRIBUTED, _NOT_PROGRESS)),
        ),
    ]
    roots: Annotated[int, count(*_IS_ROOT)]
    first_root: Annotated[str | None, first("uuid", when=_IS_ROOT).cut_at(64)]
    compactions: Annotated[
        Links,
        links(
            ids("uuid", when=(_COMPACTION,)),
            ids("parentUuid", when=(where("isCompactSummary", True),)),
        ),
    ]
    compaction: Annotated[str | None, first("uuid", when=(_COMPACTION,)).cut_at(1)]
    last_uuid: Annotated[str | None, last("uuid", when=(_ON_CHAIN,))]
    last_leaf: Annotated[str | None, last("leafUuid", when=(where("type", "last-prompt"),))]
    without_uuid: Annotated[int, count(~present("uuid"), where("type", "user", "assistant"))]
    calls: Annotated[
        Links,
        links(
            ids(f"{_BLOCK}.id", when=(TOOL_USE, where("type", "assistant"))),
            ids(f"{_BLOCK}.tool_use_id", when=(_RESULT, where("type", "user"))),
            turns=ids("message.id", "uuid", when=(where("type", "assistant"),)),
        ),
    ]
    unsigned: Annotated[int, count(~present(f"{_BLOCK}.signature"), _THINKING)]
    cut_signatures: Annotated[
        int, count(shorter_than(f"{_BLOCK}.signature", problems.SHORTEST_SIGNATURE))
    ]
    empty_texts: Annotated[
        int,
        count(
            where(f"{_BLOCK}.type", "text"),
            ~starts_with(f"{_BLOCK}.text", ""),
        ),
    ]
    nameless_calls: Annotated[int, count(TOOL_USE, ~present(f"{_BLOCK}.name"))]
    # Another program wrote these, and may have got more wrong than the scanner looks for.
    foreign_calls: Annotated[int, count(TOOL_USE, ~starts_with(f"{_BLOCK}.id", "toolu_"))]
    foreign_results: Annotated[int, count(_RESULT, _UNATTRIBUTED)]
    odd_call_ids: Annotated[int, count(TOOL_USE, ~is_word(f"{_BLOCK}.id"))]
    odd_inputs: Annotated[int, count(TOOL_USE, ~is_object(f"{_BLOCK}.input"))]
    empty_result_texts: Annotated[
        int, count(where(f"{_IN_RESULT}.type", "text"), ~starts_with(f"{_IN_RESULT}.text", ""))
    ]
    odd_result_blocks: Annotated[
        int, count(where(f"{_IN_RESULT}.type", "tool_use", "tool_result", *problems.FOREIGN_BLOCKS))
    ]
    foreign_blocks: Annotated[int, count(where(f"{_BLOCK}.type", *problems.FOREIGN_BLOCKS))]
    image_side: Annotated[int, longest_image_side(present(f"{_BLOCK}.source"))]
    result_image_side: Annotated[int, longest_image_side(is_array(f"{_BLOCK}.content"))]
    progress_bytes: Annotated[int, weight(where("type", "progress"))]
    request_log_bytes: Annotated[int, weight(starts_with("type", "api-request"))]
    image_bytes: Annotated[int, weight(present(f"{_BLOCK}.source"))]
    result_bytes: Annotated[int, weight(present(f"{_BLOCK}.tool_use_id"))]

    @property
    def is_suspect(self) -> bool:
        return bool(
            self.irregular
            or self.chain.repeated
            or self.chain.unknown
            or self.detours
            or self.roots > (self.first_root == self.first_uuid)
            or self.compactions.unreferenced
            or (self.compaction and self.last_leaf not in (None, self.last_uuid))
            or self.without_uuid
            or self.calls.unknown
            or self.calls.unreferenced
            or self.calls.late
            or self.unsigned
            or self.cut_signatures
            or self.empty_texts
            or self.foreign_blocks
            or self.nameless_calls
            or self.foreign_calls
            or self.foreign_results
            or self.odd_call_ids
            or self.odd_inputs
            or self.empty_result_texts
            or self.odd_result_blocks
            or max(self.image_side, self.result_image_side) > LONGEST_IMAGE_SIDE
        )

    @property
    def bytes_by_cause(self) -> dict[str, int]:
        return {
            "progress records": self.progress_bytes,
            "the request log": self.request_log_bytes,
            "pasted images": self.image_bytes,
            "tool results": self.result_bytes,
        }


def has_early_sidechain(path: str) -> bool:
    with contextlib.suppress(OSError):
        start = b"".join(read_chunks(path, problems.PICKER_BYTES))
        return re.search(rb'"isSidechain": ?true', start) is not None
    return False
