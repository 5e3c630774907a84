"""Taking what is expected from decoded JSON or a SQLite column, which may hold any type."""

from typing import Any

from recover_fast.clients.base import TITLE_CHARACTERS


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def text_or_none(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def objects_in(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def title_from(*candidates: object) -> str | None:
    """The first of these that is text."""
    return next((c[:TITLE_CHARACTERS] for c in candidates if c and isinstance(c, str)), None)
