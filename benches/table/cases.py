"""The one list of what is timed: each command, the same call of the API, and the right answer."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from msgspec import Struct

from benches.browse import ALL_LISTED
from benches.homes import COMMON_WORD, RARE_MESSAGES, RARE_WORD
from benches.table import staging
from benches.table.homes import Home

Document = dict[str, Any]


class Case(Struct, frozen=True):
    """Both ways of running it give one number, which `least` and `exactly` judge.

    In `command` these stand for what the home and the run supply, and in `api` they are variables:
    SESSION, PROJECT, MOVED (its new path), TARGET (another client), and NEW (a free path).
    """

    name: str
    command: str
    answer: str | bytes | Callable[[Document], int]
    """A dotted key of the JSON, where a list or text counts by its length; or bytes to count."""
    api: str | None = None
    """An expression. `rf` is the package and `vault` the settings for a vault at NEW."""
    exactly: Callable[[Home], int] | None = None
    least: Callable[[Home], int] = lambda home: 1
    until: str = ""
    """Run it at a terminal, and end it once this pattern shows. Its output is then the match."""


class Story(Struct, frozen=True):
    """Cases that run in order and share our cache and state, which start empty."""

    cases: tuple[Case, ...]
    stage: Callable[[Home, Path], AbstractContextManager[Path]] = staging.as_it_is
    changes_home: bool = False
    needs_files: bool = False

    def applies_to(self, home: str) -> bool:
        return not (self.needs_files and home == "sqlite")


def story(*cases: Case, **options: Any) -> Story:
    return Story(cases, **options)


def _files(home: Home) -> int:
    return len(home.files)


def _calls(home: Home) -> int:
    return sum(file.tool_calls for file in home.files)


def _own_calls(home: Home) -> int:
    """A fork also shows those of its base."""
    return home.session.tool_calls


def _rare(home: Home) -> int:
    return RARE_MESSAGES


def _none(home: Home) -> int:
    return 0


def _bytes(home: Home) -> int:
    return sum(file.bytes for file in home.files)


def _pruned(home: Home) -> int:
    return _bytes(home) if home.has_files else 0


def _scan(name: str) -> Case:
    return Case(
        name,
        "scan",
        lambda document: sum(file["tool_calls"] for file in document["files"]),
        "sum(file.tool_calls for file in rf.scan().files)",
        exactly=_calls,
    )


def _list(name: str) -> Case:
    listed = "len(list(rf.list_sessions(subagents=True)))"
    return Case(name, "list --all", "sessions", listed, exactly=_files)


def _curating(verb: str) -> Case:
    call = f"len(rf.{verb}_sessions([SESSION]))"
    return Case(f"project {verb}", f"project {verb} SESSION", "sessions", call)


_IN_PROJECT = "rf.Filters(project=PROJECT)"
_EXPORT = "archive export --vault NEW --apply"
_CARRIED = "carried.tool_calls"

STORIES = (
    story(Case("--help", "--help", b"Example:", "len(rf.__all__)")),
    story(Case("demo", "demo", "ok")),
    story(Case("doctor", "doctor", "ok", "rf.doctor().ok")),
    story(Case("guide", "guide", "installation_ready", "rf.guide().installation_ready")),
    story(Case("completion", "completion bash", "script")),
    story(_scan("scan"), _scan("scan, cached")),
    story(_list("list"), _list("list, cached")),
    story(
        Case(
            "show",
            "show SESSION",
            b'"tool_call"',
            "sum(event.kind == 'tool_call' for event in rf.open_session(SESSION).events())",
            least=_own_calls,
        )
    ),
    story(
        Case(
            "search, rare word",
            f"search {RARE_WORD}",
            "hits",
            f"len(list(rf.search('{RARE_WORD}')))",
            least=_rare,
        )
    ),
    story(
        Case(
            "search, common word",
            f"search {COMMON_WORD}",
            "hits",
            f"len(list(rf.search('{COMMON_WORD}')))",
            exactly=lambda home: 20,
        )
    ),
    story(Case("browse, all listed", "browse", b" session", until=ALL_LISTED)),
    story(
        Case("report", "report --output NEW", "bytes", "rf.write_report(NEW).bytes", least=_bytes)
    ),
    story(
        Case(
            "secrets",
            "secrets",
            "secrets",
            "len(rf.find_secrets().secrets)",
            exactly=_none,
            least=_none,
        )
    ),
    story(Case("discover", "discover", "families", "len(rf.discover().families)")),
    story(
        Case(
            "inspect",
            "inspect --project PROJECT",
            "summary.transcript_records",
            "rf.inspect(PROJECT).summary.transcript_records",
        )
    ),
    story(
        Case(
            "review, first question",
            "review --project PROJECT --annotations NEW",
            b"[q] quit",
            "len(rf.open_review(PROJECT, annotations=NEW).sessions)",
            until=r"\[q\] quit",
        )
    ),
    story(
        Case("build", "build --project PROJECT --output NEW", "ok", "rf.build(PROJECT, NEW).ok"),
        Case("verify", "verify --bundle NEW", "ok", "rf.verify(NEW).ok"),
    ),
    story(
        Case(
            "files",
            "files --project PROJECT",
            "files",
            f"len(rf.rebuild_files({_IN_PROJECT}).files)",
        )
    ),
    story(
        Case(
            "salvage",
            "salvage",
            "sessions",
            "len(rf.salvage().sessions)",
            exactly=staging.lost_sessions,
        ),
        stage=staging.sessions_lost,
        changes_home=True,
    ),
    story(Case("check", "check", "ok", "rf.check().ok")),
    story(Case("repair --all, plan", "repair --all", "ok", "rf.repair(everything=True).ok")),
    story(
        Case(
            "repair",
            "repair SESSION --apply",
            lambda document: len(document["sessions"][0]["changes"]),
            "len(rf.repair(SESSION, apply=True).sessions[0].changes)",
        ),
        Case("slim", "slim SESSION --apply", "bytes", "rf.slim(SESSION, apply=True).bytes"),
        Case("undo", "undo --apply", "steps", "len(rf.undo(apply=True).steps)"),
        stage=staging.damaged_copy,
        needs_files=True,
    ),
    story(
        Case(
            "relink",
            "relink PROJECT MOVED --apply",
            "sessions",
            "len(rf.relink(PROJECT, MOVED, apply=True).sessions)",
        ),
        Case("undo of relink", "undo --apply", "steps", "len(rf.undo(apply=True).steps)"),
        stage=staging.project_moved,
        changes_home=True,
        needs_files=True,
    ),
    story(Case("resume", "resume SESSION", "argv", "len(rf.resume_command(SESSION).argv)")),
    story(
        Case(
            "migrate",
            "migrate SESSION --to TARGET",
            _CARRIED,
            "rf.migrate(SESSION, TARGET).carried['tool_calls']",
            least=_own_calls,
        ),
        changes_home=True,
    ),
    story(
        Case(
            "pack",
            "pack SESSION NEW",
            _CARRIED,
            "rf.pack(SESSION, NEW).carried['tool_calls']",
            least=_own_calls,
        ),
        Case(
            "unpack",
            "unpack NEW --to TARGET",
            _CARRIED,
            "rf.unpack(NEW, TARGET).carried['tool_calls']",
            least=_own_calls,
        ),
        changes_home=True,
    ),
    story(
        Case(
            "handoff",
            "handoff SESSION --yes",
            "manifest.parsedEvents",
            "rf.handoff(SESSION, consent=True).manifest.parsed_events",
            least=_own_calls,
        ),
        changes_home=True,
    ),
    story(
        Case("project init", "project init", "sessions", "len(rf.init_project().sessions)"),
        Case("project status", "project status", "sessions", "len(rf.project_status().sessions)"),
        Case(
            "project find",
            "project find",
            "suggestions",
            "len(rf.project_status(store=False).suggestions)",
            exactly=_none,
            least=_none,
        ),
        *map(_curating, ("ignore", "link", "hide", "unhide")),
        Case(
            "project describe",
            "project describe SESSION Label",
            "label",
            "len(rf.describe_session(SESSION, 'Label'))",
        ),
        Case("context list", "context list", "sessions"),
        Case(
            "project forget",
            "project forget --apply",
            "links",
            "rf.forget_project(apply=True).links",
        ),
        changes_home=True,
    ),
    story(
        Case(
            "context build",
            "context build --thread SESSION --yes",
            "manifest.totalFiles",
            "rf.build_context([SESSION], consent=True).manifest.total_files",
        ),
        Case(
            "context search",
            f"context search {COMMON_WORD}",
            "hits",
            f"len(rf.search_context('{COMMON_WORD}').hits)",
        ),
        Case("context path", "context path", "path", "len(rf.context_pack().path)"),
        Case(
            "context delete", "context delete --yes", "paths", "len(rf.delete_context(apply=True))"
        ),
        changes_home=True,
    ),
    story(
        Case(
            "archive init",
            "archive init --output NEW",
            "clients",
            "len(rf.init_archive(NEW).clients)",
        )
    ),
    story(
        # Never with --apply, which would reach outside HOME.
        Case(
            "archive schedule, plan",
            "archive schedule --scheduler systemd",
            "files",
            "len(rf.schedule_archive(scheduler='systemd').files)",
        )
    ),
    story(
        Case(
            "archive export",
            _EXPORT,
            "bytes",
            "rf.export_archive(apply=True, settings=vault).bytes",
            least=_bytes,
        ),
        Case(
            "archive export, nothing new",
            _EXPORT,
            "archived",
            "rf.export_archive(apply=True, settings=vault).archived",
            exactly=_none,
            least=_none,
        ),
        Case(
            "archive run, nothing due",
            "archive run --vault NEW --older-than 36500 --apply",
            "export.unchanged",
            "rf.run_archive(older_than=36500, apply=True, settings=vault).export.unchanged",
        ),
        Case(
            "archive verify",
            "archive verify --vault NEW",
            "ok",
            "rf.verify_archive(settings=vault).ok",
        ),
        Case(
            "archive prune",
            "archive prune --vault NEW --apply",
            "bytes",
            "rf.prune_archived(apply=True, settings=vault).bytes",
            least=_pruned,
        ),
        Case(
            "archive restore",
            "archive restore --all --vault NEW --apply",
            "bytes",
            "rf.restore_archived(apply=True, settings=vault).bytes",
            least=_pruned,
        ),
        changes_home=True,
    ),
)
CASES = {case.name: case for each in STORIES for case in each.cases}
