//! A file that changes under a read is reported, and never kills the process.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use recover_fast_core::pool::{self, Progress};
use recover_fast_core::scan::Scanner;
use recover_fast_core::source::Source;
use recover_fast_core::tuning::Tuning;
use tempfile::TempDir;

use crate::support::{LIMITS, idle_file, request};

const CHANGES: [fn(&Path); 4] = [
    |path| File::create(path).unwrap().set_len(5000).unwrap(),
    |path| {
        File::options()
            .append(true)
            .open(path)
            .unwrap()
            .write_all(b"{}\n")
            .unwrap()
    },
    |path| {
        fs::write(path.with_extension("new"), b"{}\n").unwrap();
        fs::rename(path.with_extension("new"), path).unwrap();
    },
    |path| fs::remove_file(path).unwrap(),
];

#[test]
fn each_kind_of_change_is_noticed() {
    let folder = TempDir::new().unwrap();
    for change in CHANGES {
        let path = idle_file(&folder, "a.jsonl", b"{}\n");
        let source = Source::open(&path).unwrap();
        assert!(!source.has_changed());
        change(&path);
        assert!(source.has_changed());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_map_of_a_file_that_is_cut_reads_as_zeros() {
    let folder = TempDir::new().unwrap();
    let path = idle_file(&folder, "a.jsonl", &vec![b'x'; 1 << 20]);
    let (source, progress) = (Source::open(&path).unwrap(), Progress::default());
    let map = recover_fast_core::source::Map::new(&source, 1, &progress).unwrap();
    let read = |at: usize| std::hint::black_box(map.input().bytes)[at];
    assert_eq!((read(900_000), map.has_faulted()), (b'x', false));
    CHANGES[0](&path);
    assert_eq!(read(900_001), 0);
    assert!(map.has_faulted());
}

#[test]
fn a_change_during_a_scan_leaves_it_unstable_and_without_a_hash() {
    let folder = TempDir::new().unwrap();
    let file = "{\"id\":\"a\",\"n\":[1,2,3]}\n".repeat(500_000);
    for (map_from_bytes, sha256) in [(1, false), (u64::MAX, false), (u64::MAX, true)] {
        let mut request = request(LIMITS);
        request.sha256 = sha256;
        let tuning = Tuning {
            map_from_bytes,
            smallest_part_bytes: 1 << 20,
            ..Tuning::default()
        };
        let scanner = Scanner::new(&request, tuning).unwrap();
        for change in CHANGES {
            // On a busy machine the scan may end before the change is made: then try again.
            let unstable = (0..50).find_map(|_| {
                let path = idle_file(&folder, "a.jsonl", file.as_bytes());
                let result = Mutex::new(None);
                let keep = |_, (reading, _)| *result.lock().unwrap() = Some(reading);
                let work = |progress: &Progress| {
                    std::thread::scope(|scope| {
                        scope.spawn(|| {
                            while progress.so_far() == (0, 0) {
                                std::thread::yield_now();
                            }
                            change(&path);
                        });
                        scanner.scan(&[&path], progress, keep);
                    });
                };
                pool::run(2, work, |_| io::Result::Ok(())).unwrap();
                let reading = result.into_inner().unwrap().unwrap();
                assert!(reading.faults.changed || reading.records == 500_000);
                Some(reading).filter(|reading| reading.faults.changed)
            });
            assert_eq!(unstable.unwrap().sha256, None);
        }
    }
}
