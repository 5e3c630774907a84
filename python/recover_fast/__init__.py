"""Get back, mend, move and keep your AI coding sessions.

Nothing here prints. A request that cannot be met raises `RecoverFastError`.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recover_fast.errors import RecoverFastError as RecoverFastError
    from recover_fast.model import Client as Client
    from recover_fast.model import Kind as Kind
    from recover_fast.model import Status as Status
    from recover_fast.survey import ScanReport as ScanReport
    from recover_fast.survey import scan as scan
    from recover_fast.system.settings import Settings as Settings

# Loaded on first use, because every run of the command imports this module.
_EXPORTS = {
    "errors": ("RecoverFastError",),
    "model": ("Client", "Kind", "Status"),
    "survey": ("ScanReport", "scan"),
    "system.settings": ("Settings",),
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _EXPORTS.values() for name in names)

    def __getattr__(name: str) -> Any:
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
