//! The size of a picture, read from the start of its base64 text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

/// A JPEG can keep its size behind much metadata, while the other formats have it at the start.
const CHARACTERS_TRIED: [usize; 4] = [64, 4 << 10, 128 << 10, 2 << 20];

/// Width and height. `text` may be raw JSON, and may go on past the end of the base64.
pub fn dimensions(text: &[u8]) -> Option<(usize, usize)> {
    for wanted in CHARACTERS_TRIED {
        let start = &text[..text.len().min(wanted)];
        let end = memchr::memchr(b'"', start).unwrap_or(start.len());
        let is_digit = |byte: &u8| !matches!(byte, b'\\' | b'=');
        let digits: Vec<u8> = start[..end].iter().copied().filter(is_digit).collect();
        let bytes = STANDARD_NO_PAD
            .decode(&digits[..digits.len() / 4 * 4])
            .ok()?;
        if bytes.starts_with(b"\x89PNG") && bytes.get(12..16) != Some(b"IHDR") {
            return None;
        }
        match imagesize::blob_size(&bytes) {
            Ok(size) => return Some((size.width, size.height)),
            Err(_) if end == wanted && bytes.starts_with(b"\xff\xd8") => {}
            Err(_) => break,
        }
    }
    None
}
