//! The text inside JSON strings.

use std::borrow::Cow;
use std::string::FromUtf8Error;
use std::sync::LazyLock;

use memchr::memmem::Finder;

pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// The longest that one character can be spelled: a surrogate pair of escapes.
pub const MAX_CHARACTER_BYTES: usize = 12;

/// Whether JSON writers have no reason to escape anything in `text`.
pub fn is_plain(text: &str) -> bool {
    text.bytes()
        .all(|byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\')
}

/// What lies between the quotes, if `token` is a string.
#[inline(always)]
pub fn inside_quotes(token: &[u8]) -> Option<&[u8]> {
    match token {
        [b'"', inside @ .., _] => Some(inside),
        _ => None,
    }
}

/// Whether the raw string `raw` says `plain`, for which [`is_plain`] holds. Escapes need decoding
/// only if the walker saw plain text `respelled` as one.
#[inline(always)]
pub fn equals(raw: &[u8], plain: &str, respelled: bool) -> bool {
    raw == plain.as_bytes()
        || respelled && raw.len() <= plain.len() * MAX_CHARACTER_BYTES && unescape(raw) == plain
}

/// Like [`equals`], for a prefix.
pub fn starts_with(raw: &[u8], plain: &str, respelled: bool) -> bool {
    raw.starts_with(plain.as_bytes()) || respelled && prefix(raw, plain.len()) == plain
}

/// The first `characters` of a raw string, decoded.
pub fn prefix(raw: &[u8], characters: usize) -> String {
    let enough = characters.saturating_mul(MAX_CHARACTER_BYTES);
    let mut text = unescape(&raw[..raw.len().min(enough)]).into_owned();
    if text.len() > characters
        && let Some((end, _)) = text.char_indices().nth(characters)
    {
        text.truncate(end);
    }
    text
}

/// Decodes what lies between a string's quotes. Whatever is not a character becomes U+FFFD.
pub fn unescape(mut raw: &[u8]) -> Cow<'_, str> {
    let mut decoded = Vec::new();
    while let Some(at) = memchr::memchr(b'\\', raw) {
        let (character, length) = escape(&raw[at..]);
        decoded.reserve(raw.len());
        decoded.extend_from_slice(&raw[..at]);
        let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
        decoded.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        raw = &raw[at + length..];
    }
    if decoded.is_empty() {
        return str::from_utf8(raw).map_or_else(|_| String::from_utf8_lossy(raw), Cow::Borrowed);
    }
    decoded.extend_from_slice(raw);
    let lossy = |error: FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into_owned();
    Cow::Owned(String::from_utf8(decoded).unwrap_or_else(lossy))
}

/// Appends `json` to `out` in a form that strict parsers take: each lone surrogate escape and
/// each invalid UTF-8 sequence becomes U+FFFD.
pub fn append_repaired(json: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    match simdutf8::basic::from_utf8(json) {
        Ok(_) => out.extend_from_slice(json),
        Err(_) => out.extend_from_slice(String::from_utf8_lossy(json).as_bytes()),
    }
    let mut from = start;
    while let Some(at) = next_lone_surrogate(out, from) {
        from = at + 6;
        out[at..from].copy_from_slice(b"\\ufffd");
    }
}

/// Whether `json` has an escape for one half of a surrogate pair, without the other.
pub fn has_lone_surrogate(json: &[u8]) -> bool {
    next_lone_surrogate(json, 0).is_some()
}

fn next_lone_surrogate(json: &[u8], mut from: usize) -> Option<usize> {
    static UNICODE_ESCAPE: LazyLock<Finder> = LazyLock::new(|| Finder::new("\\u"));
    while let Some(found) = UNICODE_ESCAPE.find(&json[from..]) {
        let at = from + found;
        let backslashes = json[from..at].iter().rev().take_while(|&&b| b == b'\\');
        from = match escape(&json[at..]) {
            _ if backslashes.count() % 2 == 1 => at + 2,
            (None, 6) => return Some(at),
            (_, length) => at + length,
        };
    }
    None
}

/// The character and the length of the escape with which `raw` starts.
fn escape(raw: &[u8]) -> (Option<char>, usize) {
    let simple = match raw.get(1) {
        None => return (None, 1),
        Some(b'u') => return unicode_escape(raw),
        Some(b'n') => '\n',
        Some(b't') => '\t',
        Some(b'r') => '\r',
        Some(b'b') => '\u{8}',
        Some(b'f') => '\u{c}',
        Some(&other) => char::from(other),
    };
    (Some(simple), 2)
}

/// The value of the `\uXXXX` with which `raw` starts.
#[inline]
pub fn code_unit(raw: &[u8]) -> Option<u16> {
    let digits = raw.get(..6)?.strip_prefix(b"\\u")?;
    digits.iter().try_fold(0, |unit, &digit| {
        Some(unit << 4 | char::from(digit).to_digit(16)? as u16)
    })
}

fn unicode_escape(raw: &[u8]) -> (Option<char>, usize) {
    let Some(first) = code_unit(raw) else {
        return (None, 2);
    };
    let units = [first].into_iter().chain(code_unit(&raw[6..]));
    match char::decode_utf16(units).next() {
        Some(Ok(character)) => (Some(character), character.len_utf16() * 6),
        _ => (None, 6),
    }
}
