"""Finds what is wrong across the records of a transcript, and links it up again."""

import os
from collections import defaultdict
from functools import partial

import msgspec

from recover_fast.clients.claude_code import ClaudeFacts, cures, problems
from recover_fast.clients.claude_code.chain import NONE, Role
from recover_fast.clients.claude_code.outline import Outline
from recover_fast.clients.claude_code.screening import has_early_sidechain
from recover_fast.clients.claude_code.survey import Survey
from recover_fast.clients.common.treatment import Resume, Treatment
from recover_fast.clients.mender import Wishes
from recover_fast.clients.reading import ReadContext
from recover_fast.errors import RecoverFastError
from recover_fast.system.editing import drop, with_fields
from recover_fast.system.native import RecordStream
from recover_fast.system.settings import Settings


def diagnose(path: str, wishes: Wishes, settings: Settings) -> Treatment:
    treatment = Treatment(path, ClaudeFacts, settings)
    _Diagnosis(Survey(treatment, wishes), settings).complete(wishes)
    return treatment


class _Diagnosis:
    def __init__(self, survey: Survey, settings: Settings) -> None:
        self._survey, self._chain, self._treatment = survey, survey.chain, survey.treatment
        self._settings = settings
        self._is_subagent = 0 not in self._chain.asides
        self._relinked: set[int] = set()
        self._unanswered: dict[int, list[str]] = defaultdict(list)
        """The calls that get a result after each node."""

    def complete(self, wishes: Wishes) -> None:
        self._mend_links()
        self._drop_stale_leaves()
        if self._survey.is_sure_of_calls:
            self._mend_orphans()
            self._find_unanswered()
        self._relink()
        self._count_loaded()
        if wishes.branch is not None:
            self._choose_branch(wishes.branch, alone=wishes.copy)
        elif not self._is_subagent:
            self._find_branches()
        for node, calls in self._unanswered.items():
            answer = partial(
                cures.followed_by_unknown_outcomes, own_uuid=self._answer_uuid(node), call_ids=calls
            )
            self._treatment.change(self._chain.numbers[node], answer)
        if wishes.unhide and not self._is_subagent and has_early_sidechain(self._treatment.path):
            self._move_subagents_out()

    def _mend_links(self) -> None:
        chain, note = self._chain, self._treatment.note
        if self._is_subagent and chain.awaited.get(0) not in chain.node_of:
            chain.awaited.pop(0, None)  # It may start from a message of its main session.
        bare = {node for node in chain.continues if node and node not in self._survey.summarised}
        for node in sorted(bare):
            note(problems.LOST_SUMMARY, chain.numbers[node])
            self._treatment.change(chain.numbers[node], drop)
            chain.dropped.add(node)
            chain.awaited[node] = chain.continues.pop(node)
            self._survey.preserved.pop(node, None)
        missing = [node for node in chain.link_awaited() if node not in bare]
        chain.as_read.update(dict.fromkeys(bare, NONE))
        for node in missing:
            note(
                problems.MISSING_PARENT if chain.awaited[node] else problems.UNLINKED,
                chain.numbers[node],
            )
        looped = chain.break_loops(set(missing))
        for node in looped:
            note(problems.PARENT_LOOP, chain.numbers[node])
        self._relinked.update(missing, looped)

    def _drop_stale_leaves(self) -> None:
        """A compaction overrides each `last-prompt` before it, but not one that was replayed."""
        chain, leaves = self._chain, self._survey.named_leaves
        compaction = max((node for node in chain.continues if not chain.asides[node]), default=0)
        has_gone_on = Role.PROMPT in chain.roles[compaction:]
        preserved = set(() if has_gone_on else self._survey.preserved.get(compaction, ()))
        while leaves and self._survey.explicit_at == NONE:
            number, uuid = leaves[-1]
            is_before = chain.node_of.get(uuid or "", compaction) < compaction
            if not is_before or uuid in preserved or number < chain.numbers[compaction]:
                break
            self._treatment.note(problems.STALE_LEAF, number)
            self._treatment.change(leaves.pop()[0], drop)

    def _mend_orphans(self) -> None:
        survey, orphans = self._survey, defaultdict(set)
        for call_id, node in survey.early_results:
            if (group := survey.group_of_call.get(hash(call_id))) is None:
                orphans[node].add(call_id)
            else:
                survey.open_calls.pop(call_id, None)
                self._chain.groups[node] = group
        for node, call_ids in orphans.items():
            number = self._chain.numbers[node]
            self._treatment.note(problems.ORPHAN_RESULT, number)
            self._treatment.change(number, partial(cures.with_results_as_text, call_ids=call_ids))
            survey.unread.add(node)

    def _find_unanswered(self) -> None:
        """A call at the very end is no damage: on resume the client answers it itself."""
        chain = self._chain
        gone_on = chain.gone_on_from() if self._survey.open_calls else b""
        end = NONE
        for call_id, node in self._survey.open_calls.items():
            if gone_on[node]:
                if not (node <= end and chain.groups[node] == chain.groups[end]):
                    end = chain.end_of_reply(node)
                self._treatment.note(problems.UNANSWERED_CALL, chain.numbers[node])
                self._unanswered[end].append(call_id)
                self._survey.unread.add(node)

    def _answer_uuid(self, node: int) -> str:
        return cures.derived_uuid(f"{self._chain.uuids[node]} {self._unanswered[node]}")

    def _stand_in(self, node: int) -> str | None:
        """The uuid to which whatever followed `node` must now point."""
        node = self._chain.kept(node)
        if node in self._unanswered:
            return self._answer_uuid(node)
        return None if node == NONE else self._chain.uuids[node]

    def _preserved_for(self, uuid: str) -> list[str]:
        node = self._chain.node_of.get(uuid, NONE)
        if node in self._unanswered:
            return [uuid, self._answer_uuid(node)]
        return [] if node in self._chain.dropped else [uuid]

    def _relink(self) -> None:
        chain, change = self._chain, self._treatment.change
        replaced = chain.dropped | self._unanswered.keys()
        if replaced:
            self._relinked.update(n for n, parent in enumerate(chain.parents) if parent in replaced)
        for node in self._relinked - chain.dropped:
            parent = self._stand_in(chain.parents[node])
            change(chain.numbers[node], partial(with_fields, parentUuid=parent))
        for number, uuid in self._survey.named_leaves:
            if (node := chain.node_of.get(uuid or "", NONE)) in replaced:
                leaf = self._stand_in(node)
                change(number, partial(with_fields, leafUuid=leaf) if leaf else drop)
        for node, uuid in chain.continues.items():
            if (before := chain.node_of.get(uuid, NONE)) in replaced:
                edit = partial(with_fields, logicalParentUuid=self._stand_in(before))
                change(chain.numbers[node], edit)
        for node, uuids in self._survey.preserved.items():
            if any(chain.node_of.get(uuid) in replaced for uuid in uuids):
                edit = partial(cures.with_preserved, stand_ins=self._preserved_for)
                change(chain.numbers[node], edit)

    def _leaf(self, *, as_read: bool) -> int:
        chain, survey = self._chain, self._survey
        last = survey.last[self._is_subagent]
        if not as_read:
            unread = (n for n in survey.unread if chain.asides[n] == self._is_subagent)
            last = max(last, max(unread, default=NONE))
        number, named = survey.named_leaves[-1] if survey.named_leaves else (0, None)
        if any(chain.numbers[node] > number for node in chain.continues):
            named = None
        return chain.leaf(last, named, explicit=survey.explicit_at > last, as_read=as_read)

    def _count_loaded(self) -> None:
        chain = self._chain
        loaded = chain.branch(self._leaf(as_read=True), as_read=True)
        for node, uuids in reversed(self._survey.preserved.items()):
            if loaded[node] and all(uuid in chain.node_of for uuid in uuids):
                for uuid in uuids:
                    loaded[chain.node_of[uuid]] = 1
                break
        for node in self._survey.unread:
            loaded[node] = 0
        first_message, own = int(Role.REPLY), self._is_subagent
        messages = bytes(
            is_loaded
            for role, aside, is_loaded in zip(chain.roles, chain.asides, loaded, strict=True)
            if role >= first_message and aside == own
        )
        self._treatment.resume = Resume(messages.count(1), len(messages))

    def _find_branches(self) -> None:
        chain = self._chain
        live = set(chain.ancestry(self._leaf(as_read=False), as_read=False))
        prompts = (node for node, role in enumerate(chain.roles) if role == Role.PROMPT)
        lost = [n for n in prompts if not (n in live or chain.asides[n] or n in chain.dropped)]
        if lost and self._has_fork():
            self._treatment.note(problems.BRANCHES.filled(count=len(lost)), chain.numbers[lost[0]])

    def _has_fork(self) -> bool:
        """A leaf that was merely set back leaves no branch that `--branch` could name."""
        parents = [
            p for node, p in enumerate(self._chain.parents) if node not in self._chain.continues
        ]
        return len(set(parents)) < len(parents)

    def _choose_branch(self, wanted: int, *, alone: bool) -> None:
        chain, treatment = self._chain, self._treatment
        context = ReadContext(self._settings.without_warnings())
        outline = Outline(treatment.path, context, is_subagent=self._is_subagent)
        tips = outline.tree.abandoned_tips()
        if not 1 <= wanted <= len(tips):
            raise RecoverFastError(
                "branch_not_found",
                f"{treatment.path} has no abandoned branch {wanted}.",
                "Run `recover-fast show` with --tree to see its branches.",
            )
        leaf = max(
            node
            for node, number in enumerate(chain.numbers[: len(outline.nodes)])
            if outline.nodes[number : number + 1].tolist() == [tips[wanted - 1]]
            and chain.roles[node] != Role.PROGRESS
            and chain.asides[node] == self._is_subagent
        )
        treatment.note(problems.BRANCH_CHOSEN.filled(number=wanted))
        if alone:
            kept = chain.branch(leaf, as_read=False)
            others = [number for node, number in enumerate(chain.numbers) if not kept[node]]
            for number in (*others, *(number for number, _ in self._survey.named_leaves)):
                treatment.change(number, drop)
        else:
            session_id = os.path.basename(treatment.path).removesuffix(".jsonl")
            choice = {"type": "last-prompt", "leafUuid": self._stand_in(leaf), "explicit": True}
            treatment.tail += msgspec.json.encode(choice | {"sessionId": session_id}) + b"\n"

    def _move_subagents_out(self) -> None:
        """Version 1 wrote them into the main file, each from a root of its own."""
        chain, treatment = self._chain, self._treatment
        agent_of: dict[int, str] = {}
        for node, number in enumerate(chain.numbers):
            if chain.asides[node]:
                parent = chain.parents[node]
                inherited = agent_of.get(chain.numbers[parent]) if parent != NONE else None
                agent_of[number] = inherited or f"a{cures.derived_uuid(chain.uuids[node])[-12:]}"
                treatment.change(number, drop)
        moved = defaultdict(list)
        for lines, numbers in RecordStream(treatment.path, ClaudeFacts, self._settings):
            for number, record in zip(numbers, lines.split(b"\n"), strict=False):
                if agent := agent_of.get(number):
                    moved[agent].append(with_fields(record, agentId=agent) + b"\n")
        for agent, records in moved.items():
            treatment.side_files[os.path.join("subagents", f"agent-{agent}.jsonl")] = b"".join(
                records
            )
