"""Which folders recovery reads, and the files in them."""

import os
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from recover_fast.clients import ADAPTERS
from recover_fast.clients.claude_code import places
from recover_fast.clients.claude_code.desktop import is_metadata
from recover_fast.clients.evidence import Root, SourceKind
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client
from recover_fast.recovery.bundle.private import SearchedRoots
from recover_fast.sessions import catalog
from recover_fast.system.files import Skipped, StrPath, walk
from recover_fast.system.settings import Settings


class Sources(Struct, frozen=True, kw_only=True):
    """Folders to read besides the clients' own or, without `use_defaults`, in their place."""

    claude_projects_roots: Sequence[StrPath] = ()
    metadata_roots: Sequence[StrPath] = ()
    auxiliary_roots: Sequence[StrPath] = ()
    use_defaults: bool = True


class SourceFiles(Struct):
    """Each file once, with the root that it was found under."""

    transcripts: dict[Client, dict[str, Root]] = {}
    metadata: dict[str, str] = {}
    skipped: list[Skipped] = []


def resolve_roots(sources: Sources | None, settings: Settings) -> SearchedRoots:
    sources, home = sources or Sources(), settings.home

    def roots(given: Sequence[StrPath], defaults: Iterable[str]) -> tuple[str, ...]:
        present = filter(os.path.exists, defaults) if sources.use_defaults else ()
        return tuple(sorted({*map(_given_root, given), *map(os.path.realpath, present)}))

    defaults = {client: catalog.roots(client, settings) for client in ADAPTERS}
    return SearchedRoots(
        os.path.realpath(home.path),
        roots(sources.claude_projects_roots, defaults.pop(Client.CLAUDE_CODE)),
        roots(sources.metadata_roots, places.metadata_roots(home)),
        roots(sources.auxiliary_roots, places.auxiliary_roots(home)),
        {client.value: found for client, paths in defaults.items() if (found := roots((), paths))},
        roots((), settings.extra_paths),
    )


def every_root(roots: SearchedRoots) -> list[str]:
    return [
        *roots.claude_projects_roots,
        *roots.metadata_roots,
        *roots.auxiliary_roots,
        *(root for paths in roots.client_roots.values() for root in paths),
        *roots.extra_roots,
    ]


def real_folder(given: StrPath) -> str | None:
    """The resolved path, or None if `given` is a link or no folder."""
    path = os.path.abspath(os.path.expanduser(given))
    is_folder = os.fspath(given) and os.path.isdir(path) and not os.path.islink(path)
    return os.path.realpath(path) if is_folder else None


def _given_root(given: StrPath) -> str:
    root = real_folder(given)
    if root is None:
        raise RecoverFastError(
            "source_root_invalid",
            f"The source {os.fspath(given)} is a link, or is no folder.",
            "Give the real path of a folder, such as a copy of ~/.claude/projects.",
        )
    return root


def list_files(roots: SearchedRoots) -> SourceFiles:
    files = SourceFiles()
    taken: set[str] = set()

    def take(client: Client, root: Root, paths: Iterable[str]) -> None:
        new = [path for path in paths if path not in taken]
        taken.update(new)
        files.transcripts.setdefault(client, {}).update(dict.fromkeys(new, root))

    def found_under(paths: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
        # Innermost first: a file under two roots belongs to the nearer.
        for path in sorted(paths, reverse=True):
            yield path, [path] if os.path.isfile(path) else list(walk(path, files.skipped))

    for path, found in found_under(roots.metadata_roots):
        files.metadata = dict.fromkeys(filter(is_metadata, found), path) | files.metadata
        if places.LOCAL_AGENT_FOLDER in path:
            outputs = filter(ADAPTERS[Client.CLAUDE_CODE].claims, found)
            take(Client.CLAUDE_CODE, Root(path, SourceKind.LOCAL_AGENT), outputs)
    searches = [
        *((c, SourceKind.CLIENT_STORE, roots.client_roots.get(c.value, ())) for c in ADAPTERS),
        (Client.CLAUDE_CODE, SourceKind.AUXILIARY, roots.auxiliary_roots),
        (Client.CLAUDE_CODE, SourceKind.CLAUDE_PROJECTS, roots.claude_projects_roots),
    ]
    for client, kind, paths in searches:
        for path, found in found_under(paths):
            # A root that is a file may have been given any name.
            claimed = found if found == [path] else filter(ADAPTERS[client].claims, found)
            take(client, Root(path, kind), claimed)
    for path, found in found_under(roots.extra_roots):
        for file in found:
            if owner := catalog.claimant(file):
                take(owner, _extra_root(owner, file, path), [file])
    files.skipped = sorted(set(files.skipped), key=lambda skipped: skipped.path)
    return files


def _extra_root(client: Client, file: str, extra: str) -> Root:
    if client is Client.CLAUDE_CODE:  # Its files are classified by their place under a root.
        return Root(places.projects_root_of(file), SourceKind.CLAUDE_PROJECTS)
    return Root(extra, SourceKind.CLIENT_STORE)
