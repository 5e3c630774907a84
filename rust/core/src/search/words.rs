//! Finds long unbroken words, which may be keys, without looking at most bytes of a text.

use std::ops::Range;

static IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric()
            || matches!(byte, b'_' | b'.' | b'/' | b'+' | b'=' | b'~' | b'-');
        byte += 1;
    }
    table
};

/// The first run of `[\w./+=~-]` that is `with_digit` long and has a digit, or is `without` long.
/// It is counted in characters.
pub fn long_word(text: &str, with_digit: usize, without: usize) -> Option<Range<usize>> {
    let (bytes, shortest) = (text.as_bytes(), with_digit.min(without).max(1));
    let is_break = |byte: &u8| !IN_WORD[usize::from(*byte)];
    let mut start = 0;
    while let Some(window) = bytes.get(start..start + shortest) {
        if let Some(last_break) = window.iter().rposition(is_break) {
            start += last_break + 1;
            continue;
        }
        let word = bytes[start..].split(is_break).next()?;
        if word.len() >= without || word.iter().any(u8::is_ascii_digit) {
            let first = text[..start].chars().count();
            return Some(first..first + word.len());
        }
        start += word.len();
    }
    None
}

#[cfg(test)]
mod tests {
    use super::long_word;

    #[test]
    fn needs_a_digit_or_more_length() {
        assert_eq!(long_word("é abcd a1b a1-b", 4, 6), Some(11..15));
        assert_eq!(long_word("abcde abcdef", 4, 6), Some(6..12));
        assert_eq!(long_word("a1b éé1 abcde", 4, 6), None);
    }
}
