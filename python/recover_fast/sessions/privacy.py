"""Takes secrets and local paths out of text that may be shown to someone else."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from recover_fast.system.secrets import masked

REDACTED = "[REDACTED]"
REDACTED_PATH = "[LOCAL_PATH_REDACTED]"
REDACTED_LOCAL_REMOTE = "[LOCAL_REMOTE_REDACTED]"
REDACTED_REMOTE = "[REDACTED_REMOTE]"
_ALSO_PRINTABLE = "\n\t\xa0\u202f\u3000\u200c\u200d"

_TOP_FOLDERS = "home|Users|root|tmp|var|etc|opt|usr|mnt|media|srv|private|Volumes"
_PATH_CHARACTER = r"""[^\s"'`<>|)\]]"""


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def redact_secrets(text: str) -> str:
    """Replace keys, tokens, passwords and private keys that are known by their shape."""
    return masked(text)


def redact(text: str) -> str:
    """Replace known secrets, and long random-looking words that may be unknown ones."""
    return masked(text, opaque=True)


def redact_paths(text: str, local_roots: Sequence[str] = ()) -> str:
    """Replace absolute paths of a machine. `/api/v1` is none, unless it is under a local root."""
    if "/" not in text and "\\" not in text:
        return text
    roots = [re.escape(root) for root in sorted(local_roots, key=len, reverse=True) if root != "/"]
    posix = "|".join((*roots, f"/(?:{_TOP_FOLDERS})"))
    start = (
        rf"(?<![\w./~-])(?:{posix})(?![\w-])"
        r"|(?<![A-Za-z0-9])(?:(?i:file):/|[A-Za-z]:[\\/]|~(?:[A-Za-z_][\w.-]{0,31})?[\\/])"
        r"|\\\\[\w.$?-]+\\"
    )
    # A word after a space still belongs to the path if it has a separator: `/Users/Ada King/x`.
    rest = rf"{_PATH_CHARACTER}*(?: [^\s/\\:(]+[/\\]{_PATH_CHARACTER}*)*"
    return _regex(f"(?:{start}){rest}").sub(REDACTED_PATH, text)


def shareable_text(text: str, limit: int, local_roots: Sequence[str] = ()) -> str:
    """Text with no secret, local path or unprintable character, in at most `limit` characters."""

    def clean(value: str) -> str:
        return redact(redact_paths(redact_secrets(value), local_roots))

    text = _settled(clean, _printable(text))
    if len(text) <= limit:
        return text
    # A cut can leave what looks like a secret, such as `token: [RED…`.
    cuts = (f"{text[:length]}…" for length in range(limit - 1, -1, -1))
    return next(cut for cut in cuts if clean(cut) == cut)


def _settled(clean: Callable[[str], str], text: str) -> str:
    """One replacement can bring the parts of another match together."""
    for _ in range(8):
        before, text = text, clean(text)
        if text == before:
            return text
    return REDACTED


def _printable(text: str) -> str:
    if text.isprintable():
        return text
    text = text.replace("\0", "").replace("\r\n", "\n")
    # Emoji and Persian are spelt with joiners. Beside ASCII, one could hide a secret's shape.
    text = re.sub("(?<![^\0-\x7f])[\u200c\u200d]+|[\u200c\u200d]+(?![^\0-\x7f])", "\ufffd", text)
    return "".join(c if c.isprintable() or c in _ALSO_PRINTABLE else "\ufffd" for c in text)


def shareable_remote(url: str) -> str:
    """A Git remote without its user, password, query or fragment."""
    if url.startswith(("/", ".", "~", "\\", "file:")) or re.match(r"[A-Za-z]:[\\/]|[^:]*\Z", url):
        return REDACTED_LOCAL_REMOTE
    host = r"[\w.-]+|\[[0-9A-Fa-f:]+\]"
    path = r"[^\s?#@]*"
    parts = re.fullmatch(
        rf"((?:https?|ssh|git)://)(?:[^/]*@)?({host})(:\d+)?(/{path})?(?:[?#][^@]*)?", url
    ) or re.fullmatch(rf"(?:[^/]*@)?({host})(:(?!:|//){path})", url)
    if parts is None:
        return REDACTED_REMOTE
    return _settled(redact_secrets, _printable("".join(parts.groups(""))))
