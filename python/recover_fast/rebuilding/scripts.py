"""What the shape of a parsed script says, whatever the files hold."""

import re
import shlex
from collections.abc import Iterator, Sequence

from recover_fast.rebuilding import programs
from recover_fast.rebuilding.syntax import Command, Redirect, Word

_HALF_DONE = re.compile("No space left|quota exceeded|File too large|Input/output error")
_SAY_WHEN_THEY_FAIL = frozenset(
    ("", ":", "true", "cat", "cd", "cp", "echo", "mkdir", "mv", "printf", "rm", "tee", "touch")
)
PRINTING = {"echo": programs.echo, "printf": programs.printf}
WRITING = (">", ">|", ">>", "&>", "&>>", ">&", "<>")
NOT_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty")
_QUOTED_CHARACTERS = 80


def quoted(command: str) -> str:
    line, _, rest = command.strip().partition("\n")
    return f"`{line[:_QUOTED_CHARACTERS]}{'…' if rest or line[_QUOTED_CHARACTERS:] else ''}`"


def pipelines(commands: list[Command]) -> Iterator[list[Command]]:
    pipeline: list[Command] = []
    for command in commands:
        if pipeline and command.joiner != "|":
            yield pipeline
            pipeline = []
        pipeline.append(command)
    if pipeline:
        yield pipeline


def start_of_last_chain(pipelines: list[list[Command]]) -> int:
    """From here on, an exit code of 0 shows that every pipeline ran and succeeded."""
    at = len(pipelines) - 1
    while at > 0 and pipelines[at][0].joiner == "&&":
        at -= 1
    return at + 1 if at > 0 and pipelines[at][0].joiner == "||" else at


def would_complain(command: Command) -> bool:
    """Whether a failure of the command would show in the output."""
    program = command.words[0] if command.words else ""
    hides_errors = any(
        each.descriptor == "2" or each.operator.startswith("&") or each.operator == ">&"
        for each in command.redirects
    )
    is_plain = bool(command.words or not command.is_opaque)
    return (program in _SAY_WHEN_THEY_FAIL or program == "set") and is_plain and not hides_errors


def opens_a_file(redirect: Redirect) -> bool:
    """Whether it opens one for writing."""
    is_descriptor = redirect.operator == ">&" and str(redirect.target).isdigit()
    return redirect.operator in WRITING and redirect.target not in NOT_FILES and not is_descriptor


def changes_no_file(command: Command) -> bool:
    program, *arguments = command.words or [None]
    if command.inner or any(map(opens_a_file, command.redirects)):
        return False
    return isinstance(program, str) and programs.only_reads(program, arguments)


def does_nothing_if_it_fails(commands: list[Command], output: str) -> bool:
    """One write of given text, or one file moved or removed, is all or nothing."""
    if len(commands) != 1 or commands[0].inner or _HALF_DONE.search(output):
        return False
    command = commands[0]
    program, *arguments = literal(command.words) or [""]
    flags, operands = split(arguments)
    writes = sum(each.operator in WRITING for each in command.redirects)
    if program in PRINTING:
        return writes <= 1 and PRINTING[program](arguments) is not None
    if program == "cat":
        return writes <= 1 and not arguments and all(r.operator != "<" for r in command.redirects)
    count = {"rm": 1, "mv": 2, "cp": 2}.get(program)
    return len(operands) == count and set(flags) <= {"f"} and not writes


def sole_printer(commands: list[Command]) -> list[str] | None:
    """The words of the one command that all of the output comes from."""
    *before, last = commands or [Command()]
    is_alone = all(each.words[:1] == ["cd"] for each in before) and last.joiner in (";", "&&")
    return literal(last.words) if is_alone and not last.redirects else None


def is_git_move(command: Command) -> bool:
    return command.words[:2] == ["git", "mv"]


def spelled(words: Sequence[Word]) -> str:
    """Enough of one command for a person to know it."""
    shown = (
        shlex.quote(word) if isinstance(word, str) else word.pattern if word else "…"
        for word in words[:_QUOTED_CHARACTERS]
    )
    return quoted(" ".join(shown))


def literal(words: Sequence[Word]) -> list[str] | None:
    known = [word for word in words if isinstance(word, str)]
    return known if len(known) == len(words) else None


def split(arguments: Sequence[Word]) -> tuple[str, list[Word]]:
    """The letters of the options, and the operands. A long option gives a `-`."""
    flags, operands = "", list[Word]()
    for at, word in enumerate(arguments):
        if word == "--":
            return flags, [*operands, *arguments[at + 1 :]]
        if isinstance(word, str) and word.startswith("-") and word != "-":
            flags += word[1:]
        else:
            operands.append(word)
    return flags, operands
