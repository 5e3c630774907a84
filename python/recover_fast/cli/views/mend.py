"""`check` and `repair`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from recover_fast.cli.output import Output
from recover_fast.cli.text import clip, plural, shell_command
from recover_fast.clients.common.problems import CLEAN_UP, Severity
from recover_fast.mending.checking import Checked, CheckReport, Finding
from recover_fast.model import Kind

if TYPE_CHECKING:
    from recover_fast.mending.repairing import Repaired, RepairReport

_SESSIONS_SHOWN = 20
_LINES_SHOWN = 8
_TITLE_CELLS = 50
_LEAST_TITLE_CELLS = 20


def show_check(report: CheckReport, filters: Sequence[str], out: Output, *, named: bool) -> None:
    if filters and not report.sessions:
        show_filtered_out(out)
        return
    if not report.sessions:
        out.line("No sessions were found.")
        out.next_step("To look in a backup or another user's home", "check", "--home", "DIR")
        return
    broken = [session for session in report.sessions if not session.ok]
    verdict = f"{len(broken):,} with errors" if broken else "no errors"
    out.line(f"Checked {_counted(report.sessions)}: {verdict}.", bold=True)
    for session in report.sessions if named else broken[:_SESSIONS_SHOWN]:
        _heading(session, out)
        if session.messages and (session.ok or session.messages_on_resume != session.messages):
            total = plural(session.messages, "message")
            out.line(f"  Resume loads {session.messages_on_resume:,} of its {total}.")
        _findings([f for f in session.findings if named or f.severity is Severity.ERROR], out)
    if not named:
        if len(broken) > _SESSIONS_SHOWN:
            out.line()
            out.more(len(broken) - _SESSIONS_SHOWN, indent=0)
        _notices(report.sessions, out)
        if any(f.fix and f.severity is Severity.ERROR for s in broken for f in s.findings):
            out.line()
            repair = ("repair", "--all", *filters, *out.shared_options)
            out.next_step("To see what a repair would do", *repair)


def show_filtered_out(out: Output) -> None:
    out.line("No session passes the filters.")
    out.next_step("To check them all", "check", *out.shared_options)


def _heading(session: "Checked | Repaired", out: Output) -> None:
    name = f"{session.client} {session.id}  "
    room = min(max(out.columns - len(name), _LEAST_TITLE_CELLS), _TITLE_CELLS)
    out.heading(f"{name}{clip(session.title or '', room)}".strip())


def _counted(sessions: Sequence[Checked]) -> str:
    """Subagents are counted apart, so that the first number is that of `list`."""
    subagents = sum(session.kind is Kind.SUBAGENT for session in sessions)
    counts = ((len(sessions) - subagents, "session"), (subagents, "subagent"))
    return " and ".join(plural(count, noun) for count, noun in counts if count)


def _place(lines: Sequence[int], count: int) -> str:
    if not lines:
        return ""
    shown = lines[:_LINES_SHOWN]
    more = f" and {count - len(shown):,} more" if count > len(shown) else ""
    return f", line{'s' * (count > 1)} {', '.join(map(str, shown))}{more}"


def _findings(findings: Sequence[Finding], out: Output) -> None:
    """A fix that several findings in a row share is printed once, after the last."""
    groups: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.path, finding.message].append(finding)
    firsts = [group[0] for group in groups.values()]
    for group, following in zip(groups.values(), [*firsts[1:], None], strict=False):
        first = group[0]
        place = _place([f.line for f in group if f.line], sum(f.count for f in group))
        color = "red" if first.severity is Severity.ERROR else "yellow"
        out.line(f"  {first.severity}: {first.code}{place}", color=color)
        out.paragraph(first.message, indent=4)
        if first.fix and not (following and following.fix == first.fix):
            out.line(f"  Fix: {shell_command(*first.fix)}", color="cyan")


def _notices(sessions: Sequence[Checked], out: Output) -> None:
    by_code: dict[str, dict[str, Finding]] = defaultdict(dict)
    for session in sessions:
        for finding in session.findings:
            if finding.severity is Severity.NOTICE:
                by_code[finding.code].setdefault(session.id, finding)
    if by_code:
        out.heading("Notices, which `repair --all` leaves alone. `check SESSION` says more.")
    for code in sorted(by_code, key=lambda code: (code != CLEAN_UP.code, code)):
        findings = by_code[code]
        # Sessions come newest first, and a clean-up takes the oldest first.
        shown, finding = [*findings.items()][-1 if code == CLEAN_UP.code else 0]
        example = f"{plural(len(findings), 'session')}{', such as' if len(findings) > 1 else ':'}"
        out.line(f"  {code}, {example} {shown}", color="yellow")
        out.paragraph(finding.message, indent=4)
        if finding.fix:
            out.line(f"    {shell_command(*finding.fix)}", color="cyan")


def show_repair(report: "RepairReport", arguments: Sequence[str], out: Output) -> None:
    """`arguments` are those of this run."""
    changed = [session for session in report.sessions if session.changes or session.copy_id]
    copies = [f"{s.client}:{s.copy_id}" for s in changed if s.copy_id]
    if copies:
        out.line(f"Copied and repaired {plural(len(copies), 'session')}.", bold=True)
    elif not changed:
        out.line("Nothing was changed." if not report.ok else "Nothing to repair.", bold=True)
    else:
        verb = "Repaired" if report.applied else "Would repair"
        out.line(f"{verb} {plural(len(changed), 'session')}.", bold=True)
    for session in report.sessions:
        if session.changes or session.copy_id or session.remaining or session.reason:
            _repaired(session, out)
    if report.steps and not report.applied:
        out.heading("Files")
        out.table((), [[s.action, f"{s.path} {s.target or ''}"] for s in report.steps])
        out.line()
        out.offer_to_apply(*arguments)
    elif report.change_id:
        out.line()
        undo = ("undo", report.change_id, "--apply", *out.shared_options)
        if copies:
            resume = ("resume", copies[0], *out.shared_options)
            out.next_step("The original is as it was. To go on in the copy", *resume)
        elif len(changed) == 1:
            resume = ("resume", f"{changed[0].client}:{changed[0].id}", *out.shared_options)
            out.next_step("To go on with it", *resume)
        else:
            out.line("Resume them as usual.")
        out.next_step("To take it back", *undo)
    elif not report.sessions:
        out.next_step("To see what else may hide a session", "check", *out.shared_options)


def _repaired(session: "Repaired", out: Output) -> None:
    _heading(session, out)
    for change in session.changes:
        out.line(f"  {change.code}{_place(change.lines, len(change.lines))}", color="green")
        out.paragraph(change.action, indent=4)
    for path in session.new_files:
        out.line(f"  Kept in {path}")
    if session.copy_id:
        out.line(f"  The copy has the id {session.copy_id}, and is at {session.path}")
    if session.reason:
        out.line(f"  {session.outcome}", color="yellow")
        out.paragraph(session.reason, indent=4)
    _findings(session.remaining, out)
