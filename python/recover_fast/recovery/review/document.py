"""The annotations file, as a review changes it. Nothing that was in it is ever thrown away."""

import contextlib
import json
import os
from collections.abc import Iterator
from typing import Any

from recover_fast.errors import RecoverFastError
from recover_fast.recovery.annotations import load_annotations
from recover_fast.recovery.bundle import layout
from recover_fast.recovery.bundle.terms import SCHEMA_VERSION
from recover_fast.system.files import Contents, StrPath
from recover_fast.system.folders import ancestors
from recover_fast.system.writer import new_path, publish_file, replace_own, unused_name

Document = dict[str, Any]


class AnnotationsFile:
    def __init__(self, path: StrPath, limit: int) -> None:
        self.path = os.path.abspath(os.path.expanduser(path))
        self._limit = limit
        _refuse_inside_bundle(self.path)
        if not self.exists:
            new_path(self.path)  # Refuse now, not after the first answer.

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.path)

    def read(self) -> Document:
        return self._load()[1]

    @contextlib.contextmanager
    def editing(self) -> Iterator[Document]:
        """Read afresh, so that an edit made meanwhile in an editor is kept, and save at the end."""
        contents, document = self._load()
        as_we_write = _encoded(document)
        yield document
        if contents is None:
            publish_file(self.path, [_encoded(document)])
            return
        if contents.data != as_we_write:  # Another layout or encoding: the bytes may say more.
            publish_file(unused_name(self.path, ".orig"), [contents.data])
        replace_own(self.path, [_encoded(document)], contents.stamp)

    def _load(self) -> tuple[Contents | None, Document]:
        if not self.exists:
            return None, {"schema_version": SCHEMA_VERSION}
        return load_annotations(self.path, self._limit)


def notes(document: Document, key: str) -> list[Any]:
    """A list under a comment key, which a build passes over."""
    if not isinstance(document.setdefault(key, []), list):
        document[key] = [document[key]]
    found: list[Any] = document[key]
    return found


def set_aside(document: Document, place: str, entry: object) -> None:
    """Keep an entry that an answer has displaced, where it has no effect."""
    notes(document, "_set_aside").append({"from": place, "entry": entry})


def _encoded(document: Document) -> bytes:
    text = json.dumps(document, indent=2, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")


def _refuse_inside_bundle(path: str) -> None:
    marks = (layout.HEADER.path, layout.CHECKSUMS.path)
    for folder in ancestors(os.path.realpath(os.path.dirname(path))):
        if all(os.path.isfile(os.path.join(folder, mark)) for mark in marks):
            raise RecoverFastError(
                "annotations_inside_bundle",
                f"{path} is inside a bundle, which would no longer verify.",
                "Give a copy of it outside the bundle, or leave --annotations out.",
            )
