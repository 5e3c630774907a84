"""Prints LICENSE-THIRD-PARTY: the notices of the crates that the native module links.

`make licences` runs it. It reads Cargo.lock through Cargo, and each notice from its crate.
"""

import json
import re
import subprocess
import sys
import textwrap
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
_NOTICE = re.compile(r"(?i)(licen[cs]e|copying|copyright|notice)")
_RULE = "=" * 80

_INTRODUCTION = """\
Third-party software in recover-fast's native module

The module links these Rust crates statically, on one platform or more. Where a crate offers a
choice of licences that includes MIT, it is used under MIT. It also links the Rust standard
library, which is under MIT or Apache-2.0: copyright The Rust Project Contributors.

Made from Cargo.lock by `make licences`: do not edit it."""


def cargo(*arguments: str) -> str:
    command = ["cargo", *arguments, "--locked", "--quiet"]
    return subprocess.run(command, cwd=PROJECT, check=True, stdout=subprocess.PIPE).stdout.decode()


def linked_crates() -> Iterator[tuple[str, str, Path]]:
    """Each one's name with its version, its licence and its folder. Build tools are not linked."""
    targets = tomllib.loads((PROJECT / "deny.toml").read_text())["graph"]["targets"]
    tree = cargo(
        *("tree", "--package=recover-fast-py", "--edges=normal,no-proc-macro", "--prefix=none"),
        *(f"--target={target}" for target in targets),
    )
    linked = {line.removesuffix(" (*)") for line in tree.splitlines()}
    platforms = (f"--filter-platform={target}" for target in targets)
    for crate in json.loads(cargo("metadata", "--format-version=1", *platforms))["packages"]:
        name = f"{crate['name']} v{crate['version']}"
        if crate["source"] and name in linked:
            yield name, crate["license"], Path(crate["manifest_path"]).parent


def notices(licence: str, folder: Path) -> list[str]:
    """Those of code that a crate bundles, as zstd-sys does zstd, lie deeper than its own."""
    files = [path for path in sorted(folder.rglob("*")) if _is_notice(path)]
    if "AND" not in licence and any("MIT" in path.name.upper() for path in files):
        files = [path for path in files if "APACHE" not in path.name.upper()]
    texts = [path.read_text(encoding="utf-8-sig") for path in files]
    # zstd offers the GPL as an alternative to its BSD licence.
    texts = [text for text in texts if "GNU GENERAL PUBLIC LICENSE" not in text[:200]]
    return ["\n".join(line.rstrip() for line in text.splitlines()).strip("\n") for text in texts]


def _is_notice(path: Path) -> bool:
    return bool(_NOTICE.match(path.name)) and path.is_file() and path.suffix not in (".rs", ".c")


def document() -> Iterator[str]:
    crates = sorted(linked_crates())
    users: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for name, licence, folder in crates:
        if not (texts := notices(licence, folder)):
            sys.exit(f"{name} ships no licence file, so its notice cannot be passed on.")
        for text in texts:
            users[text][name] = None
    yield _INTRODUCTION
    yield "\n".join(f"{name:<32}{licence}" for name, licence, _ in crates)
    for text, names in users.items():
        heading = textwrap.fill(", ".join(n.split()[0] for n in names), 80, break_on_hyphens=False)
        yield f"{_RULE}\n{heading}\n{_RULE}\n\n{text}"


if __name__ == "__main__":
    sys.stdout.buffer.write(("\n\n".join(document()) + "\n").encode())
