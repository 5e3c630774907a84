"""Asks Git about a repository without changing it, or running any program that it configures."""

import io
import os
import re
import select
import selectors
import subprocess
import time
from collections.abc import Iterable, Sequence

from msgspec import Struct

from recover_fast.system.executables import find_program
from recover_fast.system.limits import RecoveryLimits

Config = Sequence[tuple[str, str]]

OWN_SECTION = "recover-fast"

_QUESTIONS = frozenset(
    {"rev-parse", "config", "status", "worktree", "cat-file", "check-attr", "ls-tree"}
)
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_FLUSH": "0",
    "GIT_LFS_SKIP_SMUDGE": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_OVERRIDES = (
    ("core.fsmonitor", "false"),
    ("core.hooksPath", os.devnull),
    ("diff.external", ""),
    ("color.ui", "false"),
    ("protocol.allow", "never"),
)
_FILTER_OFF = (("clean", ""), ("smudge", ""), ("process", ""), ("required", "false"))
_FIELDS_BEFORE_PATH = {b"1": 8, b"u": 10}


class Location(Struct, frozen=True):
    """Where a working tree and its repository are, with links resolved."""

    top_level: str
    common_dir: str
    git_dir: str


class ListedWorktree(Struct, frozen=True):
    path: str
    head: str | None = None
    branch: str | None = None
    bare: bool = False
    detached: bool = False
    locked: bool = False
    prunable: bool = False


class Changes(Struct, frozen=True):
    """What `git status` said."""

    head: str | None
    entries: tuple[bytes, ...]
    paths: tuple[str, ...]


class Git:
    """Each question gives None if Git is missing, refuses, or passes a limit."""

    def __init__(self, limits: RecoveryLimits) -> None:
        self._limits = limits
        self._program = find_program("git")
        self._stalled: set[str] = set()
        """Where Git hangs, as on a FIFO in `.git`. Each further question would wait as long."""

    def locate(self, folder: str) -> Location | None:
        options = ("--show-toplevel", "--git-common-dir", "--git-dir")
        output = self._ask(folder, "rev-parse", *options)
        if output is None:
            return None
        lines = output.split(b"\n")[:-1]
        if len(lines) != len(options):  # A path holds a newline.
            lines = [(self._ask(folder, "rev-parse", option) or b"")[:-1] for option in options]
        if not all(lines):
            return None
        return Location(*(os.path.realpath(os.path.join(folder, os.fsdecode(p))) for p in lines))

    def worktrees(self, folder: str) -> list[ListedWorktree] | None:
        question = ("worktree", "list", "--porcelain")
        output, end = self._ask(folder, *question, "-z"), b"\0"
        if output is None:  # Before Git 2.36.
            output, end = self._ask(folder, *question), b"\n"
        if output is None:
            return None
        return [_listed(block.split(end)) for block in output.split(end * 2) if block]

    def config(self, folder: str) -> Config | None:
        output = self._ask(folder, "config", "--null", "--list", "--includes")
        return None if output is None else _entries(output)

    def values(self, folder: str, keys: str, file: str | None = None) -> Config:
        """The entries whose keys match a regular expression, in `file` or the repository's."""
        source = ("--file", file) if file else ()
        question = ("config", *source, "--null", "--includes", "--get-regexp", keys)
        return _entries(self._ask(folder, *question) or b"")

    def attributes(
        self, folder: str, wanted: Sequence[str], names: Sequence[str]
    ) -> dict[str, dict[str, str]]:
        """For files named relative to `folder`, those of the attributes that are specified."""
        asked = b"".join(os.fsencode(f"{name}\0") for name in names if name.isprintable())
        output = self._ask(folder, "check-attr", "-z", "--stdin", *wanted, given=asked)
        fields = iter(os.fsdecode(output or b"").split("\0"))
        found: dict[str, dict[str, str]] = {}
        for name, attribute, value in zip(fields, fields, fields, strict=False):
            if value != "unspecified":
                found.setdefault(name, {})[attribute] = value
        return found

    def changes(self, folder: str, config: Config) -> Changes | None:
        """The status of the working tree at `folder`, with the filters in its `config` off."""
        overrides = self._filters_off(config)
        if overrides is None:
            return None
        output = self._ask(
            folder,
            *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
            *("--untracked-files=all", "--ignore-submodules=all"),
            options=(f"--work-tree={folder}",),
            overrides=overrides,
        )
        if output is None:
            return None
        lines = output.split(b"\0")[:-1]
        entries = tuple(line for line in lines if not line.startswith(b"#"))
        head = next((line.split()[2] for line in lines if line.startswith(b"# branch.oid ")), b"")
        paths = (entry.split(b" ", _FIELDS_BEFORE_PATH.get(entry[:1], 1))[-1] for entry in entries)
        return Changes(_commit(head.decode()), entries, tuple(map(os.fsdecode, paths)))

    def blobs(self, folder: str, commit: str, names: Sequence[str]) -> dict[str, bytes]:
        """The stored bytes of those files, named relative to `folder`, that `commit` has."""
        names = [name for name in names if name.isprintable()]
        asked = b"".join(os.fsencode(f"{commit}:./{name}\n") for name in names)
        output = io.BytesIO(
            self._ask(folder, "cat-file", "--batch", "--buffer", given=asked) or b""
        )
        found: dict[str, bytes] = {}
        for name in names:
            if header := re.fullmatch(rb"[0-9a-f]+ (\w+) (\d+)\n", output.readline()):
                data = output.read(int(header[2]) + 1)[:-1]
                if header[1] == b"blob":
                    found[name] = data
        return found

    def committed(self, folder: str) -> dict[str, bool] | None:
        """For each file under `folder` in `HEAD`, named relative to it: is it executable?"""
        if (output := self._ask(folder, "ls-tree", "-r", "-z", "HEAD")) is None:
            return None
        entries = output.split(b"\0")[:-1]
        return {os.fsdecode(e.partition(b"\t")[2]): e.startswith(b"100755 ") for e in entries}

    def commits_among(self, folder: str, ids: Iterable[str]) -> set[str]:
        """Those of the ids, whole or shortened, that name a commit of the repository."""
        plain = list(filter(re.compile(r"[0-9a-fA-F]{7,64}").fullmatch, ids))
        if not plain:
            return set()
        asked = "".join(f"{id}\n" for id in plain).encode()
        output = self._ask(folder, "cat-file", "--batch-check", "--buffer", given=asked) or b""
        answers = zip(plain, output.splitlines(), strict=False)
        return {id for id, answer in answers if b" commit " in answer}

    def set_own_key(self, folder: str, name: str, value: str | None) -> bool:
        """Write, or with None remove, a key of our own section in the repository's config."""
        key = f"{OWN_SECTION}.{name}"
        change = ("--unset-all", key) if value is None else ("--replace-all", key, value)
        return self._run(folder, ("config", "--local", *change), ()) is not None

    def start_repository(self, folder: str, message: str) -> bool:
        """Commit everything in a folder that we have just made."""
        author = (("user.name", "Sample"), ("user.email", "sample@example.invalid"))
        steps = (
            ("init", "--quiet", "--initial-branch=main", "--template="),
            ("add", "--all"),
            ("commit", "--quiet", "--message", message),
        )
        return all(self._run(folder, step, author) is not None for step in steps)

    def _filters_off(self, config: Config) -> Config | None:
        # Git before 2.31 ignores overrides in the environment, and would run the filters.
        last = dict(config)
        if any(last.get(key.lower()) != value for key, value in _OVERRIDES):
            return None
        # The name between the dots may be empty, or hold dots, spaces and `=`.
        sections = {key.rpartition(".")[0] for key in last if key.startswith("filter.")}
        names = [section.removeprefix("filter.") for section in sections if section != "filter"]
        if (
            len(names) > self._limits.filter_drivers
            or max(map(len, names), default=0) > self._limits.filter_name_chars
            or sum(len(os.fsencode(name)) for name in names) > self._limits.filter_names_bytes
        ):
            return None
        return [(f"filter.{name}.{key}", value) for name in names for key, value in _FILTER_OFF]

    def _ask(
        self,
        folder: str,
        *question: str,
        options: Sequence[str] = (),
        overrides: Config = (),
        given: bytes = b"",
    ) -> bytes | None:
        assert question[0] in _QUESTIONS
        return self._run(folder, (*options, *question), overrides, given)

    def _run(
        self, folder: str, arguments: Sequence[str], overrides: Config, given: bytes = b""
    ) -> bytes | None:
        if self._program is None or folder in self._stalled:
            return None
        deadline = time.monotonic() + self._limits.git_seconds
        try:
            with subprocess.Popen(
                [self._program, "--no-pager", "-C", folder, *arguments],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=_environment((*_OVERRIDES, *overrides)),
            ) as process:
                try:
                    output = _exchange(process, given, deadline, self._limits.git_output_bytes)
                    if output is None or process.wait(deadline - time.monotonic()):
                        return None
                    return output
                finally:
                    process.kill()
        except (OSError, subprocess.TimeoutExpired):
            return None
        finally:
            if time.monotonic() >= deadline and "status" not in arguments:  # That may be just slow.
                self._stalled.add(folder)


