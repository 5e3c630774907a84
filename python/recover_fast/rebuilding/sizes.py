"""The sizes of files in what `wc -c` and `ls -l` printed. They can show hidden line ends."""

import posixpath
import re

from recover_fast.rebuilding import scripts

_COUNT = re.compile(r"(?m)^ *(?:\d+ +\d+ +)?(\d{1,12}) (.+)$")
_LISTED_FILE = re.compile(
    r"(?m)^-\S{9,10} +\d+ +\S+ +\S+ +(\d{1,12}) +\S+ +\S+ +(?:\d\d:\d\d|\d{4}) (.+)$"
)


def printed_sizes(words: list[str], output: str) -> dict[str, int]:
    """By path, as the command spelt it."""
    program, *arguments = words
    if program not in ("ls", "wc"):
        return {}
    flags, given = scripts.split(arguments)
    operands = list(map(str, given))
    if program == "wc":
        counts = _COUNT.findall(output) if flags in ("", "c") else []
        return {name: int(size) for size, name in counts if name in operands}
    if not set(flags) <= set("laAhrtS"):
        return {}
    sizes = {name: int(size) for size, name in _LISTED_FILE.findall(output)}
    if sizes.keys() <= set(operands) and not re.search("(?m)^total ", output):
        return sizes
    if len(operands) > 1:
        return {}
    return {posixpath.join(*operands, name): size for name, size in sizes.items()}
