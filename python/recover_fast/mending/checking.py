"""`check`: what hides, breaks or threatens each session, and the command that fixes it."""

import os
from collections.abc import Iterator, Sequence

from msgspec import Struct

from recover_fast.clients.common.problems import PROGRAM, SESSION, Problem, Severity
from recover_fast.clients.mender import Wishes
from recover_fast.errors import RecoverFastError
from recover_fast.mending.examining import Examined, Examiner, Located
from recover_fast.mending.fields import in_fields
from recover_fast.model import Client, Kind, Session
from recover_fast.sessions.filters import Filters
from recover_fast.system.files import StrPath
from recover_fast.system.journal.entries import Journal
from recover_fast.system.settings import Settings

LINES_LISTED = 100


class Finding(Struct, frozen=True, gc=False):
    code: str
    severity: Severity
    path: str
    line: int | None
    message: str
    fix: tuple[str, ...] | None
    """The command that fixes it, as arguments."""
    count: int = 1
    """The last that is listed of one code in a file stands for the rest too."""
    pointer: str | None = None
    """The field of the record that is at fault, as a JSON pointer."""


class Checked(Struct, frozen=True, gc=False):
    client: Client
    id: str
    kind: Kind
    title: str | None
    path: str
    findings: list[Finding]
    messages: int | None
    """How many there are in its file. None if the screen spared it a closer reading."""
    messages_on_resume: int | None
    """How many of them the client would load from the file as it is."""

    @property
    def ok(self) -> bool:
        return all(finding.severity is not Severity.ERROR for finding in self.findings)


class CheckReport(Struct, frozen=True):
    ok: bool
    """No finding is an error."""
    sessions: list[Checked]


def check(
    *sessions: StrPath,
    filters: Filters | None = None,
    settings: Settings | None = None,
    options: Sequence[str] = (),
) -> CheckReport:
    """Check these sessions, or all. Nothing is changed, except to settle an interrupted change.

    `options`, such as `--home DIR`, are added to each fix that is a `recover-fast` command.
    """
    settings = settings or Settings.load()
    references = [os.fspath(session) for session in sessions]
    examined = examine_each(Examiner(settings), references, filters, settings)
    checked = [_checked(each, references, options) for each in examined]
    return CheckReport(all(session.ok for session in checked), checked)


def examine_each(
    examiner: Examiner, references: Sequence[str], filters: Filters | None, settings: Settings
) -> Iterator[Examined]:
    """What `check` finds in each session, before it is put into words."""
    _settle(settings)
    wishes = Wishes()
    for session in examiner.sessions(references, filters):
        examined = examiner.examine(session, wishes, named=bool(references))
        for treatment in examined.treatments:
            examined.faults.extend(in_fields(treatment, examiner.mender(session.client), settings))
        yield examined


def _settle(settings: Settings) -> None:
    """Else the findings could be of a state that the next command takes back."""
    if Journal().phase():
        from recover_fast.sessions.changes import settle

        try:
            settle(settings)
        except RecoverFastError as error:
            settings.warn(f"An earlier change was interrupted, and is still unsettled. {error}")


def _checked(examined: Examined, references: Sequence[str], options: Sequence[str]) -> Checked:
    session, treatment = examined.session, examined.current
    located = examined.faults + [Located(p, session.path) for p in examined.circumstances]
    reference = reference_to(session, references)
    findings = [f for each in located for f in findings_of(each, session, reference, options)]
    findings.sort(key=lambda f: (f.severity is Severity.NOTICE, f.path, f.line is None, f.line))
    resume = treatment and treatment.resume
    counts = (resume.messages, resume.loads) if resume else (None, None)
    return Checked(
        session.client, session.id, session.kind, session.title, session.path, findings, *counts
    )


def reference_to(session: Session, references: Sequence[str]) -> str:
    """A file that was named by its path may lie where no id would find it."""
    is_by_path = any(session.path.endswith(os.path.basename(r)) for r in references if "." in r)
    return session.path if is_by_path else f"{session.client}:{session.id}"


def findings_of(
    located: Located, session: Session, reference: str, options: Sequence[str]
) -> Iterator[Finding]:
    problem, lines = located.problem, located.lines
    fix = _command(problem, session, reference, options)
    for place, line in enumerate(lines[:LINES_LISTED] or [None], 1):
        count = len(lines) - place + 1 if place == LINES_LISTED else 1
        yield Finding(
            problem.code,
            problem.severity,
            located.path,
            line,
            problem.message,
            fix,
            count,
            problem.pointer,
        )


def _command(
    problem: Problem, session: Session, reference: str, options: Sequence[str]
) -> tuple[str, ...] | None:
    if problem.fix is None:
        return None
    is_ours = problem.fix[0] == PROGRAM
    words = (
        reference if word == SESSION and is_ours else word.replace(SESSION, _plain(session.id))
        for word in problem.fix
    )
    return (*words, *options) if is_ours else tuple(words)


def _plain(session_id: str) -> str:
    """An id comes from a file, and must become neither an option nor a path."""
    return session_id.replace("/", "_").lstrip("-")
