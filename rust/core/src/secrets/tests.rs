//! Secrets here are made at run time, from the rules' own regexes.

use std::collections::BTreeSet;

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};
use sha2::{Digest, Sha256};

use super::decoding::decode;
use super::matching::Piece;
use super::report::credentials;
use super::rules::{Nature, RULES, Rule};
use super::{Masking, Search, masked};
use crate::pool::{self, Progress};
use crate::tuning::Tuning;
use crate::vector::Level;

const TIME: &str = r#""at":(\d+)"#;
const FILLERS: [&str; 8] = [
    "let total = rows.iter().sum();\n",
    "\"5b1f0c52-7d3e-4a86-9c41-2e8a6f0d7b13\" ",
    "\tif err != nil {\r\n",
    "性能 é ",
    "C:\\Users\\ada ",
    "\x1b[31mFAILED\x1b[0m ",
    " ",
    "\n",
];

/// Appends a text that `tree` matches, but for its assertions.
fn sample(tree: &Hir, rng: &mut Rng, text: &mut Vec<u8>) {
    match tree.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => text.extend(&literal.0),
        HirKind::Class(class) => {
            let class = match class {
                Class::Bytes(class) => class.clone(),
                Class::Unicode(class) => class.to_byte_class().unwrap(),
            };
            let all = class.iter().flat_map(|range| range.start()..=range.end());
            let usual =
                all.filter(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t') && *byte != b'\\');
            text.extend(rng.choice(usual.collect::<Vec<u8>>()));
        }
        HirKind::Repetition(repeated) => {
            let most = repeated.max.unwrap_or(u32::MAX).min(repeated.min + 24);
            (0..rng.u32(repeated.min..=most)).for_each(|_| sample(&repeated.sub, rng, text));
        }
        HirKind::Capture(group) => sample(&group.sub, rng, text),
        HirKind::Concat(parts) => parts.iter().for_each(|part| sample(part, rng, text)),
        HirKind::Alternation(choices) => sample(rng.choice(choices).unwrap(), rng, text),
    }
}

fn matching_text(rule: &Rule, rng: &mut Rng) -> String {
    let mut parser = regex_syntax::ParserBuilder::new();
    let tree = parser
        .unicode(false)
        .utf8(false)
        .build()
        .parse(rule.pattern);
    let (tree, mut text) = (tree.unwrap(), Vec::new());
    while !rule.regex().is_match(&text) {
        text.clear();
        sample(&tree, rng, &mut text);
    }
    String::from_utf8(text).unwrap()
}

fn has_keyword_of(rule: &Rule, text: &str) -> bool {
    let is_there = |keyword: &&str| text.to_lowercase().contains(&keyword.to_lowercase());
    rule.keywords.iter().any(is_there)
}

/// A match, with a keyword before it if it has none of its own.
fn leak(rule: &Rule, rng: &mut Rng) -> String {
    let text = matching_text(rule, rng);
    match has_keyword_of(rule, &text) {
        true => text,
        false => format!("{} {text}", rule.keywords[0]),
    }
}

fn filler(rng: &mut Rng) -> String {
    (0..rng.usize(..40))
        .map(|_| rng.choice(FILLERS).unwrap())
        .collect()
}

/// As JSON nested `depth` deep, by writers that escape more or less than they must.
fn written(mut text: String, depth: usize, rng: &mut Rng) -> String {
    for _ in 0..depth {
        text = serde_json::json!({"text": text}).to_string();
        match rng.u8(..6) {
            0 => text = text.replace('/', "\\/"),
            1 => text = text.replace('=', "\\u003d").replace('+', "\\u002B"),
            _ => {}
        }
    }
    text
}

/// What the rules find when they are shown everything.
fn unsieved(raw: &[u8]) -> BTreeSet<(&'static str, Option<String>)> {
    let mut text = Vec::new();
    decode(raw, &mut text);
    let found = credentials(Piece::whole(&text)).into_iter();
    let described = found.map(|(rank, found)| {
        let (rule, secret) = (&RULES.rules[rank], &text[found.secret]);
        let is_literal = rule.nature != Nature::PrivateKey;
        (
            rule.id,
            is_literal.then(|| hex::encode(Sha256::digest(secret))),
        )
    });
    described.collect()
}

fn reported() -> impl Iterator<Item = &'static Rule> {
    RULES
        .rules
        .iter()
        .filter(|rule| rule.nature != Nature::Suspicious)
}

