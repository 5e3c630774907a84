"""Works out what a shell command did to files, from its text, its exit code and its output."""

import posixpath
import re
from collections.abc import Sequence

from recover_fast.clients.common.patches import patch_operations
from recover_fast.clients.edits import Excerpt, Outcome, Run, is_windows
from recover_fast.rebuilding import programs, scripts, sights
from recover_fast.rebuilding.changes import Changes
from recover_fast.rebuilding.known import File
from recover_fast.rebuilding.sizes import printed_sizes
from recover_fast.rebuilding.syntax import Command, Glob, UnreadableError, Word, parse
from recover_fast.rebuilding.texts import LONGEST_TEXT, TOO_LONG

_COMPLAINER = re.compile(r"(?:sh|\(eval\)|cat|cd|cp|echo|mkdir|mv|printf|rm|tee|touch)(?::\d+)?: ")
_COMPLAINT = re.compile(
    rf"(?m)^(?:\S*(?=sh))?{_COMPLAINER.pattern}|^overwrite "
    r"|No such file|ermission denied|ead-only file|not permitted|No space left|truncated"
)
_FILE_NAME = re.compile(r"[^/]\.(?!d$)[A-Za-z]\w*$")
_FLAGS = {
    "rm": "frRv",
    "mv": "fv",
    "cp": "afprRv",
    "tee": "a",
    "cat": "",
    "touch": "",
    "mkdir": "pv",
}
_CHANGE_THE_SHELL = frozenset(
    (".", "source", "eval", "exec", "pushd", "popd", "builtin", "command", "set", "time", "alias")
)
_SAFE_SETTINGS = {"-e", "-u", "-x", "-eu", "-ex", "-eux", "-o", "-eo", "-euo", "-euxo", "pipefail"}
_OTHERS_UNDERSTOOD = ("cd", "sed", "apply_patch", "applypatch", "exit", "set", "")
_LINE_RANGE = re.compile(r"sed -n ([1-9]\d{0,8}),(\d{1,9})p")


def replay_command(run: Run, changes: Changes) -> bool:
    """Apply it to the workspace. True if some of it may go on in the background."""
    if run.outcome is Outcome.REFUSED:
        return False
    try:
        commands = parse(run.command)
    except UnreadableError:
        changes.touch(None, run.cwd)
        for operands in re.findall(r"\bln +([^;&|\n]+)", run.command):
            changes.note_links([word.strip("'\"") for word in operands.split()], run.cwd)
        return run.outcome is Outcome.RUNNING
    goes_on = run.outcome is Outcome.RUNNING or any(each.joiner == "&" for each in commands)
    commands = [command for command in commands if not command.is_empty]
    _Script(run, changes).replay(commands, goes_on=goes_on)
    return goes_on


