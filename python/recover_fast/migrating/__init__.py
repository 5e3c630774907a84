"""Moves a session to another client, or through one portable file to another machine."""

import os
from collections.abc import Iterator

from msgspec import structs

from recover_fast.clients.writing import Tally
from recover_fast.migrating.credentials import watched
from recover_fast.migrating.launching import run_importer as run_importer
from recover_fast.migrating.moving import Migration as Migration
from recover_fast.migrating.moving import Options, counts, move, peek_at_prompt
from recover_fast.migrating.packing import Packed as Packed
from recover_fast.migrating.packing import write_pack
from recover_fast.migrating.packs import pack_chunks, pack_source
from recover_fast.migrating.source import redacted, session_source
from recover_fast.migrating.targets import counterpart_of, target_named
from recover_fast.migrating.versions import InstalledClient as InstalledClient
from recover_fast.migrating.versions import installed_clients as installed_clients
from recover_fast.model import Session
from recover_fast.system.files import StrPath
from recover_fast.system.settings import Settings


def migrate(
    session: Session | StrPath,
    to: str | None = None,
    *,
    output: StrPath | None = None,
    cwd: StrPath | None = None,
    redact: bool = False,
    claude_model: str | None = None,
    overwrite: bool = False,
    apply: bool = False,
    settings: Settings | None = None,
) -> Migration:
    """Write a session's live conversation for the client `to`. The session is only read.

    Claude Code and Codex default to each other. `output` is the target's folder, and `cwd` the
    project's. An earlier copy is replaced, after a backup, only with `overwrite` and `apply`.
    """
    settings, warnings = _collecting(settings)
    client = None if to is None else target_named(to)
    source = session_source(session, settings)
    source = redacted(source) if redact else source
    options = Options(output, cwd, claude_model, overwrite, apply)
    client = client or counterpart_of(source.client)
    return move(source, client, options, "migrate", settings, warnings)


def pack(
    session: Session | StrPath,
    file: StrPath,
    *,
    redact: bool = False,
    overwrite: bool = False,
    apply: bool = False,
    settings: Settings | None = None,
) -> Packed:
    """Write a session's live conversation as one checksummed file, for `unpack`."""
    settings, warnings = _collecting(settings)
    source, tally = session_source(session, settings), Tally()
    source = redacted(source) if redact else source
    path, backup = write_pack(
        source, os.fspath(file), tally, settings, overwrite=overwrite, apply=apply
    )
    return Packed(
        applied=apply or not backup,
        source_client=source.client,
        source_id=source.id,
        output=path,
        backup=backup,
        redacted=redact,
        warnings=warnings,
        **counts(tally),
    )


def pack_stream(
    session: Session | StrPath, *, redact: bool = False, settings: Settings | None = None
) -> Iterator[bytes]:
    """The bytes that `pack` would write. `unpack` refuses a stream that was cut short."""
    settings = settings or Settings.load()
    source, tally = session_source(session, settings), Tally()
    source = redacted(source) if redact else source
    events = peek_at_prompt(source, source.events(tally))[1]
    return watched(pack_chunks(source, events, tally), settings)


def unpack(
    file: StrPath,
    to: str | None = None,
    *,
    output: StrPath | None = None,
    cwd: StrPath | None = None,
    redact: bool = False,
    claude_model: str | None = None,
    overwrite: bool = False,
    apply: bool = False,
    settings: Settings | None = None,
) -> Migration:
    """As `migrate`, from a pack. `to` defaults to the client that the session came from."""
    settings, warnings = _collecting(settings)
    client = None if to is None else target_named(to)
    source = pack_source(os.fspath(file), settings)
    source = redacted(source) if redact else source
    options = Options(output, cwd, claude_model, overwrite, apply)
    client = client or target_named(source.client)
    return move(source, client, options, "unpack", settings, warnings)


def _collecting(settings: Settings | None) -> tuple[Settings, list[str]]:
    """The settings, and the list in which their warnings will gather."""
    given = settings or Settings.load()
    warnings: list[str] = []

    def on_warning(warning: str) -> None:
        if warning not in warnings:
            warnings.append(warning)
            given.warn(warning)

    return structs.replace(given, on_warning=on_warning), warnings
