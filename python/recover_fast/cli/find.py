"""Commands that find sessions."""

from typing import TYPE_CHECKING

import click

from recover_fast.cli.app import fail_unless
from recover_fast.cli.options import no_cache, with_filters, with_output, with_settings, with_vault
from recover_fast.cli.output import Output

if TYPE_CHECKING:
    from recover_fast.sessions.filters import Filters
    from recover_fast.system.settings import Settings

_KINDS = ("user", "assistant", "thought", "tool_call", "tool_result", "compaction", "system")


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@with_output()
@with_settings
@no_cache
@with_filters
def scan(
    paths: tuple[str, ...], filters: "Filters | None", settings: "Settings", out: Output
) -> None:
    """Count every transcript and name the damaged ones.

    Looks in each client's own folders, or at each PATH: any file or folder, wherever it lies.

    \b
        recover-fast scan
    """
    from recover_fast.survey import scanning

    if out.as_json:
        from recover_fast.system.documents import EncodedRows

        rows = EncodedRows()
        report = scanning.scan_in_batches(paths, filters, settings, rows.extend)
        out.encoded(rows.inside(report, "files"))
    else:
        from recover_fast.cli.views.scan import show_scan

        show_scan(scanning.scan(*paths, filters=filters, settings=settings), out)


@click.command("list")
@click.option("--all", "subagents", is_flag=True, help="Include subagents.")
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    metavar="N",
    help="Only the newest N; 0 for all. On a terminal the default is 30, elsewhere all.",
)
@with_output()
@with_settings
@with_vault
@no_cache
@with_filters
def list_(
    subagents: bool, limit: int | None, filters: "Filters | None", settings: "Settings", out: Output
) -> None:
    """List sessions, newest first.

    \b
        recover-fast list --project . --since 7d
    """
    from recover_fast.cli.views.listing import show_list
    from recover_fast.sessions.library import every_session
    from recover_fast.survey.listing import chosen

    # Short ids must be unique among all sessions, but JSON has none.
    everything = every_session(
        settings, filters.clients if filters and out.as_json else None, vault=True
    )
    show_list(list(chosen(everything, filters, subagents=subagents)), everything, limit, out)


@click.command()
@click.argument("reference", metavar="SESSION")
@click.option("--full", is_flag=True, help="Unfold tool calls, thoughts and injected text.")
@click.option("--tree", is_flag=True, help="Show its subagents, forks and abandoned branches.")
@click.option("--branch", type=int, metavar="N", help="Read the abandoned branch N of --tree.")
@click.option("--raw", is_flag=True, help="Print its own records as JSON Lines.")
@click.option("--compact", is_flag=True, help="Write a short version for an agent; print @PATH.")
@click.option("--path", "only_path", is_flag=True, help="Print its own file as @PATH.")
@click.option(
    "--redact/--no-redact",
    default=None,
    help="Mask secrets. By default, only with --compact.",
)
@click.option(
    "--output", metavar="FILE", help="Write a new file: Markdown, .html, --json or --raw."
)
@with_output()
@with_settings
@with_vault
@no_cache
def show(
    reference: str,
    full: bool,
    tree: bool,
    branch: int | None,
    raw: bool,
    compact: bool,
    only_path: bool,
    redact: bool | None,
    output: str | None,
    settings: "Settings",
    out: Output,
) -> None:
    """Read a session.

    SESSION is an id, a unique start or end of one, CLIENT:ID, or a transcript's path.

    \b
        recover-fast show c7a63e0b --output cart.md
    """
    from recover_fast.cli.views import conversation as views
    from recover_fast.sessions.conversation import open_session

    if raw + tree + (branch is not None) > 1 or (raw and out.as_json) or (tree and output):
        raise click.UsageError(
            "Use only one of --raw, --tree and --branch. --raw is not for --json, "
            "nor --tree for --output."
        )
    if output == "":
        raise click.BadParameter("Give a file name, or - to print it.", param_hint="--output")
    page = output if output and output.lower().endswith((".html", ".htm")) else None
    if page and (raw or compact):  # A browser would take the transcript's text for markup.
        raise click.UsageError("--raw and --compact are not HTML: give --output another ending.")
    if compact or only_path:
        others = full or tree or raw or branch is not None or output == "-"
        if others or (only_path and (compact or redact or output)):
            raise click.UsageError("--path stands alone, and --compact takes only --output FILE.")
        _mention(reference, output, settings, out, compact=compact, redact=redact is not False)
        return
    opened = open_session(reference, settings=settings, redact=bool(redact))
    opened.skip_copies()
    if tree:
        from recover_fast.cli.views.family import show_family

        show_family(opened, settings, out)
    elif raw:
        views.deliver(opened.raw(), output, out)
    elif page:
        from recover_fast.cli.views.report import show_conversation_page
        from recover_fast.report.conversation import write_conversation

        show_conversation_page(write_conversation(opened, page, branch=branch, full=full), out)
    else:
        views.show_events(opened, opened.events(branch, subagents=full), output, out, full=full)
    fail_unless(not opened.failed)


def _mention(
    reference: str,
    output: str | None,
    settings: "Settings",
    out: Output,
    *,
    compact: bool,
    redact: bool,
) -> None:
    from recover_fast.cli.views.handing import show_mention
    from recover_fast.continuity import compacting

    if compact:
        made = compacting.compact_transcript(reference, output, redact=redact, settings=settings)
        show_mention(made.path, made, out)
    else:
        path = compacting.session_file(reference, settings=settings)
        show_mention(path, {"path": path}, out)


@click.command()
@click.argument("query")
@click.option("--regex", is_flag=True, help="QUERY is a regular expression, as in ripgrep.")
@click.option(
    "--ignore-case/--case-sensitive",
    "-i/-s",
    default=None,
    help="By default, case matters only if QUERY has a capital.",
)
@click.option(
    "--kind",
    "kinds",
    type=click.Choice(_KINDS, case_sensitive=False),
    multiple=True,
    help="Only this kind of message. The default is all but compaction and system.",
)
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    default=20,
    metavar="N",
    help="Only the newest N hits; 0 for all. The default is 20.",
)
@with_output()
@with_settings
@with_vault
@no_cache
@with_filters
def search(
    query: str,
    regex: bool,
    ignore_case: bool | None,
    kinds: tuple[str, ...],
    limit: int,
    filters: "Filters | None",
    settings: "Settings",
    out: Output,
) -> None:
    """Find where something was said, in any client.

    Rewound turns and subagents are searched too, and marked.

    \b
        recover-fast search "payment methods" --kind user
    """
    from recover_fast.model import EventKind
    from recover_fast.searching import hits

    found = hits.search(
        query,
        filters,
        regex=regex,
        ignore_case=ignore_case,
        kinds=[EventKind(kind) for kind in kinds],
        limit=limit,
        settings=settings,
    )
    if out.as_json:
        out.document({"hits": list(found), "unread": found.unread}, compact=True)
    else:
        from recover_fast.cli.views.hits import show_hits

        show_hits(found, limit, out, kinds_chosen=bool(kinds))
    fail_unless(not found.unread)
