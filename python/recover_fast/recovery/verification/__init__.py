"""`verify`: whether a bundle is intact and consistent. Each layer needs the one before to pass."""

import os
from typing import Literal

from msgspec import Struct

from recover_fast.recovery.bundle import layout
from recover_fast.recovery.bundle.terms import Readiness
from recover_fast.recovery.environment import supported_settings
from recover_fast.recovery.sources import real_folder
from recover_fast.recovery.verification.contents import Contents
from recover_fast.recovery.verification.drift import Drift, SourceCheck, check_drift
from recover_fast.recovery.verification.faults import Detail
from recover_fast.recovery.verification.meaning import (
    Understood,
    check_bundle,
    check_layout,
    check_share,
)
from recover_fast.system.files import StrPath
from recover_fast.system.settings import Settings

_ACCESS_ERRORS = frozenset(
    {"root_mode_invalid", "directory_mode_invalid", "file_mode_invalid", "mode_mismatch"}
)


class Verification(Struct, frozen=True, kw_only=True):
    """`ok` means intact and self-consistent. It does not mean ready, or authentic."""

    ok: bool
    checked: Literal["bundle", "share"] = "bundle"
    errors: list[str]
    details: list[Detail]
    """Each error with the file that it was found in."""
    warnings: list[str] = []
    sources: list[SourceCheck] = []
    recovery_readiness: Readiness | None = None

    @property
    def only_permissions_differ(self) -> bool:
        return not self.ok and _ACCESS_ERRORS.issuperset(self.errors)


def looks_like_bundle(folder: StrPath) -> bool:
    """Whether it is, or once was, a bundle or the `share` folder of one."""
    marks = (layout.HEADER.path, layout.CHECKSUMS.path, "common")
    return any(os.path.lexists(os.path.join(folder, mark)) for mark in marks)


def verify(
    bundle: StrPath, *, check_sources: bool = False, settings: Settings | None = None
) -> Verification:
    """Check a bundle, or a `share` folder taken from one. A fault is a result, not an exception.

    With `check_sources`, also compare the project and its transcripts with what was recorded.
    """
    return verified(bundle, check_sources=check_sources, settings=settings)[0]


def verified(
    bundle: StrPath, *, check_sources: bool = False, settings: Settings | None = None
) -> tuple[Verification, Understood | None]:
    """`verify`, and only if it passes, what the very bytes that it checked say."""
    settings = supported_settings(settings)
    root = real_folder(bundle)
    if root is None:
        fault = Detail("bundle_root_invalid", ".")
        return Verification(ok=False, errors=[fault.code], details=[fault]), None
    is_share = os.path.isdir(os.path.join(root, "common")) and not any(
        os.path.lexists(os.path.join(root, file.path)) for file in (layout.HEADER, layout.CHECKSUMS)
    )
    contents = Contents(root, layout.SHARE_FOLDER if is_share else "", settings.recovery_limits)
    contents.check_entries()
    understood = _share(contents) if is_share else _bundle(contents)
    # `share/` is made to travel, and few ways of sending a folder keep its permissions.
    faults = contents.faults if is_share else contents.faults | contents.exposed

    drift = Drift(warnings={"source_drift_not_checked"})
    if check_sources and faults:
        drift = Drift(warnings={"source_check_skipped_due_to_bundle_errors"})
    elif check_sources and understood and understood.private:
        drift = check_drift(understood.findings, understood.private, settings)
    verification = Verification(
        ok=not faults,
        checked="share" if is_share else "bundle",
        errors=sorted({fault.code for fault in faults}),
        details=sorted(faults),
        warnings=sorted(drift.warnings),
        sources=drift.checks,
        recovery_readiness=understood.readiness if understood and not faults else None,
    )
    return verification, None if faults else understood


def _bundle(contents: Contents) -> Understood | None:
    if checksums := contents.load(layout.CHECKSUMS):
        contents.check_sums(layout.CHECKSUMS, checksums.files)
    header = contents.load(layout.HEADER) if checksums else None
    if header is None:
        return None
    check_layout(contents, header.routes_generated, layout.HEADER)
    return None if contents.faults else check_bundle(contents, header)


def _share(contents: Contents) -> Understood | None:
    index = contents.load(layout.EVIDENCE_INDEX)
    if index is None:
        return None
    contents.check_sums(layout.EVIDENCE_INDEX, index.files)
    check_layout(contents, index.routes_generated, layout.EVIDENCE_INDEX)
    return None if contents.faults else check_share(contents, index)
