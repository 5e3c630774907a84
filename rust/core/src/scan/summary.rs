//! What a scan says of one file. The field order is that of Python's `Reading`.

use std::io;

use serde::{Serialize, Serializer};

use super::part::Part;
use crate::facts::Facts;
use crate::lines::Damage;
use crate::source::{self, Stamp};

/// Everything that kept a read from being clean.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Faults {
    pub error: Option<String>,
    pub changed: bool,
    pub bounded: bool,
    pub bad_lines: u64,
    pub long_lines: u64,
    pub torn_tail: bool,
    pub unterminated: bool,
    pub violations: usize,
    pub damage: Vec<Damage>,
}

#[derive(Debug, PartialEq)]
pub struct Summary {
    pub stamp: Option<Stamp>,
    pub bytes: u64,
    pub lines: u64,
    pub records: u64,
    pub faults: Faults,
    pub sha256: Option<String>,
    pub matched: bool,
    pub facts: Facts,
}

impl Summary {
    pub(super) fn new(part: Part, stamp: Stamp, changed: bool) -> Self {
        let tally = part.tally;
        let is_whole = !changed && !tally.bounded && part.error.is_none();
        let hex = |digest: [u8; 32]| digest.map(|byte| format!("{byte:02x}")).concat();
        Self {
            stamp: Some(stamp),
            bytes: part.bytes,
            lines: tally.lines,
            records: tally.records,
            faults: Faults {
                error: part.error.as_ref().map(source::describe),
                changed,
                bounded: tally.bounded,
                bad_lines: tally.bad_lines,
                long_lines: tally.long_lines,
                torn_tail: tally.ends_in_bad_line(),
                unterminated: tally.unterminated,
                violations: part.facts.violations(),
                damage: tally.damage,
            },
            sha256: part.sha256.filter(|_| is_whole).map(hex),
            matched: part.matched,
            facts: part.facts,
        }
    }

    pub(super) fn unopened(error: &io::Error, facts: Facts) -> Self {
        Self {
            stamp: None,
            bytes: 0,
            lines: 0,
            records: 0,
            faults: Faults {
                error: Some(source::describe(error)),
                ..Faults::default()
            },
            sha256: None,
            matched: false,
            facts,
        }
    }
}

impl Serialize for Summary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let faults = Some(&self.faults).filter(|&faults| *faults != Faults::default());
        let reading = (
            self.stamp,
            self.bytes,
            self.lines,
            self.records,
            faults,
            &self.sha256,
            self.matched,
        );
        (reading, &self.facts).serialize(serializer)
    }
}
