"""`doctor` and `guide`: whether recovery can run here, and how. Neither opens any evidence."""

import shutil
import sys
from typing import Literal

from msgspec import Struct, structs

from recover_fast.errors import RecoverFastError
from recover_fast.recovery.bundle.terms import Route
from recover_fast.recovery.sources import Sources, resolve_roots
from recover_fast.system.executables import find_program
from recover_fast.system.native import VERSION, vector_level
from recover_fast.system.settings import Settings
from recover_fast.system.writer import can_write_here

_COMMAND = ("PYTHON", "-m", "recover_fast")
_PLACEHOLDERS = {
    "PYTHON": "The interpreter that has recover-fast installed.",
    "ROUTE": "One of the available routes, chosen by the user.",
    "SOURCE_OPTIONS": "No argument, or the source options that this command was given.",
    "PROJECT": "A project root from `discover`, confirmed by the user.",
    "NEW_BUNDLE": "A folder that does not exist yet, outside the project.",
}


class PythonVersion(Struct, frozen=True):
    supported: bool
    version: str


class RootCounts(Struct, frozen=True):
    claude_projects_roots: int
    metadata_roots: int
    auxiliary_roots: int
    other_client_roots: int


class Checkup(Struct, frozen=True, kw_only=True):
    ok: bool
    installation_ready: bool
    recovery_runtime_supported: bool
    tool_version: str
    vector_level: str
    python: PythonVersion
    git_available: bool
    network_required: bool = False
    source_mutation_intended: bool = False
    default_or_selected_sources: RootCounts
    warnings: list[str]


class Privacy(Struct, frozen=True):
    network_used: bool = False
    source_mutation_intended: bool = False
    transcript_text_copied: bool = False
    local_paths_printed: bool = False
    model_identity_assessment: str = "not_performed"


class Environment(Struct, frozen=True):
    operating_system: str
    python: PythonVersion
    visible_commands: dict[str, bool]
    source_root_counts: RootCounts


class RouteSelection(Struct, frozen=True):
    status: Literal["selection_required", "explicit_cli_argument"]
    selected_route: Route | None
    available_routes: tuple[Route, ...] = tuple(Route)
    automatic_selection_performed: bool = False
    user_confirmation_still_required: bool = True


class Authorization(Struct, frozen=True):
    scan_authorized: bool = False
    build_authorized: bool = False
    project_changes_authorized: bool = False


class CommandTemplates(Struct, frozen=True):
    placeholders: dict[str, str]
    form: str = "argv_array"
    run_through_shell: bool = False


class Guidance(Struct, frozen=True, kw_only=True):
    ok: bool
    installation_ready: bool
    scan_ready: bool
    build_ready: bool = False
    recovery_runtime_supported: bool
    environment: Environment
    route_selection: RouteSelection
    privacy: Privacy = Privacy()
    authorization: Authorization = Authorization()
    command_template_contract: CommandTemplates
    next_commands_argv: list[tuple[str, ...]]
    future_commands_after_confirmation_argv: list[tuple[str, ...]]


def supported_settings(settings: Settings | None, sources: Sources | None = None) -> Settings:
    """The settings to work under. Refuses on a platform where recovery does not run."""
    if not can_write_here():
        raise RecoverFastError(
            "recovery_runtime_not_supported_on_platform",
            "Recovery runs only on Linux and macOS.",
            "Run it there, or in WSL, with --home pointing at this machine's files.",
        )
    settings = settings or Settings.load()
    if sources and not sources.use_defaults:
        return structs.replace(settings, reads_vault=False)
    return settings


def chosen_route(name: Route | str) -> Route:
    try:
        return Route(name)
    except ValueError:
        hint = f"Choose from {', '.join(Route)}."
        raise RecoverFastError("usage", f"There is no route {name!r}.", hint) from None


def doctor(*, sources: Sources | None = None, settings: Settings | None = None) -> Checkup:
    """Check Python, Git and the platform, and count the source folders that exist."""
    roots = resolve_roots(sources, settings or Settings.load())
    counts = RootCounts(
        len(roots.claude_projects_roots),
        len(roots.metadata_roots),
        len(roots.auxiliary_roots),
        sum(map(len, roots.client_roots.values())) + len(roots.extra_roots),
    )
    python = PythonVersion(sys.version_info >= (3, 11), sys.version.split()[0])
    has_git, supported = find_program("git") is not None, can_write_here()
    warnings = {
        "git_not_found": not has_git,
        "no_transcript_sources_found": not counts.claude_projects_roots + counts.other_client_roots,
        "recovery_runtime_not_supported_on_platform": not supported,
    }
    return Checkup(
        ok=python.supported and has_git and supported,
        installation_ready=python.supported and has_git,
        recovery_runtime_supported=supported,
        tool_version=VERSION,
        vector_level=vector_level(),
        python=python,
        git_available=has_git,
        default_or_selected_sources=counts,
        warnings=[code for code, applies in warnings.items() if applies],
    )


def guide(
    route: Route | str | None = None,
    *,
    sources: Sources | None = None,
    settings: Settings | None = None,
) -> Guidance:
    """The commands to run next. The route is the user's to choose: nothing installed picks it."""
    selected = None if route is None else chosen_route(route)
    checkup = doctor(sources=sources, settings=settings)
    can_scan = selected is not None and checkup.recovery_runtime_supported
    project = ("--project", "PROJECT", "SOURCE_OPTIONS")
    now: list[tuple[str, ...]] = [(*_COMMAND, "doctor", "SOURCE_OPTIONS")]
    later: list[tuple[str, ...]] = []
    if selected is None:
        now.append((*_COMMAND, "guide", "--route", "ROUTE", "SOURCE_OPTIONS"))
    elif can_scan:
        now.append((*_COMMAND, "discover", "SOURCE_OPTIONS"))
        later = [
            (*_COMMAND, "inspect", *project),
            (*_COMMAND, "build", *project, "--route", selected.value, "--output", "NEW_BUNDLE"),
            (*_COMMAND, "verify", "--bundle", "NEW_BUNDLE", "--check-sources"),
        ]
    agents = {name: shutil.which(name) is not None for name in ("claude", "codex")}
    return Guidance(
        ok=checkup.ok,
        installation_ready=checkup.installation_ready,
        scan_ready=can_scan and checkup.ok,
        recovery_runtime_supported=checkup.recovery_runtime_supported,
        environment=Environment(
            sys.platform,
            checkup.python,
            {"git": checkup.git_available, **agents},
            checkup.default_or_selected_sources,
        ),
        route_selection=RouteSelection(
            "explicit_cli_argument" if selected else "selection_required", selected
        ),
        command_template_contract=CommandTemplates(_PLACEHOLDERS),
        next_commands_argv=now,
        future_commands_after_confirmation_argv=later,
    )
