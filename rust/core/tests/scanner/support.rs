use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use recover_fast_core::limits::Limits;
use recover_fast_core::pool;
use recover_fast_core::scan::{Request, Scanner, Summary};
use recover_fast_core::tuning::Tuning;
use recover_fast_core::vector::Level;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const LIMITS: Limits = Limits {
    line_bytes: 1 << 29,
    file_bytes: 1 << 38,
    file_records: 50_000_000,
    json_depth: 1000,
    distinct_values: 4096,
    value_chars: 1 << 20,
    tool_ids: 5_000_000,
    tool_id_chars: 512,
};

pub fn request(limits: Limits) -> Request {
    let is_a = json!({"paths": ["type"], "test": "equals", "values": ["a"], "negated": false});
    let fold = |operation, paths: &[&str], when: &[&Value]| {
        let fold = json!({"operation": operation, "paths": paths, "when": when, "expect": "text"});
        serde_json::from_value(fold).unwrap()
    };
    Request {
        folds: vec![
            fold("distinct", &["id"], &[]),
            fold("first", &["inner.id", "exactly_16_bytes"], &[]),
            fold("last", &["a_key_longer_than_sixteen_bytes"], &[]),
            fold("count", &[], &[&is_a]),
            fold("tally", &["items[].type"], &[]),
        ],
        record_marks: vec![vec!["id".into(), "type".into()]],
        limits,
        sha256: false,
        pattern: None,
        tail_bytes: None,
    }
}

/// Every vector level, and ways of reading down to the smallest buffer, window and part.
pub fn tunings() -> Vec<Tuning> {
    let tuning = |read_bytes, map_from_bytes, smallest_part_bytes| Tuning {
        read_bytes,
        map_from_bytes,
        smallest_part_bytes,
        window_bytes: 1,
        ..Tuning::default()
    };
    let never = u64::MAX;
    let mut all = vec![
        tuning(7, never, never),
        tuning(4099, never, 1),
        tuning(100, never, 997),
        tuning(1 << 16, 1, never),
        tuning(1 << 16, 1, 1),
    ];
    all.extend(Level::available().into_iter().map(|level| Tuning {
        level,
        ..Tuning::default()
    }));
    all
}

/// A file that is old enough to be mapped.
pub fn idle_file(folder: &TempDir, name: &str, bytes: &[u8]) -> PathBuf {
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    let file = File::options().write(true).open(&path).unwrap();
    let long_ago = SystemTime::now() - Duration::from_secs(3600);
    file.set_modified(long_ago).unwrap();
    path
}

pub fn scan(path: &Path, request: &Request, tuning: Tuning) -> Summary {
    let scanner = Scanner::new(request, tuning).unwrap();
    let result = Mutex::new(None);
    let keep = |_, summary| *result.lock().unwrap() = Some(summary);
    let work = |progress: &_| scanner.scan(&[path], progress, keep);
    pool::run(3, work, |_| io::Result::Ok(())).unwrap();
    result.into_inner().unwrap().unwrap()
}

/// The summary of `bytes`, on which every tuning must agree.
pub fn scan_bytes(bytes: &[u8], limits: Limits) -> Summary {
    let folder = TempDir::new().unwrap();
    let path = idle_file(&folder, "file.jsonl", bytes);
    let request = request(limits);
    let expected = scan(&path, &request, Tuning::default());
    for tuning in tunings() {
        let mut summary = scan(&path, &request, tuning);
        if expected.0.faults.bounded {
            summary.0.bytes = expected.0.bytes; // How far past a limit it had read ahead.
        }
        assert_eq!(summary, expected, "{tuning:?}");
    }
    expected
}
