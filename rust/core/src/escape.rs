//! Untrusted text as HTML, in one pass: most of a conversation's page goes through here.

const REPLACEMENT: &str = "\u{fffd}";

/// The bytes at which something may have to change.
const SPECIAL: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = matches!(
            byte as u8,
            0..=8 | 0x0b..=0x1f | 0x7f | b'&' | b'<' | b'>' | b'"' | b'\'' | 0xc2 | 0xe2
        );
        byte += 1;
    }
    table
};

/// Fit for an element or a quoted attribute. Terminal colour codes are dropped, CRLF becomes LF,
/// and other control characters and bidirectional overrides become U+FFFD.
pub fn escape(text: &str) -> String {
    let bytes = text.as_bytes();
    let mut html = String::with_capacity(bytes.len() + bytes.len() / 4);
    let (mut copied, mut at) = (0, 0);
    while let Some(skipped) = bytes[at..].iter().position(|&b| SPECIAL[usize::from(b)]) {
        at += skipped;
        let (length, replacement) = match bytes[at..] {
            [b'&', ..] => (1, "&amp;"),
            [b'<', ..] => (1, "&lt;"),
            [b'>', ..] => (1, "&gt;"),
            [b'"', ..] => (1, "&#34;"),
            [b'\'', ..] => (1, "&#39;"),
            [b'\r', b'\n', ..] => (1, ""),
            [0x1b, b'[', ref rest @ ..] => {
                colour_length(rest).map_or((1, REPLACEMENT), |n| (n, ""))
            }
            [0xc2, 0x80..=0x9f, ..] => (2, REPLACEMENT),
            [0xe2, 0x80, 0xaa..=0xae, ..] | [0xe2, 0x81, 0xa6..=0xa9, ..] => (3, REPLACEMENT),
            [0xc2 | 0xe2, ..] => {
                at += 1;
                continue;
            }
            _ => (1, REPLACEMENT),
        };
        html.push_str(&text[copied..at]);
        html.push_str(replacement);
        at += length;
        copied = at;
    }
    html.push_str(&text[copied..]);
    html
}

/// Of a whole colour code, given what follows its `ESC [`.
fn colour_length(rest: &[u8]) -> Option<usize> {
    let end = rest.iter().position(|b| !matches!(b, b'0'..=b'9' | b';'))?;
    matches!(rest[end], b'm' | b'K').then_some(end + 3)
}
