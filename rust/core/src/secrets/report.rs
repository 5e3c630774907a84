//! Collects the distinct credentials of one source. No secret's text leaves this module.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use indexmap::IndexMap;
use regex::bytes::Regex;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::decoding::decode;
use super::judging::{is_amid_base64, is_credential};
use super::masking::{Masking, masked};
use super::matching::{self, Piece};
use super::rules::{Match, Nature, RULES, Rule};
use crate::vector::Level;

/// How far from a secret its record's time is sought: on its own line, and then on any.
const TIME_REACH: (usize, usize) = (64 << 10, 4 << 10);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The secret's SHA-256. A weak password could be guessed from it, so it is not for showing.
    pub digest: String,
    pub rule: &'static str,
    /// Of the rules that find one secret, the lowest says most about it.
    pub rank: usize,
    pub masked: String,
    pub name: Option<String>,
    /// As written, beside its first and its last appearance.
    pub first_time: Option<String>,
    pub last_time: Option<String>,
}

pub struct Report<'a> {
    level: Level,
    /// Its first group is a record's time.
    time: &'a Regex,
    findings: IndexMap<String, Finding>,
}

impl<'a> Report<'a> {
    pub fn new(level: Level, time: &'a Regex) -> Self {
        let findings = IndexMap::new();
        Self {
            level,
            time,
            findings,
        }
    }

    pub fn into_findings(self) -> Vec<Finding> {
        self.findings.into_values().collect()
    }

    pub fn read(&mut self, raw: Piece) {
        let mut text = Vec::new();
        for window in matching::windows(raw.bytes, self.level) {
            let Piece { bytes, is_cut } = raw.part(window.clone());
            text.clear();
            decode(bytes, &mut text);
            let bytes = &text;
            let found = credentials(Piece { bytes, is_cut });
            // Decoding keeps the lines of JSON Lines apart only in the raw bytes.
            let mut from = window.start;
            for (rank, found) in found {
                let secret = &text[found.secret.clone()];
                let start = &secret[..secret.len().min(12)];
                from += memchr::memmem::find(&raw.bytes[from..window.end], start).unwrap_or(0);
                let time = self.time_near(raw.bytes, from);
                self.add(rank, secret, found.name.map(|name| &text[name]), time);
            }
        }
    }

    fn add(&mut self, rank: usize, secret: &[u8], name: Option<&[u8]>, time: Option<String>) {
        let rule = &RULES.rules[rank];
        let digest = hex::encode(Sha256::digest(identity(rule, secret)));
        let described = |first_time| Finding {
            digest: digest.clone(),
            rule: rule.id,
            rank,
            masked: outline(rule, secret),
            name: name.and_then(harmless_name),
            first_time,
            last_time: None,
        };
        let entry = self.findings.entry(digest.clone());
        let finding = entry.or_insert_with(|| described(None));
        if rank < finding.rank {
            *finding = described(finding.first_time.take());
        }
        if time.is_some() {
            finding.first_time = finding.first_time.take().or(time.clone());
            finding.last_time = time;
        }
    }

    fn time_near(&self, raw: &[u8], at: usize) -> Option<String> {
        let around = |reach| at.saturating_sub(reach)..raw.len().min(at + reach);
        let Range { start, end } = around(TIME_REACH.0);
        let line = memchr::memrchr(b'\n', &raw[start..at]).map_or(start, |feed| start + feed)
            ..memchr::memchr(b'\n', &raw[at..end]).map_or(end, |feed| at + feed);
        [line, around(TIME_REACH.1)].into_iter().find_map(|range| {
            let times = self.time.captures_iter(&raw[range.clone()]);
            let times = times.filter_map(|groups| groups.get(1));
            let nearest = times.min_by_key(|time| at.abs_diff(range.start + time.start()))?;
            Some(String::from_utf8_lossy(nearest.as_bytes()).into_owned())
        })
    }
}

/// In order of place, with their rules' ranks. Where matches overlap, a vendor's rule wins over
/// ours, and among vendors' the longest match.
pub fn credentials(text: Piece) -> Vec<(usize, Match)> {
    let mut all = Vec::new();
    matching::matches(text, |rank, rule, found| {
        let name = &text.bytes[found.name.clone().unwrap_or_default()];
        if is_credential(rule, &text.bytes[found.secret.clone()], name)
            && !is_amid_base64(text.bytes, found.secret.clone())
        {
            all.push((rank, found));
        }
    });
    let precedence = |rank: usize| (rank + 1).saturating_sub(RULES.first_own);
    all.sort_by_key(|(rank, found)| (precedence(*rank), Reverse(found.secret.len())));
    let mut kept: BTreeMap<usize, (usize, Match)> = BTreeMap::new();
    for (rank, found) in all {
        let before = kept.range(..found.secret.end).next_back();
        if before.is_none_or(|(_, (_, other))| other.secret.end <= found.secret.start) {
            kept.insert(found.secret.start, (rank, found));
        }
    }
    kept.into_values().collect()
}

/// A private key is the same however its lines are broken, quoted or numbered.
fn identity<'a>(rule: &Rule, secret: &'a [u8]) -> Cow<'a, [u8]> {
    if rule.nature != Nature::PrivateKey {
        return Cow::Borrowed(secret);
    }
    let lines = secret.split(|byte| !byte.is_ascii_alphanumeric() && !b"+/".contains(byte));
    let lines = lines.filter(|line| line.len() >= 40);
    lines.flatten().copied().take(128).collect()
}

/// Enough to tell a token from its owner's others, and at most a quarter of it.
fn outline(rule: &Rule, secret: &[u8]) -> String {
    let (head, tail) = match (rule.nature, secret.len()) {
        (Nature::Token, 32..) => (4, 4),
        (Nature::Token, 20..) => (0, 4),
        _ => (0, 0),
    };
    let (head, tail) = (&secret[..head], &secret[secret.len() - tail..]);
    format!("{}****{}", head.escape_ascii(), tail.escape_ascii())
}

fn harmless_name(name: &[u8]) -> Option<String> {
    let is_harmless = !name.is_empty() && masked(name, Masking::Known, Level::best()).is_none();
    is_harmless.then(|| name.escape_ascii().to_string())
}
