//! What a scan says of one file. The field order is that of Python's `Reading`.

use std::io;

use serde::{Serialize, Serializer};

use crate::facts::Facts;
use crate::lines::{Damage, Tally};
use crate::source::{self, Stamp};

pub type Summary = (Reading, Facts);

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

impl Faults {
    pub(crate) fn new(tally: Tally, error: Option<&io::Error>) -> Self {
        Self {
            error: error.map(source::describe),
            changed: false,
            bounded: tally.bounded,
            bad_lines: tally.bad_lines,
            long_lines: tally.long_lines,
            torn_tail: tally.ends_in_bad_line(),
            unterminated: tally.unterminated,
            violations: 0,
            damage: tally.damage,
        }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Reading {
    pub stamp: Option<Stamp>,
    pub bytes: u64,
    pub lines: u64,
    pub records: u64,
    pub faults: Faults,
    pub sha256: Option<String>,
    pub matched: bool,
}

impl Reading {
    pub(super) fn unopened(error: &io::Error) -> Self {
        Self {
            faults: Faults::new(Tally::default(), Some(error)),
            ..Self::default()
        }
    }
}

impl Serialize for Reading {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let faults = Some(&self.faults).filter(|&faults| *faults != Faults::default());
        let Self {
            stamp,
            bytes,
            lines,
            records,
            sha256,
            matched,
            ..
        } = self;
        (stamp, bytes, lines, records, faults, sha256, matched).serialize(serializer)
    }
}
