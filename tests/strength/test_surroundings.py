"""Every command, when the disk, the terminal or the user does not go along."""

import json
import os
import signal
import subprocess
from dataclasses import replace

import pytest

from tests.strength.commands import INVOCATIONS, MIGRATING, REVIEWING, SEARCHING, starting
from tests.strength.confined import SIGNALLED
from tests.strength.promises import error_of
from tests.strength.terminal import CTRL_C, FULL_SCREEN, HANG_UP, PROMPT, converse
from tests.strength.trials import as_usual, linux_only, or_failing, samples, try_each

pytestmark = linux_only

WRITING = [invocation for invocation in INVOCATIONS if invocation.writes]
NOT_REFUSED = [invocation for invocation in INVOCATIONS if invocation.code != 2]
CHANGING = starting("repair", "relink", "undo", "migrate", "archive run", "context build", "build")


@pytest.fixture(scope="module")
def homes():
    with samples() as made:
        yield made


def assert_cause_is_named(ended, cause):
    failed = [done for invocation, done in ended.items() if done.returncode != invocation.code]
    assert failed
    assert not [done for done in failed if cause not in done.stdout + done.stderr]


def protect(sample):
    subprocess.run(["chmod", "-R", "a-w", sample.home], check=True)


def ending(invocation, expected, answer, code=130):
    """With another last exchange."""
    exchanges = (*invocation.exchanges[:-1], (expected, answer))
    return replace(invocation, code=code, exchanges=exchanges)


def test_a_read_only_home_stops_only_what_has_to_write_there(homes):
    def codes(invocation, done):
        is_elsewhere = not invocation.writes or "{out}" in invocation.line
        uses_state = invocation in starting("pack", "project", "context")
        return (as_usual if is_elsewhere and not uses_state else or_failing)(invocation, done)

    assert_cause_is_named(try_each(homes, INVOCATIONS, codes, spoil=protect), "Permission denied")


def test_browse_and_review_work_in_a_read_only_home(homes):
    refused = ending(MIGRATING, "Permission denied", signal.SIGINT)
    try_each(homes, (SEARCHING, refused, REVIEWING), as_usual, spoil=protect)


def test_browse_and_review_name_a_full_disk(homes):
    refused = ending(MIGRATING, "File too large", signal.SIGINT)
    unsaved = replace(REVIEWING, code=2, exchanges=REVIEWING.exchanges[:1])
    ended = try_each(homes, (refused, unsaved), as_usual, file_size=100)
    assert "File too large" in ended[unsaved].stdout


@pytest.mark.parametrize(
    "stop", [CTRL_C, signal.SIGTERM, HANG_UP], ids=["ctrl-c", "kill", "hang-up"]
)
def test_browse_and_review_stop_cleanly_and_keep_the_answers(homes, stop):
    try_each(
        homes[:1], [ending(SEARCHING, "Noted.", stop), ending(REVIEWING, PROMPT, stop)], as_usual
    )
    assert json.loads((homes[0].root / "tide-tables-annotations.json").read_text())["decisions"]


def test_browse_ends_with_its_terminal_even_under_nohup(homes):
    sample, closing = homes[0], ending(SEARCHING, "Noted.", HANG_UP)
    sample.reset()
    ignoring = ("sh", "-c", 'trap "" HUP; exec "$@"', "sh")
    done = converse(sample, closing.arguments(sample), closing.exchanges, through=ignoring)
    assert done.returncode == 130


def test_browse_gives_the_terminal_back_when_it_is_killed_as_it_starts(homes):
    try_each(homes, [replace(SEARCHING, exchanges=((FULL_SCREEN, signal.SIGTERM),))], as_usual)


def test_a_full_disk_is_named_and_leaves_nothing_half_done(homes):
    assert_cause_is_named(try_each(homes, WRITING, or_failing, file_size=600), "File too large")


def test_output_that_cannot_be_written_is_an_error(homes):
    with open("/dev/full", "wb") as full:
        ended = try_each(homes, NOT_REFUSED, lambda *_: {2}, streams={"stdout": full})
    assert all("No space left" in error_of(done)[0] for done in ended.values())


def test_a_closed_pipe_changes_neither_the_work_nor_the_exit_code(homes):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        try_each(homes, NOT_REFUSED, as_usual, streams={"stdout": pipe, "stderr": pipe})


def test_streams_that_were_never_open_are_no_matter(homes):
    closing = {"through": ("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh")}
    try_each(homes, starting("list", "show", "repair"), as_usual, streams=closing)


@pytest.mark.parametrize(
    ("invocations", "number", "at_write"),
    [
        (INVOCATIONS, signal.SIGINT, None),
        (WRITING, signal.SIGTERM, 4),
        (CHANGING, signal.SIGINT, 9),
        (CHANGING, signal.SIGHUP, 14),
    ],
    ids=["at-the-start", "early", "midway", "late"],
)
def test_an_interruption_is_clean(homes, invocations, number, at_write):
    def codes(invocation, done):
        return {130} if SIGNALLED in done.stderr else {invocation.code}

    ended = try_each(homes, invocations, codes, signal=number, at_write=at_write)
    assert sum(done.returncode == 130 for done in ended.values()) >= len(ended) // 2
