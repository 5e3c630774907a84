"""A project's context pack: several whole conversations, for an agent to look things up in."""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Literal

from msgspec import Struct

from recover_fast.continuity import shelves
from recover_fast.continuity.curating import main_session, not_linked
from recover_fast.continuity.matching import Matcher, Standing
from recover_fast.continuity.originals import (
    Consent,
    Digest,
    Disclosure,
    Original,
    unreadable,
    with_consent,
)
from recover_fast.continuity.transcribing import NOTICE, Transcription, facts_block
from recover_fast.continuity.word_index import indexing
from recover_fast.errors import RecoverFastError
from recover_fast.model import Session
from recover_fast.sessions.projects.registry import key_of
from recover_fast.system import writer
from recover_fast.system.beside import Checkpoint, fed_in_pieces
from recover_fast.system.documents import pretty_json
from recover_fast.system.files import StrPath, read_regular
from recover_fast.system.limits import MIB
from recover_fast.system.loose_json import load_json
from recover_fast.system.settings import Settings
from recover_fast.system.text import local_time, plural, size
from recover_fast.system.writer import Stage

_CONTEXT, _MANIFEST = "context.md", "manifest.json"
_ID_CHARACTERS = 72
_DECLINED = "CONTEXT_PACK_CANCELLED"


class PackSource(Struct, rename="camel", kw_only=True):
    provider: str
    thread_id: str
    title: str | None
    updated_at: datetime | None
    source_kind: str
    artifact_path: str
    transcript_file: str
    index_file: str
    bytes: int
    files: int
    sha256: str
    parsed_events: int
    unparsed_events: int


class PackManifest(Struct, rename="camel", kw_only=True):
    schema_version: Literal["context_pack.v2"]
    project_id: str
    project_name: str
    generated_at: datetime
    context_file: str
    total_bytes: int
    total_files: int
    redacted: bool
    secrets: int
    sources: list[PackSource]


class ContextPack(Struct, frozen=True):
    path: str
    """Of `context.md`."""
    manifest: PackManifest

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)


def build_context(
    references: Sequence[str],
    project: StrPath = ".",
    *,
    redact: bool = True,
    consent: Consent = False,
    settings: Settings | None = None,
) -> ContextPack:
    """Replace the project's pack with one of these conversations. A failure leaves the old one.

    `consent` is True, or is asked before the unmasked originals are copied; else a likely secret is
    a refusal.
    """
    settings = settings or Settings.load()
    matcher = Matcher.at(project, settings)
    sessions = _chosen(references, matcher, settings)
    originals = [Original(session, settings) for session in sessions]
    texts = [Transcription(session, settings, redact=redact) for session in sessions]
    names = [_folder_name(number, text.session) for number, text in enumerate(texts, 1)]
    folder, *earlier = shelves.shelves_of(matcher, shelves.PACKS)
    with (
        writer.own_stage(folder) as stage,
        with_consent(consent, partial(_copy, stage, names, originals), _DECLINED) as copy,
    ):
        for name, text in zip(names, texts, strict=True):
            _transcribe(stage, name, text)
        secrets = sum(text.secrets_in_original for text in texts)
        digests = copy(Disclosure(len(texts), sum(each.bytes for each in originals), secrets))
        sources = [_source(*each) for each in zip(names, texts, originals, digests, strict=True)]
        manifest = PackManifest(
            schema_version="context_pack.v2",
            project_id=os.path.basename(folder),
            project_name=os.path.basename(matcher.root),
            generated_at=datetime.now(UTC),
            context_file=_CONTEXT,
            total_bytes=sum(source.bytes for source in sources),
            total_files=sum(source.files for source in sources),
            redacted=redact,
            secrets=secrets,
            sources=sources,
        )
        stage.write(_MANIFEST, [pretty_json(manifest)])
        stage.write(_CONTEXT, (part.encode() for part in _entry_point(manifest, folder)))
        writer.put_in_place(stage, folder)
    for other in earlier:
        writer.take_away(other)
    return ContextPack(os.path.join(folder, _CONTEXT), manifest)


def context_pack(project: StrPath = ".", *, settings: Settings | None = None) -> ContextPack:
    """The project's pack, as it was last built."""
    settings = settings or Settings.load()
    folder = _existing(Matcher.at(project, settings, warn=settings.warn))[0]
    path = os.path.join(folder, _MANIFEST)
    try:
        manifest = load_json(read_regular(path, 256 * MIB).data, PackManifest)
    except (OSError, ValueError) as error:
        raise damaged(path) from error
    return ContextPack(os.path.join(folder, _CONTEXT), manifest)


def delete_context(
    project: StrPath = ".", *, apply: bool = False, settings: Settings | None = None
) -> list[str]:
    """The folders of the project's pack. With `apply` they are deleted."""
    folders = _existing(Matcher.at(project, settings or Settings.load()))
    for folder in folders if apply else ():
        writer.take_away(folder)
    return folders


