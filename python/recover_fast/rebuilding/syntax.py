"""Parses a shell script into plain commands. Nothing is ever run or expanded."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_LONGEST_SCRIPT = 8 << 20
_ONLY_WORDS = re.compile(r"[A-Za-z][\w./-]*(?: +[\w./:,+@%=-]+)*")
_PIECE = re.compile(
    r"""'(?P<single>[^']*)'|"(?P<double>(?:[^"\\$`]|\\.|\$(?=["\s]))*+)"|\\(?P<escaped>.)"""
    r"""|(?P<plain>[^\s'"\\$`(){}<>]+|\{\})""",
    re.DOTALL,
)
_ENDS_IN_NUMBER = re.compile(rb"\s\d+\Z")
_SEQUENCES = frozenset(
    "program list pipeline redirected_statement command variable_assignments".split()  # noqa: SIM905
)
_JOINERS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", ";": ";", "&": "&"}
_SIMPLE = ("command", "redirected_statement", "declaration_command", "variable_assignment")
_WORDS = frozenset(
    """
    command_name word string raw_string concatenation number ansi_c_string simple_expansion
    expansion command_substitution process_substitution arithmetic_expansion brace_expression
    translated_string
    """.split()  # noqa: SIM905
)


class Glob(Struct, frozen=True):
    pattern: str


Word = str | Glob | None
"""None stands for a word that only running the script would give."""


class Redirect(Struct):
    descriptor: str
    operator: str
    target: Word
    """For a here-document or here-string, its text."""


class Command(Struct):
    joiner: str = ";"
    """What comes before it: `;`, `&`, `&&`, `||` or `|`."""
    words: list[Word] = []
    redirects: list[Redirect] = []
    is_opaque: bool = False
    """It is, or starts with, an assignment, a test, a loop or the like."""
    inner: list["Command"] = []
    """The commands in its loops, branches, groups and substitutions. Any of them may have run."""

    @property
    def is_empty(self) -> bool:
        return not (self.words or self.redirects or self.is_opaque)


class UnreadableError(Exception):
    """The script has a syntax error, or the parser is known to read it unlike a shell."""


def parse(script: str) -> list[Command]:
    """A last command with no words is there only for its joiner."""
    if _ONLY_WORDS.fullmatch(script):  # Most commands, and no reason to load the parser.
        return [Command(words=[*script.split()])]
    if len(script) > _LONGEST_SCRIPT or "\0" in script:
        raise UnreadableError
    source = f"{script}\n".encode(errors="replace")
    root = _parser().parse(source).root_node
    if root.has_error:
        raise UnreadableError
    try:
        return _Flattener(source).whole_script(root)
    except RecursionError as error:
        raise UnreadableError from error


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


