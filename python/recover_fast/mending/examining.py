"""Finds sessions and what is wrong with them: the work that `check` and `repair` share."""

import codecs
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from recover_fast.clients.common import problems
from recover_fast.clients.common.problems import Problem
from recover_fast.clients.mender import Mender, Wishes, mender_for
from recover_fast.model import Client, DamageKind, Kind, Reading, Session, Transcript
from recover_fast.sessions import archived, catalog, library
from recover_fast.sessions.filters import Filters
from recover_fast.system.files import read_chunks
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.clients.common.treatment import Treatment
    from recover_fast.sessions.changes import Usage


class Located(Struct, frozen=True, gc=False):
    problem: Problem
    path: str
    lines: Sequence[int] = ()


class Examined(Struct, frozen=True):
    session: Session
    faults: list[Located]
    """What is wrong inside its files."""
    circumstances: list[Problem]
    treatments: list["Treatment"]
    """Of the files that were read record by record, oldest first."""

    @property
    def problems(self) -> list[Problem]:
        return [*(fault.problem for fault in self.faults), *self.circumstances]

    @property
    def current(self) -> "Treatment | None":
        return next((t for t in self.treatments if t.path == self.session.path), None)


class Examiner:
    def __init__(
        self, settings: Settings, narrow: Callable[[catalog.Found], None] | None = None
    ) -> None:
        """`narrow` may leave files out, before all sessions are read."""
        self._settings, self._narrow = settings, narrow
        self._vaults = archived.Safekeeping(settings)
        self._menders: dict[Client, Mender] = {}

    def mender(self, client: Client) -> Mender:
        if client not in self._menders:
            self._menders[client] = mender_for(client, self._settings)
        return self._menders[client]

    @cached_property
    def usage(self) -> "Usage":
        from recover_fast.sessions.changes import Usage

        return Usage()

    def sessions(self, references: Sequence[str], filters: Filters | None) -> list[Session]:
        """The sessions that these name, or with no reference all, their files screened."""
        sessions = self._named(references) if references else self._all(filters)
        return [session for session in sessions if filters is None or filters.keeps(session)]

    def _named(self, references: Sequence[str]) -> list[Session]:
        resolved = (library.resolve(reference, self._settings) for reference in references)
        sessions = list({(s.client, s.id, s.path): s for s in resolved}.values())
        self._screen_again([t for session in sessions for t in session.transcripts])
        return sessions

    def _all(self, filters: Filters | None) -> list[Session]:
        found = catalog.find(self._settings, filters.clients if filters else None)
        if self._narrow:
            self._narrow(found)
        transcripts: list[Transcript] = []
        for client in Client:
            paths = found.files[client]
            own = [path for path in paths if path not in found.strays]
            if own and self.mender(client).can_repair:
                transcripts += self.mender(client).screen(own)
                found.keep_files(client, [path for path in paths if path in found.strays])
        others = catalog.describe(found, self._settings)
        self._screen_again(others)
        transcripts += others
        for transcript in transcripts:
            faults = transcript.reading.faults
            is_in_no_session = transcript.kind is Kind.OTHER or not transcript.session_id
            if is_in_no_session and faults and faults.trouble:
                self._settings.warn(f"{transcript.path}: {faults.trouble}")
        return library.sessions_of(transcripts, found, self._settings)

    def _screen_again(self, transcripts: Sequence[Transcript]) -> None:
        paths = defaultdict(list)
        for transcript in transcripts:
            if transcript.client and self.mender(transcript.client).can_repair:
                paths[transcript.client].append(transcript.path)
        for client, own in paths.items():
            self.mender(client).screen(own)

    def examine(self, session: Session, wishes: Wishes, *, named: bool) -> Examined:
        """A session that was not `named` is read record by record only if the screen doubts it."""
        mender = self.mender(session.client)
        examined = Examined(session, [], list(mender.circumstances(session, named=named)), [])
        others = [p for p in examined.circumstances if p.code != problems.CLEAN_UP.code]
        if others != examined.circumstances and self._vaults.holds(session):
            examined.circumstances[:] = others
        is_hidden = wishes.unhide and any(p.fix == problems.UNHIDE for p in examined.circumstances)
        is_wanted = named or is_hidden or wishes.drop_reasoning
        if wishes.unhide and not is_hidden:
            wishes = structs.replace(wishes, unhide=False)
        for transcript in mender.adapter.in_order(session):
            path, reading = transcript.path, transcript.reading
            if wishes.copy and path != session.path:
                continue
            treatment = None
            try:
                if resaved := _saved_in_another_form(path, reading):
                    examined.faults.append(Located(resaved, path))
                    continue
                if is_wanted or path in mender.suspects:
                    treatment = mender.diagnose(path, wishes)
            except OSError as error:
                unreadable = problems.UNREADABLE.filled(reason=error.strerror or error)
                examined.faults.append(Located(unreadable, path))
                continue
            if treatment:
                examined.treatments.append(treatment)
                examined.faults.extend(self._in_treatment(treatment))
            elif reading.faults:
                examined.faults.extend(self._in_reading(path, reading))
        return examined

    def _in_treatment(self, treatment: "Treatment") -> Iterator[Located]:
        yield from _cut_short(treatment.path, treatment.reading)
        for problem, lines in treatment.found.items():
            yield self._unless_in_use(Located(problem, treatment.path, sorted(set(lines))))

    def _in_reading(self, path: str, reading: Reading) -> Iterator[Located]:
        """For a client whose files are not repaired."""
        yield from _cut_short(path, reading)
        for damage in reading.faults.damage if reading.faults else ():
            problem = structs.replace(problems.DAMAGE[damage.kind], cure=None, fix=None)
            yield self._unless_in_use(Located(problem, path, [damage.line]))

    def _unless_in_use(self, fault: Located) -> Located:
        """The unfinished last line of a file that is being written is no damage."""
        if fault.problem.code == DamageKind.TORN_TAIL and (why := self.usage.of_file(fault.path)):
            return Located(problems.IN_USE.filled(reason=why), fault.path, fault.lines)
        return fault


def _saved_in_another_form(path: str, reading: Reading) -> Problem | None:
    """Every line of such a file looks damaged, so a repair would set all of it aside."""
    if not (path.endswith(".jsonl") and (reading.faults or reading.lines > reading.records)):
        return None
    start = b"".join(read_chunks(path, 64))
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return problems.UTF_16
    is_reformatted = re.match(rb'\s*(\[\s*\{|\{\r?\n[ \t]+")', start.removeprefix(codecs.BOM_UTF8))
    return problems.REFORMATTED if is_reformatted else None


def _cut_short(path: str, reading: Reading) -> Iterator[Located]:
    faults = reading.faults
    if faults and faults.error:
        yield Located(problems.UNREADABLE.filled(reason=faults.error), path)
    elif faults and faults.bounded:
        yield Located(problems.TOO_LARGE, path)
