//! At every vector level, the walker accepts what serde_json does and captures what it finds.

use recover_fast_core::json::{Input, Selector, Walker, text};
use recover_fast_core::vector::Level;
use serde_json::Value;

use crate::{depth, is_json, lines, split_choices};

const PATHS: [&str; 5] = [
    "id",
    "type",
    "message.role",
    "inner.inner.exactly_16_bytes",
    "a_key_longer_than_sixteen_bytes",
];

pub fn check(input: &[u8]) {
    let ([blocks, bytes, shallowness, _], rest) = split_choices(input);
    // Moves the value across the edges of the walker's blocks and chunks.
    let padding = vec![b' '; blocks % 65 * 64 + bytes % 64];
    let line = [&padding, lines(rest).next().unwrap_or_default()].concat();
    let max_depth = 256 - shallowness;

    let mut selector = Selector::default();
    let slots = PATHS.map(|path| selector.add(path).unwrap());
    let element_slot = selector.add("items[].id").unwrap();
    let is_valid = is_json(&line) && depth(&line) <= max_depth;
    let parsed = is_valid.then(|| repaired(&line)).flatten();

    let mut first_outcome = None;
    for level in Level::available() {
        let mut walker = Walker::new(level, max_depth);
        walker.restart(0);
        let start = walker.skip_space(&line, 0);
        let outcome = walker.value(&Input::new(&line), &selector, start);
        assert_eq!(outcome, *first_outcome.get_or_insert(outcome), "{level:?}");
        let end = outcome.ok();
        let end = end.filter(|&end| walker.skip_space(&line, end) == line.len());
        assert_eq!(end.is_some(), is_valid, "{level:?}");
        let Some(end) = end else { continue };
        let is_utf8 = walker.is_utf8(&line, start..end);
        assert_eq!(is_utf8, str::from_utf8(&line).is_ok(), "{level:?}");

        let Some(record) = &parsed else { continue };
        for (path, slot) in PATHS.iter().zip(slots) {
            let expected = path.split('.').try_fold(record, |at, key| at.get(key));
            assert_same(walker.captures.token(&line, slot), expected);
        }
        let mut elements = record["items"].as_array().into_iter().flatten();
        walker.captures.each_element(|captures| {
            let expected = elements.next().expect("too many elements").get("id");
            assert_same(captures.token(&line, element_slot), expected);
        });
        assert_eq!(elements.next(), None);
    }
}

/// Once repaired, only its depth may keep a strict parser from taking a valid line.
fn repaired(line: &[u8]) -> Option<Value> {
    let mut json = Vec::new();
    text::append_repaired(line, &mut json);
    if serde_json::from_slice::<Value>(line).is_ok() {
        assert_eq!(json, line);
    }
    // serde_json reads an object with this key as a number.
    let is_plain = !String::from_utf8_lossy(line).contains("$serde_json");
    (is_plain && depth(line) < 128).then(|| serde_json::from_slice(&json).unwrap())
}

fn assert_same(token: &[u8], expected: Option<&Value>) {
    match expected {
        None => assert_eq!(token, b""),
        Some(Value::Object(_)) => assert_eq!(token, b"{"),
        Some(Value::Array(_)) => assert_eq!(token, b"["),
        Some(Value::String(expected)) => {
            let raw = text::inside_quotes(token).unwrap();
            assert_eq!(text::unescape(raw), *expected);
            let start: String = expected.chars().take(3).collect();
            assert_eq!(text::prefix(raw, 3), start);
        }
        Some(scalar) => assert_eq!(serde_json::from_slice::<Value>(token).unwrap(), *scalar),
    }
}
