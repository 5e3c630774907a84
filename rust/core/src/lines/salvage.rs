//! Finds the whole records on a damaged line. Healthy files never come here.
//!
//! A *stub* is the start of a record whose write stopped. Objects nested in a stub are not
//! records, but the object that a retry wrote straight after it is.

use std::ops::Range;

use super::{DamageKind, Lines, Sink};
use crate::json::{Failure, Input, Selector, Slots, byte_at};

/// Sets of keys that only a top-level record has all of.
#[derive(Default)]
pub struct RecordMarks {
    selector: Selector,
    sets: Vec<Slots>,
}

impl RecordMarks {
    pub fn new(key_sets: &[Vec<String>]) -> Result<Self, String> {
        let mut marks = Self::default();
        for keys in key_sets {
            let mut slots = 0;
            for key in keys {
                slots |= 1 << marks.selector.add(key)?;
            }
            marks.sets.push(slots);
        }
        Ok(marks)
    }
}

/// What is known of the bytes before an object.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// The line starts here, or a record ended here.
    TopLevel,
    /// It broke the syntax of the stub before it, so it is no part of that.
    AfterStub,
    Unknown,
}

impl<S: Sink> Lines<'_, S> {
    pub(super) fn salvage(&mut self, input: &Input, line: Range<usize>) -> DamageKind {
        let bytes = &input.bytes[..line.end];
        let records_before = self.tally.records;
        let (mut has_junk, mut too_deep) = (false, false);
        let (mut at, mut place) = (line.start, Place::TopLevel);
        while let Some(start) = next_non_space(bytes, at) {
            if bytes[start] != b'{' {
                has_junk = true;
                place = Place::Unknown;
                at = memchr::memchr(b'{', &bytes[start..]).map_or(line.end, |ahead| start + ahead);
                continue;
            }
            (at, place) = match self.object(input, self.rules.selector, start) {
                Ok(end) if self.is_record(input, &line, start..end, place) => {
                    self.emit(input.bytes, start..end);
                    (end, Place::TopLevel)
                }
                Ok(end) => {
                    has_junk = true;
                    (end, Place::Unknown)
                }
                Err(failure) => {
                    has_junk = true;
                    too_deep |= failure.too_deep;
                    self.resume_after_stub(input, line.end, start, failure)
                }
            };
        }

        if memchr::memchr(0, &bytes[line.start..]).is_some() {
            DamageKind::NulFill
        } else if too_deep {
            DamageKind::TooDeep
        } else if !has_junk {
            DamageKind::GluedRecords
        } else if self.tally.unterminated && place != Place::TopLevel {
            DamageKind::TornTail
        } else if self.tally.records > records_before {
            DamageKind::Stub
        } else {
            DamageKind::InvalidJson
        }
    }

    fn object(&mut self, input: &Input, chosen: &Selector, at: usize) -> Result<usize, Failure> {
        self.walker.seek(at + 1);
        self.walker.value(input, chosen, at)
    }

    /// Leaves the walker's captures those of the object at `span`.
    fn is_record(
        &mut self,
        input: &Input,
        line: &Range<usize>,
        span: Range<usize>,
        place: Place,
    ) -> bool {
        let bytes = &input.bytes[..line.end];
        let byte = |at: Option<usize>| at.map(|at| bytes[at]);
        let is_empty = byte(next_non_space(bytes, span.start + 1)) == Some(b'}');
        let after = byte(next_non_space(bytes, span.end));
        let before = byte(last_non_space(bytes, line.start..span.start));
        let ends_a_value = matches!(after, Some(b',' | b']' | b'}'));
        match place {
            Place::TopLevel if !ends_a_value => return true,
            Place::TopLevel => {}
            _ if is_empty || ends_a_value => return false,
            Place::AfterStub => return true,
            Place::Unknown if !matches!(before, Some(b':' | b'[' | b',')) => return true,
            Place::Unknown => {}
        }
        // It stands where a nested value could, so only its keys can tell.
        let marks = self.rules.marks;
        let walked = self.object(input, &marks.selector, span.start).is_ok();
        let keys = self.walker.captures.filled();
        walked
            && marks.sets.iter().any(|&set| set & !keys == 0)
            && self.object(input, self.rules.selector, span.start).is_ok()
    }

    /// Where the next record may start, given that the object at `start` is a stub.
    fn resume_after_stub(
        &mut self,
        input: &Input,
        line_end: usize,
        start: usize,
        failure: Failure,
    ) -> (usize, Place) {
        let bytes = &input.bytes[..line_end];
        let at = failure.at.max(start + 1).min(bytes.len());
        if failure.too_deep {
            return (bytes.len(), Place::Unknown);
        }
        let previous = |at: usize| last_non_space(bytes, start + 1..at);
        match previous(at).map(|last| (last, bytes[last])) {
            // The stub stopped inside a string, which the next record's first quote closed.
            Some((quote, b'"')) => {
                if let Some(brace) = previous(quote).filter(|&brace| bytes[brace] == b'{') {
                    return (brace, Place::AfterStub);
                }
            }
            // The stub may have stopped before a value, and so swallowed the next record whole.
            // A brace inside an unfinished string closes nothing.
            Some((brace, b'}')) => {
                let nested = self.walker.last_closed_start();
                if let Some(nested) = nested.filter(|&nested| start < nested && nested < at)
                    && self.object(input, self.rules.selector, nested) == Ok(brace + 1)
                {
                    return (nested, Place::Unknown);
                }
            }
            _ => {}
        }
        match byte_at(bytes, at) {
            b'{' => (at, Place::AfterStub),
            _ => (at, Place::Unknown),
        }
    }
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}

fn next_non_space(bytes: &[u8], from: usize) -> Option<usize> {
    (from..bytes.len()).find(|&at| !is_space(bytes[at]))
}

fn last_non_space(bytes: &[u8], within: Range<usize>) -> Option<usize> {
    within.rev().find(|&at| !is_space(bytes[at]))
}
