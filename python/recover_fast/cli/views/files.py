"""Rebuilt files, and the versions of one."""

from collections import Counter
from datetime import datetime
from typing import Any

import click

from recover_fast.cli.output import Output, harmless
from recover_fast.cli.text import local_time, plural, size
from recover_fast.cli.typed import FILTERS, as_typed
from recover_fast.rebuilding.files import PARTIAL_SUFFIX, Rebuilt, Version, Written
from recover_fast.rebuilding.results import Disk, RebuiltFile, State
from recover_fast.sessions.library import shortest_ends

_SCOPE = ("--project", "--client")
"""The options that say which sessions count."""
_LF_ASSUMED = "exact but for its line ends: nothing shows them, so LF is assumed"
_DIFF_COLORS = {"+": "green", "-": "red", "@": "cyan"}


def show_files(rebuilt: Rebuilt, written: Written | None, out: Output, *, diff: bool) -> None:
    if out.as_json:
        out.document(_document(rebuilt, written, diff=diff), compact=True)
        return
    if diff and rebuilt.files:
        _diffs(rebuilt, out)
        if written is None:
            return
    elif rebuilt.files:
        _table(rebuilt.files, out)
    _summary(rebuilt, out)
    if rebuilt.deleted:
        count = plural(len(rebuilt.deleted), "file")
        out.next_step(f"Sessions deleted {count}. To include them", *_again("--deleted", out=out))
    if written:
        _after_writing(rebuilt, written, out)
    elif rebuilt.files:
        example = min(rebuilt.files, key=lambda file: file.exact)
        history = ("files", "--history", example.path, *as_typed(*_SCOPE), *out.shared_options)
        out.next_step("To see a file's earlier versions", *history)
        out.next_step("To write them to a new folder", *_again(*_to_new_folder(), out=out))
    elif rebuilt.sessions and _globs():
        out.next_step("To see every file", "files", *as_typed(*_SCOPE), *out.shared_options)
    elif not rebuilt.deleted:
        out.next_step("To see which projects have sessions", "list", *out.shared_options)


def show_history(path: str, versions: list[Version], every_id: set[str], out: Output) -> None:
    if out.as_json:
        steps = [
            _row(v.file) | {"time": v.time, "client": v.client, "session_id": v.session_id}
            for v in versions
        ]
        rows = [step | {"cause": v.cause} for step, v in zip(steps, versions, strict=True)]
        out.document({"path": path, "versions": rows}, compact=True)
        return
    if not versions:
        out.line(f"No session of this project read or wrote {path}.")
        out.next_step(
            "To see the files that they did", "files", *as_typed(*_SCOPE), *out.shared_options
        )
        return
    short = shortest_ends(every_id)
    table = [
        [_instant(v.time), v.file.state, _size(v.file), short(v.session_id), v.cause]
        for v in versions
    ]
    out.table(("Time", "State", "Size", "Session", "After"), table, right=(2,), fit=True)
    out.line()
    best = max(reversed(versions), key=lambda v: (v.file.exact, v.file.state is State.DOUBTFUL))
    options = (
        "--at",
        _instant(best.time),
        *_to_new_folder(),
        *as_typed(*_SCOPE),
        *out.shared_options,
    )
    which = "last exact" if best.file.exact else "best"
    out.next_step(f"To write the {which} version", "files", *options, "--", best.file.path)


def _table(files: list[RebuiltFile], out: Output) -> None:
    """On a terminal the reasons, which are long and which many files share, come below it."""
    notes: dict[str, str] = {}
    rows = []
    for file in files:
        why = _why(file)
        if why and out.is_terminal:
            why = notes.setdefault(why, f"[{len(notes) + 1}]")
        rows.append([file.path, file.state, _size(file), local_time(file.time), _disk(file), why])
    header = ("File", "State", "Size", "Last change", "On disk", "Why")
    width = len(header) - (not any(map(_why, files)))
    out.table(header[:width], [row[:width] for row in rows], right=(2,))
    out.line()
    for reason, mark in notes.items():
        out.paragraph(f"{mark} {reason}", indent=2, hang=4)
    if notes:
        out.line()


