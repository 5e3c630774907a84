"""What the archive's commands print."""

from typing import TYPE_CHECKING

from recover_fast.archiving.results import (
    Exported,
    Pruned,
    Ran,
    Report,
    Restored,
    Result,
    Verified,
)
from recover_fast.cli.output import Output
from recover_fast.cli.text import local_time, plural, shell_command, size
from recover_fast.cli.typed import as_typed, typed_value

if TYPE_CHECKING:
    from recover_fast.archiving.configuring import Configured
    from recover_fast.archiving.scheduling import Schedule

_ROWS_ON_A_TERMINAL = 15


def show_config(config: "Configured", options: list[str], out: Output) -> None:
    if out.as_json:
        out.document(config)
    elif not config.written:
        _text(config.config, out)
    else:
        out.line(f"Wrote {config.path}. Clients found: {', '.join(config.clients) or 'none'}.")
        out.next_step("To see what would be archived", "archive", "export", *options)


def show_export(report: Exported, options: list[str], out: Output) -> None:
    if out.as_json:
        out.document(report)
        return
    _export(report, out)
    if not report.applied and report.archived:
        out.offer_to_apply("archive", "export", *options)
    elif report.failed:
        out.next_step("To try those again", "archive", "export", *options, "--apply")
    elif typed_value("home"):  # Another home is most often a backup, which is not for pruning.
        out.next_step("To see what the vault holds", "list", "--vault", report.vault)
    elif report.archived or report.unchanged:
        out.next_step("To see what could now be deleted", "archive", "prune", *out.shared_options)


def show_prune(report: Pruned, options: list[str], out: Output) -> None:
    if out.as_json:
        out.document(report)
        return
    _prune(report, out)
    _after_pruning(report, ["prune", *options], bool(report.pruned), out)


def show_run(report: Ran, options: list[str], out: Output) -> None:
    if out.as_json:
        out.document(report)
        return
    if report.tools:
        rows = [[usage.tool, f"{usage.sessions:,}", size(usage.bytes)] for usage in report.tools]
        out.table(("Client", "Sessions", "Size"), rows, right=(1, 2))
        out.line()
    _export(report.export, out)
    out.line()
    _prune(report.prune, out)
    has_work = bool(report.export.archived or report.prune.pruned)
    _after_pruning(report.prune, ["run", *options], has_work, out)


def show_restore(report: Restored, options: list[str], out: Output) -> None:
    if out.as_json:
        out.document(report)
        return
    _sessions(report, out, listed=True)
    verb = "Restored" if report.applied else "Would restore"
    there = f" {report.unchanged:,} already there." if report.unchanged else ""
    out.line(f"{verb} {_amount(report.restored, report)}.{there}{_rest(report)}")
    if report.output:
        out.next_step("To read them", "list", "--home", report.output)
    elif report.restored and not report.applied:
        out.offer_to_apply("archive", "restore", *options)
    elif report.restored:
        out.next_step("To see them", "list", *out.shared_options)


def show_verification(report: Verified, out: Output) -> None:
    if out.as_json:
        out.document(report)
        return
    for problem in report.problems:
        out.line(problem, color="yellow")
    for damaged in report.damaged:
        version = "" if damaged.current else f", earlier version {damaged.version}"
        fate = "the original survives" if damaged.healable else "no original to heal it from"
        out.line(f"Damaged: {damaged.key}{version} ({fate})", color="red")
        for file in damaged.files:
            out.line(f"  {file}")
    read = f"{plural(report.sessions, 'session')}, {size(report.bytes)}"
    out.line(f"{report.vault} is {'whole' if report.ok else 'damaged'}: read back {read}.")
    if any(not damaged.healable for damaged in report.damaged):
        out.line(
            "If you have another copy of the vault, copy its store/*.pack files into this one."
        )
    if not report.ok:
        out.next_step("To heal what can be", "archive", "export", *out.shared_options, "--apply")


