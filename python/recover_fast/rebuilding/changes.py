"""Applies changes to the workspace, given paths as a transcript spells them."""

import posixpath

from recover_fast.clients.edits import (
    Delete,
    Excerpt,
    Move,
    Operation,
    Patch,
    Replace,
    Sight,
    Touch,
    Write,
)
from recover_fast.rebuilding import sights
from recover_fast.rebuilding.known import TRIMMED
from recover_fast.rebuilding.project import Project
from recover_fast.rebuilding.workspace import Workspace


class Changes:
    def __init__(self, workspace: Workspace, project: Project) -> None:
        self.workspace = workspace
        self.place = project.place
        self._project = project
        self.reaches_project = True
        """False while replaying a step that has nothing to do with the project."""

    def apply(self, change: Operation, cwd: str | None, doubt: str | None = None) -> None:
        if not isinstance(change, (Write, Replace, Patch, Delete, Move, Touch, Sight, Excerpt)):
            return
        files = self.workspace
        path = change.path and self.place(change.path, cwd)
        if isinstance(change, (Sight, Excerpt)):
            if path and not files.step.unconfirmed:
                self._look(change, path)
        elif not path or isinstance(change, Touch):
            self.touch(change.path, cwd)
        elif isinstance(change, Write):
            files.write_by_tool(path, change.text, verbatim=change.verbatim)
            doubt = doubt or (TRIMMED if change.trimmed else None)
        elif isinstance(change, (Replace, Patch)):
            files.edit(path, change)
        else:
            self._take_away(change, path, cwd, doubt or files.step.unconfirmed)
        if path and doubt:
            files.touch(path, doubt)

    def _look(self, seen: Sight | Excerpt, path: str) -> None:
        if isinstance(seen, Excerpt):
            sights.see_part(self.workspace, path, seen)
        else:
            sights.see(self.workspace, path, seen.text, verbatim=seen.verbatim)

    def _take_away(
        self, change: Delete | Move, path: str, cwd: str | None, doubt: str | None
    ) -> None:
        if isinstance(change, Delete):
            self.workspace.touch(path, doubt) if doubt else self.workspace.remove(path)
        elif target := self.place(change.target, cwd):
            self.copy(path, target, moves=True, doubt=doubt, is_sure=not doubt)
        else:
            self.touch(None, cwd)

    def copy(
        self, source: str, target: str, *, moves: bool, doubt: str | None, is_sure: bool
    ) -> None:
        files = self.workspace
        if source == target:
            return
        if not files.is_surely_file(source):
            files.touch(target, doubt)  # It may be a folder, with files that were never seen.
            if source in files.folders or source not in files.files:
                files.add_folder(target)
        for path, content in list(files.copies(source, target)):
            content.add_doubt(doubt)
            files.write(path, content)
        if files.is_linked(source) or any(link.startswith(f"{source}/") for link in files.links):
            files.links.add(target)
        if moves and is_sure:
            files.remove(source, moved=self._project.relative(target) is not None)
        elif moves:
            files.touch(source, doubt)

    def note_links(self, arguments: list[str], cwd: str | None) -> None:
        """After `ln`, a write under one name can change the file under another."""
        names = [word for word in arguments if not word.startswith("-")]
        cwd = cwd or self._project.root
        link = self.place(names[-1], cwd) if names else None
        for folder in (cwd, link, link and posixpath.dirname(link)):
            self.workspace.links.update(filter(None, (self.place(n, folder) for n in names)))

    def touch(self, name: str | None, cwd: str | None, by: str | None = None) -> None:
        """Doubt a file or folder, or everything if there is no telling which is meant."""
        if name and (path := self.place(name, cwd)):
            self.workspace.touch(path)
        elif self.reaches_project:
            self.workspace.touch_all(by)

    def touch_matching(self, pattern: str, cwd: str | None) -> None:
        wild = next(at for at, character in enumerate(pattern) if character in "*?[")
        folder, slash, _ = pattern[:wild].rpartition("/")
        rest = pattern[len(folder + slash) :]
        base = self.place(folder or slash or ".", cwd)
        if base is None or ".." in rest:
            self.touch(None, cwd)
        else:
            literal = "".join(f"[{each}]" if each in "*?[" else each for each in base)
            self.workspace.touch_matching(posixpath.join(literal, posixpath.normpath(rest)))
