"""Finds transcripts, wherever they lie, and has their clients describe them."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from errno import EACCES
from itertools import chain, islice
from operator import attrgetter

from msgspec import Struct, structs

from recover_fast.clients import ADAPTERS
from recover_fast.clients.base import FoldingAdapter, IdTest
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Kind, Transcript
from recover_fast.sessions.cache import Receiver, describe_cached
from recover_fast.system.files import Skipped, SkipReason, StrPath, names_in, walk
from recover_fast.system.settings import Settings

_JSON_LINES = (".jsonl", ".jsonl.zst")
_RECORDS_TO_RECOGNISE = 200


class Found(Struct):
    """Files that may be transcripts. None has been opened yet."""

    scope: str
    """Where they were looked for. Each scope has its own cache."""
    files: dict[Client, list[str]]
    skipped: list[Skipped] = []
    strays: set[str] = set()
    """Files from outside a client's own folders: their names may mislead."""
    partial: set[Client] = set()
    """Clients of which some files were left out. Their cache is neither used nor replaced."""
    is_wanted: IdTest | None = None
    """If set, a database's other sessions may be left out."""

    def keep_files(self, client: Client, paths: list[str]) -> None:
        if len(paths) < len(self.files[client]):
            self.files[client] = paths
            self.partial.add(client)

    def keep_sessions(self, is_wanted: IdTest) -> None:
        """Leave out the files whose names show that they hold some other session."""
        for client, paths in self.files.items():
            ids = zip(paths, map(ADAPTERS[client].session_in, paths), strict=True)
            self.keep_files(client, [path for path, id in ids if id is None or is_wanted(id)])


def roots(client: Client, settings: Settings) -> list[str]:
    """Where the client keeps conversations, with the config's paths in place of the usual ones."""
    return ADAPTERS[client].configured_roots(settings)


def find(
    settings: Settings,
    clients: Collection[Client] | None = None,
    on_found: Callable[[Client, list[str]], None] | None = None,
) -> Found:
    """The files in each client's own folders, and in the config's extra paths.

    `on_found` is told of the former while folders are still being listed.
    """
    found = Found(settings.home.path, {client: [] for client in ADAPTERS})
    for client in ADAPTERS:
        if not clients or client in clients:
            for run in _add_own(found, client, settings):
                if on_found:
                    on_found(client, run)
    _find_strays(found, _present(settings.extra_paths, found), settings)
    return found


def find_at(paths: Sequence[StrPath], settings: Settings) -> Found:
    """These files, whatever their names, and the transcripts under these folders."""
    names = [os.fspath(path) for path in paths]
    for name in names:
        if closed := _closed_folder(name):
            raise RecoverFastError.from_os_error(
                PermissionError(EACCES, os.strerror(EACCES), closed)
            )
        if not os.path.exists(name):
            raise RecoverFastError(
                "path_not_found",
                f"There is no file or folder {name}.",
                "Check the spelling, or give no path to look in the clients' own folders.",
            )
    scope = "\0".join(["paths", *map(os.path.abspath, names)])
    found = Found(scope, {client: [] for client in ADAPTERS})
    _find_strays(found, names, settings)
    return found


def passed_over(found: Found) -> Iterator[str]:
    """A warning for each thing that was not entered, and so may hide transcripts."""
    known: set[str] | None = None
    for skipped in found.skipped:
        if skipped.reason is SkipReason.UNREADABLE_FOLDER:
            yield f"{skipped.path}: this folder could not be read"
        elif skipped.reason is SkipReason.SYMLINK:
            known = known or {path for paths in found.files.values() for path in paths}
            real = os.path.realpath(skipped.path)
            behind = [real, *(os.path.join(real, name) for name in names_in(real))]
            if any(claimant(p) and p not in known and os.path.isfile(p) for p in behind):
                yield f"{skipped.path}: a link is not followed; add it to paths.extra in the config"


def describe(found: Found, settings: Settings) -> list[Transcript]:
    """Read every file that was found and is not in the cache. The result is in order of path."""
    transcripts: list[Transcript] = []
    describe_in_batches(found, settings, transcripts.extend)
    transcripts.sort(key=attrgetter("path"))
    return transcripts


def describe_in_batches(found: Found, settings: Settings, receive: Receiver) -> None:
    """`describe`, handing transcripts over in no order, while other files are still being read."""
    strays: list[Transcript] = []
    for client, paths in found.files.items():
        if paths:
            own = settings.without_cache() if client in found.partial else settings
            receiver = strays.extend if found.strays else receive
            paths.sort()  # Results then lie in memory in about the order in which they are used.
            describe_cached(ADAPTERS[client], paths, found.scope, own, receiver, found.is_wanted)
    if strays:
        receive(_recognise_strays(strays, found.strays, settings))


def describe_while_finding(
    settings: Settings, clients: Collection[Client] | None, receive: Receiver
) -> Found:
    """`find` and `describe_in_batches` at once: one core lists folders while the others read."""
    if settings.extra_paths:  # Whose a stray is shows only once all files are known.
        found = find(settings, clients)
        describe_in_batches(found, settings, receive)
        return found
    found = Found(settings.home.path, {client: [] for client in ADAPTERS})
    for client, adapter in ADAPTERS.items():
        if not clients or client in clients:
            paths = chain.from_iterable(map(sorted, _add_own(found, client, settings)))
            if (first := next(paths, None)) is not None:
                describe_cached(adapter, chain([first], paths), found.scope, settings, receive)
    return found


