"""What Claude Code does not need of a transcript.

Progress records, the request log and replayed lines go. Of tool results, only second copies of
images go: the rest of `toolUseResult` is what the screen shows and what files are rebuilt from.
"""

import itertools
import re
from array import array
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from recover_fast.clients.claude_code import ClaudeFacts
from recover_fast.clients.claude_code.records import CONVERSATION_TYPES, Compaction
from recover_fast.clients.common.values import objects_in
from recover_fast.clients.rewriting import Rewriter
from recover_fast.clients.slimming import Copies, Part, Slimming, Trim, remove_from
from recover_fast.system.editing import fields_of
from recover_fast.system.native import repair_json

_LINK = re.compile(rb'("(?:parentUuid|logicalParentUuid|leafUuid)"\s*:\s*)"([^"\\]*)"')
_ENVELOPE = ("sessionId", "version", "slug", "gitBranch", "entrypoint", "promptId")
"""What a replay stamps afresh on its copies."""
_NONE = hash(None)


class _Record(Struct, rename="camel", gc=False):
    type: str | None = None
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    leaf_uuid: str | None = None
    is_sidechain: bool | None = None
    compact_metadata: Compaction | None = None


def weigh(path: str, rewriter: Rewriter) -> Slimming:
    slimming = Slimming(path, ClaudeFacts, rewriter.settings)
    chain, progress = _Chain(), _Progress()
    sizes, dropped, with_images = slimming.sizes, slimming.dropped, []
    for number, line, record in slimming.survey(_Record):
        kind = record.type or ""
        if kind == "progress":
            dropped[number] = 1
            progress.add(record, len(line))
            continue
        if kind.startswith("api-request") and record.uuid is None:
            part = Part.REQUEST_LOG
            dropped[number] = 1
        else:
            part = _part_of(kind, line)
            chain.add(number, record, part)
            if part is Part.TOOL_RESULTS and b'"base64"' in line:
                with_images.append(number)
        sizes[part] += len(line)
    sizes[Part.PROGRESS] = progress.bytes
    slimming.spare.update({part: sizes[part] for part in (Part.PROGRESS, Part.REQUEST_LOG)})

    ancestors = progress.ancestors({*chain.links, *chain.other_links.values()})
    for link in ancestors.keys() & chain.number_of.keys():
        del ancestors[link]  # A message has that uuid too.
    relink = partial(_LINK.sub, partial(_relinked, ancestors))
    slimming.edits = dict.fromkeys(chain.linking_to(ancestors), relink)
    _drop_replays(slimming, chain)
    trim: Trim = partial(_without_image_copies, Copies(), chain.first_loaded(ancestors))
    slimming.trim(dict.fromkeys(with_images, (Part.TOOL_RESULTS, trim)))
    return slimming


def _part_of(kind: str, line: bytes) -> Part:
    if kind == "user" and b'"tool_result"' in line:
        return Part.TOOL_RESULTS
    return Part.MESSAGES if kind in ("user", "assistant") else Part.OTHER


class _Progress:
    """For each progress record, the nearest record above it that stays.

    There can be millions, so uuids are held as hashes, and a run of them shares one ancestor.
    """

    def __init__(self) -> None:
        self.bytes = 0
        self._uuids = array("q")
        self._above: list[str | None] = []
        self._last = _Record()

    def add(self, record: _Record, size: int) -> None:
        self.bytes += size
        if record.uuid is None:
            return
        in_run = self._above and record.parent_uuid in (self._last.uuid, self._last.parent_uuid)
        self._above.append(self._above[-1] if in_run else record.parent_uuid)
        self._uuids.append(hash(record.uuid))
        self._last = record

    def ancestors(self, wanted: set[int]) -> dict[int, str | None]:
        wanted = wanted | set(map(hash, self._above))
        pairs = zip(self._uuids, self._above, strict=True)
        above = {uuid: parent for uuid, parent in pairs if uuid in wanted}
        for uuid in above:
            passed = {uuid}
            while (link := hash(above[uuid])) in above:
                above[uuid] = None if link in passed else above[link]
                passed.add(link)
        return above