class _Flattener:
    """Reads the tree's leaves from left to right.

    The grammar hangs a redirection on a whole list, and the rest of a line on its here-document,
    so only the order of the tree can be relied on, not its shape.
    """

    def __init__(self, source: bytes) -> None:
        self._source = source
        self._commands = [Command()]
        self._end = 0
        self._awaits_document = False

    def whole_script(self, root: "Node") -> list[Command]:
        self._take(root)
        self._space_until(len(self._source))
        return self._commands

    def commands_in(self, node: "Node") -> list[Command]:
        self._end = node.start_byte
        self._take(node)
        return self._commands

    def _take(self, node: "Node") -> None:
        kind = node.type
        if kind in _SEQUENCES:
            for child in node.children:
                self._take(child)
        elif kind == "heredoc_redirect":
            self._here_document(node)
        elif kind in ("file_redirect", "herestring_redirect"):
            self._redirect(node)
        elif kind == "comment":
            self._step_over(node)
        elif kind in _JOINERS:
            self._step_over(node, apart=False)
            if kind == "|&":  # Short for `2>&1 |`.
                self._commands[-1].redirects.append(Redirect("2", ">&", "1"))
            self._commands.append(Command(_JOINERS[kind]))
        else:
            self._step_over(node)
            command = self._commands[-1]
            command.inner += self._inner(node)
            if kind in _WORDS:
                command.words.append(_value(self._text(node)))
            elif command.words or not node.is_named:
                raise UnreadableError
            else:
                command.is_opaque = True

    def _space_until(self, end: int) -> bytes:
        """What the grammar passed over. It takes a carriage return or `\\ ` for white space too."""
        gap = self._source[self._end : end].replace(b"\\\n", b"")
        if gap.strip(b" \t\n"):
            raise UnreadableError
        return gap

    def _step_over(self, node: "Node", *, apart: bool = True) -> None:
        """Check that only white space was passed, and end the command at a newline."""
        gap = self._space_until(node.start_byte)
        has_begun = not self._commands[-1].is_empty
        if apart and has_begun and not gap:
            raise UnreadableError
        if b"\n" in gap and has_begun:
            self._commands.append(Command())
        self._end = node.end_byte

    def _operator(self, node: "Node") -> tuple[str, str, list["Node"]]:
        operator, *rest = node.children
        descriptor = ""
        if operator.type == "file_descriptor":
            descriptor = self._text(operator)
            self._step_over(operator)
            operator, *rest = rest
        elif _ENDS_IN_NUMBER.search(self._source, max(node.start_byte - 12, 0), node.start_byte):
            raise UnreadableError  # A descriptor, which the grammar took for an argument.
        self._step_over(operator, apart=False)
        return descriptor, self._text(operator), rest

    def _redirect(self, node: "Node") -> None:
        descriptor, operator, rest = self._operator(node)
        command, target = self._commands[-1], None
        if rest:
            if b"\n" in self._space_until(rest[0].start_byte):
                raise UnreadableError
            self._step_over(rest[0], apart=False)
            target = _value(self._text(rest[0]))
            command.inner += self._inner(rest[0])
        if operator == "<<<":
            target = f"{target}\n" if isinstance(target, str) else None
        command.redirects.append(Redirect(descriptor, operator, target))
        for word in rest[1:]:
            self._take(word)

    def _here_document(self, node: "Node") -> None:
        if self._awaits_document:  # The grammar gives two on one line each other's text.
            raise UnreadableError
        self._awaits_document = True
        descriptor, operator, (start, *rest) = self._operator(node)
        self._step_over(start, apart=False)
        command, redirect = self._commands[-1], Redirect(descriptor, "<<", None)
        command.redirects.append(redirect)
        for child in rest:
            if child.type == "heredoc_body":
                command.inner += self._inner(child)
            elif child.type != "heredoc_end":
                self._take(child)
        self._awaits_document = False
        # The grammar trims the text and ends it at an indented delimiter, so it is cut here.
        marker = self._text(start)
        delimiter = _value(marker)
        begin = self._source.find(b"\n", self._end) + 1
        if not isinstance(delimiter, str) or self._source[self._end : begin].strip():
            raise UnreadableError
        lines = self._source[begin : node.end_byte].decode().split("\n")
        if operator == "<<-":
            lines = [line.lstrip("\t") for line in lines]
        ends_line = self._source[node.end_byte : node.end_byte + 1] == b"\n"
        if lines.pop() != delimiter or delimiter in lines or not ends_line:
            raise UnreadableError
        text = "".join(f"{line}\n" for line in lines)
        if marker == delimiter and "`" in re.sub(r"(?s)\\.", "", text):
            raise UnreadableError  # A command, which the grammar does not look for here.
        redirect.target = text if marker != delimiter else _unescaped(text)
        self._end = node.end_byte

    def _inner(self, node: "Node") -> list[Command]:
        return [
            command
            for statement in _statements(node)
            for command in _Flattener(self._source).commands_in(statement)
        ]

    def _text(self, node: "Node") -> str:
        return self._source[node.start_byte : node.end_byte].decode()


def _statements(node: "Node") -> Iterator["Node"]:
    if node.type == "function_definition":  # It could take the name of any program.
        raise UnreadableError
    for child in node.children:
        if child.type in (*_SIMPLE, "file_redirect") and child.type != "variable_assignment":
            yield child
        else:
            if child.type == "&":
                raise UnreadableError
            yield from _statements(child)


def _value(word: str) -> Word:
    if word.startswith(("~", "=")):
        return None
    value, at, is_glob = [], 0, False
    while piece := _PIECE.match(word, at):
        at = piece.end()
        if piece["double"]:
            value.append(re.sub(r'\\([$`"\\])|\\\n', r"\1", piece["double"]))
        elif piece["plain"]:
            is_glob |= bool(re.search(r"[*?\[]", piece["plain"]))
            value.append(piece["plain"])
        else:
            value.append(piece["single"] or (piece["escaped"] or "").strip("\n"))
    if at < len(word) or (is_glob and re.search(r"""['"\\]|\[[\^\[]""", word)):
        return None
    return Glob("".join(value)) if is_glob else "".join(value)


def _unescaped(text: str) -> str | None:
    """The text of a here-document whose delimiter is not quoted, unless it expands something."""
    if "\\\n" in text or re.search(r"\$\S", re.sub(r"\\.", "_", text)):
        return None
    return re.sub(r"\\([$`\\])", r"\1", text)
