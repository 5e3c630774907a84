//! Splits text into words, and collects which texts hold each.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde::{Serialize, Serializer};

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{L}\p{N}_-]+").unwrap());

fn is_han(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}'
        | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// For each byte its lower case, or 0 if no word can have it.
static FOLDED: [u8; 256] = {
    let (mut table, mut at) = ([0; 256], 0);
    while at < table.len() {
        let byte = at as u8;
        if byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | 0x80..) {
            table[at] = byte.to_ascii_lowercase();
        }
        at += 1;
    }
    table
};

/// Lower-case runs of letters, digits, `_` and `-`, and each pair of Han characters.
pub fn each_word(text: &str, mut found: impl FnMut(&[u8])) {
    let folded: Vec<u8> = text.bytes().map(|byte| FOLDED[usize::from(byte)]).collect();
    for run in folded.split(|&byte| byte == 0) {
        if !run.is_ascii() {
            let run = String::from_utf8_lossy(run).to_lowercase();
            WORD.find_iter(&run)
                .for_each(|word| found(word.as_str().as_bytes()));
            for ((at, first), second) in run.char_indices().zip(run.chars().skip(1)) {
                if is_han(first) && is_han(second) {
                    found(&run.as_bytes()[at..][..first.len_utf8() + second.len_utf8()]);
                }
            }
        } else if !run.is_empty() {
            found(run);
        }
    }
}

/// For each word, the numbers of the texts that hold it, each with how often it does.
#[derive(Default)]
pub struct Postings {
    by_word: IndexMap<Box<[u8]>, Vec<[u32; 2]>, foldhash::fast::RandomState>,
    held: usize,
}

impl Postings {
    /// Gives how many words the text has. Each text's `number` is above the last one's.
    pub fn add(&mut self, number: u32, text: &str) -> u64 {
        let mut words = 0;
        each_word(text, |word| {
            words += 1;
            let known = self.by_word.get_index_of(word);
            let at = known.unwrap_or_else(|| self.by_word.insert_full(word.into(), Vec::new()).0);
            match self.by_word[at].last_mut() {
                Some([last, count]) if *last == number => *count = count.saturating_add(1),
                _ => {
                    self.by_word[at].push([number, 1]);
                    self.held += 1;
                }
            }
        });
        words
    }

    /// How many pairs of a word and a text there are.
    pub fn held(&self) -> usize {
        self.held
    }

    /// The words, spread over `count` buckets by their `hash`.
    pub fn buckets(&self, count: u32, hash: impl Fn(&[u8]) -> u32) -> Vec<Bucket<'_>> {
        let mut buckets: Vec<_> = (0..count).map(|_| Bucket(Vec::new())).collect();
        for (word, pairs) in &self.by_word {
            let bucket = &mut buckets[(hash(word) % count) as usize];
            bucket.0.push((word, pairs));
        }
        buckets
    }
}

/// It is stored as a map from each word's bytes to its pairs, as little-endian bytes.
pub struct Bucket<'a>(Vec<(&'a [u8], &'a [[u32; 2]])>);

impl Serialize for Bucket<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(word, pairs)| {
            let numbers = pairs.as_flattened().iter();
            let stored: Vec<u8> = numbers.flat_map(|number| number.to_le_bytes()).collect();
            let word = serde_bytes::Bytes::new(word);
            (word, serde_bytes::ByteBuf::from(stored))
        }))
    }
}