def _why(file: RebuiltFile) -> str:
    return file.reason or (_LF_ASSUMED if file.line_ends_assumed else "")


def _document(rebuilt: Rebuilt, written: Written | None, *, diff: bool) -> dict[str, Any]:
    rows = []
    for file in rebuilt.files:
        row = _row(file)
        row.update(disk=file.disk, lines_added=file.lines_added, lines_removed=file.lines_removed)
        if diff:
            row["diff"] = "".join(rebuilt.diff(file))
        if written:
            row.update(written=written.names.get(file.path), error=written.failures.get(file.path))
        rows.append(row)
    return {
        "project": rebuilt.project,
        "sessions": rebuilt.sessions,
        "files": rows,
        "deleted": list(map(_row, rebuilt.deleted)),
        "output": written and written.folder,
    }


def _row(file: RebuiltFile) -> dict[str, Any]:
    return {
        "path": file.path,
        "exact": file.exact,
        "state": file.state,
        "reason": file.reason,
        "line_ends_assumed": file.line_ends_assumed,
        "time": file.time,
        "client": file.client,
        "session_id": file.session_id,
        "bytes": file.size,
    }


def _diffs(rebuilt: Rebuilt, out: Output) -> None:
    lines = []
    for file in rebuilt.files:
        if not file.exact:
            lines.append(harmless(f"# {file.path} is {file.state}: {file.reason}\n"))
        elif file.line_ends_assumed:
            lines.append(harmless(f"# {file.path} is {_LF_ASSUMED}\n"))
        lines += [
            out.styled(harmless(line), _DIFF_COLORS.get(line[0])) for line in rebuilt.diff(file)
        ]
    out.page(lines or ["Every rebuilt file is the same as on the disk.\n"])


def _summary(rebuilt: Rebuilt, out: Output) -> None:
    sessions = plural(rebuilt.sessions, "session")
    counts = Counter(file.state for file in rebuilt.files)
    if counts:
        states = ", ".join(f"{counts[state]:,} {state}" for state in State if counts[state])
        out.line(f"{plural(len(rebuilt.files), 'file')} from {sessions}: {states}.")
        if counts[State.DOUBTFUL]:
            out.line("A doubtful file is whole and often right, but check it.")
    elif rebuilt.sessions:
        fitting = f" that fits {' or '.join(_globs())}" if _globs() else " to rebuild"
        out.line(f"No file{fitting} was found in {sessions} of {rebuilt.project}.")
    else:
        out.line(f"No session ran in {rebuilt.project}. Name its path with --project.")


def _after_writing(rebuilt: Rebuilt, written: Written, out: Output) -> None:
    out.line(f"Wrote {plural(len(written.names), 'file')} to {written.folder}.", bold=True)
    if any(path != name for path, name in written.names.items()):
        out.line(f"Those with lines missing end in {PARTIAL_SUFFIX}.")
    for path, problem in written.failures.items():
        out.line(f"Could not write {path}: {problem}.", color="red")
    if any(file.disk is Disk.DIFFERS for file in rebuilt.files):
        out.next_step("Before you copy them back, compare", *_again("--diff", out=out))
    else:
        out.line(f"Copy what you need into {rebuilt.project}.")


def _to_new_folder() -> tuple[str, str]:
    from recover_fast.system.writer import unused_name

    return "--output", unused_name("rebuilt")


def _globs() -> list[str]:
    return list(click.get_current_context().params["globs"])


def _again(*extra: str, out: Output) -> list[str]:
    """This run's command, with other options for what to do."""
    options = [*as_typed(*FILTERS, "--at", "--deleted"), *extra, *out.shared_options]
    return ["files", *options, *["--"] * bool(_globs()), *_globs()]


def _instant(time: datetime) -> str:
    """Precise enough for `--at` to pick this version."""
    precision = "microseconds" if time.microsecond % 1000 else "milliseconds"
    return time.isoformat(timespec=precision).replace("+00:00", "Z")


def _size(file: RebuiltFile) -> str:
    return "" if file.size is None else size(file.size)


def _disk(file: RebuiltFile) -> str:
    if file.lines_added or file.lines_removed:
        return f"differs +{file.lines_added} -{file.lines_removed}"
    return file.disk
