"""Reads `workspace.yaml`: a flat map of scalars, in any of YAML's ways to write a string."""

import re

from recover_fast.system.files import read_regular
from recover_fast.system.limits import MIB

_KEY = re.compile(r"^(\w+):(?=\s|$)", re.MULTILINE)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|\n\s*|.)")
_ESCAPED = dict(zip("0abtnvfreN_LP", "\0\a\b\t\n\v\f\r\x1b\x85\xa0\u2028\u2029", strict=True))
_LINE_BREAKS = re.compile(r"[ \t]*(?<!\\)\n\s*")
_LAST_CHARACTER = 0x10FFFF


def read_workspace(path: str) -> dict[str, str]:
    try:
        text = read_regular(path, 16 * MIB).data.decode("utf-8-sig", "replace")
    except OSError:
        return {}
    _, *pieces = _KEY.split(text.replace("\r\n", "\n"))
    return {key: _scalar(value.strip()) for key, value in zip(*[iter(pieces)] * 2, strict=True)}


def _scalar(value: str) -> str:
    if value.startswith(("|", ">")):
        body = value.partition("\n")[2].lstrip("\n")
        indent = len(body) - len(body.lstrip(" "))
        body = "\n".join(line[indent:] for line in body.split("\n"))
        return body if value[0] == "|" else _folded(body)
    if value.startswith("'"):
        return _folded(value[1:].removesuffix("'")).replace("''", "'")
    if value.startswith('"'):
        text = _ESCAPE.sub(_unescaped, _folded(value[1:].removesuffix('"')))
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return "" if value in ("null", "~") else _folded(value)


def _folded(text: str) -> str:
    """One line break stands for a space, and each further one for itself."""
    return _LINE_BREAKS.sub(lambda gap: "\n" * (gap[0].count("\n") - 1) or " ", text)


def _unescaped(escape: re.Match[str]) -> str:
    body = escape[1]
    if body[0] == "\n":
        return ""
    if len(body) > 1:
        return chr(min(int(body[1:], 16), _LAST_CHARACTER))
    return _ESCAPED.get(body, body)
