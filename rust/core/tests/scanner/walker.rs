use recover_fast_core::json::{Input, Selector, Walker, text};
use recover_fast_core::vector::Level;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::generate::Generator;

/// Whether `line` is one JSON value and, if so, whether it is valid UTF-8.
fn walk(walker: &mut Walker, selector: &Selector, line: &[u8]) -> Option<bool> {
    walker.restart(0);
    let start = walker.skip_space(line, 0);
    let end = walker.value(&Input::new(line), selector, start).ok()?;
    (walker.skip_space(line, end) == line.len()).then(|| walker.is_utf8(line, start..end))
}

fn assert_agrees(walkers: &mut [(Level, Walker)], selector: &Selector, line: &[u8]) -> bool {
    let is_json = serde_json::from_slice::<IgnoredAny>(line).is_ok();
    let expected = is_json.then(|| str::from_utf8(line).is_ok());
    for (level, walker) in walkers {
        let shown = line.escape_ascii();
        assert_eq!(walk(walker, selector, line), expected, "{level:?}: {shown}");
    }
    is_json
}

fn walkers() -> Vec<(Level, Walker)> {
    let levels = Level::available().into_iter();
    levels.map(|l| (l, Walker::new(l, 1000))).collect()
}

#[test]
fn this_processors_vector_instructions_are_among_the_levels() {
    let names: Vec<_> = Level::available().into_iter().map(Level::name).collect();
    match std::env::consts::ARCH {
        "x86_64" => assert!(names.contains(&"sse2".into())),
        "aarch64" => assert_eq!(Level::best().name(), "neon"),
        _ => assert_eq!(names, ["portable"]),
    }
}

#[test]
fn agrees_with_serde_json_on_generated_and_mutated_lines() {
    let (mut walkers, mut selector) = (walkers(), Selector::default());
    for path in ["id", "inner.id", "items[].type"] {
        selector.add(path).unwrap();
    }
    let mut verdicts = [0; 2];
    for seed in 0..3000 {
        let mut generator = Generator::new(seed);
        generator.lone_surrogates = true;
        let line = match seed % 4 {
            0 => generator.value(0).into_bytes(),
            _ => generator.object(0).into_bytes(),
        };
        assert!(assert_agrees(&mut walkers, &selector, &line));
        for _ in 0..6 {
            let mut mutated = line.clone();
            generator.mutate(&mut mutated);
            verdicts[usize::from(assert_agrees(&mut walkers, &selector, &mutated))] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 3000), "{verdicts:?}");
}

#[test]
fn escapes_and_characters_may_straddle_any_block_or_chunk_boundary() {
    let (mut walkers, selector) = (walkers(), Selector::default());
    let solid = [vec![b'\\'; 128], vec![b'\\'; 129]];
    let pieces: [&[u8]; 10] = [
        b"\\\"",
        b"\\\\\\\"",
        b"\\u00e9",
        b"\\u00g9",
        b"\\x",
        "🛒".as_bytes(),
        b"\xf0\x9f\x9b",
        b"\",\"k\":\"",
        &solid[0],
        &solid[1],
    ];
    for padding in (0..140).chain(3950..4110) {
        for piece in pieces {
            let line = [b"{\"k\":\"", &vec![b'x'; padding][..], piece, b"\"}"].concat();
            assert_agrees(&mut walkers, &selector, &line);
        }
    }
}

#[test]
fn one_stray_byte_is_seen_between_chunks_that_are_otherwise_ascii() {
    let (mut walkers, selector) = (walkers(), Selector::default());
    let pieces: [&[u8]; 4] = [b"\x80", b"\xc3", b"\xf0\x9f\x9b", "🛒".as_bytes()];
    // The text after it makes its chunk a whole one, and only those can pass for ASCII.
    let after = [b'x'; 9000];
    for padding in (0..64).chain(4020..4100) {
        for piece in pieces {
            let line = [
                b"{\"k\":\"",
                &vec![b'x'; padding][..],
                piece,
                &after,
                b"\"}",
            ]
            .concat();
            assert_agrees(&mut walkers, &selector, &line);
        }
    }
}

#[test]
fn every_byte_is_judged_as_an_escape_and_as_a_value() {
    let (mut walkers, selector) = (walkers(), Selector::default());
    for byte in (0..=255).filter(|&byte| byte != b'\n') {
        for (before, after) in [
            ("\"\\", "\""),
            ("\"", "\""),
            ("[1", "]"),
            ("[", "1]"),
            ("{\"a\":1", ",\"b\":\"and some more text\"}"),
        ] {
            let line = [before.as_bytes(), &[byte], after.as_bytes()].concat();
            assert_agrees(&mut walkers, &selector, &line);
        }
    }
}

#[test]
fn captures_the_values_that_serde_json_finds() {
    let paths = [
        "id",
        "inner.type",
        "inner.inner.exactly_16_bytes",
        "a_key_longer_than_sixteen_bytes",
    ];
    let mut selector = Selector::default();
    let slots = paths.map(|path| selector.add(path).unwrap());
    let element_slot = selector.add("items[].id").unwrap();
    let assert_same = |token: &[u8], expected: Option<&Value>| match expected {
        None => assert_eq!(token, b""),
        Some(Value::Object(_)) => assert_eq!(token, b"{"),
        Some(Value::Array(_)) => assert_eq!(token, b"["),
        Some(Value::String(expected)) => {
            assert_eq!(
                text::unescape(text::inside_quotes(token).unwrap()),
                *expected
            );
        }
        Some(scalar) => assert_eq!(serde_json::from_slice::<Value>(token).unwrap(), *scalar),
    };
    for (_, mut walker) in walkers() {
        for seed in 0..1500 {
            let line = Generator::new(seed).object(0).into_bytes();
            let record: Value = serde_json::from_slice(&line).unwrap();
            assert_eq!(walk(&mut walker, &selector, &line), Some(true));
            for (path, slot) in paths.iter().zip(slots) {
                let expected = path.split('.').try_fold(&record, |at, key| at.get(key));
                assert_same(walker.captures.token(&line, slot), expected);
            }
            let mut elements = record["items"].as_array().into_iter().flatten();
            walker.captures.each_element(|captures| {
                let expected = elements.next().unwrap().get("id");
                assert_same(captures.token(&line, element_slot), expected);
            });
            assert_eq!(elements.next(), None);
        }
    }
}

#[test]
fn repair_changes_only_what_strict_parsers_refuse() {
    for (json, expected) in [
        (&br#""\ud83d x \ude00""#[..], "\u{fffd} x \u{fffd}"),
        (br#""\ud83d\ud83d\ude00""#, "\u{fffd}\u{1f600}"),
        (br#""\\ud83d \\\ud83d""#, "\\ud83d \\\u{fffd}"),
        (b"\"a\xe4\xb8\"", "a\u{fffd}"),
    ] {
        let mut repaired = Vec::new();
        text::append_repaired(json, &mut repaired);
        assert_eq!(
            serde_json::from_slice::<String>(&repaired).unwrap(),
            expected
        );
        assert_eq!(text::unescape(text::inside_quotes(json).unwrap()), expected);
    }
}
