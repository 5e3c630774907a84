"""Where sessions' bytes are, and what slimming saves."""

from collections import Counter

from recover_fast.cli.output import Output
from recover_fast.cli.text import plural, shell_command, size
from recover_fast.clients.slimming import Part
from recover_fast.mending.slimming import SlimmedSession, SlimReport

_SESSIONS_SHOWN = 20
_WORTHWHILE_PERCENT = 10
_GOING_BACK = (
    "If you later take a Codex session back past its last two compactions, the model gets that"
    " time's summary and latest prompts, but not the older prompts or the images."
)
_PARTS = {
    Part.MESSAGES: ("Prompts, replies and tool calls", ""),
    Part.TOOL_RESULTS: ("Tool results", "second copies of images"),
    Part.COMPACTIONS: ("Compactions", "old copies of images and prompts"),
    Part.PROGRESS: ("Progress records", ""),
    Part.REQUEST_LOG: ("Request log", ""),
    Part.REPLAYED: ("Replayed lines", ""),
    Part.OTHER: ("Context and bookkeeping", ""),
}


def show_slim(report: SlimReport, choice: list[str], out: Output) -> None:
    if not report.sessions:
        out.line(f"No session of Claude Code or Codex fits {shell_command(*choice)}.")
        out.next_step("To see their sizes", "list", *out.shared_options)
        return
    _show_sessions(report.sessions, out)
    _show_parts(report.sessions, out)
    left = [(session, session.left) for session in report.sessions if session.left]
    if left:
        out.heading("Left as they are")
        for _, why in left:
            out.line(f"  {why.message}")
    out.line()
    if damaged := [session.path for session, why in left if why.code == "transcript_damaged"]:
        out.next_step("To mend the damage first", "repair", *damaged, *out.shared_options)
    _show_outcome(report, choice, out)


def _show_sessions(sessions: list[SlimmedSession], out: Output) -> None:
    by_gain = sorted(sessions, key=lambda session: session.saved_bytes, reverse=True)
    rows = [
        (s.id, size(s.bytes), size(s.bytes - s.saved_bytes), s.title or "")
        for s in by_gain[:_SESSIONS_SHOWN]
    ]
    out.table(("Session", "Size", "Slimmed", "Title"), rows, right=(1, 2), fit=True)
    out.more(len(sessions) - len(rows))


def _show_parts(sessions: list[SlimmedSession], out: Output) -> None:
    sizes: Counter[Part] = Counter()
    saved: Counter[Part] = Counter()
    for weight in (weight for session in sessions for weight in session.parts):
        sizes[weight.part] += weight.bytes
        saved[weight.part] += weight.saved_bytes
    rows = [
        (
            _PARTS[part][0],
            size(total),
            *((size(saved[part]), _PARTS[part][1]) if saved[part] else ("-", "")),
        )
        for part, total in sizes.most_common()
    ]
    if rows:
        out.heading("Where the bytes are")
        out.table(("Part", "Size", "Spare", ""), rows, right=(1, 2))
    if saved[Part.COMPACTIONS]:
        out.line()
        out.paragraph(_GOING_BACK)


def _show_outcome(report: SlimReport, choice: list[str], out: Output) -> None:
    if not report.saved_bytes:
        if any(session.left for session in report.sessions):
            out.line("Nothing was changed.")
        else:
            _suggest_other_cures("Nothing", report, out)
        return
    count = sum(1 for session in report.sessions if session.saved_bytes and not session.left)
    share = report.saved_bytes * 100 // report.bytes
    gain = f"{size(report.saved_bytes)} ({share}%) from {plural(count, 'session')}"
    if report.change:
        out.line(f"Dropped {gain}.", bold=True)
        out.line("The originals are in the journal, compressed.")
        out.next_step("To take it back", "undo", report.change, "--apply", *out.shared_options)
        out.next_step("To free their space as well", "undo", "--forget", report.change)
    else:
        out.line(f"Would drop {gain}. Nothing was changed.", bold=True)
        out.next_step("To do it", "slim", *choice, *out.shared_options, "--apply")
    if share < _WORTHWHILE_PERCENT and not any(session.left for session in report.sessions):
        out.line()
        _suggest_other_cures("Little", report, out)


def _suggest_other_cures(how_much: str, report: SlimReport, out: Output) -> None:
    out.line(f"{how_much} is spare: the conversations themselves take the space.")
    largest = max(report.sessions, key=lambda session: session.bytes)
    handoff = ("handoff", f"{largest.client}:{largest.id}", *out.shared_options)
    out.next_step("To go on in a new, small session", *handoff)
    out.next_step("To free the disk, begin with", "archive", "export", *out.shared_options)
