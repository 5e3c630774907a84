//! What must hold for any bytes. Each module's `check` panics if it does not.

pub mod framing;
pub mod salvage;
pub mod store;
pub mod walker;

#[cfg(test)]
mod quick;
#[allow(dead_code)] // The scanner's own tests use the rest.
#[path = "../../core/tests/scanner/support.rs"]
mod support;

use serde::de::IgnoredAny;

/// The first four bytes of an input choose how the rest is read.
fn split_choices(input: &[u8]) -> ([usize; 4], &[u8]) {
    let (choices, rest) = input.split_first_chunk().unwrap_or((&[0; 4], &[]));
    (choices.map(usize::from), rest)
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == b'\n')
}

fn is_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}

fn is_object(bytes: &[u8]) -> bool {
    bytes.trim_ascii().starts_with(b"{") && is_json(bytes)
}

/// How deep the containers of valid JSON go.
fn depth(json: &[u8]) -> usize {
    let (mut deepest, mut open, mut in_string) = (0, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => open += 1,
            b'}' | b']' if !in_string => open -= 1,
            _ => {}
        }
        deepest = deepest.max(open);
    }
    deepest
}
