"""Runs a client's own importer on the document that was written for it."""

import os
import subprocess

from msgspec import structs

from recover_fast.clients.writing import ImporterTarget, target_class
from recover_fast.errors import RecoverFastError
from recover_fast.migrating.moving import Migration
from recover_fast.system.executables import trusted_path
from recover_fast.system.text import printable


def run_importer(migration: Migration) -> Migration:
    """The migration with the session's id in the client. Unchanged if nothing is left to import."""
    kind, argv = target_class(migration.target_client), migration.import_argv
    if argv is None or not issubclass(kind, ImporterTarget):
        return migration
    try:
        done = subprocess.run(
            argv,
            cwd=migration.cwd,
            env={**os.environ, "PATH": trusted_path(), "PWD": migration.cwd},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except OSError as error:
        raise _failed(migration, error.strerror or "it could not be started") from error
    if done.returncode:
        said = (done.stderr.strip() or done.stdout.strip()).decode(errors="replace")
        raise _failed(migration, printable(said[-300:]) or f"exit code {done.returncode}")
    session_id = kind.imported_id(done.stdout) or migration.target_id
    return structs.replace(
        migration, target_id=session_id, import_argv=None, resume_argv=kind.resume_argv(session_id)
    )


def _failed(migration: Migration, reason: str) -> RecoverFastError:
    return RecoverFastError(
        "import_failed",
        f"The importer of {migration.target_client} did not take {migration.output}: {reason}",
        "Compare its version with the tested one: `recover-fast doctor --clients`.",
    )
