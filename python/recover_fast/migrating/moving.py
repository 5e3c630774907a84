"""`migrate` and `unpack`: one pipeline from a source to a session in another client."""

import itertools
import os
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, structs

from recover_fast.clients.writing import ImporterTarget, NativeTarget, Tally, Target, target_class
from recover_fast.errors import RecoverFastError
from recover_fast.migrating import credentials, publishing
from recover_fast.migrating.heading import folder_of, heading_of
from recover_fast.migrating.publishing import Registered
from recover_fast.migrating.source import Source
from recover_fast.migrating.steps import Steps
from recover_fast.model import Client, Event, EventKind
from recover_fast.sessions import changes
from recover_fast.system.files import StrPath
from recover_fast.system.home import Home, state_path
from recover_fast.system.journal import Plan
from recover_fast.system.quoting import shell_command
from recover_fast.system.settings import Settings

_EVENTS_BEFORE_A_PROMPT = 200


class Options(Struct, frozen=True):
    output: StrPath | None
    cwd: StrPath | None
    claude_model: str | None
    overwrite: bool
    apply: bool


class Migration(Struct, kw_only=True):
    """A session that was moved or, if not `applied`, one that would replace an earlier copy."""

    applied: bool
    source_client: Client
    source_id: str
    target_client: Client
    target_id: str
    """Gemini CLI and Copilot CLI give the session an id of their own as they import it."""
    title: str
    output: str
    backup: str | None
    cwd: str
    import_argv: list[str] | None
    resume_argv: list[str]
    environment: dict[str, str]
    """What those commands need set, to find a folder other than the client's usual one."""
    event_count: int
    carried: dict[str, int]
    changed: dict[str, int]
    dropped: dict[str, int]
    registrations: list[Registered]
    warnings: list[str]


def counts(tally: Tally) -> dict[str, Any]:
    """The fields of a report that come from the tally."""
    events = tally.carried.total() - tally.carried["images"]
    tallies = {name: dict(+counter) for name, counter in structs.asdict(tally).items()}
    return {"event_count": events, **tallies}


class Move:
    """One attempt to write a source as a session of `client`."""

    def __init__(
        self, source: Source, client: Client, options: Options, settings: Settings
    ) -> None:
        self._source, self._client = source, client
        tally, kind = Tally(), target_class(client)
        first_prompt, self._events = peek_at_prompt(source, source.events(tally))
        cwd = folder_of(source, options.cwd, settings)
        heading = heading_of(source, kind, cwd, first_prompt, options.claude_model)
        self.target = kind(_folder(kind, options.output, settings), heading, tally, settings)
        self.backup = self._backup(overwrite=options.overwrite)

    def plan(self, command: str) -> Plan:
        steps = Steps(self._source, self.target).of(self._events)
        return publishing.session_plan(
            self.target, lambda: self.target.chunks(steps), self.backup, command
        )

    def report(
        self, registered: list[Registered], warnings: list[str], *, applied: bool
    ) -> Migration:
        target, tallies = self.target, counts(self.target.tally if applied else Tally())
        return Migration(
            applied=applied,
            source_client=self._source.client,
            source_id=self._source.id,
            target_client=self._client,
            target_id=target.heading.id,
            title=target.heading.title,
            output=target.path,
            backup=self.backup,
            cwd=target.heading.cwd,
            import_argv=target.import_argv() if isinstance(target, ImporterTarget) else None,
            resume_argv=target.resume_argv(target.name_on_resume),
            environment=_environment(target),
            registrations=registered,
            warnings=warnings,
            **tallies,
        )

    def _backup(self, *, overwrite: bool) -> str | None:
        target = self.target
        existing = target.existing()
        if not existing:
            return None
        if overwrite and existing == [target.path]:
            return publishing.backup_name(target.path)
        setting = [f"{name}={value}" for name, value in _environment(target).items()]
        importing = isinstance(target, ImporterTarget) and target.import_argv()
        argv = importing or target.resume_argv(target.name_on_resume)
        command = shell_command(*(["env", *setting] if setting else []), *argv)
        hint = f"Go on there, from {target.heading.cwd}, with `{command}`."
        if existing == [target.path]:
            hint += " To start that copy afresh, add --overwrite --apply."
        raise RecoverFastError(
            "already_migrated",
            f"This session, unchanged since, was already written for {target.name}: {existing[-1]}",
            hint,
        )


def move(
    source: Source,
    client: Client,
    options: Options,
    command: str,
    settings: Settings,
    warnings: list[str],
) -> Migration:
    if options.claude_model is not None and not options.claude_model.lower().startswith("claude"):
        raise RecoverFastError(
            "claude_model_invalid",
            f"{options.claude_model!r} is not the id of a Claude model.",
            "Leave out --claude-model to go on with your usual model.",
        )
    changes.settle(settings)
    attempt = Move(source, client, options, settings)
    target = attempt.target
    if isinstance(target, ImporterTarget) and target.caution:
        settings.warn(target.caution)
    if attempt.backup and not options.apply:
        return attempt.report([], warnings, applied=False)
    stores = list(target.registrations()) if isinstance(target, NativeTarget) else []
    while True:
        plan = attempt.plan(command)
        registered = [
            r for s in stores for r in publishing.register(attempt.target, plan, s, settings)
        ]
        try:
            changes.apply(plan, settings)
        except RecoverFastError as error:
            # The session and its entries are one change, so an entry that fails is left out of it.
            at_fault = next((r for r in registered if r.path in error.message), None)
            if at_fault is None:
                raise
            publishing.warn_unregistered(target, at_fault.store, error.message, settings)
            stores.remove(at_fault.store)
            attempt = Move(source, client, options, settings)
        else:
            credentials.warn_of_file(attempt.target.path, settings)
            return attempt.report(registered, warnings, applied=True)


def peek_at_prompt(source: Source, events: Iterator[Event]) -> tuple[str, Iterator[Event]]:
    """The first prompt, and all of the events. Refuses a conversation in which nothing was said."""
    seen: list[Event] = []
    for event in itertools.islice(events, _EVENTS_BEFORE_A_PROMPT):
        seen.append(event)
        if event.kind is EventKind.USER and event.text.strip():
            return event.text, itertools.chain(seen, events)
    if not any(_is_said(event) for event in seen):
        raise RecoverFastError(
            "empty_conversation",
            f"Nothing was said in {source.client}:{source.id}, so nothing was written.",
            "Run `recover-fast list` to choose another session.",
        )
    return "", itertools.chain(seen, events)


def _is_said(event: Event) -> bool:
    if event.kind is EventKind.THOUGHT:
        return False
    return bool(event.text.strip() or event.images or event.kind is EventKind.TOOL_CALL)


def destination(client: Client, settings: Settings) -> str:
    """The folder that a session for `client` is written under, unless another is given."""
    return _folder(target_class(client), None, settings)


def _folder(kind: type[Target], output: StrPath | None, settings: Settings) -> str:
    if output is not None:
        folder = os.path.expanduser(os.fspath(output))
    elif issubclass(kind, NativeTarget):
        folder = kind.client_folder(settings.home)
    else:
        folder = state_path("exports")
    if folder in ("", "-") or (os.path.lexists(folder) and not os.path.isdir(folder)):
        raise RecoverFastError(
            "output_invalid", f"{folder!r} is not a folder.", "Give --output a folder."
        )
    return os.path.realpath(folder)


def _environment(target: Target) -> dict[str, str]:
    if not isinstance(target, NativeTarget):
        return {}
    usual = target.client_folder(Home.current())
    return (
        {} if os.path.realpath(usual) == target.folder else {target.folder_variable: target.folder}
    )
