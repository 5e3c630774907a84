"""What a client may offer beyond being read. Each is a module in its package, imported on use."""

import importlib
import importlib.util
import sys
from enum import Enum
from functools import cache
from typing import Any

from recover_fast.clients import ADAPTERS
from recover_fast.model import Client


class Ability(Enum):
    """A name, and the module of a client's package that defines it.

    Its type, default and typed look-up are in the module of that name beside this one; those of a
    `TARGET` are in `writing`.
    """

    DIALECT = "edits"
    EXAMINER = "evidence"
    KEEPER = "keeping"
    MENDER = "mender"
    PROGRAM = "resuming"
    RELINKER = "relinking"
    REMNANT_FINDER = "remains"
    TARGET = "writer"
    REWRITER = "rewriting"
    WEIGHER = "slimming"


@cache
def offered(client: Client, ability: Ability) -> Any:
    """None if the client has no such module."""
    module = _module_of(client, ability)
    return module and getattr(importlib.import_module(module), ability.name)


def clients_with(ability: Ability) -> list[Client]:
    """Imports none of their modules."""
    return [client for client in Client if _module_of(client, ability)]


def _module_of(client: Client, ability: Ability) -> str | None:
    package = type(ADAPTERS[client]).__module__
    name = f"{package}.{ability.value}"
    is_package = hasattr(sys.modules[package], "__path__")
    return name if is_package and importlib.util.find_spec(name) else None
