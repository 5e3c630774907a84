"""`migrate`, `pack`, `unpack` and `doctor --clients` on a terminal."""

import os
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
from recover_fast.system.executables import find_program

if TYPE_CHECKING:
    from recover_fast.recovery import Checkup

# For each code in a report, what is counted and, after a colon, what became of it or why.
MEANINGS = {
    "prompts": "Prompts",
    "answers": "Answers",
    "tool_calls": "Tool calls",
    "tool_results": "Tool results",
    "images": "Images",
    "reasoning": "Reasoning",
    "task_reports": "Reports of background tasks",
    "summaries": "Compaction summaries",
    "calls_mapped": "Commands and edits: now calls of the target's own tools",
    "calls_renamed": "Other calls: renamed so that the target shows them",
    "ids_replaced": "Call ids: they were missing, repeated or not allowed",
    "names_replaced": "Tool names: they were missing or not allowed",
    "local_shell_call": "local_shell_call: now ordinary tool calls",
    "web_search_call": "web_search_call: now ordinary tool calls",
    "unanswered_tool_call": "Calls with no result: given one that says so",
    "orphan_tool_result": "Results with no call: kept as labelled text",
    "first_prompt_missing": "Missing first prompt: a note stands in for it",
    "commands_as_prompts": "Slash commands that the model answered: now plain prompts",
    "prompts_labelled": "Prompts like commands: given a label, so that they are sent",
    "images_as_links": "Linked images: now their addresses",
    "secrets_masked": "Messages with secrets: masked",
    "history_shortened": "Oversized history: the model gets excerpts, then the latest turns",
    "system": "Injected messages: the old client's instructions, permissions and notices",
    "rewound": "Rewound messages: they are not on the live branch",
    "reasoning_encrypted": "Encrypted reasoning: only the account that made it can use it",
    "compacted_encrypted": "Encrypted summaries: the turns behind them are carried instead",
    "subagent_transcripts": "Subagents' transcripts: their tasks and results are carried",
    "subagent_steps": "Subagents' steps: their tasks and results are carried",
    "earlier_steps": "Earlier messages: this target has no room for them",
    "images_unusable": "Unusable images: too large, or of a kind that the APIs refuse",
    "images_injected": "Injected images: they came with those messages",
    "images_redacted": "Images: they cannot be checked for secrets",
    "document": "Attached documents",
    "empty_text": "Empty messages",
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
    program = find_program(name := migration.resume_argv[0])
    obstacle = None if program else f"{name} is not on the PATH"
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
        executable=program,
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
        out.paragraph(
            "It holds the conversation as it was, with any secrets; --redact masks those."
        )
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
    out.offer_to_apply(*sys.argv[1:])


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
            out.table((), [_row(code, count) for code, count in counts.items()], right=(1,))
    out.line()


def _row(code: str, count: int) -> tuple[str, str, str]:
    meaning = MEANINGS.get(code) or f"Unknown records: {code.removeprefix('unknown:')}"
    what, _, why = meaning.partition(": ")
    return what, f"{count:,}", why
