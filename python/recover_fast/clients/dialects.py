"""Finds the `Dialect` in a client's `edits` module."""

import importlib

from recover_fast.clients import ADAPTERS
from recover_fast.clients.edits import Dialect
from recover_fast.model import Client


def dialect_of(client: Client) -> Dialect:
    package = type(ADAPTERS[client]).__module__
    dialect: Dialect = importlib.import_module(f"{package}.edits").DIALECT
    return dialect
