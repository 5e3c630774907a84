"""For how long Claude Code keeps an idle transcript."""

import os
from collections.abc import Iterable

from msgspec import Struct

from recover_fast.system.files import read_regular
from recover_fast.system.limits import MIB
from recover_fast.system.loose_json import load_json

DEFAULT_DAYS = 30


class _Settings(Struct, rename="camel"):
    # The file may also hold keys. Nothing but this is ever decoded.
    cleanup_period_days: int | None = None


class Retention(Struct, frozen=True):
    days: int
    file: str
    """The settings in which that is set, or would be."""


def retention(config_folder: str, projects: Iterable[str]) -> Retention | None:
    """None while the user's settings stop the clean-up.

    A run in any one project sweeps all projects by that project's own value.
    """
    own = os.path.join(config_folder, "settings.json")
    days = _days_in(own)
    if days == 0:
        return None
    periods = [Retention(days or DEFAULT_DAYS, own)]
    for project in projects:
        paths = (os.path.join(project, ".claude", f"settings{n}.json") for n in (".local", ""))
        periods += [Retention(days, path) for path in paths if (days := _days_in(path))][:1]
    return min(periods, key=lambda period: period.days)


def _days_in(path: str) -> int | None:
    """0 for settings that the client refuses."""
    if not os.access(path, os.F_OK):
        return None
    try:
        stored: _Settings = load_json(read_regular(os.path.realpath(path), MIB).data, _Settings)
    except OSError:
        return None
    except ValueError:
        return 0
    days = stored.cleanup_period_days
    return days and min(max(days, 0), 1_000_000)
