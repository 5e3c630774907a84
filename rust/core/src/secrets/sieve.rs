//! Picks the places in raw JSON, or plain text, where a rule may find something to report.
//!
//! Keywords are everywhere in source code, and random words are everywhere in a transcript's
//! metadata, but the two together are rare. So a vector pass finds words that may be random, and
//! keywords are sought only beside those. A password need not be random, and has anchors instead.

use std::ops::Range;

use memchr::memmem;

use super::judging::{CORE, FEWEST_SWITCHES, is_token_byte};
use super::keywords::{Keyword, Keywords};
use super::rules::RULES;
use crate::json::bytes_at;
use crate::vector::{Block, Kernel, LANES, Level, each_bit, prefetch_ahead};

/// Blocks overlap, so that whatever starts in one's first `STRIDE` bytes can be seen whole.
const STRIDE: usize = LANES - CORE;
/// How far before its secret a keyword may stand.
pub const KEYWORD_REACH: usize = 160;
/// How far before its password a URL or a `curl` command may start.
pub const LOGIN_REACH: usize = 1024;
/// A longer word is an image or the like, unless its head says otherwise.
const LONGEST_WORD: usize = 512;
const HEAD: usize = 96;

/// In order of their ends, nearly.
pub fn suspects(bytes: &[u8], level: Level) -> Vec<Range<usize>> {
    level.run(Sieve {
        bytes,
        keywords: &RULES.keywords,
        suspects: Vec::new(),
        searched_until: 0,
        last_keyword: None,
    })
}

struct Sieve<'a> {
    bytes: &'a [u8],
    keywords: &'a Keywords,
    suspects: Vec<Range<usize>>,
    /// Words that are close together share the search of the text before them.
    searched_until: usize,
    last_keyword: Option<usize>,
}

struct Classes {
    digit: u64,
    upper: u64,
    lower: u64,
    at_sign: u64,
    /// As `is_token_byte`, and the backslash of an escape that may stand for such a byte.
    token: u64,
    /// That backslash alone.
    respelling: u64,
}

impl Classes {
    /// The vector form of `judging::is_irregular`, for the word in the first `length` lanes.
    #[inline(always)]
    fn is_irregular(&self, length: usize) -> bool {
        let (own, letter) = ((1 << length) - 1, self.upper | self.lower);
        let switches =
            self.digit & letter >> 1 | letter & self.digit >> 1 | self.lower & self.upper >> 1;
        (switches & own).count_ones() as usize >= FEWEST_SWITCHES
            || (all_of_core(self.digit | self.upper) | all_of_core(self.digit | self.lower)) & own
                != 0
    }
}

#[inline(always)]
fn classes(block: impl Block) -> Classes {
    let (digit, at_sign) = (block.below(b'0', 10), block.any_of([b'@']));
    let upper = block.below(b'@', 27) & !at_sign;
    let lower = block.below(b'`', 27) & !block.any_of([b'`']);
    let marks = block.below(b'/', 3) | block.any_of(*b"_+~");
    let respelling = block.any_of([b'\\']) & block.any_of(*b"/u\\") >> 1;
    Classes {
        digit,
        upper,
        lower,
        at_sign,
        token: digit | upper | lower | marks | respelling,
        respelling,
    }
}

/// The places from which `CORE` bits in a row are set.
#[inline(always)]
fn all_of_core(bits: u64) -> u64 {
    const { assert!(CORE == 1 + 1 + 2 + 4 + 8) };
    [1, 2, 4, 8].iter().fold(bits, |bits, by| bits & bits >> by)
}

/// # Safety
/// As for [`Block::load`].
#[inline(always)]
unsafe fn block_at<B: Block>(bytes: &[u8], at: usize) -> B {
    // SAFETY: the caller's promise.
    unsafe {
        match bytes.get(at..).and_then(<[u8]>::first_chunk) {
            Some(whole) => B::load(whole),
            None => B::load(&bytes_at(bytes, at)),
        }
    }
}

