//! Shows the rules the surroundings of what the sieve has picked.

use std::ops::Range;

use super::judging::is_token_byte;
use super::rules::{Match, RULES, Rule};
use super::sieve::{self, KEYWORD_REACH};
use crate::vector::Level;

const BEFORE: usize = KEYWORD_REACH + 2 * EDGE;
const AFTER: usize = 384;
/// More than an escape, or the gap between two lines of a private key.
const EDGE: usize = 32;
/// Any secret, with what a rule needs around it, is shorter.
pub const LONGEST_MATCH: usize = 8 << 10;

/// Bytes, and whether more come before and after them.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub bytes: &'a [u8],
    pub is_cut: (bool, bool),
}

impl<'a> Piece<'a> {
    pub fn whole(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            is_cut: (false, false),
        }
    }

    /// Leaves out the words near a cut, which may be parts of longer ones. Another piece has them.
    fn clear_of_cuts(self) -> Range<usize> {
        let margin = |is_cut: bool, inward: &mut dyn Iterator<Item = &u8>| match is_cut {
            true => EDGE + inward.skip(EDGE).take_while(|&&b| is_token_byte(b)).count(),
            false => 0,
        };
        let last = margin(self.is_cut.1, &mut self.bytes.iter().rev());
        margin(self.is_cut.0, &mut self.bytes.iter())..self.bytes.len().saturating_sub(last)
    }

    pub fn part(self, range: Range<usize>) -> Self {
        Self {
            is_cut: (
                self.is_cut.0 || range.start > 0,
                self.is_cut.1 || range.end < self.bytes.len(),
            ),
            bytes: &self.bytes[range],
        }
    }
}

/// The stretches of `bytes` outside which there is nothing to report, in order.
pub fn windows(bytes: &[u8], level: Level) -> Vec<Range<usize>> {
    let mut suspects = sieve::suspects(bytes, level);
    suspects.sort_unstable_by_key(|suspect| suspect.start);
    let mut windows: Vec<Range<usize>> = Vec::new();
    for suspect in suspects {
        let start = suspect.start.saturating_sub(BEFORE);
        let end = suspect.end.min(suspect.start + LONGEST_MATCH) + AFTER;
        let end = end.min(bytes.len());
        match windows.last_mut() {
            Some(last) if start <= last.end => last.end = last.end.max(end),
            _ => windows.push(start..end),
        }
    }
    windows
}

/// Each match in decoded text of a rule that is reported, with the rule's place in the set.
pub fn matches(text: Piece, mut receive: impl FnMut(usize, &'static Rule, Match)) {
    let bytes = text.bytes;
    let mut places = Vec::new();
    RULES.keywords.any(bytes, 0..bytes.len(), |_, keyword| {
        places.push(keyword.rule);
        false
    });
    places.sort_unstable();
    places.dedup();
    let sure = text.clear_of_cuts();
    for place in places {
        let rule = &RULES.rules[place];
        for found in rule.matches(bytes) {
            if sure.start <= found.secret.start && found.secret.end <= sure.end {
                receive(place, rule, found);
            }
        }
    }
}
