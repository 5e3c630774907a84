"""Get back, mend, move and keep your AI coding sessions.

Nothing here prints. A request that cannot be met raises `RecoverFastError`.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recover_fast.archiving.configuring import init_archive as init_archive
    from recover_fast.archiving.exporting import export_archive as export_archive
    from recover_fast.archiving.pruning import prune_archived as prune_archived
    from recover_fast.archiving.restoring import restore_archived as restore_archived
    from recover_fast.archiving.running import run_archive as run_archive
    from recover_fast.archiving.scheduling import schedule_archive as schedule_archive
    from recover_fast.archiving.verifying import verify_archive as verify_archive
    from recover_fast.continuity.compacting import compact_transcript as compact_transcript
    from recover_fast.continuity.compacting import session_file as session_file
    from recover_fast.continuity.curating import describe_session as describe_session
    from recover_fast.continuity.curating import hide_sessions as hide_sessions
    from recover_fast.continuity.curating import ignore_sessions as ignore_sessions
    from recover_fast.continuity.curating import link_sessions as link_sessions
    from recover_fast.continuity.curating import unhide_sessions as unhide_sessions
    from recover_fast.continuity.former import find_former_locations as find_former_locations
    from recover_fast.continuity.handing_off import handoff as handoff
    from recover_fast.continuity.packing import build_context as build_context
    from recover_fast.continuity.packing import context_pack as context_pack
    from recover_fast.continuity.packing import delete_context as delete_context
    from recover_fast.continuity.projects import project_status as project_status
    from recover_fast.continuity.ranking import search_context as search_context
    from recover_fast.continuity.relinking import relink as relink
    from recover_fast.continuity.resuming import new_session_command as new_session_command
    from recover_fast.continuity.resuming import resume_command as resume_command
    from recover_fast.continuity.setting_up import forget_project as forget_project
    from recover_fast.continuity.setting_up import init_project as init_project
    from recover_fast.errors import RecoverFastError as RecoverFastError
    from recover_fast.leaks.finding import Secret as Secret
    from recover_fast.leaks.finding import SecretsReport as SecretsReport
    from recover_fast.leaks.finding import find_secrets as find_secrets
    from recover_fast.mending.checking import CheckReport as CheckReport
    from recover_fast.mending.checking import check as check
    from recover_fast.mending.overview import overview as overview
    from recover_fast.mending.repairing import RepairReport as RepairReport
    from recover_fast.mending.repairing import repair as repair
    from recover_fast.mending.slimming import SlimReport as SlimReport
    from recover_fast.mending.slimming import slim as slim
    from recover_fast.mending.undoing import copy_originals as copy_originals
    from recover_fast.mending.undoing import forget_changes as forget_changes
    from recover_fast.mending.undoing import list_changes as list_changes
    from recover_fast.mending.undoing import undo as undo
    from recover_fast.migrating import Migration as Migration
    from recover_fast.migrating import installed_clients as installed_clients
    from recover_fast.migrating import migrate as migrate
    from recover_fast.migrating import pack as pack
    from recover_fast.migrating import run_importer as run_importer
    from recover_fast.migrating import unpack as unpack
    from recover_fast.model import Client as Client
    from recover_fast.model import Event as Event
    from recover_fast.model import EventKind as EventKind
    from recover_fast.model import Kind as Kind
    from recover_fast.model import Session as Session
    from recover_fast.model import Status as Status
    from recover_fast.rebuilding.files import Rebuilt as Rebuilt
    from recover_fast.rebuilding.files import file_history as file_history
    from recover_fast.rebuilding.files import rebuild_files as rebuild_files
    from recover_fast.rebuilding.results import RebuiltFile as RebuiltFile
    from recover_fast.recovery import Readiness as Readiness
    from recover_fast.recovery import Route as Route
    from recover_fast.recovery import Sources as Sources
    from recover_fast.recovery import build as build
    from recover_fast.recovery import discover as discover
    from recover_fast.recovery import doctor as doctor
    from recover_fast.recovery import guide as guide
    from recover_fast.recovery import inspect as inspect
    from recover_fast.recovery import verify as verify
    from recover_fast.recovery.review import open_review as open_review
    from recover_fast.report.bundle import write_bundle_report as write_bundle_report
    from recover_fast.report.conversation import write_conversation as write_conversation
    from recover_fast.report.home import write_report as write_report
    from recover_fast.salvaging import LostSession as LostSession
    from recover_fast.salvaging import salvage as salvage
    from recover_fast.searching.hits import Hit as Hit
    from recover_fast.searching.hits import Hits as Hits
    from recover_fast.searching.hits import search as search
    from recover_fast.sessions.conversation import OpenSession as OpenSession
    from recover_fast.sessions.conversation import open_session as open_session
    from recover_fast.sessions.filters import Filters as Filters
    from recover_fast.survey.family import family_of as family_of
    from recover_fast.survey.listing import list_sessions as list_sessions
    from recover_fast.survey.scanning import ScanReport as ScanReport
    from recover_fast.survey.scanning import scan as scan
    from recover_fast.system.settings import Settings as Settings

# Loaded on first use, because every run of the command imports this module.
_EXPORTS = {
    "archiving.configuring": ("init_archive",),
    "archiving.exporting": ("export_archive",),
    "archiving.pruning": ("prune_archived",),
    "archiving.restoring": ("restore_archived",),
    "archiving.running": ("run_archive",),
    "archiving.scheduling": ("schedule_archive",),
    "archiving.verifying": ("verify_archive",),
    "continuity.compacting": ("compact_transcript", "session_file"),
    "continuity.curating": (
        "describe_session",
        "hide_sessions",
        "ignore_sessions",
        "link_sessions",
        "unhide_sessions",
    ),
    "continuity.former": ("find_former_locations",),
    "continuity.handing_off": ("handoff",),
    "continuity.packing": ("build_context", "context_pack", "delete_context"),
    "continuity.projects": ("project_status",),
    "continuity.ranking": ("search_context",),
    "continuity.relinking": ("relink",),
    "continuity.resuming": ("new_session_command", "resume_command"),
    "continuity.setting_up": ("forget_project", "init_project"),
    "errors": ("RecoverFastError",),
    "leaks.finding": ("Secret", "SecretsReport", "find_secrets"),
    "mending.checking": ("CheckReport", "check"),
    "mending.overview": ("overview",),
    "mending.repairing": ("RepairReport", "repair"),
    "mending.slimming": ("SlimReport", "slim"),
    "mending.undoing": ("copy_originals", "forget_changes", "list_changes", "undo"),
    "migrating": ("Migration", "installed_clients", "migrate", "pack", "run_importer", "unpack"),
    "model": ("Client", "Event", "EventKind", "Kind", "Session", "Status"),
    "rebuilding.files": ("Rebuilt", "file_history", "rebuild_files"),
    "rebuilding.results": ("RebuiltFile",),
    "recovery": (
        "Readiness",
        "Route",
        "Sources",
        "build",
        "discover",
        "doctor",
        "guide",
        "inspect",
        "verify",
    ),
    "recovery.review": ("open_review",),
    "report.bundle": ("write_bundle_report",),
    "report.conversation": ("write_conversation",),
    "report.home": ("write_report",),
    "salvaging": ("LostSession", "salvage"),
    "searching.hits": ("Hit", "Hits", "search"),
    "sessions.conversation": ("OpenSession", "open_session"),
    "sessions.filters": ("Filters",),
    "survey.family": ("family_of",),
    "survey.listing": ("list_sessions",),
    "survey.scanning": ("ScanReport", "scan"),
    "system.settings": ("Settings",),
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _EXPORTS.values() for name in names)

    def __getattr__(name: str) -> Any:
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
