"""`demo`, `doctor` and `guide` on a terminal."""

from typing import TYPE_CHECKING

from recover_fast.cli.output import Output
from recover_fast.cli.sources import carried_options
from recover_fast.cli.text import plural, size
from recover_fast.recovery import Checkup, Guidance, Route

if TYPE_CHECKING:
    from recover_fast.demo import Demo

_ROUTES = {
    Route.NEW_ACCOUNT: "Claude Code again, under another account",
    Route.COMPATIBLE_API: "Claude Code with another provider's API",
    Route.AGENT_NEUTRAL: "any other agent",
}
_WARNINGS = {
    "git_not_found": "Install Git 2.31 or later. Without it a repository cannot become ready.",
    "no_transcript_sources_found": "No client's folder was found. For a backup, add --home DIR.",
    "recovery_runtime_not_supported_on_platform": "Recovery runs only on Linux and macOS.",
}


def show_demo(demo: "Demo", out: Output) -> None:
    totals, first, reviewed = demo.scan, demo.first_build.summary, demo.reviewed_build.summary
    out.line(f"A sample home and project are in {demo.folder}")
    out.line()
    steps = (
        (
            "scan",
            f"{plural(totals.files, 'transcript')}, {plural(totals.records, 'record')},"
            f" {size(totals.bytes)}",
        ),
        ("build", f"{first.transcript_records} are the project's: {first.recovery_readiness}"),
        ("build", f"again, with the sample's annotations: {reviewed.recovery_readiness}"),
        ("verify", "intact, and no source has changed" if demo.ok else "FAILED"),
    )
    out.table((), steps)
    out.line()
    out.line("The next agent would start from:")
    out.line(f"  {demo.reviewed_build.output}/share/{Route.AGENT_NEUTRAL}/START_PROMPT.md")
    out.line()
    out.next_step("See the transcripts on your own machine", "scan")
    out.next_step("Then choose a project to recover", "discover")


def show_checkup(checkup: Checkup, out: Output) -> None:
    roots = checkup.default_or_selected_sources
    rows = (
        ("recover-fast", f"{checkup.tool_version} ({checkup.vector_level})"),
        ("Python", checkup.python.version),
        ("Git", "found" if checkup.git_available else "not found"),
        ("Platform", "supported" if checkup.recovery_runtime_supported else "not supported"),
        ("Claude Code", plural(roots.claude_projects_roots + roots.auxiliary_roots, "folder")),
        ("Claude desktop", plural(roots.metadata_roots, "folder")),
        ("Other clients", plural(roots.other_client_roots, "folder")),
    )
    out.table((), rows)
    for code in checkup.warnings:
        out.warning(_WARNINGS[code])
    if checkup.ok:
        out.line()
        out.next_step("Find the projects that have sessions", "discover", *carried_options())


def show_guidance(guidance: Guidance, out: Output) -> None:
    route = guidance.route_selection.selected_route
    if not guidance.recovery_runtime_supported:
        out.line(_WARNINGS["recovery_runtime_not_supported_on_platform"])
    elif route is None:
        out.line("Where will the work go on?")
        out.table((), list(_ROUTES.items()))
        out.line()
        out.next_step("Choose one", "guide", "--route", "ROUTE", *carried_options())
    else:
        project = ("--project", "PROJECT", *carried_options())
        build = ("build", *project, "--route", route)
        out.next_step("1. Find the project", "discover", *carried_options())
        out.next_step("2. See what survives of it", "inspect", *project)
        out.next_step("3. Answer what only you can", "review", *project, "--annotations", "FILE")
        out.next_step("4. Build the bundle", *build, "--annotations", "FILE", "--output", "BUNDLE")
        out.next_step(
            "5. Check it, then give BUNDLE/share to the next agent",
            *("verify", "--bundle", "BUNDLE", "--check-sources", *out.shared_options),
        )
    if not guidance.installation_ready:
        out.next_step("First see what this installation lacks", "doctor")
