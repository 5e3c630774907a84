"""What is said once a page has been written."""

import sys
from typing import TYPE_CHECKING

from recover_fast.cli.output import Output
from recover_fast.cli.text import plural, shell_command, size

if TYPE_CHECKING:
    from recover_fast.report.bundle import BundleReport
    from recover_fast.report.conversation import ConversationPage
    from recover_fast.report.home import HomeReport

_HEAVY_PAGE_BYTES = 100_000_000


def show_report(report: "HomeReport", out: Output) -> None:
    if out.as_json:
        out.document(report)
        return
    counted = plural(report.sessions, "session")
    if report.subagents:
        counted += f" and {plural(report.subagents, 'subagent')}"
    out.line(f"{counted}, {size(report.bytes)}.", bold=True)
    if report.with_errors:
        out.line(f"{report.with_errors:,} with errors.", color="red")
    if due := report.due_for_clean_up:
        out.line(f"{due:,} to be deleted by a client within 30 days.", color="yellow")
    _show_page(report.output, "It names folders and session ids, but holds no message text.", out)


def show_bundle_report(report: "BundleReport", bundle: str, out: Output) -> None:
    if out.as_json:
        out.document(report)
        return
    if report.ok:
        out.line(f"{bundle} is intact. Its readiness is {report.recovery_readiness}.", bold=True)
    else:
        out.line(f"{bundle} did not verify, so the page shows only what is wrong.", color="red")
    privacy = "It names paths on this machine." if report.names_paths else "It names no path."
    _show_page(report.output, privacy, out)


def show_conversation_page(page: "ConversationPage", out: Output) -> None:
    if page.bytes > _HEAVY_PAGE_BYTES:
        out.warning(f"At {size(page.bytes)}, the page may be too much for a browser.")
    if out.as_json:
        out.document(page)
    else:
        _show_page(page.output, "Only you can read it: it holds the conversation's text.", out)


def _show_page(path: str, privacy: str, out: Output) -> None:
    out.line(f"Wrote {path}. {privacy}")
    out.line("To open it:")
    opener = "open" if sys.platform == "darwin" else "xdg-open"
    out.line(f"  {shell_command(opener, path)}", color="cyan")
