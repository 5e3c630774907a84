"""What holding a transcript to its client's rules gives."""

from msgspec import Struct

Flaw = tuple[str, str, str]
"""A code, a JSON pointer and a message."""


class Fingerprint:
    """Sums up entries in order, so that those written and those read back can be compared."""

    def __init__(self) -> None:
        self.value = 0

    def add(self, *entry: object) -> None:
        self.value = hash((self.value, entry))


class Violation(Struct, frozen=True, gc=False):
    """A record that breaks a rule of its client or of the model's API."""

    code: str
    record: int
    """Counted from 1."""
    path: str
    """A JSON pointer into the record."""
    message: str
