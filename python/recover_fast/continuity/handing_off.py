"""One conversation, packed in layers for another agent."""

import contextlib
import hashlib
import os
from datetime import UTC, datetime
from functools import partial

import msgspec
from msgspec import Struct

from recover_fast.continuity import shelves
from recover_fast.continuity.matching import Matcher
from recover_fast.continuity.originals import (
    Consent,
    Disclosure,
    Original,
    digest_of,
    unreadable,
    with_consent,
)
from recover_fast.continuity.resuming import place_of
from recover_fast.continuity.transcribing import NOTICE, Transcription, facts_block
from recover_fast.continuity.working_set import Selector, WorkingSet
from recover_fast.sessions.library import resolve
from recover_fast.system import writer
from recover_fast.system.beside import Checkpoint, fed_in_pieces
from recover_fast.system.documents import compact_json, pretty_json
from recover_fast.system.files import StrPath, read_chunks, read_regular, subfolders, walk
from recover_fast.system.limits import MIB
from recover_fast.system.settings import Settings
from recover_fast.system.writer import Stage

SCHEMA_VERSION = 1
DECLINED = "HANDOFF_CANCELLED"
_HANDOFF, _TRANSCRIPT, _ORIGINAL = "handoff.md", "full-transcript.md", "original"
_MANIFEST = "manifest.json"

_INSTRUCTIONS = """\
# Handoff

You are taking over work from another coding agent. No process, tool state or memory of its model
comes with it: there is only the record below.

1. Look at the project as it is now: its rule files (such as AGENTS.md or CLAUDE.md), its Git status
   and log, and whatever the record shows as unfinished. Where they differ, the project is right.
2. Say where the work stands, and propose a plan.
3. Wait for the user before you edit, install or commit anything.

Open the deeper layers only for a detail that is missing here. Events keep their numbers in each.
"""


class Source(Struct, rename="camel"):
    provider: str
    thread_id: str
    title: str | None
    updated_at: datetime | None
    source_kind: str
    bytes: int
    files: int
    sha256: str


class Manifest(Struct, rename="camel", kw_only=True):
    schema_version: int
    project_id: str
    project_name: str
    project_root: str
    generated_at: datetime
    source: Source
    working_set: WorkingSet
    parsed_events: int
    unparsed_events: int
    redacted: bool
    secrets: int
    handoff_file: str = _HANDOFF
    transcript_file: str = _TRANSCRIPT
    original_path: str = _ORIGINAL
    hashes: dict[str, str]
    """The SHA-256 of each readable layer."""


class Handoff(Struct, frozen=True):
    path: str
    """Of `handoff.md`."""
    reused: bool
    manifest: Manifest

    @property
    def prompt(self) -> str:
        """What to say to the agent that takes over."""
        return f"Read the handoff in {self.path} and do as its first section says."


def handoff(
    reference: str,
    project: StrPath | None = None,
    *,
    redact: bool = True,
    consent: Consent = False,
    settings: Settings | None = None,
) -> Handoff:
    """Pack a session for another agent, or find the pack that was made of the same bytes before.

    `project` is by default the session's own folder as it is now, else the current one. `consent`
    is True, or is asked before the unmasked original is copied; else a likely secret is a refusal.
    """
    settings = settings or Settings.load()
    session = resolve(reference, settings, vault=True)
    text = Transcription(session, settings, redact=redact)
    if project is None:
        project, _ = place_of(session, None, settings) or (os.curdir, "")
    job = _Job(
        Matcher.at(project, settings, warn=settings.warn),
        text,
        Original(text.opened.stored, settings),
        redact,
    )
    return job.earlier() or job.build(consent)


