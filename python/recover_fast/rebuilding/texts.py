"""Applies edits to a file's text, and says when the result cannot be trusted."""

import re

from msgspec import Struct

from recover_fast.clients.edits import CUT_LINE, Excerpt, Hunk, Patch, Replace

GAP = "\ud800"
"""Stands for a line that was never seen. No transcript or file can give a lone high surrogate."""
BOM = "\ufeff"
LONGEST_TEXT = 64 << 20
"""A few dozen commands that each double a file would otherwise fill the memory."""
TOO_LONG = "it grew past 64 MiB, the most that is rebuilt"

_MOST_LINES = 1_000_000
_NOTE_OF_CUT = 100
_CRLF = "it has CRLF line ends, and the client may have changed them in an edit"
_LOOSE = "a patch fitted it only loosely"
_OTHER_DIFF = "an edit gives other text than the client's own diff shows"
_NEWLINE = "an edit may have added or taken away a newline"


class Edited(Struct, gc=False):
    text: str
    doubt: str | None = None
    shows_end: bool = False
    """The edit's diff settles whether the file ends in a newline."""


def as_shown(text: str) -> str:
    """As a client that reads text files shows them."""
    return (text.replace("\r\n", "\n") if "\r" in text else text).removeprefix(BOM)


def has_stray_bytes(text: str) -> bool:
    """Whether it holds bytes that are not UTF-8, which an editing tool would not keep."""
    try:
        text.encode()  # Many times as fast as the search.
    except UnicodeEncodeError:
        return re.search("[\udc80-\udcff]", text) is not None
    return False


def edited(text: str, edit: Replace | Patch) -> Edited | None:
    """None if the edit does not fit."""
    if "\r\n" not in text:
        return _edited(text, edit)
    if isinstance(edit, Patch) and (direct := _edited(text, edit)) and not direct.doubt:
        has_own_ends = any(line.endswith("\r") for hunk in edit.hunks for line in hunk.lines)
        if has_own_ends:  # A diff of the bytes themselves.
            return direct
    plain = text.replace("\r\n", "\n")
    result = _edited(plain, edit)
    if result is None:
        return (direct := _edited(text, edit)) and Edited(direct.text, _CRLF)
    is_known = isinstance(edit, Replace) and edit.keeps_crlf and "\r" not in edit.new
    if not is_known or plain.replace("\n", "\r\n") != text:
        result.doubt = result.doubt or _CRLF
    result.text = result.text.replace("\n", "\r\n")
    return result


def fragment(edit: Replace | Patch) -> str:
    """What an edit alone shows of a file."""
    pieces = [edit.new] if isinstance(edit, Replace) and not edit.hunks else []
    pieces += ["\n".join(hunk.new) for hunk in edit.hunks]
    return "".join(f"\n{piece}\n{GAP}" for piece in pieces)


def _edited(text: str, edit: Replace | Patch) -> Edited | None:
    return _replaced(text, edit) if isinstance(edit, Replace) else _patched(text, edit.hunks)


def _replaced(text: str, edit: Replace) -> Edited | None:
    old, new = edit.old, edit.new
    if not old:
        return None if text else Edited(new)
    count = text.count(old)
    if count == 0 or (count > 1 and not edit.everywhere):
        return None
    if len(text) + count * (len(new) - len(old)) > LONGEST_TEXT:
        return Edited(text, TOO_LONG)
    candidates = [text.replace(old, new)]
    # Deleting the rest of a line, Claude Code takes the newline too.
    if not new and not old.endswith("\n") and f"{old}\n" in text:
        candidates.insert(0 if edit.keeps_crlf else 1, text.replace(f"{old}\n", ""))
    if not edit.hunks:
        return Edited(candidates[0], _NEWLINE if len(candidates) > 1 else None)
    for candidate in candidates:
        lines = _lines(candidate)
        if all(_agrees(lines, hunk) for hunk in edit.hunks):
            return _with_end_of(edit.hunks[-1], candidate, len(lines))
    # The client adapts quotation marks to the file's. Its diff is exact, but for tabs.
    patched = None if "\t" in new or "\t" in text else _patched(text, edit.hunks)
    return patched if patched and not patched.doubt else Edited(candidates[0], _OTHER_DIFF)


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _agrees(lines: list[str], hunk: Hunk) -> bool:
    new = hunk.new
    start = max(hunk.new_start - 1, 0)
    ours = lines[start : start + len(new)]
    if len(ours) == len(new) - 1:  # Some diffs count the nothing after the last newline.
        ours.append("")
    return ours == new or (
        len(ours) == len(new)
        and all(a == GAP or a.strip() == b.strip() for a, b in zip(ours, new, strict=True))
    )


