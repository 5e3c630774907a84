"""Follows a page as its reader would: types each command, and looks for what it should show."""

import os
import re
import shlex
import subprocess
from collections import deque

from tests.docs.pages import tokens
from tests.recovery.terminal import on_terminal

# Lines that would take minutes or change this machine, and the file that runs their like.
EXCUSED = {
    "make demo": ".ci/run",
    "make test": ".ci/run",
    "python3 -m venv ~/.venvs/recover-fast": ".ci/check-install",
    '~/.venvs/recover-fast/bin/pip install ".[browse]"': ".ci/check-install",
    'export PATH="$HOME/.venvs/recover-fast/bin:$PATH"': ".ci/check-install",
    "recover-fast browse": "tests/browse/test_command.py",
    "recover-fast archive schedule --apply": "tests/archiving/test_commands.py",
}
TAKING_BACK = "Taking it back"


def command_of(line):
    return line.partition(" #")[0].strip()


class Reader:
    def __init__(self, page, home):
        self._ahead = deque(tokens(page))
        self._home = home
        self._shown = []
        self.answers = {}
        """What to answer, by the name of the command that asks."""

    def follow(self, until=None):
        """Goes on to that heading, or to the end."""
        while self._ahead:
            token = self._ahead.popleft()
            if token.type == "heading_open" and self._ahead[0].content == until:
                return
            if token.type == "fence":
                {"sh": self._type, "text": self._look_for}[token.info](token.content.splitlines())
        assert until is None, f"There is no heading {until!r}."

    def _type(self, lines):
        self._shown = []
        for line in lines:
            if (command := command_of(line)) and command not in EXCUSED:
                self._run(command, code=int(line.endswith("# exits with 1")))

    def _run(self, command, code):
        program, *arguments = map(os.path.expanduser, shlex.split(command))
        if program == "recover-fast":
            answers = self.answers.get(arguments[0], ()) if arguments else ()
            self._shown += on_terminal(*arguments, answers=answers, code=code)
        elif program == "cd":
            os.chdir(*arguments)
        else:
            assert program == "cp", f"Neither run nor excused: {command}"
            subprocess.run([program, *arguments], stdin=subprocess.DEVNULL, check=True)

    def _look_for(self, lines):
        shown = "\n".join(self._shown).replace(str(self._home), "/home/ada")
        rest = " ".join(shown.split())  # Wrapping and columns depend on the home's path.
        for line in lines:
            found = re.search(".*?".join(map(re.escape, " ".join(line.split()).split("…"))), rest)
            assert found, f"{line!r} is not, or not in this order, in:\n{shown}"
            rest = rest[found.end() :]
