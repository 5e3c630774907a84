//! Tells a credential from a placeholder, a documented example or a name in source code.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::rules::{Nature, Rule};

/// The length of the stretch by which the sieve knows a word that may be random.
pub const CORE: usize = 16;
pub const FEWEST_SWITCHES: usize = 4;

fn caseless(pattern: &str) -> Regex {
    let mut builder = RegexBuilder::new(pattern);
    let built = builder.unicode(false).case_insensitive(true).build();
    built.expect("the pattern is fixed")
}

/// The last line has pieces of the keys in the manuals of jwt.io, Stripe, GitHub, Azurite and
/// Supabase.
static MADE_UP_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    caseless(concat!(
        "example|sample|dummy|placeholder|redacted|changeme|xxxxxx|00000000|12345678|abcdefgh",
        "|deadbeef|a1b2c3d4|(?:^|[_-])(?:your|fake|mock)[_-]",
        "|eyJzdWIiOiIxMjM0NTY3ODkw|4eC39HqLyjWD|16C7e42F292c|Eby8vdM02xNO|c3VwYWJhc2UtZGVtby",
    ))
});

static MADE_UP_PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    caseless(concat!(
        r"^(?:[$%<\[{(*.,:/~#]|\d+$)|\$[{(]|\{\{|\*\*\*|\.\.\.|\xe2\x80[\xa2\xa6]|xxx|12345",
        "|p[a@]ss|pwd|s[e3]cr[e3]t|token|example|sample|dummy|placeholder|redacted|change.?(?:me|it)",
        "|your|test|fake|mock|wrong|invalid|hunter2$|api.?key|x-oauth-basic",
        r"|^(?:postgres|mysql|mongo|redis|rabbitmq|minioadmin|admin|root|guest|user|foo|bar|abc)\d*$",
    ))
});

/// The name under which a service hands out what is random but opens nothing.
static HARMLESS_NAME: LazyLock<Regex> = LazyLock::new(|| {
    caseless("next|page|pagination|continuation|cursor|sync|csrf|xsrf|cancel|idempotency|public")
});

pub fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'+' | b'~' | b'-' | b'.' | b'/')
}

/// Whether some `CORE` bytes in a row have a digit or two close capitals, or are all small letters.
fn has_core(word: &[u8]) -> bool {
    let is_upper = |at: usize| word.get(at).is_some_and(u8::is_ascii_uppercase);
    let is_odd = |at| is_upper(at) && (is_upper(at + 1) || is_upper(at + 2));
    word.len() >= CORE
        && (word.iter().any(u8::is_ascii_digit)
            || (0..word.len()).any(is_odd)
            || longest(word, u8::is_ascii_lowercase) >= CORE)
}

fn longest(word: &[u8], belongs: fn(&u8) -> bool) -> usize {
    let stretches = word.split(|byte| !belongs(byte));
    stretches.map(<[u8]>::len).max().unwrap_or(0)
}

/// How often a letter and a digit, or a small letter and a capital, stand side by side.
fn switches(word: &[u8]) -> usize {
    let is_switch = |pair: &&[u8]| match (pair[0], pair[1]) {
        (b'0'..=b'9', other) | (other, b'0'..=b'9') => other.is_ascii_alphabetic(),
        (first, second) => first.is_ascii_lowercase() && second.is_ascii_uppercase(),
    };
    word.windows(2).filter(is_switch).count()
}

/// True of any word that holds one of which it is true. The sieve relies on that.
fn is_irregular(word: &[u8]) -> bool {
    switches(word) >= FEWEST_SWITCHES
        || longest(word, |byte| matches!(byte, b'0'..=b'9' | b'A'..=b'Z')) >= CORE
        || longest(word, |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'z')) >= CORE
}

/// Whether it reads as `camelCaseWords`.
fn is_wordy(word: &[u8]) -> bool {
    let stretches = word.split(|byte| !byte.is_ascii_lowercase());
    let in_words: usize = stretches.map(<[u8]>::len).filter(|&n| n >= 4).sum();
    word.iter().any(u8::is_ascii_uppercase) && in_words * 5 > word.len() * 3
}

/// Whether a token has a part that a machine made up.
pub fn is_random(rule: &Rule, secret: &[u8]) -> bool {
    let starts_it = |keyword: &&str| {
        let start = secret.get(..keyword.len());
        start.is_some_and(|start| start.eq_ignore_ascii_case(keyword.as_bytes()))
    };
    // With no prefix to vouch for it, it is more likely to be a name or a path.
    let is_vouched_for = rule.nature == Nature::PrivateKey || rule.keywords.iter().any(starts_it);
    let is_mixed =
        |word: &[u8]| word.iter().any(u8::is_ascii_digit) && switches(word) * 7 >= word.len();
    let mut words = secret.split(|&byte| !is_token_byte(byte));
    words.any(|word| {
        has_core(word)
            && is_irregular(word)
            && !is_wordy(word)
            && (is_vouched_for || is_mixed(word))
    })
}

/// Whether a match is a chance piece of base64, such as the signature of a thought.
pub fn is_amid_base64(text: &[u8], secret: Range<usize>) -> bool {
    const NEAR: usize = 48;
    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/');
    let before = text[..secret.start].iter().rev().take(NEAR);
    let after = text[secret.end..].iter().take(NEAR);
    let (before, after) = (before.take_while(is_base64), after.take_while(is_base64));
    let (start, end) = (secret.start - before.count(), secret.end + after.count());
    let around = [&text[start..secret.start], &text[secret.end..end]].concat();
    // The path of an address has words and ids, but few of its letters are capitals.
    let capitals = around.iter().filter(|b| b.is_ascii_uppercase()).count();
    text[secret].iter().all(|byte| is_base64(&byte))
        && around.len() >= 2 * CORE
        && capitals * 5 >= around.len()
        && switches(&around) * 7 >= around.len()
}

fn variety(secret: &[u8]) -> u32 {
    let seen = secret
        .iter()
        .fold(0_u128, |seen, byte| seen | 1 << (byte & 127));
    seen.count_ones()
}

/// Whether a match is worth a person's time.
pub fn is_credential(rule: &Rule, secret: &[u8], name: &[u8]) -> bool {
    let is_chosen = || variety(secret) >= 4 && !MADE_UP_PASSWORD.is_match(secret);
    match rule.nature {
        Nature::Token | Nature::PrivateKey => {
            is_random(rule, secret)
                && variety(secret) >= 8
                && !MADE_UP_TOKEN.is_match(secret)
                && !HARMLESS_NAME.is_match(name)
        }
        Nature::Login => secret.len() >= 5 && is_chosen(),
        Nature::Password => {
            let is_code = secret
                .iter()
                .all(|&b| b.is_ascii_lowercase() || b"0123456789_.".contains(&b))
                && secret.iter().any(|byte| b"_.".contains(byte));
            let is_unwordlike = |byte: &u8| byte.is_ascii_digit() || b"!@#$%^".contains(byte);
            !is_code && secret.iter().any(is_unwordlike) && is_chosen()
        }
        Nature::Suspicious => false,
    }
}
