use recover_fast_core::lines::DamageKind::{self, *};
use recover_fast_core::tuning::Tuning;
use serde_json::json;
use tempfile::TempDir;

use crate::support::{LIMITS, idle_file, request, scan, scan_bytes};

const WHOLE: &str = r#"{"id":"whole","type":"a","inner":{"id":"nested"}}"#;
const CUT: &str = r#"{"id":"cut","n":[12,true,{"id":"nested"},[{}]],"text":"a: {} \"{\\ \u00e9 é }{","inner":{"id":"nested","x":{"y":null}},"type":"a"}"#;

/// The number of records, and their distinct ids.
fn records_in(lines: &[Vec<u8>]) -> (u64, serde_json::Value) {
    let folder = TempDir::new().unwrap();
    let path = idle_file(
        &folder,
        "a.jsonl",
        &[lines.join(&b'\n'), vec![b'\n']].concat(),
    );
    let (reading, facts) = scan(&path, &request(LIMITS), Tuning::default());
    assert_eq!(reading.faults.bad_lines, lines.len() as u64);
    (
        reading.records,
        serde_json::to_value(facts).unwrap()[0].take(),
    )
}

fn each_stub(surround: impl Fn(&[u8]) -> Vec<&[u8]>) -> Vec<Vec<u8>> {
    let stubs = (1..CUT.len()).map(|end| &CUT.as_bytes()[..end]);
    stubs.map(|stub| surround(stub).concat()).collect()
}

#[test]
fn neither_a_stub_nor_anything_nested_in_it_is_a_record() {
    assert_eq!(records_in(&each_stub(|stub| vec![stub])), (0, json!([])));
    let tails: Vec<_> = (1..CUT.len())
        .map(|start| CUT.as_bytes()[start..].to_vec())
        .collect();
    let folder = TempDir::new().unwrap();
    let path = idle_file(&folder, "a.jsonl", &tails.join(&b'\n'));
    let (_, facts) = scan(&path, &request(LIMITS), Tuning::default());
    assert_eq!(serde_json::to_value(facts).unwrap()[0], json!([]));
}

#[test]
fn braces_in_the_strings_of_a_stub_make_no_record() {
    let stub = br#"{"a":{"b":1},"{":":1}"#;
    assert_eq!(records_in(&[stub.to_vec()]), (0, json!([])));
}

#[test]
fn records_beside_a_stub_are_kept_wherever_it_was_cut() {
    const RECORD: &[u8] = WHOLE.as_bytes();
    let stubs = CUT.len() as u64 - 1;
    for (each, lines) in [
        (1, each_stub(|stub| vec![stub, RECORD])),
        (1, each_stub(|stub| vec![RECORD, stub])),
        (2, each_stub(|stub| vec![stub, RECORD, RECORD])),
        (1, each_stub(|stub| vec![stub, b"\0\0\0", RECORD])),
        (1, each_stub(|stub| vec![stub, RECORD, b"\0\0\0"])),
        (1, each_stub(|stub| vec![stub, stub, RECORD])),
    ] {
        assert_eq!(records_in(&lines), (each * stubs, json!(["whole"])));
    }
}

#[test]
fn each_kind_of_damage_is_named_with_its_line() {
    let cases: [(&[u8], u64, DamageKind); 7] = [
        (b"{\"id\":\"a\"}{\"id\":\"b\"} {}\n", 3, GluedRecords),
        (b"{\"id\":\"a\"}\0\0\n", 1, NulFill),
        (b"{\"id\":\"a{\"id\":\"b\"}\n", 1, Stub),
        (b"{\"id\":\"\xff\"}\n", 1, InvalidUtf8),
        (b"not json\n", 0, InvalidJson),
        (b"{\"id\":\"\xe4\xb8", 0, TornTail),
        (
            &[b"{\"a\":", &[b'['; 100_000][..], b"\n"].concat(),
            0,
            TooDeep,
        ),
    ];
    for (line, records, kind) in cases {
        let (reading, _) = scan_bytes(&[b"{}\n\n", line].concat(), LIMITS);
        let damage: Vec<_> = reading
            .faults
            .damage
            .iter()
            .map(|d| (d.line, d.kind))
            .collect();
        assert_eq!((reading.records, damage), (1 + records, vec![(3, kind)]));
        assert_eq!(reading.faults.torn_tail, kind == TornTail);
    }
}

/// At quadratic cost, none of these would finish.
#[test]
fn a_long_line_of_false_starts_is_got_through() {
    let deep = ["{\"a\":".repeat(900), "{\"b\":1}".into()].concat();
    for piece in [
        "{\"",
        "{",
        "{\"a\":1,",
        "x{}",
        "{\"a\":{\"b\":1}",
        "\\{ ",
        &deep,
    ] {
        let line = piece.repeat((2 << 20) / piece.len()).into_bytes();
        assert_eq!(records_in(&[line]).0, 0, "{piece}");
    }
}