def show_schedule(schedule: "Schedule", options: list[str], out: Output) -> None:
    if out.as_json:
        out.document(schedule)
        return
    for path, text in schedule.files.items():
        out.line(path, bold=True)
        _text(text, out)
        out.line()
    for line in [schedule.cron_line] if schedule.cron_line else []:
        out.line(line)
    for command in () if schedule.cron_line else schedule.commands:
        out.line(shell_command(*command))
    out.line()
    if schedule.applied:
        out.line(f"Installed: {schedule.scheduler} now runs the export every day.")
        out.next_step("To run it now", "archive", "export", *out.shared_options, "--apply")
    else:
        out.offer_to_apply("archive", "schedule", *options)


def _export(report: Exported, out: Output) -> None:
    _sessions(report, out, listed=not report.applied)
    verb = "Archived" if report.applied else "Would archive"
    new = f", {size(report.new_bytes)} of it new," if report.applied and report.archived else ""
    same = f" {report.unchanged:,} unchanged." if report.unchanged else ""
    amount = _amount(report.archived, report)
    out.line(f"{verb} {amount}{new} in {report.vault}.{same}{_rest(report)}")
    if report.archived and not report.applied:
        out.line("That count includes Codex subagents and shared files, such as prompt history.")


def _prune(report: Pruned, out: Output) -> None:
    _sessions(report, out, listed=not report.applied)
    verb = "Deleted" if report.applied else "Would delete"
    recent = f"Kept {report.recent:,} newer." if report.recent else ""
    amount, cutoff = _amount(report.pruned, report), local_time(report.cutoff)
    out.line(f"{verb} {amount} last used before {cutoff}.")
    if rest := f"{recent}{_rest(report)}".strip():
        out.line(rest)


def _after_pruning(report: Pruned, again: list[str], has_work: bool, out: Output) -> None:
    if has_work and not report.applied:
        out.offer_to_apply("archive", *again)
    elif any("export it" in (outcome.reason or "") for outcome in report.sessions):
        out.next_step("To archive the rest", "archive", "export", *out.shared_options, "--apply")
    elif report.pruned:
        where = ", without --home" if typed_value("home") else ""
        out.line(f"They are still in list, show and search{where}.")
        out.paragraph(f"{report.vault} now has their only copy, so back it up.")
        out.next_step("To put one back", "archive", "restore", "SESSION", *out.shared_options)
    elif report.recent and not report.sessions:
        newer = ("--older-than", "DAYS", *as_typed("--client"), *out.shared_options)
        out.next_step("None is that old. To choose another age", "archive", again[0], *newer)


def _sessions(report: Report, out: Output, *, listed: bool) -> None:
    done = [outcome for outcome in report.sessions if outcome.result is Result.DONE]
    if listed and done:
        shown = done[:_ROWS_ON_A_TERMINAL] if out.is_terminal else done
        has_places = len({o.destination for o in shown}) > 1 or isinstance(report, Restored)
        for outcome in shown:  # Keys and paths are too long to share a line.
            out.line(f"{size(outcome.bytes):>8}  {_name(outcome.key, out)}")
            if has_places:
                out.line(f"{'to':>8}  {outcome.destination}")
        out.more(len(done) - len(shown))
    labels = {Result.FAILED: ("Failed", "red"), Result.SKIPPED: ("Skipped", "yellow")}
    alike: dict[tuple[Result, str], list[str]] = {}
    for outcome in report.sessions:
        if outcome.reason:
            alike.setdefault((outcome.result, outcome.reason), []).append(outcome.key)
    for (result, reason), keys in alike.items():
        label, color = labels.get(result, ("Note on", None))
        is_flood = out.is_terminal and len(keys) > _ROWS_ON_A_TERMINAL
        for subject in [plural(len(keys), "session")] if is_flood else keys:
            out.line(f"{label} {_name(subject, out)}: {reason}", color=color)


def _name(key: str, out: Output) -> str:
    """On a terminal, a key does without its project, which is a long and mangled path."""
    parts = key.split("::")
    return f"{parts[0]}:{parts[-1]}" if out.is_terminal and len(parts) > 1 else key


def _amount(sessions: int, report: Report) -> str:
    return f"{plural(sessions, 'session')} ({plural(report.files, 'file')}, {size(report.bytes)})"


def _rest(report: Report) -> str:
    counts = (("skipped", report.skipped), ("failed", report.failed))
    return "".join(f" {count:,} {name}." for name, count in counts if count)


def _text(text: str, out: Output) -> None:
    for line in text.splitlines():
        out.line(line)
