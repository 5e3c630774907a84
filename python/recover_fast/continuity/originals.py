"""Exact copies of a session's source, which are not masked and so need consent."""

import contextlib
import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from msgspec import Struct

from recover_fast.clients import ADAPTERS
from recover_fast.errors import RecoverFastError
from recover_fast.model import Session, Transcript
from recover_fast.sessions.conversation import OpenSession
from recover_fast.system.beside import Checkpoint, begun_beside
from recover_fast.system.files import read_chunks
from recover_fast.system.limits import MIB
from recover_fast.system.settings import Settings
from recover_fast.system.text import plural, size
from recover_fast.system.writer import Stage, sync_path

T = TypeVar("T")


class Disclosure(Struct, frozen=True):
    """What is about to be copied as it is."""

    sources: int
    bytes: int
    secrets: int
    """Places in the conversations that look like a key, a token or a password."""

    def __str__(self) -> str:
        return (
            f"{plural(self.sources, 'session')} of {size(self.bytes)}, "
            f"with {plural(self.secrets, 'likely secret')}"
        )


Consent = Callable[[Disclosure], bool] | bool
"""Whom to ask, or the answer. With False, only a copy in which no secret was found is kept."""


@contextlib.contextmanager
def with_consent(
    consent: Consent, copy: Callable[[Checkpoint], T], refusal: str
) -> Iterator[Callable[[Disclosure], T]]:
    """Gives a function that refuses, or finishes the copy. If nobody is asked, it starts now."""

    def require(is_agreed: bool, disclosure: Disclosure) -> None:
        if not is_agreed:
            how = "add --yes" if callable(consent) else "pass `consent=True`"
            raise RecoverFastError(
                refusal,
                f"Nothing was kept: it would hold an unmasked copy of {disclosure}.",
                f"To agree to that, {how}. `recover-fast show --compact` makes no such copy.",
            )

    if callable(consent):

        def ask_then_copy(disclosure: Disclosure) -> T:
            require(consent(disclosure), disclosure)
            return copy(lambda: None)

        yield ask_then_copy
        return
    with begun_beside(copy) as copying:

        def finish(disclosure: Disclosure) -> T:
            require(consent or disclosure.secrets == 0, disclosure)
            return copying.result()

        yield finish


class Digest(Struct, frozen=True):
    sha256: str
    """Of one file, its own. Of several, that of their names and hashes."""
    bytes: int
    files: int


class Original:
    """A session's files as long as they are now, or from a database only the session's rows."""

    def __init__(self, session: Session, settings: Settings) -> None:
        self.parts: dict[str, Callable[[], Iterable[bytes]]] = {}
        adapter = ADAPTERS[session.client]
        transcripts = adapter.in_order(session)
        self.is_rows = any(transcript.reading.stamp is None for transcript in transcripts)
        self.bytes = session.bytes if self.is_rows else 0
        if self.is_rows:
            self.parts["rows.jsonl"] = partial(_rows, session, settings)
            return
        for path, name in _files(transcripts, adapter.text_files).items():
            status = os.lstat(path)
            if not stat.S_ISREG(status.st_mode):
                raise RecoverFastError(
                    "CONTEXT_PACK_SOURCE_UNSUPPORTED",
                    f"{path} is a link or a special file, so it cannot be copied exactly.",
                    "Put the file itself in its place.",
                )
            self.parts[name] = partial(read_chunks, path, status.st_size)
            self.bytes += status.st_size
        # Only what a fork took: the rest of a base is another conversation.
        for base in adapter.inherited(session, settings):
            self.parts[f"bases/{base.name}"] = base.chunks
            self.bytes += base.size

    @property
    def kind(self) -> str:
        return "rows" if self.is_rows else "file" if len(self.parts) == 1 else "directory"

    def digest(self) -> Digest:
        return digest_of({name: chunks() for name, chunks in self.parts.items()})

    def copy(self, stage: Stage, name_for: Callable[[str], str], checkpoint: Checkpoint) -> Digest:
        """The digest is of the bytes that were written, whatever the client does meanwhile."""
        hashes = {}
        for name, chunks in self.parts.items():
            hashes[name] = hashed = Hashed()
            stage.write(name_for(name), hashed.passing(chunks(), checkpoint))
            if hashed.bytes > MIB:  # Now, while the rest is still being made.
                sync_path(os.path.join(stage.path, name_for(name)))
        return _combined(hashes)


class Hashed:
    def __init__(self) -> None:
        self.hash, self.bytes = hashlib.sha256(), 0

    def passing(
        self, chunks: Iterable[bytes], checkpoint: Checkpoint = lambda: None
    ) -> Iterator[bytes]:
        for chunk in chunks:
            checkpoint()
            self.hash.update(chunk)
            self.bytes += len(chunk)
            yield chunk


def digest_of(parts: dict[str, Iterable[bytes]]) -> Digest:
    hashes = {name: Hashed() for name in parts}
    for name, chunks in parts.items():
        for _ in hashes[name].passing(chunks):
            pass
    return _combined(hashes)


def _combined(hashes: dict[str, Hashed]) -> Digest:
    digests = [(name, hashed.hash.hexdigest()) for name, hashed in sorted(hashes.items())]
    listing = os.fsencode("".join(f"file\0{name}\0{digest}\n" for name, digest in digests))
    sha256 = digests[0][1] if len(digests) == 1 else hashlib.sha256(listing).hexdigest()
    return Digest(sha256, sum(hashed.bytes for hashed in hashes.values()), len(hashes))


def _files(
    transcripts: Sequence[Transcript], text_files: Callable[[str], Sequence[str] | None]
) -> dict[str, str]:
    """By path, its name in the copy. Large outputs that were saved beside a transcript count."""
    paths = dict.fromkeys(p for t in transcripts for p in (t.path, *(text_files(t.path) or ())))
    top = os.path.commonpath([os.path.dirname(path) for path in paths])
    return {path: os.path.relpath(path, top) for path in paths}


def _rows(session: Session, settings: Settings) -> Iterator[bytes]:
    opened = OpenSession(session, settings)
    yield from opened.raw()
    if opened.failed:
        raise unreadable(opened)


def unreadable(opened: OpenSession) -> RecoverFastError:
    return RecoverFastError(
        "transcript_unreadable",
        f"Nothing was kept, because {opened.warnings[-1]}.",
        opened.vault_hint or "Check the file, or read what is left of it with `recover-fast show`.",
    )
