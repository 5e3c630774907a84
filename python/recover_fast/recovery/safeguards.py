"""The checks that stand between a rendered bundle and the disk."""

import json
import os
from collections.abc import Iterator

from recover_fast.clients.claude_code.places import DATA_FOLDERS
from recover_fast.errors import RecoverFastError
from recover_fast.recovery.bundle.layout import AnyFile
from recover_fast.recovery.bundle.private import SearchedRoots
from recover_fast.recovery.bundle.render import Rendered
from recover_fast.recovery.family import Family
from recover_fast.recovery.sources import every_root
from recover_fast.sessions.privacy import redact_secrets
from recover_fast.system.files import StrPath, current_stamp
from recover_fast.system.folders import ancestors
from recover_fast.system.secrets import has_keyword
from recover_fast.system.spelling import folded
from recover_fast.system.writer import new_path

_EXACT_FOLDERS = ("private/", "review/")


def safe_output(output: StrPath, family: Family, roots: SearchedRoots) -> str:
    """The resolved path of a new folder that touches neither the project nor a client's data."""
    target = new_path(os.path.expanduser(output))
    around = {_identity(folder) for folder in ancestors(target)} - {None}
    spelt = {folded(folder) for folder in ancestors(target)}
    for protected in _protected(family, roots):
        holds_it = folded(target) in map(folded, ancestors(protected))
        if holds_it or folded(protected) in spelt or _identity(protected) in around:
            raise RecoverFastError(
                "source_output_overlap",
                f"The output {target} overlaps {protected}, which is only ever read.",
                "Choose a place outside the project and the clients' folders.",
            )
    return target


def _identity(path: str) -> tuple[int, int] | None:
    stamp = current_stamp(path)
    return (stamp.device, stamp.inode) if stamp else None


def _protected(family: Family, roots: SearchedRoots) -> Iterator[str]:
    yield from family.worktree_ids
    yield from family.quarantined
    yield from family.object_stores
    if location := family.selected.location:
        yield location.common_dir
    for root in every_root(roots):
        yield root
        for folder in ancestors(root):
            parent, name = os.path.split(folder)
            if name in DATA_FOLDERS or (parent == roots.home and name.startswith(".")):
                yield folder


def refuse_secrets(files: Rendered) -> None:
    """The last defence: by now every piece of free text has been redacted."""
    distinct = {id(data): (file, data) for file, data in files.items()}
    for file, data in distinct.values():
        if not file.path.startswith(_EXACT_FOLDERS) and _holds_secret(file, data.decode()):
            raise RecoverFastError(
                "secret_canary_detected_in_output",
                f"{file.path} would hold something that looks like a secret. Nothing was written.",
                "Look for a key or password in the annotations, branch names and Git remotes.",
            )


def _holds_secret(file: AnyFile, text: str) -> bool:
    if not has_keyword(text):
        return False
    # Judge each value alone: the punctuation after `token:` is no secret.
    if file.shape is str:
        values = set(text.split("`"))
    else:
        documents = filter(has_keyword, text.split("\n")) if file.is_lines else [text]
        values = {value for document in documents for value in _strings(json.loads(document))}
    return any(redact_secrets(value) != value for value in values)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
