"""Has the system run `archive export` every day."""

import os
import plistlib
import shlex
import shutil
import subprocess
import sys
from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import Struct

from recover_fast.clients.common.places import VARIABLES
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client
from recover_fast.system import writer
from recover_fast.system.home import Home
from recover_fast.system.settings import Settings

Scheduler = Literal["systemd", "launchd", "cron"]

_NAME = "recover-fast-archive"
_MARK = f" # {_NAME}"
_HOUR, _MINUTE = 12, 17
_SECONDS = 30


class Schedule(Struct):
    scheduler: Scheduler
    applied: bool
    files: dict[str, str]
    """By path, what is written."""
    cron_line: str | None
    commands: list[list[str]]
    """What is run to turn it on."""


def schedule_archive(
    clients: Collection[Client] = (),
    *,
    scheduler: Scheduler | None = None,
    options: Sequence[str] = (),
    apply: bool = False,
    settings: Settings | None = None,
) -> Schedule:
    """Describe a daily export, and with `apply` install it. `options` are added to its command."""
    settings = settings or Settings.load()
    argv = [sys.executable, "-m", "recover_fast", "archive", "export", "--apply", *options]
    argv += ["--vault", settings.vault, *(f"--client={client}" for client in clients)]
    # A scheduler starts with almost no environment, and would look in the wrong folders.
    variables = {name: value for name in VARIABLES if (value := settings.home.variables.get(name))}
    if variables:
        argv = ["/usr/bin/env", *(f"{name}={value}" for name, value in variables.items()), *argv]
    if not "".join(argv).isprintable():
        raise RecoverFastError(
            "schedule_failed",
            "A path that the schedule needs has a character that cannot be printed.",
            "Rename that folder.",
        )
    describe = {"systemd": _systemd, "launchd": _launchd, "cron": _cron}
    schedule = describe[scheduler or _usual_scheduler()](argv)
    if apply:
        _install(schedule)
        schedule.applied = True
    return schedule


def _usual_scheduler() -> Scheduler:
    if os.uname().sysname == "Darwin":
        return "launchd"
    has_systemd = os.path.isdir("/run/systemd/system") and shutil.which("systemctl")
    return "systemd" if has_systemd else "cron"


def _systemd(argv: list[str]) -> Schedule:
    def word(text: str) -> str:
        for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("%", "%%"), ("$", "$$")):
            text = text.replace(special, escaped)
        return f'"{text}"'

    stem = os.path.join(Home.current().folder(".config", "XDG_CONFIG_HOME"), "systemd/user", _NAME)
    unit = "[Unit]\nDescription=Archive AI coding sessions\n\n"
    service = f"{unit}[Service]\nType=oneshot\nNice=10\nExecStart={' '.join(map(word, argv))}\n"
    timer = (
        f"{unit}[Timer]\nOnCalendar=daily\nPersistent=true\n\n[Install]\nWantedBy=timers.target\n"
    )
    commands = [["daemon-reload"], ["enable", "--now", f"{_NAME}.timer"]]
    files = {f"{stem}.service": service, f"{stem}.timer": timer}
    return Schedule("systemd", False, files, None, [["systemctl", "--user", *c] for c in commands])


def _launchd(argv: list[str]) -> Schedule:
    path = Home.current().folder(f"Library/LaunchAgents/{_NAME}.plist")
    agent = {
        "Label": _NAME,
        "ProgramArguments": argv,
        "StartCalendarInterval": {"Hour": _HOUR, "Minute": _MINUTE},
        "ProcessType": "Background",
    }
    files = {path: plistlib.dumps(agent).decode()}
    return Schedule("launchd", False, files, None, [["launchctl", "load", "-w", path]])


def _cron(argv: list[str]) -> Schedule:
    command = shlex.join(argv).replace("%", "\\%")  # To cron, a bare one is a newline.
    # cron tells its user only of a job that prints something.
    complaint = "echo 'The daily export failed. Run: recover-fast archive export --apply'"
    line = f"{_MINUTE} {_HOUR} * * * {command} >/dev/null || {complaint}{_MARK}"
    return Schedule("cron", False, {}, line, [["crontab", "-"]])


def _install(schedule: Schedule) -> None:
    writer.require_writing()
    table = ""
    if schedule.cron_line:
        # Any other failure must not be taken for an empty table, which would then be replaced.
        lines = _run(["crontab", "-l"], "", harmless="no crontab").splitlines()
        kept = (line for line in lines if not line.endswith(_MARK))
        table = "".join(f"{line}\n" for line in (*kept, schedule.cron_line))
    for path, text in schedule.files.items():
        writer.put_own(path, [text.encode()])
    for command in schedule.commands:
        _run(command, table)


def _run(command: list[str], given: str, harmless: str | None = None) -> str:
    try:
        done = subprocess.run(
            command,
            input=given,
            capture_output=True,
            errors="surrogateescape",
            timeout=_SECONDS,
            env=os.environ | {"LC_ALL": "C"},
        )
        if not done.returncode or (harmless and harmless in done.stderr):
            return done.stdout
        reason = done.stderr.strip()
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = str(error)
    raise RecoverFastError(
        "schedule_failed",
        f"`{shlex.join(command)}` failed: {reason}",
        "Choose another with --scheduler, or leave out --apply and install it by hand.",
    )