def _with_end_of(hunk: Hunk, text: str, line_count: int) -> Edited:
    reaches_end = hunk.new_start + len(hunk.new) > line_count
    return Edited(text, shows_end=reaches_end and not _lacks_newline(hunk))


def _lacks_newline(hunk: Hunk) -> bool:
    """Whether the diff's new side ends without one."""
    notes = (at for at, line in enumerate(hunk.lines) if line.startswith("\\"))
    return any(not hunk.lines[at - 1].startswith("-") for at in notes)


def _patched(text: str, hunks: list[Hunk]) -> Edited | None:
    if not hunks:
        return Edited(text)
    lines = _lines(text)
    is_numbered = bool(hunks[0].old_start or hunks[0].new_start)
    result: list[str] = []
    doubt, done = None, 0
    for hunk in hunks:
        old, new = hunk.old, hunk.new
        at = _numbered_place(lines, hunk, old) if is_numbered else _place(lines, hunk, old, done)
        if at is None or at < done:
            at, doubt = _loose_place(lines, old, done), _LOOSE
            if at is None:
                return None
        result += lines[done:at] + new
        done = at + len(old)
    result += lines[done:]
    ending = "\n" if result else ""
    if not is_numbered:
        # Codex ends the file with exactly the newlines that its split leaves; its copies vary.
        if (text and not text.endswith("\n")) or not result or not result[-1]:
            doubt = doubt or _NEWLINE
    elif _lacks_newline(hunks[-1]) or (done < len(lines) and not text.endswith("\n")):
        ending = ""
    return Edited("\n".join(result) + ending, doubt)


def _numbered_place(lines: list[str], hunk: Hunk, old: list[str]) -> int | None:
    at = hunk.old_start - bool(old)
    ours = lines[at : at + len(old)]
    fits = len(ours) == len(old) and all(a in (b, GAP) for a, b in zip(ours, old, strict=True))
    # Diffs have context, so one with no old line at all is of an empty file.
    return at if fits and (old or not lines) else None


def _place(lines: list[str], hunk: Hunk, old: list[str], start: int) -> int | None:
    """The first exact match after the anchors. What has no old lines goes at the end."""
    if GAP in lines:
        return None  # An earlier match may lie in what was not seen.
    for anchor in hunk.anchors:
        at = _find(lines, [anchor], start)
        if at is None and (at := _loose_place(lines, [anchor], start)) is None:
            return None
        start = at + 1
    if not old:
        return None if hunk.anchors or lines[-1:] == [""] else len(lines)
    return _find(lines, old, max(start, len(lines) - len(old)) if hunk.at_end else start)


def _loose_place(lines: list[str], old: list[str], start: int) -> int | None:
    if not old:
        return len(lines)
    return _find([line.strip() for line in lines], [line.strip() for line in old], start)


def _find(lines: list[str], wanted: list[str], start: int) -> int | None:
    if start >= len(lines):
        return None
    text = "\n".join(["", *lines[start:], ""])
    at = text.find("\n".join(["", *wanted, ""]))
    return None if at < 0 else start + text.count("\n", 0, at)


def laid_out(excerpt: Excerpt) -> list[str] | None:
    """The whole file's lines, with a gap for each that the excerpt does not show."""
    lines = excerpt.lines
    end = excerpt.start - 1 + len(lines)
    total = end + 1 if excerpt.total is None else excerpt.total
    if not end <= total <= _MOST_LINES:
        return None
    if max(map(len, lines), default=0) >= CUT_LINE:
        lines = [GAP if 0 <= len(line) - CUT_LINE < _NOTE_OF_CUT else line for line in lines]
    newline = [] if excerpt.shows_final_newline or excerpt.total is None else [""]
    return [GAP] * (excerpt.start - 1) + lines + [GAP] * (total - end) + newline


def merged(known: list[str], seen: list[str], open_ended: tuple[bool, bool]) -> list[str] | None:
    """Fill each one's gaps from the other. None if they disagree.

    One that is `open_ended` stops at a gap that stands for any number of lines.
    """
    if open_ended == (False, True) and len(seen) == len(known) + 1:
        seen = seen[:-1]
    if open_ended[0]:
        known = known + [GAP] * (len(seen) - len(known))
    if open_ended[1]:
        seen = seen + [GAP] * (len(known) - len(seen))
    if len(known) != len(seen):
        return None
    if any(a != b and GAP not in (a, b) for a, b in zip(known, seen, strict=True)):
        return None
    return [b if a == GAP else a for a, b in zip(known, seen, strict=True)]