def claimant(path: str) -> Client | None:
    """The client whose transcript a file is, to judge by its name and place."""
    return next((client for client, adapter in ADAPTERS.items() if adapter.claims(path)), None)


def _own_files(client: Client, found: Found, settings: Settings) -> Iterator[str]:
    present = list(_present(roots(client, settings), found))
    renamed = _links_to_other_names(present)
    for root in (renamed.get(real, real) for real in _outermost(present)):
        paths = _files_at(root, found)
        # A root that is a file may have been given any name.
        yield from filter(ADAPTERS[client].claims, paths) if os.path.isdir(root) else paths


def _present(roots: Iterable[str], found: Found) -> Iterator[str]:
    """The roots that exist. One behind a folder that is closed to us must not pass for absent."""
    for root in roots:
        if os.path.exists(root):
            yield root
        elif closed := _closed_folder(root):
            skipped = Skipped(os.path.realpath(closed), SkipReason.UNREADABLE_FOLDER)
            found.skipped += [skipped] * (skipped not in found.skipped)


def _closed_folder(path: str) -> str | None:
    """The folder above `path` that we have no permission to enter, if there is one."""
    try:
        os.stat(path)
    except PermissionError:
        parent = os.path.dirname(os.path.abspath(path))
        return (_closed_folder(parent) or parent) if parent != path else None
    except (OSError, ValueError):
        pass
    return None


def _outermost(roots: Iterable[str]) -> list[str]:
    """Resolved roots, less those inside another, so that no file is found twice."""
    kept: list[str] = []
    for root in sorted({os.path.join(os.path.realpath(root), "") for root in roots}):
        if not kept or not root.startswith(kept[-1]):
            kept.append(root)
    return [os.path.normpath(root) for root in kept]


def _links_to_other_names(roots: Iterable[str]) -> dict[str, str]:
    """By target. Clients know their files by the names on the way, so such a link is kept."""
    links = {}
    for root in filter(os.path.isdir, roots):
        (parent, name), real = os.path.split(root), os.path.realpath(root)
        if os.path.basename(real) != name:
            links[real] = os.path.join(os.path.realpath(parent), name)
    return links


def _files_at(root: str, found: Found) -> Iterable[str]:
    mode = os.stat(root).st_mode
    if stat.S_ISDIR(mode):
        return walk(root, found.skipped)
    if stat.S_ISREG(mode):
        return [root]
    found.skipped.append(Skipped(root, SkipReason.SPECIAL_FILE))
    return []


def _add(found: Found, client: Client, paths: Iterable[str], settings: Settings) -> None:
    found.files[client] += paths
    if sum(map(len, found.files.values())) > settings.limits.home_files:
        raise RecoverFastError(
            "too_many_files",
            f"There are more than {settings.limits.home_files:,} transcript files.",
            "Name a smaller folder, or raise limits.home_files in the config file.",
        )


def _add_own(found: Found, client: Client, settings: Settings) -> Iterator[list[str]]:
    """Adds the client's files, and gives them, in runs that grow, so that the first come soon."""
    paths = _own_files(client, found, settings)
    while run := list(islice(paths, 16 + len(found.files[client]))):
        _add(found, client, run, settings)
        yield run


def _find_strays(found: Found, roots: Iterable[str], settings: Settings) -> None:
    roots = [os.path.realpath(root) for root in roots]
    known = {path for paths in found.files.values() for path in paths} if roots else set()
    named_files = set(filter(os.path.isfile, roots))
    for root in (*named_files, *_outermost(set(roots) - named_files)):
        claimed: dict[Client, list[str]] = {client: [] for client in ADAPTERS}
        for path in _files_at(root, found):
            client = claimant(path)
            if client is None and (path in named_files or path.lower().endswith(_JSON_LINES)):
                client = Client.CLAUDE_CODE  # The likeliest; its content has the last word.
            if client is not None and path not in known:
                known.add(path)
                found.strays.add(path)
                claimed[client].append(path)
        for client, paths in claimed.items():
            _add(found, client, paths, settings)


def _recognise_strays(
    transcripts: list[Transcript], strays: set[str], settings: Settings
) -> list[Transcript]:
    """Offer each stray that its supposed client disowned to the others."""
    # A database can give sessions and an error together, and is never read as JSON Lines.
    strays = strays - {t.path for t in transcripts if t.reading.stamp is None}
    unknown = {t.path: t for t in transcripts if t.kind is Kind.OTHER and t.path in strays}
    known = [t for t in transcripts if t.path not in unknown]
    limits = structs.replace(settings.limits, file_records=_RECORDS_TO_RECOGNISE)
    glance = structs.replace(settings, limits=limits, progress=None)
    for adapter in ADAPTERS.values():
        if unknown and isinstance(adapter, FoldingAdapter):
            glanced = adapter.describe(list(unknown), glance)
            paths = [t.path for t in glanced if t.kind is not Kind.OTHER and t.reading.records]
            known += adapter.describe(paths, settings)
            for path in paths:
                del unknown[path]
    return known + [Transcript(t.path, None, Kind.OTHER, t.reading) for t in unknown.values()]
