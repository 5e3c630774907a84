"""Taking what is expected from decoded JSON or a SQLite column, which may hold any type."""

from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from recover_fast.clients.base import TITLE_CHARACTERS
from recover_fast.system.loose_json import load_json

T = TypeVar("T")

_JSON_TEXT = (bytes, str, msgspec.Raw)


def parse(data: object, shape: type[T]) -> T | None:
    """Decoded JSON, or None if it is not JSON of that shape."""
    if not isinstance(data, _JSON_TEXT):
        return None
    record: T
    try:
        record = msgspec.json.decode(data, type=shape)
    except (ValueError, msgspec.DecodeError, RecursionError):
        try:
            record = load_json(data.encode() if isinstance(data, str) else bytes(data), shape)
        except ValueError:
            return None
    return record


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_number(value: object) -> float:
    return value if isinstance(value, (int, float)) else 0


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def text_or_none(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def objects_in(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def joined(texts: Iterable[str | None]) -> str:
    """Those that are not empty, one a line."""
    return "\n".join(filter(None, texts))


def title_from(*candidates: object) -> str | None:
    """The first of these that is text."""
    return next((c[:TITLE_CHARACTERS] for c in candidates if c and isinstance(c, str)), None)
