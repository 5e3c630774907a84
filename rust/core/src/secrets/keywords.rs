//! Finds any of hundreds of short words. One in lower case stands for itself in any case.
//!
//! An automaton must wait for each step before it takes the next. Here every place is looked up
//! by itself, which the processor does several at a time.

use std::ops::Range;

use crate::json::bytes_at;
use crate::vector::each_bit;

const SLOT_BITS: u32 = 15;
const SHORTEST: usize = 3;

pub struct Keywords {
    /// By the hash of three bytes, a bit for each value of the fourth's low bits that a word has.
    starts: Box<[u8; 1 << SLOT_BITS]>,
    /// By slot, where its words start.
    firsts: Box<[u16; 1 << SLOT_BITS]>,
    /// In order of slot.
    words: Vec<Keyword>,
}

pub struct Keyword {
    slot: usize,
    pub text: &'static [u8],
    is_caseless: bool,
    pub rule: usize,
}

#[inline(always)]
fn slot(four: [u8; 4]) -> usize {
    let caseless = u32::from_le_bytes(four) & 0x005f_5f5f;
    (caseless.wrapping_mul(0x9e37_79b1) >> (32 - SLOT_BITS)) as usize
}

impl Keywords {
    pub fn new(words: impl Iterator<Item = (&'static str, usize)>) -> Self {
        let mut starts = Box::new([0; 1 << SLOT_BITS]);
        let enter = |(text, rule): (&'static str, usize)| {
            let text = text.as_bytes();
            assert!(text.len() >= SHORTEST);
            let slot = slot(bytes_at(text, 0));
            starts[slot] |= text.get(SHORTEST).map_or(0xff, |fourth| 1 << (fourth & 7));
            Keyword {
                slot,
                text,
                is_caseless: !text.iter().any(u8::is_ascii_uppercase),
                rule,
            }
        };
        let mut words: Vec<Keyword> = words.map(enter).collect();
        words.sort_by_key(|word| word.slot);
        let mut firsts = Box::new([0; 1 << SLOT_BITS]);
        for (at, word) in words.iter().enumerate().rev() {
            firsts[word.slot] = at as u16;
        }
        Self {
            starts,
            firsts,
            words,
        }
    }

    #[inline(always)]
    fn may_start(&self, four: [u8; 4]) -> u8 {
        self.starts[slot(four)] >> (four[3] & 7) & 1
    }

    /// Offers each keyword that starts in `range`, with its place, until one is accepted.
    #[inline(always)]
    pub fn any(
        &self,
        text: &[u8],
        range: Range<usize>,
        mut accept: impl FnMut(usize, &Keyword) -> bool,
    ) -> bool {
        const GROUP: usize = 8;
        for first in range.clone().step_by(GROUP) {
            let group: [u8; GROUP + 8] = bytes_at(text, first);
            let four = |at: usize| [group[at], group[at + 1], group[at + 2], group[at + 3]];
            let places = (0..GROUP).fold(0, |all, at| all | self.may_start(four(at)) << at);
            if places != 0 && self.any_exactly(text, first..range.end, places, &mut accept) {
                return true;
            }
        }
        false
    }

    #[inline(never)]
    fn any_exactly(
        &self,
        text: &[u8],
        range: Range<usize>,
        places: u8,
        accept: &mut impl FnMut(usize, &Keyword) -> bool,
    ) -> bool {
        let places = each_bit(places.into()).map(|place| range.start + place);
        let mut places = places.take_while(|&at| at < range.end);
        places.any(|at| {
            let slot = slot(bytes_at(text, at));
            let first = usize::from(self.firsts[slot]);
            let mut words = self.words[first..].iter().take_while(|w| w.slot == slot);
            words.any(|word| {
                let there = text.get(at..at + word.text.len());
                there.is_some_and(|there| {
                    there.eq_ignore_ascii_case(word.text)
                        && (word.is_caseless || there == word.text)
                }) && accept(at, word)
            })
        })
    }
}