class _Chain:
    """How the records that stay are linked. Every uuid is held as its hash."""

    def __init__(self) -> None:
        self.links = array("q")
        """By record number, its parent."""
        self.other_links: dict[int, int] = {}
        """The logical parents and the leaves that records name."""
        self.number_of: dict[int, int] = {}
        self.repeats: dict[int, tuple[int, Part]] = {}
        """For a record whose uuid has occurred since the last compaction, where it last did."""
        self.last_new_message = -1
        self.first_aside = -1
        self._boundaries: dict[int, list[str]] = {}
        self._last_boundary = -1
        self._is_subagent: bool | None = None
        self._leaf = self._named_leaf = _NONE

    def add(self, number: int, record: _Record, part: Part) -> None:
        links = self.links
        if len(links) < number:
            links.extend(array("q", [_NONE]) * (number - len(links)))
        links.append(hash(record.parent_uuid))
        if other := record.logical_parent_uuid or record.leaf_uuid:
            self.other_links[number] = hash(other)
        if record.type == "last-prompt":
            self._named_leaf = hash(record.leaf_uuid)
        if record.uuid is not None and record.type in CONVERSATION_TYPES:
            self._add_message(number, record, part)

    def _add_message(self, number: int, record: _Record, part: Part) -> None:
        uuid = hash(record.uuid)
        earlier = self.number_of.get(uuid)
        self.number_of[uuid] = number
        if self._is_subagent is None:
            self._is_subagent = bool(record.is_sidechain)
        is_own = bool(record.is_sidechain) == self._is_subagent
        if is_own:
            self._leaf = uuid
        elif self.first_aside < 0:
            self.first_aside = number
        is_boundary = record.subtype == "compact_boundary"
        if is_boundary:
            self._boundaries[number] = _preserved(record.compact_metadata or Compaction())
        # The client may skip all that precedes a compaction, first copies included.
        if earlier is not None and earlier >= self._last_boundary:
            self.repeats[number] = earlier, part
        elif is_boundary:
            self._last_boundary = number
        elif is_own and part is not Part.OTHER:
            self.last_new_message = number

    def linking_to(self, uuids: dict[int, str | None]) -> list[int]:
        pairs = itertools.chain(enumerate(self.links), self.other_links.items()) if uuids else ()
        return [number for number, link in pairs if link in uuids]

    def first_loaded(self, ancestors: dict[int, str | None]) -> int:
        """A record number before which resume loads nothing, whichever leaf it takes."""

        def find(uuid: int) -> int | None:
            return self.number_of.get(hash(ancestors[uuid]) if uuid in ancestors else uuid)

        first = len(self.links)
        for number in {find(self._leaf), find(self._named_leaf)} - {None}:
            for _ in self.number_of:  # Ends a loop.
                if number is None or number in self._boundaries:
                    break
                first, number = min(first, number), find(self.links[number])
            if number is None or number not in self._boundaries:
                return 0
            first = min(first, number, *(find(hash(u)) or 0 for u in self._boundaries[number]))
        # The last copy of a replayed record is the one loaded, but its first is the one that stays.
        for number, (earlier, _) in reversed(self.repeats.items()):
            first = min(first, earlier) if number >= first else first
        return first if self.number_of else 0


def _preserved(compaction: Compaction) -> list[str]:
    parts = filter(None, (compaction.preserved_messages, compaction.preserved_segment))
    return [uuid for part in parts for uuid in (*part.uuids, part.head_uuid) if uuid]


def _relinked(ancestors: dict[int, str | None], link: re.Match[bytes]) -> bytes:
    uuid = hash(link[2].decode(errors="replace"))
    return link[1] + msgspec.json.encode(ancestors[uuid]) if uuid in ancestors else link[0]


def _drop_replays(slimming: Slimming, chain: _Chain) -> None:
    """Drops each copy that says just what the one before it said.

    Those at the end stay, since the last message is the leaf. So do those before a subagent's
    first line, since the picker hides a session that has such a line near its start.
    """
    repeats = {
        number: repeat
        for number, repeat in chain.repeats.items()
        if chain.first_aside < number < chain.last_new_message
    }
    essences = dict.fromkeys([*repeats, *(earlier for earlier, _ in repeats.values())], 0)
    for number, record in slimming.records(essences):
        fields = fields_of(repair_json(record))
        essence = {key: value for key, value in fields.items() if key not in _ENVELOPE}
        essences[number] = hash(msgspec.json.encode(essence))
        if number in repeats and essences[number] == essences[repeats[number][0]]:
            slimming.dropped[number] = 1
            slimming.sizes[repeats[number][1]] -= len(record) + 1
            slimming.sizes[Part.REPLAYED] += len(record) + 1
    slimming.spare[Part.REPLAYED] = slimming.sizes[Part.REPLAYED]


def _without_image_copies(copies: Copies, first_loaded: int, number: int, record: Any) -> bool:
    message, details = record.get("message"), record.get("toolUseResult")
    results = objects_in(message.get("content")) if isinstance(message, dict) else []
    blocks = [block for result in results for block in objects_in(result.get("content"))]
    sent, trimmed = [data for block in blocks if (data := _data_of(block))], False
    # Read records an image or a PDF under `file`, and an MCP tool its blocks once more.
    file = details.get("file") if isinstance(details, dict) else None
    holders = [(file, "base64"), *((block.get("source"), "data") for block in objects_in(details))]
    for holder, key in holders:
        if isinstance(holder, dict) and holder.get(key) in sent:
            holder[key], trimmed = "", True
    for result in results if number < first_loaded else ():
        trimmed |= remove_from(result.get("content"), lambda b: copies.note(number, _data_of(b)))
    return trimmed


def _data_of(block: dict[str, Any]) -> Any:
    source = block.get("source")
    return (
        source.get("data") if isinstance(source, dict) and source.get("type") == "base64" else None
    )


WEIGHER = weigh
