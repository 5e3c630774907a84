"""Masks secrets in a conversation that is about to be shown or handed over."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from recover_fast.clients.reading import text_of
from recover_fast.model import Event, Session
from recover_fast.sessions.privacy import REDACTED, redact, redact_secrets
from recover_fast.system.loose_json import load_json


def redacted_session(session: Session) -> Session:
    return replace(session, title=session.title and redact(session.title))


def redacted_event(event: Event) -> Event:
    """Images and the client's own details are dropped: what is in them cannot be checked."""
    arguments = _redacted(event.arguments)
    text = redact(event.text) if arguments is None else text_of(arguments)
    return replace(event, text=text, arguments=arguments, details=None, images=())


def redacted_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """JSON Lines, decoded first so that no escape can hide a secret."""
    for chunk in chunks:
        for line in chunk.split(b"\n")[:-1]:
            yield msgspec.json.encode(_redacted(load_json(line))) + b"\n"


def _redacted(value: Any, key: str = "", depth: int = 0) -> Any:
    if isinstance(value, str):
        return REDACTED if value and _names_a_secret(key) else redact(value)
    if not isinstance(value, dict | list):
        return value
    if depth == 100:
        return REDACTED
    if isinstance(value, list):
        return [_redacted(element, key, depth + 1) for element in value]
    return {redact(name): _redacted(member, name, depth + 1) for name, member in value.items()}


@lru_cache(maxsize=1024)
def _names_a_secret(key: str) -> bool:
    assignment = f"{key}: Basic c29tZS12YWx1ZQ"
    return redact_secrets(assignment) != assignment
