"""Hard limits. Reaching one is fine; passing it gives a named result."""

from typing import Annotated

from msgspec import Meta, Struct

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30
BLOATED_BYTES = 50_000_000
"""From this size a session may make its client slow."""
LONGEST_IMAGE_SIDE = 8000
"""In pixels. Anthropic's API refuses every request that holds a larger image."""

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

    metadata_file_bytes: Positive = 32 * MIB
    metadata_file_records: Positive = 10_000
    metadata_depth: Positive = 16
    metadata_files: Positive = 200_000
    metadata_bytes: Positive = 4 * GIB
    metadata_records: Positive = 1_000_000
    metadata_label_chars: Positive = 512
    metadata_path_chars: Positive = 4_096
    metadata_time_chars: Positive = 128
    sidecar_bytes: Positive = MIB
    annotations_bytes: Positive = 16 * MIB
    registry_bytes: Positive = 32 * MIB
    inventory_entries: Positive = 2_000_000
    git_seconds: Annotated[int, Meta(ge=1, le=86_400)] = 15
    git_output_bytes: Positive = 32 * MIB
    filter_drivers: Positive = 512
    filter_name_chars: Positive = 4_096
    filter_names_bytes: Positive = 128 * KIB
    object_stores: Positive = 128
    alternates_bytes: Positive = MIB
    alternates_lines: Positive = 1_024
    listed_paths: Positive = 1_000
    bundle_json_bytes: Positive = 512 * MIB
    bundle_jsonl_bytes: Positive = 2 * GIB
    bundle_line_bytes: Positive = 4 * MIB