def damaged(path: str) -> RecoverFastError:
    return RecoverFastError(
        "CONTEXT_PACK_INVALID",
        f"{path} is damaged, has been edited, or is from a newer version.",
        "Make the context pack again with `recover-fast context build`.",
    )


def _existing(matcher: Matcher) -> list[str]:
    found = list(filter(None, map(writer.in_place, shelves.shelves_of(matcher, shelves.PACKS))))
    if not found:
        raise RecoverFastError(
            "CONTEXT_PACK_NOT_FOUND",
            f"{matcher.root} has no context pack.",
            "See what it could hold with `recover-fast context list`.",
        )
    return found


def _chosen(references: Sequence[str], matcher: Matcher, settings: Settings) -> list[Session]:
    if not references:
        raise RecoverFastError(
            "CONTEXT_PACK_SOURCE_COUNT",
            "A context pack needs at least one session.",
            "Name each after --session. `recover-fast context list` shows them.",
        )
    sessions: dict[tuple[str, str], Session] = {}
    for reference in references:
        session = main_session(reference, settings)
        if sessions.setdefault(key_of(session), session) is not session:
            raise RecoverFastError(
                "CONTEXT_PACK_DUPLICATE_SOURCE",
                f"{session.client}:{session.id} is named twice.",
                "Name each session once.",
            )
    matches = matcher.match(list(sessions.values()))
    linked = {key_of(match.session) for match in matches if match.standing is Standing.LINKED}
    if stranger := next((key for key in sessions if key not in linked), None):
        raise not_linked(stranger, matcher.root)
    return list(sessions.values())


def _folder_name(number: int, session: Session) -> str:
    id = re.sub(r"[^A-Za-z0-9_.-]", "_", session.id)[:_ID_CHARACTERS]
    return f"sources/{number:03}-{session.client}-{id}"


def _transcribe(stage: Stage, name: str, text: Transcription) -> None:
    with (
        stage.open(f"{name}/transcript.md") as transcript,
        stage.open(f"{name}/words.index") as index,
        fed_in_pieces(transcript) as write,
        indexing(index) as add_to_index,
    ):
        write(head := text.head())
        at = len(head)
        for entry in text.entries():
            write(rendered := entry.rendered())
            start = rendered.index(b"\n", rendered.index(b"\n\n") + 2) + 1  # After the fence.
            add_to_index(at + start, rendered[start : rendered.rindex(b"\n", 0, -1)])
            at += len(rendered)
        write(b"".join(text.tail()))
    if text.opened.failed:
        raise unreadable(text.opened)


def _artifact(name: str, original: Original) -> str:
    """The copy's file if it is one, else its folder."""
    only, *others = original.parts
    extension = None if others else re.search(r"(\.jsonl)?\.\w+\Z", only)
    return f"{name}/original{extension[0] if extension else ''}"


def _copy(
    stage: Stage, names: list[str], originals: list[Original], checkpoint: Checkpoint
) -> list[Digest]:
    def copy(name: str, original: Original) -> Digest:
        top, is_single = _artifact(name, original), len(original.parts) == 1
        return original.copy(stage, lambda part: top if is_single else f"{top}/{part}", checkpoint)

    return list(map(copy, names, originals))


def _source(name: str, text: Transcription, original: Original, digest: Digest) -> PackSource:
    session = text.session
    return PackSource(
        provider=session.client.value,
        thread_id=session.id,
        title=session.title,
        updated_at=session.updated_at,
        source_kind=original.kind,
        artifact_path=_artifact(name, original),
        transcript_file=f"{name}/transcript.md",
        index_file=f"{name}/words.index",
        bytes=digest.bytes,
        files=digest.files,
        sha256=digest.sha256,
        parsed_events=text.events,
        unparsed_events=text.unparsed,
    )


def _entry_point(manifest: PackManifest, folder: str) -> Iterator[str]:
    count = plural(len(manifest.sources), "conversation")
    yield f"{NOTICE}\n# Context pack\n\n{count}, {size(manifest.total_bytes)} in all, unshortened. "
    yield "Open one only when you need it, or search them all with\n"
    yield "`recover-fast context search --query WORDS` in the project's folder. "
    yield "The originals are not masked.\n"
    for number, source in enumerate(manifest.sources, 1):
        facts = [
            ("Title", source.title or "(untitled)"),
            ("Session", f"{source.provider}:{source.thread_id}"),
            ("Time", local_time(source.updated_at)),
            ("Size", f"{size(source.bytes)}, {plural(source.parsed_events, 'event')}"),
            ("SHA-256", source.sha256),
            ("Transcript", f"@{os.path.join(folder, source.transcript_file)}"),
            ("Original", f"@{os.path.join(folder, source.artifact_path)}"),
        ]
        yield f"\n## Conversation {number}\n\n{facts_block(facts)}"
