"""Turns what survives on disk into a private, checkable bundle that another agent can go on from.

No function here prints, uses the network or changes a source. Each returns a frozen struct, and
refuses by raising `RecoverFastError`.
"""

from recover_fast.recovery.annotations import AnnotationProblem
from recover_fast.recovery.building import Built, Inspection, build, inspect
from recover_fast.recovery.bundle.derived import Conflict, Gap, Summary
from recover_fast.recovery.bundle.terms import GapCode, Readiness, Route
from recover_fast.recovery.discovery import Discovery, MissingPath, ProjectFamily, discover
from recover_fast.recovery.environment import Checkup, Guidance, doctor, guide
from recover_fast.recovery.sources import Sources
from recover_fast.recovery.verification import Verification, verify
from recover_fast.recovery.verification.drift import SourceCheck, SourceStatus

__all__ = [
    "AnnotationProblem",
    "Built",
    "Checkup",
    "Conflict",
    "Discovery",
    "Gap",
    "GapCode",
    "Guidance",
    "Inspection",
    "MissingPath",
    "ProjectFamily",
    "Readiness",
    "Route",
    "SourceCheck",
    "SourceStatus",
    "Sources",
    "Summary",
    "Verification",
    "build",
    "discover",
    "doctor",
    "guide",
    "inspect",
    "verify",
]
