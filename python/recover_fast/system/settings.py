"""The optional config file, and the settings that a run works under."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Literal

import msgspec
from msgspec import Struct

from recover_fast.errors import RecoverFastError, reason_of
from recover_fast.system.files import StrPath, read_regular
from recover_fast.system.home import Home
from recover_fast.system.limits import MIB, RecoveryLimits, ScanLimits
from recover_fast.system.text import did_you_mean

Progress = Callable[[int, int, int], None]
"""Called now and then with files done, files in all, and bytes read."""

ArchiveFormat = Literal["store", "jsonl"]
_Days = Annotated[float, msgspec.Meta(ge=0)]
_PRUNE_DAYS = 15.0
USUAL_VAULT = "ai-session-archive"


class _Paths(Struct, frozen=True, forbid_unknown_fields=True):
    home: str | None = None
    extra: tuple[str, ...] = ()
    claude_projects: str | None = None
    claude_sessions: str | None = None
    claude_history: str | None = None
    codex_sessions: str | None = None
    cursor_projects: str | None = None
    cursor_db: str | None = None
    cline_tasks: str | None = None


class _Vault(Struct, frozen=True, forbid_unknown_fields=True):
    path: str | None = None


class ArchiveSettings(Struct, frozen=True, forbid_unknown_fields=True):
    default_older_than: _Days | None = None
    format: ArchiveFormat = "store"


class _Prune(Struct, frozen=True, forbid_unknown_fields=True):
    default_older_than: _Days = _PRUNE_DAYS


class _ConfigFile(Struct, frozen=True, forbid_unknown_fields=True):
    paths: _Paths = _Paths()
    limits: ScanLimits = ScanLimits()
    recovery_limits: RecoveryLimits = RecoveryLimits()

    vault: _Vault = _Vault()
    archive: ArchiveSettings = ArchiveSettings()
    prune: _Prune = _Prune()


class Settings(Struct, frozen=True):
    """Which home to read, and under which limits. Make one with `Settings.load`."""

    home: Home
    extra_paths: tuple[str, ...] = ()
    limits: ScanLimits = ScanLimits()
    recovery_limits: RecoveryLimits = RecoveryLimits()
    cache_folder: str | None = None
    progress: Progress | None = None
    on_warning: Callable[[str], None] | None = None
    """Told of each file or session that could not be read whole, while the rest goes on."""
    client_paths: Mapping[str, str] = {}
    """The keys of the config's `[paths]` that take the place of a client's usual folder."""
    vault: str = ""
    reads_vault: bool = False
    """Whether the sessions in `vault` count among those of `home`."""
    archive: ArchiveSettings = ArchiveSettings()
    prune_days: float = _PRUNE_DAYS
    checkpoint: Callable[[], None] | None = None
    """Called between the batches of a session's records. An exception from it stops the read."""
    recalls_vaults: bool = False
    """Whether the other vaults that this user has written are read as well as `vault`."""

    def warn(self, warning: str) -> None:
        if self.on_warning:
            self.on_warning(warning)

    def without_warnings(self) -> "Settings":
        return msgspec.structs.replace(self, on_warning=None)

    def without_cache(self) -> "Settings":
        return msgspec.structs.replace(self, cache_folder=None)

    @classmethod
    def load(
        cls,
        *,
        home: StrPath | None = None,
        config: StrPath | None = None,
        vault: StrPath | None = None,
        cache: bool = True,
        progress: Progress | None = None,
        on_warning: Callable[[str], None] | None = None,
    ) -> "Settings":
        """Read `config`, or the user's config file if there is one.

        `home` is another home to read, such as a backup. The clients' environment variables and
        the config's paths describe this machine, so they are then ignored. `vault` takes the place
        of the config's.
        """
        current = Home.current()
        path = os.fspath(config) if config is not None else current.own_config()
        stored = (
            _read_config(path) if config is not None or os.path.lexists(path) else _ConfigFile()
        )

        def beside_config(name: str) -> str:
            return os.path.join(os.path.dirname(os.path.abspath(path)), os.path.expanduser(name))

        folder = None if vault is None else _named_vault(os.fspath(vault))
        if folder is None and stored.vault.path:
            folder = os.path.abspath(beside_config(stored.vault.path))
        reads_vault = folder is not None or home is None
        recalls_vaults = vault is None and home is None
        extra: tuple[str, ...] = ()
        moved: dict[str, str] = {}
        if home is None:
            named = msgspec.structs.asdict(stored.paths).items()
            moved = {k: beside_config(v) for k, v in named if v and k not in ("home", "extra")}
            home = beside_config(stored.paths.home) if stored.paths.home else None
            extra = tuple(map(beside_config, stored.paths.extra))
        chosen = current if home is None else _other_home(os.fspath(home))
        cache_folder = current.own_cache() if cache else None
        return cls(
            chosen,
            extra,
            stored.limits,
            stored.recovery_limits,
            cache_folder,
            progress,
            on_warning,
            moved,
            folder or current.folder(USUAL_VAULT),
            reads_vault,
            stored.archive,
            stored.prune.default_older_than,
            recalls_vaults=recalls_vaults,
        )


def _named_vault(path: str) -> str:
    folder = os.path.abspath(os.path.expanduser(path))
    if not path or (os.path.lexists(folder) and not os.path.isdir(folder)):
        raise RecoverFastError(
            "vault_invalid",
            f"The vault {path!r} is not a folder.",
            "Give the folder that holds manifest.jsonl, or a new one.",
        )
    return folder


def _other_home(path: str) -> Home:
    path = os.path.expanduser(path)
    if not os.path.isdir(path):
        raise RecoverFastError(
            "home_invalid",
            f"The home {path} is not a folder.",
            "Give the folder that holds .claude or .codex.",
        )
    return Home(os.path.abspath(path))


def _read_config(path: str) -> _ConfigFile:
    from recover_fast.system.config_text import config_values

    try:
        values = config_values(read_regular(os.path.realpath(path), MIB).data)
        return msgspec.convert(values, _ConfigFile)
    except (OSError, ValueError, RecursionError) as error:
        raise RecoverFastError(
            "config_invalid",
            f"Cannot use the config file {path}: {reason_of(error)}.{_key_meant(str(error))}",
            "Correct it, or remove it to use the defaults.",
        ) from error


def _key_meant(complaint: str) -> str:
    """For a key that is misspelt, or in the wrong table."""
    unknown = re.search(r"unknown field `(.*?)`(?: - at `\$\.(\w+)`)?", complaint)
    if not unknown:
        return ""
    word, table = unknown[1].lower().replace("-", "_"), unknown[2]
    tables = {f.name: f.type.__struct_fields__ for f in msgspec.structs.fields(_ConfigFile)}
    if homes := [f"{word} under [{name}]" for name, keys in tables.items() if word in keys]:
        return f" Did you mean {' or '.join(homes)}?"
    return did_you_mean(word, tables[table] if table else tables)
