"""What can be wrong with a Codex thread."""

from recover_fast.clients.common.problems import (
    PROGRAM,
    SESSION,
    UNHIDE,
    Problem,
    Severity,
    error,
    notice,
    repair_with,
)

LISTED_SOURCES = ("cli", "vscode")
FOREIGN_PARTS = ("text", "image", "tool_use", "tool_result", "thinking")
"""Codex drops a whole message for one part that it does not know. Its own set keeps growing."""
CALL_TYPES = ("function_call", "custom_tool_call", "local_shell_call")
"""Those that need an output."""
OUTPUT_TYPES = ("function_call_output", "custom_tool_call_output")
HEADER_FIELDS = ("timestamp", "cwd", "originator", "cli_version")
"""Besides its id. Without any one of them the thread is neither listed nor resumed."""

BOM = error(
    "bom",
    "Codex cannot read the header: an editor put a byte-order mark before it.",
    "Remove the byte-order mark.",
)
MISSING_HEADER = error(
    "missing-header",
    "It is not listed and does not resume: its session_meta line is gone.",
    "Rebuild the header from the file's name and its turns, with defaults for {fields}.",
)
INCOMPLETE_HEADER = error(
    "incomplete-header",
    "It is not listed and does not resume: its header lacks {fields}.",
    "Fill in {fields}.",
)
LATE_HEADER = error(
    "late-header",
    "It does not resume: other records come before its header.",
    "Move the header to the first line.",
)
WRONG_ID = error(
    "wrong-id",
    "It is not listed and does not resume: its header has another id than its file's name.",
    "Give the header the id in the name.",
)
NEVER_RESUMED = {p.code for p in (BOM, MISSING_HEADER, INCOMPLETE_HEADER, LATE_HEADER, WRONG_ID)}
"""The codes of the faults with which Codex loads nothing of a rollout."""
WRONG_NAME = error(
    "wrong-name",
    "It is not listed and does not resume: its file is not named rollout-<time>-<id>.jsonl.",
    "Give the file that name.",
)
MISSING_TIMESTAMP = error(
    "missing-timestamp",
    "Resume silently drops this record: it has no timestamp.",
    "Give it that of the record before.",
)
REPEATED_ORDINAL = error(
    "repeated-ordinal",
    "The history on screen may be frozen here: this record's ordinal was used before.",
    "Drop whatever only repeats earlier records or settings. Renumber only if that is not enough.",
)
MISSING_ORDINAL = error(
    "missing-ordinal",
    "Resume may fail: this record of a paginated session has no ordinal.",
    "Give it the next one.",
)
STALE_BASE_OFFSET = error(
    "stale-base-offset",
    "Resume fails, or loads the wrong earlier history: the file it goes on from has changed.",
    "Point it at the right byte of that file.",
)
MISSING_BASE = Problem(
    "missing-base",
    Severity.ERROR,
    "It does not resume: its earlier history is in the transcript {base}, which is missing. "
    "Restore that file from a backup, or go on from a copy that has only the later turns.",
    fix=repair_with("--copy"),
)
ENCRYPTED_REASONING = notice(
    "encrypted-reasoning",
    "Under another login, prompts can fail with invalid_encrypted_content: it holds reasoning "
    "that only the login which made it can use. Repair this only if you see that error.",
    "Set the encrypted reasoning and summaries aside. The turns behind a summary come back.",
    repair_with("--drop-reasoning", "--apply"),
)
NO_PROMPT_EVENTS = notice(
    "no-prompt-events",
    "It is not listed, and resumes on an empty screen: its messages have no events to show them.",
    "Add an event for each prompt and answer.",
    UNHIDE,
)
OLD_LAYOUT = notice(
    "old-layout",
    "Today's Codex refuses it as empty: it has the layout of the earliest versions.",
    fix=(PROGRAM, "show", SESSION),
)

MISSING_ROW = error(
    "missing-index-row",
    "The picker does not list it: Codex's index has no row for it.",
    "Add it to the index.",
)
STALE_PATH = error(
    "stale-index-row",
    "Resume fails although the file is there: the index still says {path}, as after a moved home.",
    "Put its present path in the index.",
)
BLANK_ROW = error(
    "blank-index-row",
    "The picker does not list it: its row in the index has no preview.",
    "Put its first prompt in the index.",
)
STALE_DISPLAY = error(
    "stale-display-cache",
    "The history on screen is wrong or frozen: Codex's display cache is of a longer file.",
    "Bring the cache into step with the file, and set aside the turns that only the cache has.",
)
NO_INDEX = notice(
    "missing-database", "Codex has no index yet. It makes one, with this session, when it starts."
)
UNREADABLE_INDEX = notice(
    "unreadable-database", "Whether Codex lists it cannot be checked. {path}: {reason}."
)
ARCHIVED = notice(
    "archived",
    "It is not listed, and resume refuses it: it is archived.",
    fix=("codex", "unarchive", SESSION),
)
HEADLESS = notice(
    "headless",
    "The picker leaves it out: it was started by `codex exec` or a tool. `codex resume ID` works.",
    "Mark it as started from the terminal.",
    UNHIDE,
)
OTHER_PROVIDER = notice(
    "other-provider",
    "The picker leaves it out, and resume may fail: its provider is {own}, and yours is {current}.",
    "Make its provider {current}.",
    UNHIDE,
)
