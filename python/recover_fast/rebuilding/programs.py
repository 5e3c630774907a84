"""What is known of the programs that agents run: which only read, and what a few of them print."""

import re
from collections.abc import Sequence
from itertools import pairwise

from recover_fast.clients.edits import names
from recover_fast.rebuilding.syntax import Glob, Word
from recover_fast.rebuilding.texts import LONGEST_TEXT

_READERS = names(
    """
    : [ basename cat cksum cmp column comm cut date df diff dirname du echo egrep expr false fgrep
    file fold grep head hexdump hostname id jq ls lsof md5 md5sum nl nproc od paste pgrep printenv
    printf ps pwd readlink realpath rev seq sha1sum sha256sum shasum sleep stat strings tac tail
    test tr true type uname uptime wait wc whereis which whoami chmod free groups netstat ss
    """
)
_UNLESS = {
    "awk": r"(?s)-[^Fv]|.*(?:system|getline|@)|(?>.*?print).*[>|]",
    "env": r"",
    "find": r"-(?:delete|exec|ok|fprint|fls)",
    "fd": r"-[a-zA-Z]*[xX]|--exec",
    "rg": r"--pre",
    "sort": r"-[a-zA-Z]*o|--o|--compress",
    "tree": r"-[a-zA-Z]*o",
    "uniq": r"[^-]",
}
"""These only read, unless an argument starts like this."""
_GIT_READERS = names(
    """
    add blame branch cat-file check-ignore describe diff diff-tree fetch for-each-ref grep init log
    ls-files ls-remote ls-tree merge-base reflog remote rev-list rev-parse shortlog show show-ref
    status tag
    """
)
_GITHUB_READERS = names("checks diff list status view")
_SAY_THEIR_VERSION = names("cargo gcc git go java node npm pip python python3 ruby rustc uv")
_WRAPPERS = {
    "timeout": r"[\d.]+[smh]?",
    "xargs": r"-[0r]+|-[nLP]?\d+|-[nLP]|\d+|-I(?:\{\})?|\{\}",
}
"""These run the command that follows such words."""
_SED_PRINT = re.compile(r"(?:(?:\d+|\$|/[^/\\]*/)(?:,(?:\+?\d+|\$|/[^/\\]*/))?p(?:; ?|$))+")
_SED_SUBSTITUTE = re.compile(r"[\d,$]*s([/|#@,])(?:(?:(?!\1)[^\\\n]|\\.)*\1){2}[gIi\d]*|[\d,$]+d")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}


def only_reads(program: str, arguments: Sequence[Word]) -> bool:
    """Whether it leaves every working file's content alone, its redirections aside."""
    if program in _READERS:
        return True
    words = [word.pattern if isinstance(word, Glob) else word for word in arguments]
    known = [word for word in words if word is not None]
    if len(known) < len(words):
        return False
    if program in _WRAPPERS:
        wrapped = (word for word in known if not re.fullmatch(_WRAPPERS[program], word))
        return next(wrapped, "echo") in _READERS
    if program in _SAY_THEIR_VERSION and known == ["--version"]:
        return True
    if program == "gh":
        is_about = known[:1] in (["pr"], ["issue"], ["run"])
        return is_about and len(known) > 1 and known[1] in _GITHUB_READERS
    if program == "find":
        runs = pairwise([*known, ""])
        known = [word for word, after in runs if word != "-exec" or after not in _READERS]
    if program in _UNLESS:
        return not any(re.match(_UNLESS[program], word) for word in known)
    if program == "git":
        return _git_only_reads(known)
    if program == "sed":
        script, *files = known[known[:1] == ["-n"] :] or [""]
        is_plain = _SED_PRINT.fullmatch(script) or _SED_SUBSTITUTE.fullmatch(script)
        return bool(is_plain) and not any(file.startswith("-") for file in files)
    return program == "command" and known[:1] == ["-v"]


def _git_only_reads(words: list[str]) -> bool:
    while words[:1] == ["--no-pager"] or words[:1] == ["-C"]:
        words = words[1 + (words[0] == "-C") :]
    if not words or any(word.startswith(("--output", "-O", "--open", "--ext")) for word in words):
        return False
    is_new_branch = len(words) == 3 and words[:2] in (["checkout", "-b"], ["switch", "-c"])
    is_listing = words[:2] in (["stash", "list"], ["stash", "show"], ["worktree", "list"])
    options = {word for word in words if word.startswith("-")} - {"--"}
    is_unstaging = (words[0] == "reset" and options <= {"--soft", "--mixed", "-q"}) or (
        (words[0], options) in (("restore", {"--staged"}), ("rm", {"--cached"}))
    )
    return words[0] in _GIT_READERS or is_new_branch or is_listing or is_unstaging


def edited_in_place(program: str, arguments: Sequence[Word]) -> Sequence[Word] | None:
    """The only files that a plain `sed -i` can change."""
    if program != "sed" or arguments[:1] != ["-i"]:
        return None
    script, *files = [word for word in arguments[1:] if word not in ("", "-E", "-e")] or [None]
    is_plain = isinstance(script, str) and _SED_SUBSTITUTE.fullmatch(script)
    has_options = any(isinstance(file, str) and file.startswith("-") for file in files)
    return files if is_plain and not has_options else None


def echo(words: list[str]) -> str | None:
    """What bash and zsh both print. They differ over a backslash without `-e`."""
    flags = ""
    while words and re.fullmatch("-[neE]+", words[0]):
        flags, words = flags + words[0], words[1:]
    text: str | None = " ".join(words)
    if words[:1] == ["-"] or "E" in flags:
        return None
    if text and "\\" in text:
        text = _with_escapes(text) if "e" in flags else None
    return text if text is None or "n" in flags else f"{text}\n"


def printf(words: list[str]) -> str | None:
    """For formats with no conversion but `%s`."""
    words = words[words[:1] == ["--"] :]
    if not words or words[0].startswith("-") or "%" in re.sub("%[s%]", "", words[0]):
        return None
    if len(words[0]) * len(words) > LONGEST_TEXT:
        return None
    pieces = [_with_escapes(piece) for piece in re.split("(%[s%])", words[0])]
    values, printed = words[:0:-1], []
    while True:
        for piece in pieces:
            if piece is None:
                return None
            printed.append((values.pop() if values else "") if piece == "%s" else piece)
            if piece == "%%":
                printed[-1] = "%"
        if not values or "%s" not in pieces:
            return "".join(printed)


def _with_escapes(text: str) -> str | None:
    try:
        return re.sub(r"(?s)\\(.?)", lambda found: _ESCAPES[found[1]], text)
    except KeyError:
        return None
