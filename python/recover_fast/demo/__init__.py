"""A whole recovery, run on a sample in a temporary folder."""

import os
from collections.abc import Mapping

from msgspec import Struct

from recover_fast import recovery
from recover_fast.demo import sample
from recover_fast.survey import scanning
from recover_fast.system.git import Git
from recover_fast.system.home import Home
from recover_fast.system.settings import Settings
from recover_fast.system.writer import discard, publish_file, staged_folder, temporary_folder


class Demo(Struct, frozen=True):
    ok: bool
    folder: str
    scan: scanning.Totals
    first_build: recovery.Built
    reviewed_build: recovery.Built
    verification: recovery.Verification


def run_demo() -> Demo:
    """Reads neither the user's home nor their config. The folder is left for them to look at."""
    folder = temporary_folder("recover-fast-demo-")
    try:
        return _run_in(folder)
    except BaseException:
        discard(folder)
        raise


def _run_in(folder: str) -> Demo:
    home, project, notes, draft, bundle = (
        os.path.join(folder, name)
        for name in ("home", "tide-tables", "annotations.json", "first-bundle", "reviewed-bundle")
    )
    settings = Settings(Home(home))
    _write_folder(home, sample.home_files(project))
    _write_folder(project, {name: text.encode() for name, text in sample.PROJECT_FILES.items()})
    Git(settings.recovery_limits).start_repository(project, "Print the next high water")
    publish_file(notes, [sample.annotations()])

    totals = scanning.scan(settings=settings).totals
    first = recovery.build(project, draft, settings=settings)
    reviewed = recovery.build(project, bundle, annotations=notes, settings=settings)
    verification = recovery.verify(bundle, check_sources=True, settings=settings)
    ok = verification.ok and not verification.warnings
    return Demo(ok, folder, totals, first, reviewed, verification)


def _write_folder(path: str, files: Mapping[str, bytes]) -> None:
    with staged_folder(path) as stage:
        for name, data in files.items():
            stage.write(name, [data])
