"""What can be wrong with a session, in the words that a person is told."""

from enum import StrEnum

from msgspec import Struct, structs

from recover_fast.model import DamageKind

PROGRAM = "recover-fast"
SESSION = "\0session"
"""In a command, stands for a reference to the session."""


class Severity(StrEnum):
    ERROR = "error"
    """Damage, or a stale index that hides or breaks the session."""
    NOTICE = "notice"


class Problem(Struct, frozen=True, gc=False):
    code: str
    severity: Severity
    message: str
    """What the user sees, and why. It never quotes the conversation."""
    cure: str | None = None
    """What `repair` does about it."""
    fix: tuple[str, ...] | None = None
    pointer: str | None = None
    """The field of the record that is at fault, as a JSON pointer."""

    def filled(self, **details: object) -> "Problem":
        """With the `{names}` in its texts filled in."""
        cure = self.cure and self.cure.format(**details)
        return structs.replace(self, message=self.message.format(**details), cure=cure)


def repair_with(*options: str) -> tuple[str, ...]:
    return PROGRAM, "repair", SESSION, *options


REPAIR = repair_with("--apply")
UNHIDE = repair_with("--unhide", "--apply")
ARCHIVE = (PROGRAM, "archive", "export", "--apply")


def error(code: str, message: str, cure: str | None) -> Problem:
    return Problem(code, Severity.ERROR, message, cure, REPAIR if cure else None)


def notice(
    code: str, message: str, cure: str | None = None, fix: tuple[str, ...] | None = None
) -> Problem:
    return Problem(code, Severity.NOTICE, message, cure, fix)


_PAST_A_LIMIT = "so it is neither checked nor repaired. Raise limits.{} in the config file."

DAMAGE = {
    DamageKind(problem.code): problem
    for problem in (
        error(
            "torn-tail",
            "The last message is missing: the client stopped part-way through writing it.",
            "Set the unfinished record aside.",
        ),
        error(
            "nul-fill",
            "The session may be unlisted or lack its start: a crash left NUL bytes in the file.",
            "Remove the NUL bytes, and keep the records around them.",
        ),
        error(
            "glued-records",
            "Resume loses these records, and often all before them: they share one line.",
            "Give each record its own line.",
        ),
        error(
            "stub",
            "A whole record seems to be missing: it shares its line with an unfinished one.",
            "Keep the whole record, and set the unfinished one aside.",
        ),
        error(
            "invalid-json",
            "Whatever this line held is missing from the session: it is no JSON record.",
            "Set the line aside.",
        ),
        error(
            "invalid-utf8",
            "A client may skip this record or refuse the file: it has bytes that are not UTF-8.",
            "Replace the bad bytes with U+FFFD.",
        ),
        error(
            "too-deep",
            f"This line is nested too deeply, {_PAST_A_LIMIT.format('json_depth')}",
            None,
        ),
        error("too-long", f"This line is too long, {_PAST_A_LIMIT.format('line_bytes')}", None),
    )
}
TOO_LARGE = error(
    "too-large",
    f"The file passes a limit, {_PAST_A_LIMIT.format('file_bytes or file_records')}",
    None,
)
UNREADABLE = error("unreadable", "The file cannot be read to its end: {reason}.", None)
LONE_SURROGATE = error(
    "lone-surrogate",
    "The API may refuse every prompt as invalid JSON: some text was cut in the middle of an emoji.",
    "Replace each lone half with U+FFFD.",
)
REFORMATTED = error(
    "reformatted",
    "The client cannot read it: its JSON was indented or made into an array. "
    "`jq -c 'arrays[], objects' FILE` prints it as it was, one record a line.",
    None,
)
UTF_16 = error(
    "utf-16",
    "The client cannot read it: it was saved as UTF-16. "
    "`iconv -f utf-16 -t utf-8 FILE` prints it as it was.",
    None,
)
BOM = notice(
    "bom",
    "An editor put a byte-order mark before the first record. The client copes with it.",
    "Remove the byte-order mark.",
    REPAIR,
)
CRLF = notice(
    "crlf",
    "An editor gave the file Windows line ends. The client copes with them.",
    "End each line with a line feed alone.",
    REPAIR,
)
NO_LAST_NEWLINE = notice(
    "missing-newline",
    "The last record is whole but has no line end, so the next one may be joined to it.",
    "End the file with a line feed.",
    REPAIR,
)
IN_USE = notice("in-use", "Its last line is unfinished, but it {reason}. Check it again later.")
MISSING_PROJECT = notice(
    "missing-project",
    "The picker lists it only among all projects: its folder {cwd} does not exist. "
    "If the project has moved, run `relink` in its new folder to take its sessions along.",
    fix=(PROGRAM, "relink"),
)
BLOAT = notice(
    "bloat",
    "At {megabytes:,} MB it may make the client slow or hang. {causes}",
    fix=(PROGRAM, "slim", SESSION, "--apply"),
)
CLEAN_UP = notice(
    "clean-up",
    "{client} will delete it {when}: it keeps idle sessions for {days:g} days. "
    "To keep it, archive it, or {setting}.",
    fix=ARCHIVE,
)
