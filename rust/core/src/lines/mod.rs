//! Splits bytes into lines, checks each, and hands every whole record to a sink.

mod salvage;
mod tally;

use std::ops::Range;

use crate::json::{Captures, Input, Selector, Walker, byte_at, text};
use crate::limits::Limits;
use crate::source::Block;

pub use salvage::RecordMarks;
pub use tally::{Damage, DamageKind, Tally};

/// A top-level JSON object whose bytes are all there.
pub struct Record<'a> {
    /// The input that `span` and `captures` point into.
    pub bytes: &'a [u8],
    pub span: Range<usize>,
    pub captures: &'a mut Captures,
    /// How many records the tally saw before it.
    pub number: u64,
}

/// Receives each record once, in order.
pub trait Sink {
    fn record(&mut self, record: Record);
    /// Told of every damaged line that was buffered, where the tally lists only the first.
    fn damaged(&mut self, _: Damage) {}
}

/// What to look for in the lines.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub selector: &'a Selector,
    pub marks: &'a RecordMarks,
    pub limits: &'a Limits,
}

pub struct Lines<'a, S> {
    pub rules: Rules<'a>,
    pub walker: &'a mut Walker,
    pub tally: &'a mut Tally,
    pub sink: &'a mut S,
}

impl<S: Sink> Lines<'_, S> {
    /// Reads each line that starts in `starts`, which must begin where a line does. The input must
    /// end where a line or the file does.
    pub fn read(&mut self, input: &Input, starts: Range<usize>, is_file_start: bool) {
        let bytes = input.bytes;
        let Range { mut start, mut end } = starts;
        if is_file_start && bytes.starts_with(text::BOM) {
            // The first line starts at the mark, however few bytes `starts` holds.
            start += text::BOM.len();
            end = end.max(bytes.len().min(start + 1));
        }
        self.walker.restart(start);
        while start < end && !self.tally.bounded && input.approach(start) {
            let line_end = self.line(input, start);
            if let Some(pager) = input.pager {
                pager.revisited(start);
            }
            start = line_end + 1;
        }
    }

    /// Reads what starts in the first `length` bytes of a stream. False once that is done.
    pub fn read_block(&mut self, block: Block, length: u64, is_file_start: bool) -> bool {
        match block {
            Block::Lines { offset, .. } | Block::TooLong { offset, .. } if offset >= length => {
                return false;
            }
            Block::Lines { bytes, offset } => {
                let until = (bytes.len() as u64).min(length - offset) as usize;
                self.read(&Input::new(bytes), 0..until, is_file_start && offset == 0);
                if offset + until as u64 == length {
                    return false;
                }
            }
            Block::TooLong { unterminated, .. } => {
                self.tally.skipped_line(self.rules.limits, unterminated);
            }
            Block::Bounded => self.tally.bounded = true,
            Block::Pending => {}
        }
        !self.tally.bounded
    }

    /// Reads one line and gives the place of its end.
    #[inline(always)]
    fn line(&mut self, input: &Input, start: usize) -> usize {
        let (bytes, limits) = (input.bytes, self.rules.limits);
        let first = self.walker.skip_space(bytes, start);
        if byte_at(bytes, first) == b'\n' && first - start <= limits.line_bytes {
            self.tally.blank_line();
            self.walker.skip_line_feed();
            return first;
        }
        if !self.tally.begin_line(limits) {
            return first;
        }
        if let Ok(after) = self.walker.value(input, self.rules.selector, first) {
            let end = self.walker.skip_space(bytes, after);
            if byte_at(bytes, end) == b'\n' && end.wrapping_sub(start) <= limits.line_bytes {
                if !self.walker.is_utf8(bytes, first..after) {
                    self.damaged(DamageKind::InvalidUtf8);
                }
                if byte_at(bytes, first) == b'{' {
                    self.emit(bytes, first..after);
                }
                self.tally.unterminated = end == bytes.len();
                self.walker.skip_line_feed();
                return end;
            }
        }
        self.damaged_line(input, start)
    }

    #[cold]
    #[inline(never)]
    fn damaged_line(&mut self, input: &Input, start: usize) -> usize {
        let end = input.line_end(start, input.bytes.len());
        self.tally.unterminated = end == input.bytes.len();
        let kind = if end - start > self.rules.limits.line_bytes {
            DamageKind::TooLong
        } else {
            self.salvage(input, start..end)
        };
        self.damaged(kind);
        self.walker.seek(end + 1);
        end
    }

    #[cold]
    fn damaged(&mut self, kind: DamageKind) {
        self.tally.damaged(kind);
        let line = self.tally.line_number;
        self.sink.damaged(Damage { line, kind });
    }

    /// Hands on the record that was walked last.
    #[inline(always)]
    fn emit(&mut self, bytes: &[u8], span: Range<usize>) {
        self.sink.record(Record {
            bytes,
            span,
            captures: &mut self.walker.captures,
            number: self.tally.records,
        });
        self.tally.records += 1;
    }
}
