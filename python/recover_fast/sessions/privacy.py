"""Takes secrets and local paths out of text that may be shown to someone else."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from recover_fast.system.native import Query, long_word

REDACTED = "[REDACTED]"
REDACTED_OPAQUE = "[REDACTED_HIGH_ENTROPY]"
REDACTED_PATH = "[LOCAL_PATH_REDACTED]"
REDACTED_LOCAL_REMOTE = "[LOCAL_REMOTE_REDACTED]"
REDACTED_REMOTE = "[REDACTED_REMOTE]"

_KEYS = (
    r"sk-ant-[\w-]{8,}",
    r"sk-[\w-]{12,}",
    r"xox[baprs]-[\w-]{8,}",
    r"gh[pousr]_\w{12,}",
    r"github_pat_\w{12,}",
    r"ya29\.[\w.-]+",
    r"AKIA[0-9A-Z]{16}",
)
_JWT = r"eyJ[\w-]{4,}\.[\w-]{4,}\.[\w-]*"
_PEM_START = r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY"
_BEARER_VALUE = r"[\w.~+/=-]{16,}"
_NAMES = r"passw(?:or)?d|api[ _-]?key|token|secret(?:[_-]?(?:access[_-]?)?key)?"
_VALUE = r""""[^"\n]+"|'[^'\n]+'|\[REDACTED\](?!\w)|\S+"""

# Each rule is the words of which a match must hold one, in lower case, and a pattern whose first
# group is kept. Looking for the words first spares nearly all text the patterns.
_RULES = (
    (("private key",), rf"(){_PEM_START}(?s:.*?)(?:-----END [A-Z0-9 ]{{0,60}}-----|\Z)"),
    (("cookie",), r"""(?i)(\bcookie["']?:[ \t]*)\S.*"""),
    (
        ("authorization",),
        r"""(?i)(authorization["']?[ \t]*:[ \t]*["']?)"""
        r"""(?:digest[ \t]+\S.*|(?:basic|bearer|token|apikey)[ \t]+[^\s"']+)""",
    ),
    (("bearer",), rf"(?i)(\bbearer[ \t]+){_BEARER_VALUE}"),
    (
        ("sk-", "xox", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "ya29.", "akia"),
        rf"()(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?:{'|'.join(_KEYS)})",
    ),
    (("eyj",), rf"()(?<![\w-]){_JWT}"),
    (("://",), r"(://)[^\s/:@]*:[^\s/]+(?=@)"),
    (
        ("passw", "key", "token", "secret"),
        rf"""(?i)((?:{_NAMES})(?:\\*["'])?[ \t]*[=:][ \t]*)(?:{_VALUE})""",
    ),
)

SENSITIVE_JSON = "|".join(
    (
        rf"""(?i:{_NAMES}|cookie|authorization|oauth)\\?["']? *[=:]""",
        rf"(?:\b|\\[nrt])(?:{'|'.join((*_KEYS, _JWT))})",
        rf"[Bb]earer {_BEARER_VALUE}",
        r"""://[^\s/:@"]*:[^\s/"]+@""",
        _PEM_START,
    )
)
"""Finds a credential-like key or a secret in raw JSON. Valid both in Python and in the scanner."""

_OPAQUE_WORD = r"(?<![\w./+=~-])[\w./+=~-]{32,512}(?![\w./+=~-])"
# For the scanner, whose patterns are many times as fast. Text without a match needs no others.
# As one pattern, they would have too many beginnings for its quickest way of searching.
_NAME_HINT = rf"""(?i-u:(?:{_NAMES}|cookie|authorization)[\\"']*[ \t]*[=:])"""
_SHAPE_HINT = rf"(?i-u:bearer[ \t])|(?-u:{'|'.join((*_KEYS, _JWT, _PEM_START))})|://[^ \n/:@]*:"
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_DIGEST = r"(?i)[0-9a-f]{40,128}\.?"
_OPAQUE_BITS = 4.1
_OPAQUE_CHARS = 32
ENCODED_FROM = 513
"""A word this long is an image, a file or a token, and is not judged by `redact`."""

_TOP_FOLDERS = "home|Users|root|tmp|var|etc|opt|usr|mnt|media|srv|private|Volumes"
_PATH_CHARACTER = r"""[^\s"'`<>|)\]]"""


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


@cache
def _finder(pattern: str) -> Callable[[str], tuple[int, int] | None]:
    return Query(pattern, regex=True, ignore_case=False).find


def first_suspect(text: str) -> int | None:
    """Where a secret or a long unbroken word may start. It is never wrong when it says None."""
    name, shape = _finder(_NAME_HINT)(text), _finder(_SHAPE_HINT)(text)
    word = long_word(text, _OPAQUE_CHARS, ENCODED_FROM)
    return min(filter(None, (name, shape, word)))[0] if name or shape or word else None


def _rules_for(text: str) -> Iterator[re.Pattern[str]]:
    lowered = text.lower()
    return (_regex(rule) for words, rule in _RULES if any(word in lowered for word in words))


def might_hold_secret(text: str) -> bool:
    """A quick test that is never wrong when it says no."""
    return next(_rules_for(text), None) is not None


def redact_secrets(text: str) -> str:
    """Replace keys, tokens, passwords and private keys that are known by their shape."""
    if not (_finder(_NAME_HINT)(text) or _finder(_SHAPE_HINT)(text)):
        return text
    for rule in _rules_for(text):
        text = rule.sub(rf"\1{REDACTED}", text)
    return text


def redact(text: str) -> str:
    """Replace known secrets, and long random-looking words that may be unknown ones."""
    text = redact_secrets(text)
    if not long_word(text, _OPAQUE_CHARS, ENCODED_FROM):
        return text
    return _regex(_OPAQUE_WORD).sub(_unless_readable, text)


def _unless_readable(match: re.Match[str]) -> str:
    word = match[0]
    if (
        not any(map(str.isdigit, word))
        or _regex(_DIGEST).fullmatch(word)
        or len(_regex(_UUID).sub("", word)) < _OPAQUE_CHARS
    ):
        return word
    shares = (count / len(word) for count in Counter(word).values())
    entropy = -sum(share * math.log2(share) for share in shares)
    return REDACTED_OPAQUE if entropy >= _OPAQUE_BITS else word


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
    return "".join(c if c.isprintable() or c in "\n\t\xa0\u3000" else "\ufffd" for c in text)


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
