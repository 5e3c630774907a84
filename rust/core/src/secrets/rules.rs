//! The rule set: that of betterleaks, then our own. A regex is compiled when first needed.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};

use super::keywords::Keywords;
use super::own_rules;

/// What a rule's match is, which decides how it is sought and judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Made by a machine, and so random.
    Token,
    PrivateKey,
    /// Chosen by a person, and in a place where nothing but a password stands.
    Login,
    /// Chosen by a person, or else a piece of source code.
    Password,
    /// Too often harmless to be reported. It is only masked.
    Suspicious,
}

pub struct Rule {
    pub id: &'static str,
    pub nature: Nature,
    pub pattern: &'static str,
    /// One of them is in every match, or just before it.
    pub keywords: Vec<&'static str>,
    /// The secret is the first unnamed group from this one on that took part, or else the match.
    group: usize,
    regex: OnceLock<Regex>,
}

pub struct Match {
    pub secret: Range<usize>,
    /// The group `name`: what the text calls the secret.
    pub name: Option<Range<usize>>,
}

impl Rule {
    pub fn new(
        id: &'static str,
        nature: Nature,
        keywords: &[&'static str],
        pattern: &'static str,
    ) -> Self {
        Self {
            id,
            nature,
            pattern,
            keywords: keywords.to_vec(),
            group: 0,
            regex: OnceLock::new(),
        }
    }

    /// The columns are id, group, regex and keywords. A group of `-` means the whole match.
    fn imported(row: &'static str) -> Self {
        let cells: Vec<&str> = row.split('\t').collect();
        let keywords: Vec<&str> = cells[3..].iter().map(|k| as_spelt(k, cells[2])).collect();
        Self {
            group: cells[1].parse().unwrap_or(usize::MAX),
            ..Self::new(cells[0], Nature::Token, &keywords, cells[2])
        }
    }

    pub fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| {
            let compiled = RegexBuilder::new(self.pattern).unicode(false).build();
            compiled.expect("a test compiles every rule")
        })
    }

    pub fn matches<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Match> + 'a {
        let regex = self.regex();
        // Asking first spares nearly all texts the making of room for groups.
        let all = regex.is_match(text).then(|| regex.captures_iter(text));
        all.into_iter().flatten().map(move |groups| {
            let names = regex.capture_names().enumerate().skip(self.group.max(1));
            let mut unnamed = names.filter(|(_, name)| name.is_none());
            let secret = unnamed.find_map(|(number, _)| groups.get(number));
            Match {
                secret: secret.unwrap_or(groups.get_match()).range(),
                name: groups.name("name").map(|name| name.range()),
            }
        })
    }
}

/// The set's keywords are in lower case, and some, such as `a3-`, are then in many a UUID.
fn as_spelt(keyword: &'static str, pattern: &'static str) -> &'static str {
    let strict = pattern.split("(?i").next().unwrap_or_default();
    let place = strict.to_ascii_lowercase().find(keyword);
    place.map_or(keyword, |at| &strict[at..at + keyword.len()])
}

pub struct RuleSet {
    /// Of two rules that match the same text, the earlier says more about it.
    pub rules: Vec<Rule>,
    pub first_own: usize,
    /// Those of the rules that are reported.
    pub keywords: Keywords,
}

pub static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
    let rows = include_str!("betterleaks.tsv").lines();
    let rows = rows.filter(|row| !row.starts_with('#'));
    let mut rules: Vec<Rule> = rows.map(Rule::imported).collect();
    let first_own = rules.len();
    rules.extend(own_rules::all());
    let reported = rules.iter().enumerate();
    let reported = reported.filter(|(_, rule)| rule.nature != Nature::Suspicious);
    let keywords = reported.flat_map(|(at, rule)| rule.keywords.iter().map(move |&k| (k, at)));
    RuleSet {
        keywords: Keywords::new(keywords),
        rules,
        first_own,
    }
});
