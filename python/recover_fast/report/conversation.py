"""A conversation as a page."""

import os

from msgspec import Struct

from recover_fast.clients.edits import dialect_of
from recover_fast.report.pages import render
from recover_fast.report.steps import entries
from recover_fast.sessions.conversation import OpenSession
from recover_fast.sessions.rendering import facts_of, marked_title
from recover_fast.system.files import StrPath
from recover_fast.system.writer import new_path, publish_file


class ConversationPage(Struct, frozen=True):
    ok: bool
    """The session was read to its end."""
    output: str
    bytes: int


def write_conversation(
    opened: OpenSession, output: StrPath, *, branch: int | None = None, full: bool = False
) -> ConversationPage:
    """Write the live branch, or an abandoned one by its number, to a new private HTML file.

    With `full`, every step is unfolded, and subagents that are stored inline are included.
    """
    target, session = new_path(output), opened.session
    events = opened.events(branch, subagents=full)
    page = render(
        "conversation",
        title=marked_title(session),
        facts=facts_of(session),
        entries=enumerate(entries(events, dialect_of(session.client)), 1),
        opened=opened,
        branch=branch,
        full=full,
    )
    publish_file(target, page)
    return ConversationPage(not opened.failed, target, os.path.getsize(target))