/// What the vector pass has seen in one block.
#[derive(Clone, Copy, Default)]
struct Marks {
    token: u64,
    /// Where `CORE` bytes start that may be a part of a random word.
    cores: u64,
    /// See [`Sieve::anchor`].
    anchors: u64,
}

#[inline(always)]
fn marks(block: impl Block) -> Marks {
    const OWN: u64 = (1 << STRIDE) - 1;
    let is = classes(block);
    // The vector form of `judging::has_core`.
    let odd = is.digit | is.upper & (is.upper >> 1 | is.upper >> 2);
    let cores = all_of_core(is.token) & !all_of_core(!odd) | all_of_core(is.lower);
    let (s, w) = (block.matching(0xdf, b'S'), block.matching(0xdf, b'W'));
    let (dash, u) = (block.any_of([b'-']), block.any_of([b'u']));
    let option = dash & (u >> 1 | block.any_of(*b" \"") << 1 & (is.lower | is.upper) >> 1);
    Marks {
        token: is.token,
        cores: cores & OWN,
        anchors: (s & s >> 1 & w >> 2 | is.at_sign | option >> 1) & OWN,
    }
}

impl Kernel for Sieve<'_> {
    type Output = Vec<Range<usize>>;

    #[inline(always)]
    unsafe fn run<B: Block>(mut self) -> Self::Output {
        let bytes = self.bytes;
        let (mut first, mut word_end) = (0, 0_usize);
        let mut batch = [Marks::default(); 64];
        while first < bytes.len() {
            // A branch on each block's marks would be mispredicted, and found out late.
            let mut busy = 0;
            let starts = (first..bytes.len()).step_by(STRIDE);
            for (number, (seen, at)) in batch.iter_mut().zip(starts).enumerate() {
                prefetch_ahead(&bytes[at..]);
                // SAFETY: the caller's promise.
                *seen = marks(unsafe { block_at::<B>(bytes, at) });
                busy |= u64::from(seen.cores | seen.anchors != 0) << number;
            }
            for number in each_bit(busy) {
                let (seen, at) = (batch[number], first + number * STRIDE);
                each_bit(seen.anchors).for_each(|place| self.anchor(at + place));
                loop {
                    let done = word_end.saturating_sub(at).min(STRIDE);
                    let Some(core) = each_bit(seen.cores >> done << done).next() else {
                        break;
                    };
                    let start = match !seen.token & ((1 << core) - 1) {
                        0 => word_start(bytes, at),
                        breaks => at + LANES - breaks.leading_zeros() as usize,
                    };
                    // SAFETY: the caller's promise.
                    word_end = unsafe { self.word::<B>(start) }.max(at + core + 1);
                }
            }
            first = (first + batch.len() * STRIDE).max(word_end.saturating_sub(STRIDE));
        }
        self.suspects
    }
}

fn word_start(bytes: &[u8], inside: usize) -> usize {
    let mut before = bytes[..inside].iter();
    before
        .rposition(|&byte| !is_token_byte(byte))
        .map_or(0, |at| at + 1)
}

