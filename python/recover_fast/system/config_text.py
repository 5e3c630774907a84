"""The config file as people type it, turned into the plain values that the settings declare."""

import os
import re
import tomllib
from typing import Any

from recover_fast.system import amounts

_PATH_TABLES = ("paths", "vault")
_LIMIT_TABLES = ("limits", "recovery_limits")
_QUOTING = r"Put a path with backslashes in single quotes, as in 'D:\sessions'"
_LIKELY_CAUSES = {
    "[\xa0\u202f]": "The line has a no-break space, as text copied from a page may",
    "[“”‘’]": "The line has curly quotes; type straight ones",
    r'"[^"]*\\': _QUOTING,
    r"^\s*```": "Remove the Markdown fence",
    r"^\s*(//|;)": "A comment starts with #",
    r"""=\s*[^\s"'\[]""": 'Put text, sizes and spans in quotes, as in "512 MiB"',
}


def config_values(data: bytes) -> dict[str, Any]:
    """Raises ValueError. What is not understood is left for the settings' own types to refuse."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError("it is not UTF-8; save it as that") from error
    try:
        document = tomllib.loads(text := re.sub(r"\r\n?", "\n", text))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(_explained(error, text)) from error
    for name, table in document.items():
        for key, value in table.items() if isinstance(table, dict) else ():
            try:
                table[key] = _value(name, key, value)
            except ValueError as error:
                raise ValueError(f"in {name}.{key}, {str(error).removesuffix('.')}") from error
    return document


def _explained(error: tomllib.TOMLDecodeError, text: str) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    causes = (cause for sign, cause in _LIKELY_CAUSES.items() if re.search(sign, line))
    cause = None if str(error).startswith("Cannot") else next(causes, None)
    return f"{error}. {cause}" if cause else str(error)


def _value(table: str, key: str, value: Any) -> Any:
    if key == "extra" and isinstance(value, str | list):
        return list(map(_path, [value] if isinstance(value, str) else value))
    if table in _PATH_TABLES:
        return _path(value)
    if table in _LIMIT_TABLES and isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, str):
        return value
    if table in _LIMIT_TABLES:
        return amounts.bytes_in(value) if key.endswith("_bytes") else amounts.count_in(value)
    if key == "default_older_than":
        return amounts.days_in(value)
    if key == "format" and amounts.plain(value) not in ("store", "jsonl"):
        raise ValueError(f'{value!r} is neither "store" nor "jsonl"')
    return amounts.plain(value)


def _path(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if re.search(r"[\0-\x1f]", value):  # TOML reads the `\n` of "D:\new" as a line break.
        raise ValueError(f"the path has a control character. {_QUOTING}")
    path = os.path.expandvars(value)
    if unset := re.match(r"\$\{?\w+\}?", path):
        raise ValueError(f"{unset[0]} is not set")
    return path
