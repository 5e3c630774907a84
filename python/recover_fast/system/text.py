"""Values as people read them, on a terminal or in a document."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

# C0 and C1 controls drive a terminal, and bidirectional overrides reorder what it shows.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_COLOUR_CODE = r"\x1b\[[0-9;]*[mK]"
_PIECE = 1 << 18
_SAFE_ASCII = bytes([9, 10, *range(0x20, 0x7F)])


def harmless(text: str) -> str:
    """Untrusted text with no control character but tab and newline."""
    if len(text) > _PIECE:
        pieces = (text[at : at + _PIECE] for at in range(0, len(text), _PIECE))
        return "".join(harmless_pieces(text)) if any(map(_has_unsafe, pieces)) else text
    return re.sub(_UNSAFE, "\ufffd", text.replace("\r\n", "\n")) if _has_unsafe(text) else text


def _has_unsafe(text: str) -> bool:
    # Taking the plain characters out first is ten times as fast as searching through them.
    rest = text.encode(errors="surrogatepass").translate(None, _SAFE_ASCII)
    return bool(rest and re.search(_UNSAFE, rest.decode(errors="surrogatepass")))


def harmless_pieces(text: str) -> Iterator[str]:
    """`harmless`, a piece at a time: at once, a long text would be copied several times over."""
    start = 0
    while start < len(text):
        end = start + _PIECE
        end -= text[end - 1 : end + 1] == "\r\n"
        yield harmless(text[start:end])
        start = end


def harmless_json(data: bytes) -> bytes:
    """The same JSON for a terminal: the controls that a string may hold as they are get escaped."""

    def escaped(control: re.Match[str]) -> str:
        return " " if control[0] == "\r" else f"\\u{ord(control[0]):04x}"

    return re.sub(_UNSAFE, escaped, data.decode(errors="replace")).encode()


def printable(text: str) -> str:
    """Untrusted text as one harmless line."""
    return harmless(text).replace("\n", " ").replace("\t", " ")


def without_colours(text: str) -> str:
    """Less the codes with which a tool coloured its output for a terminal."""
    return re.sub(_COLOUR_CODE, "", text) if "\x1b" in text else text


def folder_name(path: str | None) -> str:
    """The last part of a path from any operating system."""
    return (path or "").replace("\\", "/").rstrip("/").rpartition("/")[2] or path or "-"


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.1f} {unit}" if count < 9.95 and unit != "B" else f"{count:.0f} {unit}"
        count /= 1000
    return f"{count:.1f} TB"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def did_you_mean(word: str, names: Iterable[str]) -> str:
    """A question to follow a sentence, with its space. Empty if none of `names` is near."""
    from difflib import get_close_matches

    word, names = word.strip().lower(), list(names)
    near = [name for name in names if len(word) > 2 and word in name]
    near = near or get_close_matches(word, names, 1)
    return f" Did you mean {' or '.join(near[:3])}?" if near else ""


def local_time(time: datetime | None) -> str:
    try:
        return time.astimezone().isoformat(" ")[:16] if time else ""
    except (ValueError, OverflowError):  # The first or last day that a date can hold.
        return ""
