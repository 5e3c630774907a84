//! Undoes escapes in a piece cut from anywhere, of JSON nested in strings to any depth.

use crate::json::text::code_unit;

const ESCAPE: u8 = 0x1b;

/// Appends the text that `raw` stands for, without colour codes. A run of backslashes counts as
/// one, since each level of nesting only doubles it.
pub fn decode(mut raw: &[u8], text: &mut Vec<u8>) {
    while let Some(at) = memchr::memchr2(b'\\', ESCAPE, raw) {
        text.extend_from_slice(&raw[..at]);
        let backslashes = raw[at..].iter().take_while(|&&byte| byte == b'\\').count();
        raw = &raw[at + backslashes.saturating_sub(1)..];
        let (byte, length) = match raw {
            [ESCAPE, ..] => (ESCAPE, 1),
            // The line goes on, as in a shell.
            [_, b'n', ..] if backslashes % 4 == 3 => (b' ', 2),
            [_, b'n', ..] => (b'\n', 2),
            [_, b'r', ..] => (b'\r', 2),
            [_, b't', ..] => (b'\t', 2),
            [_, itself @ (b'"' | b'\'' | b'/'), ..] => (*itself, 2),
            // No rule tells one character outside ASCII from another.
            _ => code_unit(raw).map_or((b'\\', 1), |unit| (unit.min(0xff) as u8, 6)),
        };
        raw = &raw[length..];
        match colour_code(raw).filter(|_| byte == ESCAPE) {
            Some(length) => raw = &raw[length..],
            None => text.push(byte),
        }
    }
    text.extend_from_slice(raw);
}

/// The length of what follows the escape character in a colour code.
fn colour_code(rest: &[u8]) -> Option<usize> {
    let numbers = rest.strip_prefix(b"[")?;
    let count = numbers
        .iter()
        .position(|byte| !matches!(byte, b'0'..=b'9' | b';'))?;
    matches!(numbers[count], b'm' | b'K').then_some(count + 2)
}

/// Appends `raw` with spaces in place of escapes that part words, so that every place stays.
pub fn blank_escapes(raw: &[u8], text: &mut Vec<u8>) {
    let start = text.len();
    text.extend_from_slice(raw);
    for at in memchr::memchr_iter(b'\\', raw) {
        let length = match raw.get(at + 1) {
            Some(b'n' | b'r' | b't') => 2,
            Some(b'"' | b'\'' | b'\\') => 1,
            _ => 0,
        };
        text[start + at..][..length].fill(b' ');
    }
}
