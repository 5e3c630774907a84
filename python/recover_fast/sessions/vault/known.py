"""Every vault that this user has written, since any of them may hold a session's only copy."""

import os
from collections.abc import Iterator
from functools import lru_cache

from recover_fast.system.files import current_stamp
from recover_fast.system.home import state_path
from recover_fast.system.settings import Settings

FORMAT = 1


def list_path() -> str:
    return state_path("vaults.jsonl")


def remember(folder: str) -> None:
    """It is on the disk when this returns. Raises OSError if it cannot be."""
    import json

    from recover_fast.system import writer

    if folder not in _remembered():
        writer.make_folders(os.path.dirname(list_path()))
        line = json.dumps({"format": FORMAT, "vault": folder})
        writer.append_own(list_path(), f"{line}\n".encode())


def others(settings: Settings) -> list[str]:
    """Those to read besides `settings.vault`, whether or not they can be reached now."""
    if not settings.recalls_vaults:
        return []
    path = list_path()
    try:
        return list(_besides(settings.vault, (path, current_stamp(path))))
    except OSError as error:
        settings.warn(f"{path}: {error.strerror}, so the vaults that it names are left out")
        return []


@lru_cache(maxsize=1)
def _besides(vault: str, _state_of_list: object) -> tuple[str, ...]:
    """A search asks once a session."""
    by_place = {os.path.realpath(folder): folder for folder in _remembered()}
    by_place.pop(os.path.realpath(vault), None)
    return tuple(by_place.values())


def _remembered() -> Iterator[str]:
    if not os.path.exists(list_path()):
        return
    import json  # Unlike msgspec, it keeps a name that is not UTF-8.

    with open(list_path(), encoding="utf-8-sig", errors="surrogateescape") as lines:
        for line in lines:
            try:
                folder = json.loads(line)["vault"]
            except (ValueError, LookupError, TypeError, RecursionError):
                continue  # Blank, or torn by a crash.
            if isinstance(folder, str) and os.path.isabs(folder) and "\0" not in folder:
                yield folder