impl Sieve<'_> {
    /// Judges the word at `start`, and returns its end.
    ///
    /// # Safety
    /// As for [`Block::load`].
    #[inline(always)]
    unsafe fn word<B: Block>(&mut self, start: usize) -> usize {
        // Whether a backslash in the last lane counts depends on the byte after it.
        const SURE: usize = LANES - 1;
        let (mut end, mut is_irregular, mut has_escape) = (start, false, false);
        loop {
            // SAFETY: the caller's promise.
            let is = classes(unsafe { block_at::<B>(self.bytes, end) });
            let length = SURE.min(is.token.trailing_ones() as usize);
            is_irregular |= end > start || is.is_irregular(length);
            has_escape |= is.respelling & ((1 << length) - 1) != 0;
            end += length;
            if length < SURE {
                break;
            }
            prefetch_ahead(&self.bytes[end..]);
        }
        // An escape may stand for a part of the keyword, or of the word.
        if has_escape && is_respelled(&self.bytes[start..end.min(start + LONGEST_WORD)])
            || is_irregular && self.has_keyword(start..end)
        {
            self.suspects.push(start..end);
        }
        end
    }

    #[inline(never)]
    fn has_keyword(&mut self, word: Range<usize>) -> bool {
        let bytes = self.bytes;
        let seen = match word.len() > LONGEST_WORD {
            true => word.start..word.start + HEAD,
            false => word.clone(),
        };
        // Three letters turn up by chance in the middle of any long random word.
        let counts = |at: usize, keyword: &Keyword| {
            keyword.text.len() > 3
                || at <= word.start + 1
                || !keyword.text.iter().all(u8::is_ascii_alphanumeric)
                || !bytes[at - 1].is_ascii_alphanumeric()
        };
        match member_name(bytes, word.start) {
            Some(name) => self.keywords.any(bytes, name..seen.end, counts),
            None => self.follows_keyword(word.start) || self.keywords.any(bytes, seen, counts),
        }
    }

    fn follows_keyword(&mut self, at: usize) -> bool {
        let earliest = at.saturating_sub(KEYWORD_REACH);
        let unsearched = earliest.max(self.searched_until)..at;
        self.keywords.any(self.bytes, unsearched, |place, _| {
            self.last_keyword = Some(place);
            false
        });
        self.searched_until = at;
        self.last_keyword.is_some_and(|place| place >= earliest)
    }

    /// `at` is at `ssw`, at `@`, or just before the dash of an option.
    #[inline(never)]
    fn anchor(&mut self, at: usize) {
        let (before, rest) = self.bytes.split_at(at);
        let near = &before[at.saturating_sub(LOGIN_REACH)..];
        let start = match rest {
            [b'@', ..] => {
                let word = near.rsplit(|byte| b" \n\"".contains(byte)).next();
                let word = word.unwrap_or_default();
                let scheme = word
                    .windows(2)
                    .position(|two| matches!(two, b":/" | b":\\"));
                let scheme = scheme.filter(|&colon| word[colon + 1..].contains(&b':'));
                scheme.map(|colon| at - word.len() + colon)
            }
            [_, b'-', option @ ..] => {
                let mut letters = option
                    .iter()
                    .take(5)
                    .take_while(|b| b.is_ascii_alphabetic());
                let names_user = letters.any(|&letter| letter == b'u');
                let curl = names_user.then(|| memmem::find(near, b"curl")).flatten();
                curl.map(|place| at - near.len() + place)
            }
            _ => is_assigned(rest).then_some(at),
        };
        self.suspects.extend(start.map(|start| start..at + 1));
    }
}

/// Where its name starts, if the word at `at` opens the value of a member of compact JSON.
/// Nothing before that name is about the value.
#[inline(always)]
fn member_name(bytes: &[u8], at: usize) -> Option<usize> {
    let before = bytes[..at].strip_suffix(b"\":\"")?;
    let length = before.iter().rev().take(LANES).position(|&b| b == b'"')?;
    Some(before.len() - length)
}

/// Whether a word has `\/`, or a `\u` escape for an ASCII character.
fn is_respelled(word: &[u8]) -> bool {
    let mut escapes = memchr::memchr_iter(b'\\', word).map(|at| &word[at + 1..]);
    escapes.any(|rest| matches!(rest, [b'/', ..] | [b'u', b'0', b'0', b'2'..=b'7', ..]))
}

/// Whether `=` or `:`, or an escape that may hide one, comes next after the word.
fn is_assigned(rest: &[u8]) -> bool {
    let mut after = rest
        .iter()
        .take(LANES / 2)
        .skip_while(|b| b.is_ascii_alphabetic());
    // The `t` and the `u` are those of `\t` and `\u003d`.
    let next = after.find(|byte| !b"\\\"' \tt".contains(byte));
    next.is_some_and(|byte| b"=:u\x1b".contains(byte))
}
