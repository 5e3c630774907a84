"""The history that a fork has in its bases' rollouts."""

import os
from collections.abc import Iterator
from functools import partial

from recover_fast.clients.codex.forks import Forks
from recover_fast.clients.codex.offsets import start_of, true_offset
from recover_fast.clients.reading import Inherited
from recover_fast.system.settings import Settings


def inherited(own: list[str], settings: Settings) -> Iterator[Inherited]:
    """`own` are the thread's rollouts, oldest first."""
    for path, ordinal in Forks(own[0], settings).bases(own[0]).items():
        if path not in own:
            length = true_offset(path, ordinal, None, settings)
            name = os.path.basename(path).removesuffix(".zst")
            yield Inherited(name, length, partial(start_of, path, length, settings))
