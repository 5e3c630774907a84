"""Reading a session as `repair` would leave it, without changing a file."""

from collections.abc import Iterator

from recover_fast.clients.mender import Wishes
from recover_fast.clients.menders import mender_for
from recover_fast.clients.problems import Severity
from recover_fast.clients.reading import ReadContext
from recover_fast.clients.treatment import Treatment
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client
from recover_fast.system.folds import Facts
from recover_fast.system.native import Query
from recover_fast.system.settings import Settings


class MendedContext(ReadContext):
    """Give it to a client's reader. A healthy file costs it one more scan."""

    def __init__(self, client: Client, settings: Settings) -> None:
        super().__init__(settings)
        self.treatments: dict[str, Treatment | None] = {}
        """For each file that was read, what was mended in it."""
        self._mender = mender_for(client, settings)

    def batches(
        self, path: str, facts: type[Facts], query: Query | None
    ) -> Iterator[tuple[bytes, list[int]]]:
        if path not in self.treatments:
            self.treatments[path] = self._treatment(path)
        treatment = self.treatments[path]
        if treatment is None:
            yield from super().batches(path, facts, query)
            return
        self.report(path, treatment.reading)
        count = 0
        try:
            for lines in treatment.mended():
                first, count = count, count + lines.count(b"\n")
                yield lines, list(range(first, count))
        except RecoverFastError as error:  # All that could be read has been.
            self.warn(path, error.hint)

    def _treatment(self, path: str) -> Treatment | None:
        if not self._mender.can_repair:
            return None
        self._mender.screen([path])
        found = self._mender.diagnose(path, Wishes()) if path in self._mender.suspects else None
        return found if found and any(p.severity is Severity.ERROR for p in found.found) else None
