use serde::Serialize;

use crate::limits::Limits;

const DAMAGE_LISTED: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum DamageKind {
    /// The file ends part-way through a record.
    TornTail,
    NulFill,
    /// Whole records, and nothing else, share the line.
    GluedRecords,
    /// Whole records share the line with bytes that are none.
    Stub,
    InvalidJson,
    InvalidUtf8,
    TooDeep,
    TooLong,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Damage {
    pub line: u64,
    pub kind: DamageKind,
}

/// What a run of lines held.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Of the last line, blank ones counted.
    pub line_number: u64,
    /// Lines that are not blank.
    pub lines: u64,
    pub records: u64,
    pub bad_lines: u64,
    pub long_lines: u64,
    pub last_damaged_line: u64,
    /// The last line is not blank and has no line feed.
    pub unterminated: bool,
    /// A limit on the whole file stopped the read.
    pub bounded: bool,
    pub damage: Vec<Damage>,
}

impl Tally {
    pub(super) fn blank_line(&mut self) {
        self.line_number += 1;
    }

    /// Counts a line, unless it is one too many.
    #[inline(always)]
    pub(super) fn begin_line(&mut self, limits: &Limits) -> bool {
        if self.lines == limits.file_records {
            self.bounded = true;
            return false;
        }
        self.line_number += 1;
        self.lines += 1;
        true
    }

    pub(super) fn damaged(&mut self, kind: DamageKind) {
        match kind {
            DamageKind::TooLong => self.long_lines += 1,
            _ => self.bad_lines += 1,
        }
        let line = self.line_number;
        self.last_damaged_line = line;
        if self.damage.len() < DAMAGE_LISTED {
            self.damage.push(Damage { line, kind });
        }
    }

    /// Counts a line that was too long to be buffered.
    pub(super) fn skipped_line(&mut self, limits: &Limits, unterminated: bool) {
        if self.begin_line(limits) {
            self.damaged(DamageKind::TooLong);
            self.unterminated = unterminated;
        }
    }

    pub fn ends_in_bad_line(&self) -> bool {
        self.unterminated && self.bad_lines > 0 && self.last_damaged_line == self.line_number
    }

    /// Adds the tally of the lines that come next.
    pub fn append(&mut self, later: Tally) {
        let offset = self.line_number;
        let room = DAMAGE_LISTED - self.damage.len();
        let moved = later.damage.iter().take(room).map(|damage| Damage {
            line: offset + damage.line,
            kind: damage.kind,
        });
        self.damage.extend(moved);
        if later.last_damaged_line > 0 {
            self.last_damaged_line = offset + later.last_damaged_line;
        }
        self.line_number += later.line_number;
        self.lines += later.lines;
        self.records += later.records;
        self.bad_lines += later.bad_lines;
        self.long_lines += later.long_lines;
        self.unterminated |= later.unterminated;
        self.bounded |= later.bounded;
    }
}
