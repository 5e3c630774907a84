"""`migrate`, `pack`, `unpack` and `doctor --clients` on a terminal."""

import os
import shutil
import signal
import subprocess
import sys
from typing import TYPE_CHECKING

import click
from msgspec import structs

from recover_fast.cli.app import EXIT_FAILED
from recover_fast.cli.output import Output
from recover_fast.cli.text import shell_command
from recover_fast.errors import RecoverFastError
from recover_fast.migrating import InstalledClient, Migration, Packed, run_importer

if TYPE_CHECKING:
    from recover_fast.recovery import Checkup

MEANINGS = {
    "prompts": "prompts",
    "answers": "answers",
    "tool_calls": "tool calls",
    "tool_results": "tool results",
    "images": "images",
    "reasoning": "pieces of reasoning",
    "summaries": "compaction summaries",
    "calls_mapped": "commands and edits, now calls of the target's own tools",
    "calls_renamed": "other calls, renamed so that the target shows them",
    "ids_replaced": "call ids that were missing, repeated or not allowed",
    "names_replaced": "tool names that were missing or not allowed",
    "local_shell_call": "local_shell_call items, now ordinary tool calls",
    "web_search_call": "web_search_call items, now ordinary tool calls",
    "unanswered_tool_call": "calls with no result, given one that says so",
    "orphan_tool_result": "results with no call, kept as labelled text",
    "first_prompt_missing": "missing first prompt, replaced by a note",
    "prompts_labelled": "prompts that would pass for a command, given a label",
    "images_as_links": "linked images, now their addresses",
    "secrets_masked": "messages with a secret masked",
    "history_shortened": "history too long to send whole: the model gets its latest turns",
    "system": "injected messages: the old client's instructions, permissions and notices",
    "rewound": "messages that were rewound, or are on another branch",
    "reasoning_encrypted": "pieces of encrypted reasoning",
    "compacted_encrypted": "encrypted summaries; the turns behind them are carried instead",
    "subagent_transcripts": "subagents' own transcripts; their tasks and results are carried",
    "subagent_steps": "steps of subagents",
    "earlier_steps": "earlier prompts and replies, for which this target has no room",
    "images_unusable": "images too large, or of a kind that the APIs refuse",
    "images_redacted": "images, which cannot be checked for secrets",
    "document": "attached documents",
    "empty_text": "empty messages",
}


def show_migration(migration: Migration, out: Output) -> None:
    if out.as_json:
        out.document(migration)
    elif not migration.applied:
        _show_plan(migration, out)
    else:
        _show_result(migration, out)
        out.line("Import it, then go on there:" if migration.import_argv else "Go on there:")
        variables = [
            f"{name}={shell_command(value)}" for name, value in migration.environment.items()
        ]
        for argv in filter(None, (migration.import_argv, migration.resume_argv)):
            command = " ".join([*variables, shell_command(*argv)])
            out.line(f"  {shell_command('cd', migration.cwd)} && {command}", color="cyan")


def open_migration(migration: Migration, out: Output) -> None:
    """Import the session if need be, then run the client on it until the user leaves."""
    program = migration.resume_argv[0]
    obstacle = None if shutil.which(program) else f"{program} is not on the PATH"
    obstacle = obstacle if os.path.isdir(migration.cwd) else f"there is no folder {migration.cwd}"
    if obstacle:
        out.warning(f"The session was written but cannot be opened: {obstacle}.")
        show_migration(migration, out)
        raise click.exceptions.Exit(EXIT_FAILED)
    try:
        migration = run_importer(migration)
    except RecoverFastError as error:
        out.error(error)
        raise click.exceptions.Exit(EXIT_FAILED) from error
    show_migration(migration, out)
    environment = {**os.environ, **migration.environment, "PWD": migration.cwd}
    client = subprocess.Popen(
        migration.resume_argv,
        cwd=migration.cwd,
        env=environment,
        stdout=sys.stderr if out.as_json else None,
    )
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is now the client's to answer.
    if client.wait():
        raise click.exceptions.Exit(EXIT_FAILED)


def show_packed(packed: Packed, out: Output) -> None:
    if not packed.applied:
        _show_plan(packed, out)
        return
    out.line(f"Packed {packed.source_client}:{packed.source_id}", bold=True)
    _show_report(packed, out)
    if not packed.redacted:
        out.line("It holds the conversation as it was, with any secrets; --redact masks those.")
    name = os.path.join(".", os.path.basename(packed.output))
    out.next_step("On the other machine, in the project's folder", "unpack", name, "--cwd", ".")


def show_clients(checkup: "Checkup", clients: list[InstalledClient], out: Output) -> None:
    if out.as_json:
        out.document(structs.asdict(checkup) | {"clients": clients})
        return
    from recover_fast.cli.views.start import show_checkup

    rows = [
        (
            each.client,
            each.version or ("no answer" if each.found else "not installed"),
            "this one" if each.tested else each.tested_version,
            each.home,
        )
        for each in clients
    ]
    out.table(("Client", "Version", "Tested", "Home"), rows)
    out.line()
    show_checkup(checkup, out)


def _show_result(migration: Migration, out: Output) -> None:
    out.line(f"{migration.title}: written for {migration.target_client}", bold=True)
    _show_report(migration, out)


def _show_plan(plan: Migration | Packed, out: Output) -> None:
    out.line(f"This would replace {plan.output}")
    out.line(f"and keep what it holds now as {plan.backup}")
    out.line()
    out.next_step("Do it", *sys.argv[1:], "--apply")


def _show_report(report: Migration | Packed, out: Output) -> None:
    places = [("File", report.output)]
    if isinstance(report, Migration):
        places = [("Id", report.target_id), *places]
        places += [("Added to", f"{each.store}: {each.path}") for each in report.registrations]
    out.table((), [*places, *([("Backup", report.backup)] if report.backup else [])])
    sections = (
        ("Carried", report.carried),
        ("Changed", report.changed),
        ("Dropped", report.dropped),
    )
    for heading, counts in sections:
        if counts:
            out.heading(heading)
            out.table((), [(f"{n:,}", _meaning(code)) for code, n in counts.items()], right=(0,))
    out.line()


def _meaning(code: str) -> str:
    return MEANINGS.get(code) or f"records of the unknown type {code.removeprefix('unknown:')}"
