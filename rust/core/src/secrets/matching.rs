//! Shows the rules the surroundings of what the sieve has picked.

use std::ops::Range;

use super::judging::is_token_byte;
use super::rules::{Match, RULES, Rule};
use super::sieve::{self, KEYWORD_REACH};
use crate::vector::Level;

const BEFORE: usize = KEYWORD_REACH + 2 * EDGE;
const AFTER: usize = 384;
/// A secret this close to a cut may be a part of a longer one. Another window has all of it.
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
        let rest = bytes.iter().skip(end).take(AFTER);
        let end = bytes
            .len()
            .min(end + rest.take_while(|&&b| is_token_byte(b)).count());
        match windows.last_mut() {
            Some(last) if start <= last.end => last.end = last.end.max(end),
            _ => windows.push(start..end),
        }
    }
    windows
}

/// Each match in decoded text of a rule that is reported, with the rule's place in the set.
pub fn matches(text: Piece, mut receive: impl FnMut(usize, &'static Rule, Match)) {
    let Piece { bytes, is_cut } = text;
    let mut places = Vec::new();
    RULES.keywords.any(bytes, 0..bytes.len(), |_, keyword| {
        places.push(keyword.rule);
        false
    });
    places.sort_unstable();
    places.dedup();
    for place in places {
        let rule = &RULES.rules[place];
        for found in rule.matches(bytes) {
            let Range { start, end } = found.secret;
            if !(is_cut.0 && start < EDGE || is_cut.1 && end + EDGE > bytes.len()) {
                receive(place, rule, found);
            }
        }
    }
}
