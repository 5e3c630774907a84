"""What a client's relinker is given and gives back."""

from collections.abc import Callable

from msgspec import Struct

from recover_fast.model import Session


class Relocation(Struct, gc=False):
    """A session that is to be listed in another folder."""

    session: Session
    old: str
    new: str
    obstacle: str | None = None
    """Why its files stay as they are, in words that follow "it". A relinker may set this."""


Translate = Callable[[str], str | None]
"""Where a path is now. None if it did not move."""

InUse = Callable[[str], str | None]
"""Why a file must be left alone, in words that follow "it"."""
