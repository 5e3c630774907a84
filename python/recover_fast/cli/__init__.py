"""The command line. Commands parse, call and print; they import their feature only when run."""

from recover_fast.cli.app import main

__all__ = ["main"]

# Each command is `module.function`, and is named after its function.
main.add_section("Start", "start.demo", "start.doctor", "start.guide", "start.completion")
main.add_section(
    "Find",
    "find.scan",
    "find.list_",
    "find.show",
    "find.search",
    "browse.browse",
    "report.report",
    "secrets.secrets",
)
main.add_section(
    "Recover",
    "recover.discover",
    "recover.inspect",
    "recover.review",
    "recover.build",
    "recover.verify",
    "files.files",
    "recover.salvage",
)
main.add_section("Mend", "mend.check", "mend.repair", "slim.slim", "relink.relink", "undo.undo")
main.add_section(
    "Continue",
    "resume.resume",
    "migrate.migrate",
    "migrate.pack",
    "migrate.unpack",
    "resume.handoff",
    "projects.project",
    "context.context",
)
main.add_section("Keep", "archive.archive")
