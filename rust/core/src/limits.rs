use serde::Deserialize;

/// Hard limits. Reaching one is fine; passing it is reported.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Limits {
    /// A longer line is skipped, and never held in memory past this size.
    pub line_bytes: usize,
    /// The read stops here. Counted after decompression.
    pub file_bytes: u64,
    /// The read stops after this many lines that are not blank.
    pub file_records: u64,
    /// A value nested deeper is not a record.
    pub json_depth: usize,
    pub distinct_values: usize,
    pub value_chars: usize,
    pub tool_ids: usize,
    pub tool_id_chars: usize,
}
