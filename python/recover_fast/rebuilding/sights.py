"""What a look at a file, whole or in part, adds to what is known of it."""

from recover_fast.clients.edits import Excerpt
from recover_fast.rebuilding import texts
from recover_fast.rebuilding.known import REWRITTEN, TRIMMED, UNDECODED, File
from recover_fast.rebuilding.texts import GAP
from recover_fast.rebuilding.workspace import Workspace

_CONTRADICTED = "a later read shows other text, so something unrecorded changed it"


def see(files: Workspace, path: str, text: str | None, *, verbatim: bool) -> None:
    """Take note of a whole file. No text means that it was not there."""
    file = files.look(path)
    if file is None:
        return
    if text is None:
        file.gone = file.gone or "something unrecorded"
        files.settle_time(file)
        return
    known = None if file.gone else file.text
    has_marks = not verbatim and known is not None and texts.as_shown(known) != known
    is_same = known == text or (has_marks and texts.as_shown(known or "") == text)
    if is_same and not verbatim and not files.doubt_about(file):
        file.end_unknown = False
        return
    doubt = REWRITTEN if has_marks else UNDECODED if "\ufffd" in text else None
    files.settle(file, File(known if is_same else text, doubt, verbatim=verbatim))
    if not is_same:
        files.credit(file)
    files.weigh(path)


def see_trimmed(files: Workspace, path: str, text: str) -> None:
    """A whole file but for its ends. It can correct what is known, and never confirms it."""
    file = files.look(path)
    if file is None:
        return
    known = "" if file.gone else file.text or ""
    if texts.as_shown(known).strip() != texts.as_shown(text).strip():
        files.settle(file, File(f"{text}\n", TRIMMED, verbatim=False))
        files.credit(file)


def see_part(files: Workspace, path: str, excerpt: Excerpt) -> None:
    seen = texts.laid_out(excerpt)
    if seen is None:
        return
    is_whole = GAP not in seen
    if is_whole and excerpt.shows_final_newline:
        see(files, path, "\n".join(seen), verbatim=False)
    elif file := files.look(path):
        _merge(files, file, seen, excerpt, is_whole=is_whole)


def _merge(
    files: Workspace, file: File, seen: list[str], excerpt: Excerpt, *, is_whole: bool
) -> None:
    open_ended = excerpt.total is None
    old = "" if file.gone else file.text or ""
    known = texts.as_shown(old).split("\n")
    if not excerpt.shows_final_newline and not open_ended and known[-1] not in ("", GAP):
        known.append("")
    lines = texts.merged(known, seen, (file.open_ended, open_ended)) if old else None
    had_gaps = GAP in old
    if lines and not had_gaps and not (is_whole and files.doubt_about(file)):
        return
    if old and not had_gaps and not is_whole:
        file.add_doubt(_CONTRADICTED)
        return
    text = "\n".join(lines or seen)
    end_unknown = not excerpt.shows_final_newline
    if lines and not is_whole:
        file.held, file.verbatim = text, False
        file.open_ended &= open_ended
        file.end_unknown |= end_unknown
    else:
        fresh = File(text, verbatim=False, end_unknown=end_unknown, open_ended=open_ended)
        files.settle(file, fresh)
    file.add_doubt(UNDECODED if "\ufffd" in text else None)
    file.add_doubt(REWRITTEN if texts.as_shown(old) != old else None)
    files.credit(file)
