"""Handoffs and context packs, for people. A path to give to an agent is printed as `@PATH`."""

import sys
from typing import TYPE_CHECKING

from recover_fast.cli.output import Output
from recover_fast.cli.text import plural, size
from recover_fast.cli.typed import as_typed, typed_value
from recover_fast.cli.views import launching
from recover_fast.cli.views.projects import project_options, show_sessions
from recover_fast.clients.resuming import programs

if TYPE_CHECKING:
    from recover_fast.continuity.handing_off import Handoff
    from recover_fast.continuity.originals import Consent, Disclosure
    from recover_fast.continuity.packing import ContextPack
    from recover_fast.continuity.projects import ProjectStatus
    from recover_fast.continuity.ranking import ContextSearch
    from recover_fast.continuity.resuming import Launch

_SESSIONS_SUGGESTED = 3


def consent(out: Output, *, yes: bool) -> "Consent":
    """Where nobody can be asked, the answer is no."""

    def ask(disclosure: "Disclosure") -> bool:
        if out.as_json or not (out.is_terminal and sys.stdin.isatty()):
            return False
        from recover_fast.cli.views.asking import Stopped, confirm

        show_disclosure(disclosure, out)
        try:
            return confirm("Go ahead?", out)
        except Stopped:
            return False
        finally:
            out.resume_progress()

    return True if yes else ask


def show_disclosure(disclosure: "Disclosure", out: Output) -> None:
    out.paragraph(f"This keeps an exact, unmasked copy of {disclosure}.")
    out.line("Only you can read it, but an agent that opens it sends it to its model.")


def show_mention(path: str, document: object, out: Output) -> None:
    if out.as_json:
        out.document(document)
    else:
        out.line(f"@{path}")


def show_handoff(done: "Handoff", command: "Launch | None", out: Output) -> None:
    manifest, chosen = done.manifest, done.manifest.working_set
    if out.as_json:
        extra = {"argv": command and command.argv, "cwd": manifest.project_root}
        out.document({"path": done.path, "reused": done.reused, "manifest": manifest, **extra})
        return
    out.line(f"@{done.path}", bold=True)
    if done.reused:
        out.line("Nothing has changed since this was made.")
    events = plural(chosen.total_events, "event")
    if chosen.included_events < chosen.total_events:
        events = f"{chosen.included_events:,} of {events}"
    original = size(manifest.source.bytes)
    out.paragraph(f"It holds {events}. Beside it are the full text and the original ({original}).")
    _show_secrets(manifest.secrets, out, redacted=manifest.redacted)
    if command and programs()[command.client].prompt_options is not None:
        out.line(f"To start {command.client} on it:")
    else:
        out.paragraph(
            f"Start the other agent in {manifest.project_root}, and give it the line with @."
        )
    if command:
        launching.show_command(command, out)
    elif not typed_value("client"):
        again = (typed_value("reference") or "", *as_typed("--project", "--redact", "--yes"))
        again += ("--to", "CLIENT", *out.shared_options)
        out.next_step("Or, for the command that starts one on it", "handoff", *again)


def _show_secrets(count: int, out: Output, *, redacted: bool) -> None:
    if count:
        where = "masked, but not in the original" if redacted else "not masked"
        out.line(f"{plural(count, 'likely secret')}: {where}.", color="yellow")


def show_candidates(status: "ProjectStatus", folder: str, out: Output) -> None:
    if out.as_json:
        out.document({"root": status.root, "sessions": status.sessions}, compact=True)
        return
    show_sessions(status.sessions, out, everything=True)
    options = project_options(folder, out)
    if newest := [row for row in status.sessions if not row.missing][:_SESSIONS_SUGGESTED]:
        out.line()
        named = (word for row in newest for word in ("--session", row.short_id))
        out.next_step("To pack the newest", "context", "build", *named, *options)
    else:
        out.next_step("To see those that may be its own", "project", "find", *options)


def show_pack(pack: "ContextPack", folder: str, out: Output) -> None:
    show_mention(pack.path, pack, out)
    if not out.as_json:
        manifest, options = pack.manifest, project_options(folder, out)
        count = plural(len(manifest.sources), "session")
        out.line(f"It holds {count}, {size(manifest.total_bytes)} in all.")
        _show_secrets(manifest.secrets, out, redacted=manifest.redacted)
        out.next_step("To search it", "context", "search", "--query", "WORDS", *options)


def show_search(found: "ContextSearch", out: Output) -> None:
    show_mention(found.path, found, out)
    if not out.as_json:
        out.line(f"{plural(found.count, 'hit')}{':' if found.hits else '.'}")
        rows = [[f"{h.client}:{h.session_id}", f"event {h.event}", h.text] for h in found.hits]
        if rows:
            out.table((), rows, fit=True)


def show_deletion(paths: list[str], folder: str, out: Output, *, done: bool) -> None:
    if out.as_json:
        out.document({"paths": paths, "applied": done})
        return
    for path in paths:
        out.line(f"{'Deleted' if done else 'Would delete'} {path}")
    options = project_options(folder, out)
    if done:
        out.next_step("To make another", "context", "list", *options)
    else:
        out.next_step("To do it", "context", "delete", "--yes", *options)
