"""Finds the keeper for a client."""

import importlib

from recover_fast.clients.keeping import Keeper
from recover_fast.clients.places import Places
from recover_fast.model import Client
from recover_fast.system.settings import Settings


def keeper_for(client: Client, settings: Settings, places: Places) -> Keeper:
    module = importlib.import_module(f"recover_fast.clients.{client.name.lower()}.keeping")
    kind: type[Keeper] = module.KEEPER
    return kind(settings, places)
