"""What a person decides about a project's conversations: which belong, and how they are shown."""

import contextlib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from recover_fast.clients.resuming import folder_of
from recover_fast.continuity.matching import Match, Matcher, Standing
from recover_fast.continuity.projects import register, store_links
from recover_fast.errors import RecoverFastError
from recover_fast.model import Kind, Session
from recover_fast.sessions.library import Reference, resolve
from recover_fast.sessions.projects import registry
from recover_fast.sessions.projects.registry import Display, Exclusion, Registry, ThreadKey, key_of
from recover_fast.system.files import StrPath
from recover_fast.system.settings import Settings

_LABEL_CHARACTERS = 120


def link_sessions(
    references: Sequence[str], project: StrPath = ".", *, settings: Settings | None = None
) -> list[ThreadKey]:
    """Make conversations the project's. Another project that had one will not take it back."""
    settings = settings or Settings.load()
    matcher = _set_up(project, settings)
    sessions = [main_session(reference, settings) for reference in references]
    known = {key_of(match.session): match for match in matcher.match(sessions)}
    matches = [
        known.get(key_of(s)) or Match(s, Standing.LINKED, None, folder_of(s, settings))
        for s in sessions
    ]
    keys = list(dict.fromkeys(map(key_of, sessions)))
    with registry.editing() as stored:
        register(stored, matcher)
        stored.thread_exclusions = [
            e for e in stored.thread_exclusions if e.project_id != matcher.id or e.key not in keys
        ]
        stored.thread_exclusions += (
            Exclusion(*link.key, link.project_id, datetime.now(UTC))
            for link in stored.thread_links
            if link.key in keys and link.project_id != matcher.id
        )
        store_links(stored, matcher, matches, manual=True)
    return keys


def ignore_sessions(
    references: Sequence[str], project: StrPath = ".", *, settings: Settings | None = None
) -> list[ThreadKey]:
    """Take conversations out of the project, until they are linked to it again."""
    with _editing(references, project, settings) as (stored, id, keys):
        for link in stored.thread_links:
            if link.key in keys and link.project_id != id:
                raise RecoverFastError(
                    "THREAD_LINKED_TO_ANOTHER_PROJECT",
                    f"{':'.join(link.key)} is linked to another project.",
                    "Ignore it in that project, or link it to this one.",
                )
        stored.thread_links = [link for link in stored.thread_links if link.key not in keys]
        displays = stored.thread_display_preferences
        stored.thread_display_preferences = [each for each in displays if each.key not in keys]
        known = stored.ignored_by(id)
        now = datetime.now(UTC)
        stored.thread_exclusions += (Exclusion(*key, id, now) for key in keys if key not in known)
    return keys


def hide_sessions(
    references: Sequence[str], project: StrPath = ".", *, settings: Settings | None = None
) -> list[ThreadKey]:
    """Keep linked conversations out of the project's listing."""
    with _editing(references, project, settings) as (stored, id, keys):
        for key in keys:
            _display(stored, id, key).hidden = True
    return keys


def unhide_sessions(
    references: Sequence[str] | None, project: StrPath = ".", *, settings: Settings | None = None
) -> list[ThreadKey]:
    """Show hidden conversations again: with None, all of them."""
    with _editing(references or (), project, settings) as (stored, id, keys):
        if references is None:
            displays = stored.thread_display_preferences
            keys = [each.key for each in displays if each.project_id == id and each.hidden]
        for key in keys:
            _display(stored, id, key).hidden = False
    return keys


def describe_session(
    reference: str, label: str, project: StrPath = ".", *, settings: Settings | None = None
) -> str | None:
    """Give a linked conversation a label, and return it as stored. An empty one clears it."""
    tidy = " ".join(label.encode(errors="replace").decode().split())[:_LABEL_CHARACTERS].rstrip()
    with _editing([reference], project, settings) as (stored, id, keys):
        _display(stored, id, keys[0]).custom_label = tidy or None
    return tidy or None


def main_session(reference: str, settings: Settings) -> Session:
    try:
        session = resolve(reference, settings)
    except RecoverFastError as error:
        if error.code != "session_not_found":
            raise
        raise RecoverFastError("THREAD_NOT_FOUND", error.message, error.hint) from error
    if session.kind is Kind.SUBAGENT:
        raise RecoverFastError(
            "session_is_subagent",
            f"{session.client}:{session.id} is a subagent, which goes with its main session.",
            f"Name that one: {session.parent_id or 'see `recover-fast show --tree`'}.",
        )
    return session


def not_linked(key: ThreadKey, where: str) -> RecoverFastError:
    return RecoverFastError(
        "THREAD_NOT_LINKED",
        f"{':'.join(key)} is not linked to {where}.",
        "In the project's folder, run `recover-fast relink` or `recover-fast project link`.",
    )


def _set_up(project: StrPath, settings: Settings) -> Matcher:
    matcher = Matcher.at(project, settings)
    if not matcher.id:
        original = matcher.history.copy_of
        raise RecoverFastError(
            "PROJECT_NOT_INITIALIZED",
            f"{matcher.root} {f'is a copy of {original}' if original else 'is not set up'}.",
            "Run `recover-fast project init` there first.",
        )
    return matcher


@contextlib.contextmanager
def _editing(
    references: Sequence[str], project: StrPath, settings: Settings | None
) -> Iterator[tuple[Registry, str, list[ThreadKey]]]:
    """The registry, in which those of the conversations that match by themselves are linked."""
    settings = settings or Settings.load()
    matcher = _set_up(project, settings)
    assert matcher.id
    sessions, keys = [], []
    for reference in references:
        try:
            sessions.append(main_session(reference, settings))
            keys.append(key_of(sessions[-1]))
        except RecoverFastError:
            # A conversation that its client has deleted is still listed, until it is ignored.
            fits = Reference(reference).fits
            lost = [key for key in matcher.history.registry.links_of(matcher.id) if fits(key[1])]
            if len(lost) != 1:
                raise
            keys += lost
    matches = [match for match in matcher.match(sessions) if match.standing is Standing.LINKED]
    with registry.editing() as stored:
        register(stored, matcher)
        store_links(stored, matcher, matches)
        yield stored, matcher.id, list(dict.fromkeys(keys))


def _display(stored: Registry, project_id: str, key: ThreadKey) -> Display:
    if key not in stored.links_of(project_id):
        raise not_linked(key, "this project")
    displays = stored.thread_display_preferences
    if not (display := next((each for each in displays if each.key == key), None)):
        displays.append(display := Display(*key, project_id))
    return display