def _entries(output: bytes) -> Config:
    return [os.fsdecode(entry).partition("\n")[::2] for entry in output.split(b"\0")[:-1]]


def _environment(overrides: Config) -> dict[str, str]:
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("GIT_", "SSH_ASKPASS"))
    }
    # Not `-c`, which cannot spell a key that holds `=`.
    for number, (key, value) in enumerate(overrides):
        variables[f"GIT_CONFIG_KEY_{number}"] = key
        variables[f"GIT_CONFIG_VALUE_{number}"] = value
    return {**variables, **_ENVIRONMENT, "GIT_CONFIG_COUNT": str(len(overrides))}


def _exchange(
    process: "subprocess.Popen[bytes]", given: bytes, deadline: float, limit: int
) -> bytes | None:
    """As `communicate`, which has no limit on the output."""
    assert process.stdin is not None
    assert process.stdout is not None
    unsent, output = memoryview(given), bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ)
        while len(output) <= limit and (left := deadline - time.monotonic()) > 0:
            for ready, _ in selector.select(left):
                if ready.fileobj is process.stdin:
                    unsent = unsent[os.write(ready.fd, unsent[: select.PIPE_BUF]) :]
                    if not unsent:
                        selector.unregister(process.stdin)
                        process.stdin.close()
                elif chunk := os.read(ready.fd, 1 << 16):
                    output += chunk
                else:
                    return bytes(output)
    return None


def _listed(lines: Sequence[bytes]) -> ListedWorktree:
    fields = dict(os.fsdecode(line).partition(" ")[::2] for line in lines)
    return ListedWorktree(
        fields.get("worktree", ""),
        _commit(fields.get("HEAD", "")),
        fields.get("branch", "").removeprefix("refs/heads/") or None,
        *(flag in fields for flag in ("bare", "detached", "locked", "prunable")),
    )


def _commit(text: str) -> str | None:
    """Before the first commit, Git prints zeros or `(initial)`."""
    return text if text.isalnum() and text.strip("0") else None