class _Job:
    def __init__(
        self, matcher: Matcher, text: Transcription, original: Original, redact: bool
    ) -> None:
        self._text, self._original, self._redact = text, original, redact
        self._root, self._shelf = matcher.root, shelves.shelves_of(matcher, shelves.HANDOFFS)[0]

    def _folder(self, sha256: str) -> str:
        session = self._text.source
        facts = (session.client, session.id, session.title, session.updated_at, sha256)
        key = (SCHEMA_VERSION, os.path.basename(self._shelf), self._root, *facts, self._redact)
        return os.path.join(self._shelf, hashlib.sha256(compact_json(key)).hexdigest())

    def earlier(self) -> Handoff | None:
        """The source is hashed for this only if an earlier handoff looks the same."""
        session = self._text.session
        manifests = {folder: _manifest_in(folder) for folder in subfolders(self._shelf)}
        sources = (manifest.source for manifest in manifests.values() if manifest)
        if any((s.thread_id, s.updated_at) == (session.id, session.updated_at) for s in sources):
            folder = self._folder(sha256 := self._original.digest().sha256)
            if (manifest := manifests.get(folder)) and _is_intact(folder, manifest, sha256):
                return Handoff(os.path.join(folder, _HANDOFF), True, manifest)
        return None

    def build(self, consent: Consent) -> Handoff:
        text, original, selector = self._text, self._original, Selector()
        with (
            writer.own_stage(self._shelf) as stage,
            with_consent(consent, partial(self._copy, stage), DECLINED) as copy,
        ):
            transcript_sha256 = self._transcribe(stage, selector)
            if text.opened.failed and not text.events:
                raise unreadable(text.opened)
            source = copy(Disclosure(1, original.bytes, text.secrets_in_original))
            folder = self._folder(source.sha256)
            chosen, events = selector.select()
            first_layer = self._first_layer(folder, chosen) + events
            stage.write(_HANDOFF, [first_layer])
            manifest = Manifest(
                schema_version=SCHEMA_VERSION,
                project_id=os.path.basename(self._shelf),
                project_name=os.path.basename(self._root),
                project_root=self._root,
                generated_at=datetime.now(UTC),
                source=source,
                working_set=chosen,
                parsed_events=text.events,
                unparsed_events=text.unparsed,
                redacted=self._redact,
                secrets=text.secrets_in_original,
                hashes={
                    _HANDOFF: hashlib.sha256(first_layer).hexdigest(),
                    _TRANSCRIPT: transcript_sha256,
                },
            )
            stage.write(_MANIFEST, [pretty_json(manifest)])
            writer.put_in_place(stage, folder)
        return Handoff(os.path.join(folder, _HANDOFF), False, manifest)

    def _copy(self, stage: Stage, checkpoint: Checkpoint) -> Source:
        session, original = self._text.session, self._original
        digest = original.copy(stage, lambda name: f"{_ORIGINAL}/{name}", checkpoint)
        facts = (session.client.value, session.id, session.title, session.updated_at, original.kind)
        return Source(*facts, digest.bytes, digest.files, digest.sha256)

    def _transcribe(self, stage: Stage, selector: Selector) -> str:
        """Gives the SHA-256 of what it wrote."""
        digest = hashlib.sha256()

        def hash_and_write(piece: bytes) -> None:
            digest.update(piece)
            write(piece)

        with stage.open(_TRANSCRIPT) as write, fed_in_pieces(hash_and_write) as put:
            put(self._text.head())
            for entry in self._text.entries():
                selector.add(entry, rendered := entry.rendered())
                put(rendered)
            put(b"".join(self._text.tail()))
        return digest.hexdigest()

    def _first_layer(self, folder: str, chosen: WorkingSet) -> bytes:
        layers = [
            ("Project", self._text.shown(self._root)),
            ("Strategy", chosen.strategy),
            ("Events here", f"{chosen.included_events:,} of {chosen.total_events:,}"),
            ("Secrets", "masked, except in the original" if self._redact else "not masked"),
            ("Every event, unshortened", os.path.join(folder, _TRANSCRIPT)),
            ("The client's own records", os.path.join(folder, _ORIGINAL)),
        ]
        empty = "" if chosen.total_events else "\nNo event could be read. See the other layers.\n"
        return (
            f"{NOTICE}\n{_INSTRUCTIONS}\n{self._text.facts()}\n{facts_block(layers)}"
            f"\n# The record\n{empty}"
        ).encode()


def _manifest_in(folder: str) -> Manifest | None:
    with contextlib.suppress(OSError, ValueError, RecursionError):
        data = read_regular(os.path.join(folder, _MANIFEST), MIB).data
        return msgspec.json.decode(data, type=Manifest)
    return None


def _is_intact(folder: str, manifest: Manifest, sha256: str) -> bool:
    def digest(top: str, paths: list[str]) -> str:
        parts = {os.path.relpath(p, top): read_chunks(p, os.lstat(p).st_size) for p in paths}
        return digest_of(dict(parts)).sha256

    original = os.path.join(folder, _ORIGINAL)
    try:
        return digest(original, list(walk(original, []))) == sha256 and all(
            digest(folder, [os.path.join(folder, name)]) == manifest.hashes.get(name)
            for name in (_HANDOFF, _TRANSCRIPT)
        )
    except OSError:
        return False