class _Script:
    def __init__(self, run: Run, changes: Changes) -> None:
        self._run = run
        self._changes = changes
        self._files = changes.workspace
        self._cwd = run.cwd
        self._doubt: str | None = None
        """Set while replaying a command that may not have run, or may have failed."""
        self._inputs: set[str] = set()
        self._may_have_left = False
        self._stops_at_failure = False

    def replay(self, commands: list[Command], *, goes_on: bool) -> None:
        run = self._run
        if len(commands) == 1 and not commands[0].inner and not commands[0].redirects:
            program, *arguments = commands[0].words or [""]
            is_followed = program in (*_FLAGS, *_OTHERS_UNDERSTOOD) or scripts.is_git_move(
                commands[0]
            )
            if isinstance(program, str) and not is_followed:
                self._other(program, arguments)
                self._note_sizes(commands)
                return
        if run.outcome is Outcome.FAILED and scripts.does_nothing_if_it_fails(commands, run.output):
            return
        is_posix = not is_windows(self._files.step.session.cwd or "")
        went_well = run.outcome is Outcome.DONE and not goes_on and is_posix
        went_well = went_well and not _COMPLAINT.search(run.output)
        self._in_order(commands, went_well=went_well)
        if went_well and (run.verbatim or run.trimmed):
            self._note_what_was_shown(commands)
        if went_well:
            self._note_sizes(commands)

    def _in_order(self, commands: list[Command], *, went_well: bool) -> None:
        """A command is sure if it must have run, and the exit code or its silence shows success."""
        pipelines = list(scripts.pipelines(commands))
        proven_from = scripts.start_of_last_chain(pipelines)
        maybe = f"{self._files.cause} may have failed, or run only in part"
        # A complaint is inside a line if what was printed before it had no line end.
        is_quiet = not _COMPLAINER.search(self._run.output)
        succeeded = False
        for number, pipeline in enumerate(pipelines):
            joiner = pipeline[0].joiner
            if joiner == "||" and succeeded:
                continue
            reached = went_well and not self._may_have_left
            proven = reached and number >= proven_from
            ran = proven or (reached and (joiner == ";" or (joiner == "&&" and succeeded)))
            printed: File | None = File()
            self._inputs.clear()
            # Its commands run at once, so what two of them do to a file can come in any order.
            races = not all(map(scripts.changes_no_file, pipeline[:-1]))
            for command in pipeline:
                is_silent = is_quiet and scripts.would_complain(command)
                succeeded = (proven and command is pipeline[-1]) or (ran and is_silent)
                self._doubt = None if succeeded and not races else maybe
                # A reader that quits early cuts short whatever feeds it.
                if command is not pipeline[-1] and pipeline[-1].words[:1] not in (["tee"], ["cat"]):
                    self._doubt = maybe
                printed = self._command(command, printed, in_pipeline=len(pipeline) > 1)
            self._may_have_left |= self._stops_at_failure and not succeeded

    def _command(self, command: Command, given: File | None, *, in_pipeline: bool) -> File | None:
        """Replay one command, and give what it passes down a pipe."""
        if command.inner:
            self._inner(command.inner)
        given = self._input(command, given)
        outputs, to_pipe = self._open_outputs(command)
        program, *arguments = command.words[scripts.is_git_move(command) :] or [""]
        printed: File | None = None
        if not isinstance(program, str):
            self._touch(None)
        elif program == "cd":
            self._change_folder(arguments, is_sure=not in_pipeline and not self._doubt)
        elif program in _FLAGS:
            if outputs and program != "cat":
                self._doubt_if_redirected_into(arguments, outputs[0][0])
            printed = self._file_program(program, arguments, given)
        elif program in scripts.PRINTING and (words := scripts.literal(arguments)) is not None:
            printed = File(scripts.PRINTING[program](words))
        elif program in ("", ":", "true"):
            printed = None if command.is_opaque and not program else File("")
        else:
            self._special(program, arguments, given)
        for path, appends in outputs:
            self._put(path, printed, appends=appends)
        return printed if to_pipe else None

    def _inner(self, commands: list[Command]) -> None:
        outer, self._doubt = self._doubt, f"{self._files.cause} has steps that cannot be followed"
        if any(command.words[:1] in (["cd"], ["pushd"], ["popd"]) for command in commands):
            self._cwd = None  # In a loop, even the commands before it may run somewhere else.
        for command in commands:
            self._command(command, None, in_pipeline=True)
        self._doubt = outer

    def _input(self, command: Command, given: File | None) -> File | None:
        for redirect in command.redirects:
            if redirect.operator in ("<", "<<", "<<<", "<&") and redirect.descriptor in ("", "0"):
                target = redirect.target if isinstance(redirect.target, str) else None
                if redirect.operator == "<":
                    path = self._path(target)
                    given = self._read(path) if path else None
                else:
                    given = None if redirect.operator == "<&" else File(target)
        return given

    def _open_outputs(self, command: Command) -> tuple[list[tuple[str, bool]], bool]:
        """The file that gets exactly what it prints, and whether that goes to the pipe instead."""
        writes = [each for each in command.redirects if each.operator in scripts.WRITING]
        printing = [each for each in writes if each.descriptor in ("", "1")]
        outputs = []
        for redirect in writes:
            target = redirect.target
            if not scripts.opens_a_file(redirect):
                continue
            path = self._path(target)
            if path and printing == [redirect] and redirect.operator != "<>":
                outputs.append((path, redirect.operator.endswith(">>")))
            elif path:
                self._put(path, None, appends=False)
            else:
                self._touch(target)
        return outputs, not printing

    def _doubt_if_redirected_into(self, arguments: list[Word], output: str) -> None:
        """The shell opens `output` first, and the program then meets it among its own files."""
        paths = map(self._path, scripts.split(arguments)[1])
        if any(path is None or f"{output}/".startswith(f"{path}/") for path in paths):
            self._doubt = f"{self._files.cause} sends its output to a file that it works on"

    def _read(self, path: str) -> File:
        self._inputs.add(path)
        return self._files.read(path)

    def _put(self, path: str, content: File | None, *, appends: bool) -> None:
        if path in self._inputs:  # It may have been emptied before the pipeline read it.
            self._doubt = f"{self._files.cause} reads a file while it writes it"
            self._touch(None)
        content = content or File()
        (self._files.append if appends else self._files.write)(path, content)
        if self._doubt:
            self._files.touch(path, self._doubt)

    def _change_folder(self, arguments: Sequence[Word], *, is_sure: bool) -> None:
        is_plain = len(arguments) == 1 and not str(arguments[0]).startswith("-")
        path = self._path(arguments[0]) if is_plain else None
        self._cwd = path if is_sure or path == self._changes.place(".", self._cwd) else None

    def _file_program(self, program: str, arguments: list[Word], given: File | None) -> File | None:
        flags, operands = scripts.split(arguments)
        is_understood = set(flags) <= set(_FLAGS[program])
        paths = [path for path in map(self._path, operands) if path]
        if program == "cat":
            if not is_understood or len(paths) < len(operands):
                return None
            return _joined([self._read(path) for path in paths]) if paths else given
        if program in ("mkdir", "touch"):
            self._make(program, paths if is_understood and not self._doubt else [])
        elif not is_understood:
            self._touch(None)
        elif len(paths) < len(operands):
            for operand in operands[-1:] if program == "cp" else operands:
                self._touch(operand)
        elif program == "tee":
            for path in set(paths) - set(scripts.NOT_FILES):
                self._put(path, given if paths.count(path) == 1 else None, appends="a" in flags)
            return given
        elif program == "rm":
            for path in paths:
                self._files.touch(path, self._doubt) if self._doubt else self._files.remove(path)
        elif len(paths) > 1:
            self._copy(paths, [str(each) for each in operands], moves=program == "mv")
        return None if "v" in flags or program == "tee" else File("")

    def _make(self, program: str, paths: list[str]) -> None:
        for path in paths:
            if program == "mkdir":
                self._files.make_folder(path)
            elif (file := self._files.files.get(path)) and file.gone:
                self._files.append(path, File(""))

    def _copy(self, paths: list[str], typed: list[str], *, moves: bool) -> None:
        *sources, target = paths
        files = self._files
        is_folder = target == self._cwd or len(sources) > 1 or files.is_surely_folder(target)
        for source, name in zip(sources, typed, strict=False):
            is_file = source not in files.folders and source in files.files
            into = is_folder or (is_file and typed[-1].endswith("/"))
            looks_like_file = is_file and target not in files.folders and _are_akin(source, target)
            doubt = self._doubt
            if not (into or looks_like_file or files.is_surely_file(target)):
                doubt = f"{files.cause} gives another result if a folder has that name"
                into = bool(files.tree(target)) and target not in files.files
            if name.endswith(("/", ".")) and not is_file:
                doubt = f"what {files.cause} copies differs from one system to another"
            if doubt:
                files.touch(target, doubt)
            place = posixpath.join(target, posixpath.basename(source)) if into else target
            self._changes.copy(source, place, moves=moves, doubt=doubt, is_sure=not self._doubt)

    def _special(self, program: str, arguments: list[Word], given: File | None) -> None:
        patch = arguments[0] if arguments else given and given.text
        if program in ("apply_patch", "applypatch") and isinstance(patch, str):
            for change in patch_operations(patch):
                self._changes.apply(change, self._cwd, doubt=self._doubt)
        elif program in ("exit", "return"):
            self._may_have_left = True
        elif program == "set" and set(arguments) <= _SAFE_SETTINGS:
            self._stops_at_failure = True
        else:
            self._other(program, arguments)

    def _other(self, program: str, arguments: list[Word]) -> None:
        if programs.only_reads(program, arguments):
            return
        if (targets := programs.edited_in_place(program, arguments)) is not None:
            for target in targets:
                self._touch(target)
            return
        self._changes.touch(None, self._cwd, by=scripts.spelled([program, *arguments]))
        if program == "ln":
            self._changes.note_links([w for w in arguments if isinstance(w, str)], self._cwd)
        if program in _CHANGE_THE_SHELL:
            self._cwd, self._may_have_left = None, True

    def _note_sizes(self, commands: list[Command]) -> None:
        if self._run.outcome is Outcome.DONE and (words := scripts.sole_printer(commands)):
            for name, size in printed_sizes(words, self._run.output).items():
                if path := self._path(name):
                    self._files.see_size(path, size)

    def _note_what_was_shown(self, commands: list[Command]) -> None:
        words = scripts.sole_printer(commands)
        if not words or not (path := self._path(words[-1])):
            return
        output = self._run.output
        is_whole = words[:-1] == ["cat"] and not words[-1].startswith("-")
        if self._run.trimmed:
            if is_whole and output:
                sights.see_trimmed(self._files, path, output)
        elif is_whole:
            sights.see(self._files, path, output, verbatim=True)
        elif output and (span := _LINE_RANGE.fullmatch(" ".join(words[:-1]))):
            start, lines = int(span[1]), output.split("\n")
            end = start + len(lines) - 1
            if end > int(span[2]) or (end == int(span[2]) and lines[-1]):
                sights.see_part(self._files, path, Excerpt(path, start, lines[:-1] or lines))
            elif start == 1:
                sights.see(self._files, path, output, verbatim=True)
            else:
                sights.see_part(self._files, path, Excerpt(path, start, lines, end))

    def _path(self, word: Word) -> str | None:
        is_plain = isinstance(word, str) and word not in ("", "-")
        return self._changes.place(str(word), self._cwd) if is_plain else None

    def _touch(self, word: Word) -> None:
        if isinstance(word, Glob):
            self._changes.touch_matching(word.pattern, self._cwd)
        else:
            self._changes.touch(word, self._cwd)


def _are_akin(source: str, target: str) -> bool:
    """As `a.py` is to `b.py` and to `a.py.bak`, but not to `example.com`, which may be a folder."""
    old, new = (posixpath.basename(path).split(".") for path in (source, target))
    return bool(_FILE_NAME.search(target)) and (old[0] == new[0] or old[-1] == new[-1])


def _joined(files: list[File]) -> File:
    if len(files) == 1:
        return files[0]
    if any(file.text is None or file.end_unknown or file.open_ended for file in files):
        return File()
    if sum(len(file.text or "") for file in files) > LONGEST_TEXT:
        return File(doubt=TOO_LONG)
    doubt = next((file.doubt for file in files if file.doubt), None)
    text = "".join(file.text or "" for file in files)
    return File(text, doubt, verbatim=all(file.verbatim for file in files))
