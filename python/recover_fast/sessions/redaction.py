"""Masks secrets in a conversation that is about to be shown or handed over."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from recover_fast.clients.base import TITLE_CHARACTERS
from recover_fast.clients.reading import decoded_arguments, text_of
from recover_fast.model import Event, Session
from recover_fast.sessions.privacy import REDACTED, redact_secrets
from recover_fast.system.loose_json import load_json
from recover_fast.system.secrets import masked
from recover_fast.system.text import plural, without_colours

_CUT_END = r"""(?:(?<=[=:])\s*["'][^"']*|[!-~]*…?)\Z"""
_DEEPEST = 100
_KEY_CHARACTERS = 64


def redacted_session(session: Session) -> Session:
    """For showing only: its id and paths may no longer lead to it."""
    masked_in = name_masker([session])
    transcripts = tuple(
        replace(
            t,
            path=masked_in(t.path),
            session_id=redacted_name(t.session_id),
            title=redacted_title(t.title),
            cwds=tuple(map(redact_secrets, t.cwds)),
            branch=redacted_name(t.branch),
        )
        for t in session.transcripts
    )
    return replace(
        session,
        id=redact_secrets(session.id),
        title=redacted_title(session.title),
        cwd=redacted_name(session.cwd),
        path=masked_in(session.path),
        parent_id=redacted_name(session.parent_id),
        forked_from=redacted_name(session.forked_from),
        transcripts=transcripts,
    )


def name_masker(sessions: Iterable[Session]) -> Callable[[str], str]:
    """For text of our own that names these sessions, their folders or their files.

    A client respells a project's path to name a folder of transcripts, and a secret in it loses
    its shape. So where the project's path holds one, that whole folder goes.
    """
    transcripts = (t for session in sessions for t in session.transcripts)
    paths = (t.path for t in transcripts if any(redacted_name(cwd) != cwd for cwd in t.cwds))
    folders = sorted(set(map(os.path.dirname, paths)), key=len, reverse=True)

    def masked_in(text: str) -> str:
        for folder in folders:
            text = text.replace(folder, REDACTED)
        return redact_secrets(text)

    return masked_in


def redacted_event(event: Event) -> Event:
    """Images and the client's own details are dropped: what is in them cannot be checked."""
    arguments = _redacted(event.arguments)
    text = redacted_text(event.text) if arguments is None else text_of(arguments)
    if event.images:
        text = f"{text}\n[{plural(len(event.images), 'image')} left out]".lstrip("\n")
    return replace(
        event,
        text=text,
        arguments=arguments,
        details=None,
        images=(),
        tool=redacted_name(event.tool),
        call_id=redacted_name(event.call_id),
        subagent=redacted_name(event.subagent),
        cwd=redacted_name(event.cwd),
    )


def redacted_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """JSON Lines, decoded first so that no escape can hide a secret."""
    for chunk in chunks:
        for line in chunk.split(b"\n")[:-1]:
            try:
                record = _redacted(load_json(line))
            except ValueError:  # Too deep, or with a number too large, to be checked.
                record = REDACTED
            yield msgspec.json.encode(record) + b"\n"


@lru_cache(maxsize=1024)
def redacted_name(name: str | None) -> str | None:
    """Ids and paths look random by nature, so only a secret of a known shape is masked."""
    return name and redact_secrets(name)


def redacted_title(title: str | None) -> str | None:
    """What is left of a secret that was cut has no shape to know it by, so a cut end goes."""
    if title and (len(title) >= TITLE_CHARACTERS or title.endswith(("...", "…"))):
        title = re.sub(_CUT_END, "…", title, count=1)
    return title and redacted_text(title)


def redacted_text(text: str) -> str:
    text = without_colours(text)  # A tool such as grep colours the very word, or a part of it.
    return masked(text, encoded=True)


def _redacted(value: Any, is_secret: bool = False, depth: int = 0) -> Any:
    if value is None or value == "" or isinstance(value, bool):
        return value
    if is_secret or depth >= _DEEPEST:
        return REDACTED
    depth += 1
    if isinstance(value, str):
        # Some clients keep JSON inside a string, where its escapes would hide a secret.
        inner = decoded_arguments(value)
        if inner is not value and (cleaned := _redacted(inner, False, depth)) != inner:
            return msgspec.json.encode(cleaned).decode()
        return redacted_text(value)
    if isinstance(value, list):
        return [
            _redacted(element, _is_secret_option(before), depth)
            for before, element in zip((None, *value), value, strict=False)
        ]
    if isinstance(value, dict):
        is_secret_pair = _names_a_secret(value.get("name") or value.get("key"))
        return {
            _redacted_key(name): _redacted(
                member, _names_a_secret(name) or (is_secret_pair and name == "value"), depth
            )
            for name, member in value.items()
        }
    return value


def _redacted_key(name: str) -> str:
    return _redacted_short_key(name) if len(name) <= _KEY_CHARACTERS else redacted_text(name)


_redacted_short_key = lru_cache(maxsize=1024)(redacted_text)


def _is_secret_option(word: object) -> bool:
    return isinstance(word, str) and word.startswith("--") and _names_a_secret(word)


def _names_a_secret(key: object) -> bool:
    return isinstance(key, str) and _takes_a_secret(key[-_KEY_CHARACTERS:])


@lru_cache(maxsize=1024)
def _takes_a_secret(key: str) -> bool:
    assignment = f"{key}: Basic c29tZS12YWx1ZQ"
    return redact_secrets(assignment) != assignment
