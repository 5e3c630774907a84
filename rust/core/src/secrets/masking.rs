//! Takes secrets out of plain text. Here a false alarm costs little, so less is judged.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::decoding::blank_escapes;
use super::judging::{is_random, is_token_byte};
use super::keywords::Keywords;
use super::matching::{self, Piece};
use super::rules::{Nature, RULES, Rule};
use crate::vector::Level;

const REDACTED: &[u8] = b"[REDACTED]";
const REDACTED_OPAQUE: &[u8] = b"[REDACTED_HIGH_ENTROPY]";
const OPAQUE_LENGTHS: Range<usize> = 32..513;
const OPAQUE_BITS: f64 = 4.1;
const LOCAL_FOLDERS: [&str; 6] = ["/home/", "/Users/", "/root/", "/tmp/", "/var/", "/private/"];

/// Each takes what the one before does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Masking {
    /// What a rule matches.
    Known,
    /// Words that look random.
    Opaque,
    /// Words too long to be judged, such as images.
    Encoded,
}

/// The rules that are tried on all of a text, and not only where the sieve says.
fn is_wide(rule: &Rule) -> bool {
    matches!(rule.nature, Nature::Suspicious | Nature::Login)
}

fn compiled(pattern: &str) -> Regex {
    let built = RegexBuilder::new(pattern).unicode(false).build();
    built.expect("the pattern is fixed")
}

/// Whether `text`, or any string in it, may have something that a rule matches.
pub fn has_keyword(text: &[u8]) -> bool {
    static ALL: LazyLock<Keywords> = LazyLock::new(|| {
        let words = RULES.rules.iter().flat_map(|rule| &rule.keywords);
        Keywords::new(words.map(|&word| (word, 0)))
    });
    ALL.any(text, 0..text.len(), |_, _| true)
}

/// None if there is nothing to mask.
pub fn masked(text: &[u8], masking: Masking, level: Level) -> Option<Vec<u8>> {
    let mut text = replaced(Cow::Borrowed(text), secrets(text, level), REDACTED);
    if masking != Masking::Known {
        let words = opaque_words(&text, masking);
        text = replaced(text, words, REDACTED_OPAQUE);
    }
    match text {
        Cow::Borrowed(_) => None,
        Cow::Owned(text) => Some(text),
    }
}

fn secrets(text: &[u8], level: Level) -> Vec<Range<usize>> {
    let wide = RULES.rules[RULES.first_own..].iter().filter(|r| is_wide(r));
    let mut spans: Vec<_> = wide
        .flat_map(|r| r.matches(text))
        .map(|m| m.secret)
        .collect();
    let mut plain = Vec::new();
    for window in matching::windows(text, level) {
        let Piece { bytes, is_cut } = Piece::whole(text).part(window.clone());
        plain.clear();
        blank_escapes(bytes, &mut plain);
        let bytes = &plain;
        matching::matches(Piece { bytes, is_cut }, |_, rule, found| {
            let Range { start, end } = found.secret;
            if rule.nature != Nature::Token || is_random(rule, &bytes[start..end]) {
                spans.push(window.start + start..window.start + end);
            }
        });
    }
    spans
}

fn replaced<'a>(text: Cow<'a, [u8]>, mut spans: Vec<Range<usize>>, mask: &[u8]) -> Cow<'a, [u8]> {
    if spans.is_empty() {
        return text;
    }
    spans.sort_unstable_by_key(|span| span.start);
    let is_inside_character = |at: usize| text.get(at).is_some_and(|byte| byte & 0xc0 == 0x80);
    let (mut result, mut done) = (Vec::with_capacity(text.len()), 0);
    for Range { mut start, mut end } in spans {
        while start > 0 && is_inside_character(start) {
            start -= 1;
        }
        while is_inside_character(end) {
            end += 1;
        }
        if start >= done {
            result.extend_from_slice(&text[done..start]);
            result.extend_from_slice(mask);
        }
        done = done.max(end);
    }
    result.extend_from_slice(&text[done..]);
    Cow::Owned(result)
}

/// Most bytes are never looked at: a break rules out every long word that would hold it.
fn opaque_words(text: &[u8], masking: Masking) -> Vec<Range<usize>> {
    let is_break = |&byte: &u8| !is_token_byte(byte) && byte != b'=';
    let (mut spans, mut start) = (Vec::new(), 0);
    while let Some(window) = text.get(start..start + OPAQUE_LENGTHS.start) {
        if let Some(last_break) = window.iter().rposition(is_break) {
            start += last_break + 1;
            continue;
        }
        let word = text[start..].split(is_break).next().unwrap_or_default();
        if OPAQUE_LENGTHS.contains(&word.len()) {
            spans.extend(is_opaque(word).then_some(start..start + word.len()));
        } else if masking == Masking::Encoded {
            let mut at = start;
            for part in word.split(|byte| b".~".contains(byte)) {
                spans.extend((part.len() >= OPAQUE_LENGTHS.end).then_some(at..at + part.len()));
                at += part.len() + 1;
            }
        }
        start += word.len();
    }
    spans
}

/// Digests and names made of UUIDs look random too, but say something that a reader needs.
fn is_opaque(word: &[u8]) -> bool {
    static DIGEST: LazyLock<Regex> = LazyLock::new(|| compiled(r"(?i)^[0-9a-f]{40,128}\.?$"));
    static UUID: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"));
    if LOCAL_FOLDERS
        .iter()
        .any(|top| word.starts_with(top.as_bytes()))
    {
        // Ordinary names can look random together, so a path is judged name by name.
        return word
            .split(|&byte| byte == b'/')
            .any(|name| name.len() >= OPAQUE_LENGTHS.start && is_opaque(name));
    }
    let in_uuids = || UUID.find_iter(word).map(|uuid| uuid.len()).sum::<usize>();
    word.iter().any(u8::is_ascii_digit)
        && entropy(word) >= OPAQUE_BITS
        && !DIGEST.is_match(word)
        && word.len() - in_uuids() >= OPAQUE_LENGTHS.start
}

fn entropy(word: &[u8]) -> f64 {
    let mut counts = [0_u16; 128];
    for byte in word {
        counts[usize::from(byte & 127)] += 1;
    }
    let present = counts.into_iter().filter(|&count| count > 0);
    let shares = present.map(|count| f64::from(count) / word.len() as f64);
    -shares.map(|share| share * share.log2()).sum::<f64>()
}