#[test]
fn every_rule_compiles_and_has_a_keyword() {
    assert!(RULES.first_own > 350);
    for rule in &RULES.rules {
        assert!(!rule.regex().is_match(b""), "{}", rule.id);
        assert!(!rule.keywords.is_empty(), "{}", rule.id);
    }
}

/// A text with no keyword is never shown to the rule, and passes a bundle's last check.
#[test]
fn every_match_of_our_own_rules_has_a_keyword() {
    let mut rng = Rng::with_seed(4);
    for rule in &RULES.rules[RULES.first_own..] {
        for _ in 0..100 {
            let text = matching_text(rule, &mut rng);
            assert!(has_keyword_of(rule, &text), "{}: {text}", rule.id);
        }
    }
}

#[test]
fn the_sieve_loses_nothing_that_the_rules_find() {
    let mut rng = Rng::with_seed(1);
    let searches = Level::available().into_iter().map(|level| {
        let tuning = Tuning {
            level,
            ..Tuning::default()
        };
        Search::new(TIME, u64::MAX, tuning).unwrap()
    });
    let (searches, mut buffer): (Vec<_>, _) = (searches.collect(), Vec::new());
    let (mut lost, mut never_found) = (Vec::new(), Vec::new());
    for rule in reported() {
        let mut was_found = false;
        for round in 0..40 {
            let text = [filler(&mut rng), leak(rule, &mut rng), filler(&mut rng)].join("\n");
            let raw = written(text, round % 3, &mut rng);
            let search = &searches[round / 3 % searches.len()]; // Each meets every depth.
            let outcome = search.stream(raw.as_bytes(), false, &mut buffer, &Progress::default());
            for (id, digest) in unsieved(raw.as_bytes()) {
                was_found = true;
                let mut findings = outcome.findings.iter();
                if !findings.any(|f| digest.as_ref().map_or(f.rule == id, |d| *d == f.digest)) {
                    lost.push(format!("{id} in {raw}"));
                }
            }
        }
        never_found.extend((!was_found).then_some(rule.id));
    }
    assert!(lost.is_empty(), "{}", lost.join("\n\n"));
    assert_eq!(never_found, [""; 0]);
}

#[test]
fn whatever_is_reported_is_masked() {
    let mut rng = Rng::with_seed(2);
    for rule in reported().flat_map(|rule| [rule; 8]) {
        let text = [filler(&mut rng), leak(rule, &mut rng), filler(&mut rng)].join("\n");
        let text = text.replace('\x1b', "");
        let result = masked(text.as_bytes(), Masking::Known, Level::best());
        let result = String::from_utf8(result.unwrap_or(text.clone().into())).unwrap();
        for (_, found) in credentials(Piece::whole(text.as_bytes())) {
            assert!(!result.contains(&text[found.secret]), "{}: {text}", rule.id);
        }
    }
}

#[test]
fn how_a_file_is_cut_up_changes_nothing() {
    let mut rng = Rng::with_seed(3);
    let rules: Vec<&Rule> = reported()
        .filter(|rule| rule.id.starts_with("git"))
        .collect();
    let mut line = |_| {
        let leak = leak(rng.choice(&rules).unwrap(), &mut rng);
        written(
            [filler(&mut rng), leak, filler(&mut rng)].join("\n"),
            1,
            &mut rng,
        ) + "\n"
    };
    let raw: String = (0..400).map(&mut line).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), &raw).unwrap();
    file.as_file().set_modified(std::time::UNIX_EPOCH).unwrap(); // Idle, so that it can be mapped.
    let expected: BTreeSet<_> = unsieved(raw.as_bytes())
        .into_iter()
        .filter_map(|(_, digest)| digest)
        .collect();
    assert!(expected.len() > 300);
    for (read_bytes, map_from_bytes) in [(1 << 20, u64::MAX), (777, u64::MAX), (777, 0)] {
        let tuning = Tuning {
            read_bytes,
            map_from_bytes,
            window_bytes: 5000,
            smallest_part_bytes: 10_000,
            ..Tuning::default()
        };
        let search = Search::new(TIME, u64::MAX, tuning).unwrap();
        let work = |progress: &Progress| search.files(&[file.path()], progress);
        let outcomes = pool::run::<_, std::io::Error>(2, work, |_| Ok(())).unwrap();
        let findings = outcomes
            .into_iter()
            .flat_map(|(_, outcome)| outcome.findings);
        let found: BTreeSet<_> = findings.map(|f| f.digest).collect();
        assert_eq!(
            found.symmetric_difference(&expected).count(),
            0,
            "{tuning:?}"
        );
    }
}
