//! Reaching a limit is fine. Passing it is reported, and costs only what lies past it.

use recover_fast_core::limits::Limits;
use recover_fast_core::lines::DamageKind;
use recover_fast_core::tuning::Tuning;
use tempfile::TempDir;

use crate::support::{LIMITS, idle_file, request, scan, scan_bytes};

fn record(bytes: usize) -> String {
    format!("{{\"k\":\"{}\"}}", "x".repeat(bytes - 8))
}

#[test]
fn line_bytes() {
    let limits = Limits {
        line_bytes: 300,
        ..LIMITS
    };
    let lines = [300, 301, 20, 5000, 300, 9000].map(record).join("\n");
    let (reading, _) = scan_bytes(format!("\u{feff}{lines}").as_bytes(), limits);
    let long: Vec<_> = reading
        .faults
        .damage
        .iter()
        .map(|d| (d.line, d.kind))
        .collect();
    assert_eq!(long, [2, 4, 6].map(|line| (line, DamageKind::TooLong)));
    assert_eq!((reading.records, reading.faults.long_lines), (3, 3));
}

#[test]
fn file_records_and_file_bytes() {
    let file = format!("{}\n\n", record(20)).repeat(100);
    for (file_records, file_bytes, records, bounded) in [
        (100, 2200, 100, false),
        (99, 2200, 99, true),
        (3, 2200, 3, true),
        (100, 2199, 100, true),
        (100, 50, 2, true),
    ] {
        let limits = Limits {
            file_records,
            file_bytes,
            ..LIMITS
        };
        let (reading, _) = scan_bytes(file.as_bytes(), limits);
        assert_eq!(
            (reading.records, reading.faults.bounded),
            (records, bounded)
        );
        assert_eq!(reading.faults.bad_lines, 0);
    }
}

#[test]
fn file_bytes_are_counted_after_decompression() {
    let folder = TempDir::new().unwrap();
    let bomb = zstd::encode_all(&vec![b'x'; 8 << 20][..], 1)
        .unwrap()
        .repeat(1000);
    let limits = Limits {
        file_bytes: 20 << 20,
        line_bytes: 1 << 20,
        ..LIMITS
    };
    let path = idle_file(&folder, "bomb.jsonl.zst", &bomb);
    let (reading, _) = scan(&path, &request(limits), Tuning::default());
    assert_eq!((reading.bytes, reading.faults.bounded), (20 << 20, true));
}

#[test]
fn json_depth() {
    for (depth, records) in [(1000, 1), (1001, 0)] {
        let line = format!("{}1{}\n", "{\"a\":".repeat(depth), "}".repeat(depth));
        assert_eq!(scan_bytes(line.as_bytes(), LIMITS).0.records, records);
    }
}

#[test]
fn distinct_values_and_their_length() {
    let limits = Limits {
        distinct_values: 3,
        value_chars: 2,
        ..LIMITS
    };
    for (ids, violations) in [
        (r#""a" "性能" "a" "\u0061" "c" null """#, 0),
        (r#""a" "b" "c" "d""#, 1),
        (r#""abc""#, 1),
        (r#""a" 7"#, 1),
    ] {
        let file: String = ids
            .split(' ')
            .map(|id| format!("{{\"id\":{id}}}\n"))
            .collect();
        let (reading, _) = scan_bytes(file.as_bytes(), limits);
        assert_eq!(reading.faults.violations, violations, "{ids}");
    }
}
