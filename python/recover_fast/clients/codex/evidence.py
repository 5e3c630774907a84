"""Codex rollouts as evidence."""

from collections.abc import Sequence
from os.path import basename
from typing import Annotated

from recover_fast.clients.codex import RESPONSE_ITEM, Codex, CodexFacts
from recover_fast.clients.codex.problems import OUTPUT_TYPES
from recover_fast.clients.evidence import (
    Details,
    Evidence,
    Examiner,
    event_counts,
    reread,
    without_zeros,
)
from recover_fast.model import Transcript
from recover_fast.system.folds import count, first, tally, where
from recover_fast.system.settings import Settings

_RECORD_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_MESSAGE = (RESPONSE_ITEM, where("payload.type", "message"))
_TOOL_OUTPUT = where("payload.type", *OUTPUT_TYPES)


class _DetailedFacts(CodexFacts, frozen=True):
    record_types: Annotated[dict[str, int], tally("type")]
    roles: Annotated[dict[str, int], tally("payload.role", when=_MESSAGE)]
    tool_outputs: Annotated[int, count(RESPONSE_ITEM, _TOOL_OUTPUT)]
    named_model: Annotated[
        str | None, first("payload.model", when=(where("type", "turn_context"),))
    ]


class CodexExaminer(Examiner):
    def part_of(self, transcript: Transcript) -> str:
        return basename(transcript.path)  # Archiving moves a rollout to another folder.

    def examine(
        self, items: Sequence[Evidence], pattern: str, settings: Settings
    ) -> list[Evidence]:
        codex = Codex()
        return [
            self.plain(
                codex.identify(item.transcript.path, reading, facts),
                item.root,
                _details(facts, reading.records),
            )
            for item, reading, facts in reread(items, _DetailedFacts, pattern, settings)
        ]


def _details(facts: _DetailedFacts, records: int) -> Details:
    messages = {
        "user": facts.roles.get("user", 0),
        "assistant": facts.roles.get("assistant", 0),
        "system": facts.roles.get("developer", 0) + facts.roles.get("system", 0),
        "tool_use": facts.tool_calls,
        "tool_result": facts.tool_outputs,
    }
    return Details(
        event_counts(facts.record_types, _RECORD_TYPES, records),
        without_zeros(messages),
        {"cwds": len(facts.cwds)},
        names_model=facts.named_model is not None,
    )


EXAMINER = CodexExaminer
