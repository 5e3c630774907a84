"""What verification reports."""

from msgspec import Struct


class Detail(Struct, frozen=True, order=True):
    code: str
    path: str
    """Relative to the bundle."""


class Faults(set[Detail]):
    def report(self, code: str, path: str) -> None:
        self.add(Detail(code, path))
