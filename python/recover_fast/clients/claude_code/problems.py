"""What can be wrong with a Claude Code session."""

from recover_fast.clients.common.problems import UNHIDE, error, notice, repair_with
from recover_fast.system.limits import LONGEST_IMAGE_SIDE

SHORTEST_SIGNATURE = 40
"""Whole signatures are several times as long."""
PICKER_BYTES = 64 << 10
HEADLESS_ENTRYPOINTS = ("sdk-cli", "sdk-ts", "sdk-py")
FOREIGN_BLOCKS = ("input_text", "output_text", "input_image")
CHAIN_TYPES = ("assistant", "user", "attachment", "progress", "system")
"""To the client, a parent of any other type is missing."""

MISSING_PARENT = error(
    "missing-parent",
    "Resume may silently lose all before this message: the one that it follows is not in the file.",
    "Link it to the nearest earlier message. Nothing is made up for the gap.",
)
PARENT_LOOP = error(
    "parent-loop",
    "Resume loses all before this message: its parent links run in a circle.",
    "Link it to the nearest earlier message.",
)
UNLINKED = error(
    "unlinked-message",
    "Resume loses all before this message: it has no uuid or no parentUuid.",
    "Link it to the nearest earlier message.",
)
LOST_SUMMARY = error(
    "missing-summary",
    "Resume loses all before this compaction: the summary that should stand for it is missing.",
    "Remove the compaction, so that the messages before it are loaded again.",
)
STALE_LEAF = error(
    "stale-leaf",
    "Resume loses the latest turns: this line sends it back to before the last compaction.",
    "Remove the line, so that resume goes on from the last message.",
)
DUPLICATE = error(
    "duplicate-uuid",
    "The file grows, and resume may lose its start: this record was written before.",
    "Keep the first copy only.",
)
UNANSWERED_CALL = error(
    "unanswered-call",
    "Prompts may fail with a 400, or the call is silently dropped: it never got a result.",
    "Add an error result which says that the outcome is unknown.",
)
ORPHAN_RESULT = error(
    "orphan-result",
    "Prompts may fail with a 400, or the result is silently dropped: it answers no call.",
    "Turn it into labelled text, with its content.",
)
UNSIGNED_THINKING = error(
    "unsigned-thinking",
    "Resume fails with a 400 about a signature: this thinking was saved without a whole one.",
    "Set the thinking aside, and link the conversation around it.",
)
EMPTY_TEXT = error(
    "empty-text",
    "Prompts may fail with a 400: this message has an empty text block.",
    "Remove the empty block.",
)
OVERSIZED_IMAGE = error(
    "oversized-image",
    f"Even plain prompts fail with a 400: an image is over {LONGEST_IMAGE_SIDE} pixels on a side.",
    "Set the image aside as a file, and leave a note in its place.",
)
BRANCHES = notice(
    "branches",
    "Resume leaves out the prompts from this one on ({count:,} in all): they are on another "
    "branch, after a rewind or from a second terminal. `show --tree` numbers the branches.",
    fix=repair_with("--branch", "1", "--apply"),
)
BRANCH_CHOSEN = notice(
    "branches", "Another branch is wanted.", "Make branch {number} the live one."
)
REASONING = notice(
    "signed-thinking", "Its thinking is signed for another login.", "Set all thinking aside."
)

WRONG_FOLDER = error(
    "wrong-folder",
    "The picker does not list it in {cwd}: Claude Code looks for it at {path}.",
    "Move it there, with its subagents and saved outputs.",
)
MOVED = notice("moved", "It is wanted in another project.", "Have it listed in {cwd}.")
COLLIDING_FOLDER = notice(
    "colliding-folder",
    "The picker lists it in {cwd} but not in {other}, although they share one folder of sessions.",
)
COPIES = notice(
    "copies",
    "`claude --resume ID` can fail or take an older copy: there is another at {path}.",
)
HEADLESS = notice(
    "headless",
    "The picker leaves it out: it was started with -p or the SDK. `claude --resume ID` works.",
    "Mark it as started from the terminal.",
    UNHIDE,
)
EARLY_SIDECHAIN = notice(
    "early-sidechain",
    "The picker takes it for a subagent and leaves it out: an old version wrote a subagent's "
    "lines near its start.",
    "Move each subagent's lines to a file of its own.",
    UNHIDE,
)
NOT_IN_DESKTOP = notice(
    "missing-desktop-entry",
    "The desktop app does not list it: the app's registry has no entry for it.",
    "Add an entry to the desktop app's registry.",
    UNHIDE,
)
EMPTY = notice("empty-session", "It cannot be resumed: the file holds no record.")
