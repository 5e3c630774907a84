"""The report of `scan`, for people."""

import heapq
from collections.abc import Callable

from recover_fast.cli.output import Output
from recover_fast.cli.text import plural, size
from recover_fast.model import Kind, Status
from recover_fast.survey.scanning import ScannedFile, ScanReport, Totals
from recover_fast.system.files import SkipReason
from recover_fast.system.limits import BLOATED_BYTES

_PROJECTS_SHOWN = 10
_LARGEST_SHOWN = 5
_SKIPPED_SHOWN = 10
_CHECKS_SUGGESTED = 5
_WORTH_ARCHIVING_BYTES = 100_000_000
_UNHARMED = (Status.OK, Status.EMPTY, Status.UNSTABLE)
_COLUMNS = ("Files", "Records", "Size")

_MEANINGS = {
    Status.UNSTABLE: "changed while it was being read; scan again when its client is idle",
    Status.TRUNCATED_PARTIAL: "its last line has no newline",
    Status.STRUCTURAL_PARTIAL: "an id or folder field has the wrong type, or too many values",
}


def show_scan(report: ScanReport, out: Output) -> None:
    totals = report.totals
    if totals.files:
        out.line(
            f"{plural(totals.files, 'file')}, {plural(totals.records, 'record')}, "
            f"{size(totals.bytes)} in {report.seconds:.3f} s "
            f"({size(totals.bytes / report.seconds)}/s)",
            bold=True,
        )
        _groups("Client", report.files, lambda file: file.client or "(no client's)", out)
        _groups("Project", report.files, lambda file: file.cwd or "(unknown)", out)
        _largest(report, out)
        _troubles(report.files, out)
    else:
        out.line("No transcripts were found.", bold=True)
    _skipped(report, out)
    out.line()
    _suggest_check(report, out)
    if not totals.files:
        from recover_fast.cli.views.listing import suggest_elsewhere

        suggest_elsewhere("scan", out)
    elif report.paths:
        largest = max(
            report.files, key=lambda file: (file.kind is Kind.MAIN, bool(file.client), file.bytes)
        )
        if largest.client:
            out.next_step("To read one", "show", largest.path)
        else:
            out.next_step("To look in the clients' own folders", "scan", *out.shared_options)
    else:
        _suggest_space(report, out)
        out.next_step("To see the sessions", "list", *out.shared_options)
        out.next_step("To see which projects can be recovered", "discover", *out.shared_options)


def _suggest_space(report: ScanReport, out: Output) -> None:
    if any(file.bytes > BLOATED_BYTES for file in report.files):
        limit = ("--larger-than", f"{BLOATED_BYTES // 1_000_000}MB")
        out.next_step("To shrink the largest", "slim", *limit, *out.shared_options)
    if report.totals.bytes > _WORTH_ARCHIVING_BYTES:
        out.next_step("To free the disk, begin with", "archive", "export", *out.shared_options)


def _suggest_check(report: ScanReport, out: Output) -> None:
    damaged = [file.path for file in report.files if file.client and file.status not in _UNHARMED]
    if damaged:
        named = damaged[:_CHECKS_SUGGESTED] if report.paths else []
        out.next_step("To see what the damage does", "check", *named, *out.shared_options)


def _groups(
    title: str, files: list[ScannedFile], key: Callable[[ScannedFile], str], out: Output
) -> None:
    groups: dict[str, list[ScannedFile]] = {}
    for file in files:
        groups.setdefault(key(file), []).append(file)
    ranked = sorted(groups.items(), key=lambda group: -Totals.of(group[1]).bytes)
    shown, rest = ranked[:_PROJECTS_SHOWN], ranked[_PROJECTS_SHOWN:]
    if rest:
        shown.append((f"and {len(rest):,} more", [file for _, group in rest for file in group]))
    rows = []
    for name, group in shown:
        totals = Totals.of(group)
        rows.append((f"{totals.files:,}", f"{totals.records:,}", size(totals.bytes), name))
    out.line()
    out.table((*_COLUMNS, title), rows, right=(0, 1, 2))


def _largest(report: ScanReport, out: Output) -> None:
    out.heading("Largest")
    largest = heapq.nlargest(_LARGEST_SHOWN, report.files, key=lambda file: file.bytes)
    by_id = out.is_terminal and not report.paths  # A path takes two lines.
    rows = [(size(file.bytes), _name(file) if by_id else file.path) for file in largest]
    out.table((), rows, right=(0,))


def _name(file: ScannedFile) -> str:
    is_session = file.kind is Kind.MAIN and file.client and file.session_id
    return f"{file.client}:{file.session_id}" if is_session else file.path


def _troubles(files: list[ScannedFile], out: Output) -> None:
    troubled = [file for file in files if file.status not in (Status.OK, Status.EMPTY)]
    if not troubled:
        out.heading("Every line of every file is whole.")
        return
    out.heading(f"{plural(len(troubled), 'file')} damaged or unstable")
    for file in troubled:
        trouble = file.faults.trouble if file.faults and not file.faults.changed else None
        out.line(f"  {file.path}")
        out.line(f"    {file.status}: {trouble or _MEANINGS[file.status]}", color="yellow")


def _skipped(report: ScanReport, out: Output) -> None:
    if report.skipped:
        has_link = any(entry.reason is SkipReason.SYMLINK for entry in report.skipped)
        advice = " To follow a link, name it." if has_link else ""
        out.heading(f"Not read: {plural(len(report.skipped), 'path')}.{advice}")
        shown = report.skipped[:_SKIPPED_SHOWN]
        out.table((), [(entry.reason.replace("_", " "), entry.path) for entry in shown])
