//! Where the records of a block lie, and what lies between them.

use std::ops::Range;

use serde::Serialize;
use serde_bytes::ByteBuf;

use crate::json::text;
use crate::lines::Damage;

/// A way of writing that is valid JSON Lines to us, but not to every reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quirk {
    Bom,
    Crlf,
    LoneSurrogate,
}

/// Every number in it is that of a line, counted from 1.
#[derive(Debug, Default, Serialize)]
pub struct Layout {
    /// One for each record.
    pub lines: Vec<u64>,
    pub damage: Vec<Damage>,
    pub quirks: Vec<(u64, Quirk)>,
    /// The bytes of a line that are neither a record, white space at either end, nor NULs.
    pub debris: Vec<(u64, ByteBuf)>,
}

impl Layout {
    /// `block` starts on line `line`, and its records are at `spans`.
    pub(crate) fn survey(&mut self, block: &[u8], mut line: u64, spans: &[Range<usize>]) {
        let mut at = 0;
        if line == 1 && block.starts_with(text::BOM) {
            self.quirks.push((line, Quirk::Bom));
            at = text::BOM.len();
        }
        for span in spans {
            line = self.gap(&block[at..span.start], line);
            self.lines.push(line);
            if text::has_lone_surrogate(&block[span.clone()]) {
                self.quirks.push((line, Quirk::LoneSurrogate));
            }
            at = span.end;
        }
        self.gap(&block[at..], line);
    }

    /// Gives the line on which the gap ends.
    fn gap(&mut self, gap: &[u8], mut line: u64) -> u64 {
        for piece in gap.split_inclusive(|&byte| byte == b'\n') {
            if piece.ends_with(b"\r\n") {
                self.quirks.push((line, Quirk::Crlf));
            }
            let written: Vec<u8> = piece
                .trim_ascii()
                .iter()
                .copied()
                .filter(|&b| b != 0)
                .collect();
            if !written.is_empty() {
                self.debris.push((line, written.into()));
            }
            line += u64::from(piece.ends_with(b"\n"));
        }
        line
    }
}
