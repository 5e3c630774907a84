"""Hard limits. Reaching one is fine; passing it gives a named result."""

from typing import Annotated

from msgspec import Meta, Struct

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30

Positive = Annotated[int, Meta(ge=1, le=1 << 62)]


class ScanLimits(Struct, frozen=True, forbid_unknown_fields=True):
    """The limits on transcripts: the `[limits]` table of the config file."""

    line_bytes: Positive = 512 * MIB
    file_bytes: Positive = 256 * GIB
    file_records: Positive = 50_000_000
    home_files: Positive = 1_000_000
    json_depth: Annotated[int, Meta(ge=1, le=100_000)] = 1_000
    distinct_values: Positive = 4_096
    value_chars: Positive = 4_096
    tool_ids: Positive = 5_000_000
    tool_id_chars: Positive = 512


class RecoveryLimits(Struct, frozen=True, forbid_unknown_fields=True):
    """The limits on everything else that recovery reads: the `[recovery_limits]` table."""
