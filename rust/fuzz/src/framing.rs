//! A file gives the records that splitting it at line feeds would, however the work is cut up.

use std::path::Path;

use recover_fast_core::json::text::BOM;
use recover_fast_core::limits::Limits;
use recover_fast_core::scan::Reading;
use recover_fast_core::stream::{RecordStream, Request};
use recover_fast_core::tuning::Tuning;
use recover_fast_core::vector::Level;
use serde_json::json;
use tempfile::TempDir;

use crate::support::{LIMITS, idle_file, request, scan};
use crate::{depth, is_object, lines, split_choices};

pub fn check(input: &[u8]) {
    let ([step, way, line_limit, record_limit], file) = split_choices(input);
    let levels = Level::available();
    let tuning = Tuning {
        level: levels[way / 4 % levels.len()],
        read_bytes: 1 + step * step / 8,
        window_bytes: 1,
        map_from_bytes: [u64::MAX, 1][way % 2],
        smallest_part_bytes: [u64::MAX, 1][way / 2 % 2],
    };
    let mut limits = LIMITS;
    if line_limit >= 128 {
        limits.line_bytes = line_limit - 120;
    }
    if record_limit >= 224 {
        limits.file_records = record_limit as u64 - 223;
    }
    let folder = TempDir::new().unwrap();
    let path = idle_file(&folder, "file.jsonl", file);

    let expected = scan(&path, &request(limits), Tuning::default());
    let mut summary = scan(&path, &request(limits), tuning);
    if expected.0.faults.bounded {
        summary.0.bytes = expected.0.bytes; // How far past a limit it had read ahead.
    }
    assert_eq!(summary.0, expected.0, "{tuning:?}");
    assert_eq!(json!(summary.1), json!(expected.1), "{tuning:?}");

    let (records, reading) = stream(&path, limits, tuning);
    assert_eq!(reading.records, records.len() as u64);
    assert_eq!(reading.records, expected.0.records);
    assert_eq!(reading.lines, expected.0.lines);
    assert_eq!(reading.faults.damage, expected.0.faults.damage);
    assert_lines_give(file, &limits, &records, &reading);
}

/// Each record, with the number of its line.
fn stream(path: &Path, limits: Limits, tuning: Tuning) -> (Vec<(u64, Vec<u8>)>, Reading) {
    let request = Request {
        record_marks: request(limits).record_marks,
        limits,
        layout: true,
        repair: false,
        unread: Vec::new(),
    };
    let mut stream = RecordStream::open(path, &request, None, tuning).unwrap();
    let mut records = Vec::new();
    while let Some(batch) = stream.next_batch() {
        let texts = lines(&batch.lines).map(<[u8]>::to_vec);
        records.extend(stream.take_layout().lines.into_iter().zip(texts));
    }
    (records, stream.reading())
}

fn assert_lines_give(file: &[u8], limits: &Limits, records: &[(u64, Vec<u8>)], reading: &Reading) {
    let mut counted = 0;
    for (number, stored) in (1..).zip(lines(file)) {
        let line = stored.strip_prefix(BOM).filter(|_| number == 1);
        let line = line.unwrap_or(stored);
        let is_too_long = line.len() > limits.line_bytes;
        if !is_too_long && line.iter().all(|byte| b" \t\r".contains(byte)) {
            continue;
        }
        if counted == limits.file_records {
            assert!(reading.faults.bounded);
            break;
        }
        counted += 1;
        let found = records.iter().filter(|(line, _)| *line == number);
        let found: Vec<&[u8]> = found.map(|(_, record)| &record[..]).collect();
        if is_too_long {
            assert!(found.is_empty(), "line {number}");
        } else if is_object(line) && depth(line) <= limits.json_depth {
            assert_eq!(found, [line.trim_ascii()], "line {number}");
        } else if !found.is_empty() {
            let damage = &reading.faults.damage;
            let is_unlisted = damage.len() as u64 != reading.faults.bad_lines;
            assert!(is_unlisted || damage.iter().any(|damage| damage.line == number));
        }
    }
    assert_eq!(reading.lines, counted);
}
