"""Tunes the C allocator for work that streams megabytes at a time."""

from functools import cache

_SPARE = 8 << 20


@cache
def reuse_freed_pages() -> None:
    """Until it has seen a block this large freed, glibc gives each batch's pages back to the
    system, and faults them in again for the next."""
    bytes(_SPARE)
