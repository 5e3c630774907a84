//! No buffer size, window, range or vector level changes a result.

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use recover_fast_core::tuning::Tuning;

use crate::generate::Generator;
use crate::support::{LIMITS, idle_file, request, scan, scan_bytes, tunings};

#[test]
fn damaged_files_read_the_same_however_the_work_is_cut() {
    let mut bad_lines = 0;
    for seed in 0..40 {
        let lines = [0, 1, 3, 20, 150][seed as usize % 5];
        let (reading, _) = scan_bytes(&Generator::new(seed).file(lines), LIMITS);
        bad_lines += reading.faults.bad_lines;
    }
    assert!(bad_lines > 50);
}

#[test]
fn a_part_that_holds_only_the_byte_order_mark_owns_the_first_line() {
    let (reading, _) = scan_bytes(b"\xef\xbb\xbf{}\n", LIMITS);
    assert_eq!(reading.records, 1);
}

#[test]
fn a_tail_has_the_lines_that_start_in_it() {
    let folder = TempDir::new().unwrap();
    let line = "{\"id\":\"x\"}\n";
    let path = idle_file(&folder, "file.jsonl", line.repeat(3).as_bytes());
    for tail in 0..5 * line.len() as u64 {
        let mut request = request(LIMITS);
        request.tail_bytes = Some(tail);
        for tuning in tunings() {
            let (reading, _) = scan(&path, &request, tuning);
            let whole_lines = (tail / line.len() as u64).min(3);
            assert_eq!(reading.records, whole_lines, "{tail} {tuning:?}");
            assert_eq!(reading.faults.bad_lines, 0);
        }
    }
}

#[test]
fn facts_are_those_that_serde_json_gives() {
    for seed in 0..6 {
        let mut generator = Generator::new(seed);
        let lines: Vec<String> = (0..200).map(|_| generator.object(0) + "\n").collect();
        let records: Vec<Value> = lines.iter().map(|line| line.parse().unwrap()).collect();
        let present = |value: &&Value| !value.is_null() && *value != "";
        let texts = |pointers: &[&str]| -> Vec<Value> {
            let chosen = records.iter().filter_map(|record| {
                let mut values = pointers.iter().filter_map(|path| record.pointer(path));
                values.find(present).filter(|value| value.is_string())
            });
            chosen.cloned().collect()
        };
        let mut distinct = texts(&["/id"]);
        let mut seen = std::collections::HashSet::new();
        distinct.retain(|value| seen.insert(value.clone()));
        let mut tally = Map::new();
        let elements = records
            .iter()
            .filter_map(|r| r["items"].as_array())
            .flatten();
        for name in elements.filter_map(|e| e.get("type").filter(present)?.as_str()) {
            let count = tally.get(name).and_then(Value::as_u64).unwrap_or(0);
            tally.insert(name.into(), (count + 1).into());
        }
        let expected = json!([
            distinct,
            texts(&["/inner/id", "/exactly_16_bytes"]).first(),
            texts(&["/a_key_longer_than_sixteen_bytes"]).last(),
            records.iter().filter(|r| r["type"] == "a").count(),
            tally,
        ]);

        let (reading, facts) = scan_bytes(lines.concat().as_bytes(), LIMITS);
        assert_eq!(serde_json::to_value(facts).unwrap(), expected);
        assert_eq!((reading.records, reading.faults.bad_lines), (200, 0));
    }
}

#[test]
fn a_compressed_file_reads_as_its_text_and_hashes_as_stored() {
    let folder = TempDir::new().unwrap();
    let text = Generator::new(1).file(300);
    let (first, second) = text.split_at(text.len() / 2);
    let stored = [first, second]
        .map(|frame| zstd::encode_all(frame, 1).unwrap())
        .concat();
    let mut request = request(LIMITS);
    request.sha256 = true;
    let read = |name, bytes: &[u8]| {
        scan(
            &idle_file(&folder, name, bytes),
            &request,
            Tuning::default(),
        )
    };
    let hex = |bytes: &[u8]| {
        Sha256::digest(bytes)
            .iter()
            .map(|b| format!("{b:02x}"))
            .collect()
    };

    let (plain, compressed) = (read("a.jsonl", &text), read("a.jsonl.zst", &stored));
    assert_eq!(plain.0.sha256, Some(hex(&text)));
    assert_eq!(compressed.0.sha256, Some(hex(&stored)));
    assert_eq!(
        (compressed.0.faults, compressed.1),
        (plain.0.faults, plain.1)
    );

    let (cut, _) = read("cut.jsonl.zst", &stored[..stored.len() - 9]);
    assert!(cut.faults.error.is_some() && cut.sha256.is_none());
    assert!(0 < cut.records && cut.records < plain.0.records);
}
