//! Salvage invents no record, loses none beside a stub, and keeps damage to its own line.

use std::ops::Range;

use recover_fast_core::json::{Input, Selector, Walker};
use recover_fast_core::lines::{Lines, Record, RecordMarks, Rules, Sink, Tally};
use recover_fast_core::vector::Level;

use crate::support::LIMITS;
use crate::{depth, is_object, lines, split_choices};

const WHOLE: &[u8] = br#"{"id":"whole","only_a_record_has_this":1,"inner":{"id":"nested"}}"#;
const MARK: &str = "only_a_record_has_this";

pub fn check(input: &[u8]) {
    let ([low, high, ..], rest) = split_choices(input);
    let line = lines(rest).next().unwrap_or_default();

    let file = [WHOLE, line, WHOLE].join(&b'\n');
    let found = records(&file, Level::best());
    for level in Level::available() {
        assert_eq!(records(&file, level), found, "{level:?}");
    }
    assert_eq!(found.first(), Some(&(0..WHOLE.len())));
    assert_eq!(found.last(), Some(&(file.len() - WHOLE.len()..file.len())));
    assert!(found.is_sorted_by(|one, next| one.end <= next.start));
    assert!(found.into_iter().all(|span| is_object(&file[span])));

    let is_marked = String::from_utf8_lossy(line).contains(MARK);
    if is_object(line) && depth(line) < LIMITS.json_depth / 2 && !is_marked {
        let record = line.trim_ascii();
        check_cut(record, 1 + (high << 8 | low) % (record.len() - 1));
    }
}

/// A write of `record` stopped after `length` bytes.
fn check_cut(record: &[u8], length: usize) {
    let stub = &record[..length];
    assert_gives(&[stub], &[]);
    assert_gives(&[stub, WHOLE], &[WHOLE]);
    assert_gives(&[WHOLE, stub], &[WHOLE]);
    assert_gives(&[stub, b"\0\0", WHOLE], &[WHOLE]);
    assert_gives(&[stub, WHOLE, record], &[WHOLE, record]);
    assert_gives(&[record, record], &[record, record]);
}

fn assert_gives(pieces: &[&[u8]], expected: &[&[u8]]) {
    let line = pieces.concat();
    let spans = records(&line, Level::best());
    let found: Vec<_> = spans.into_iter().map(|span| &line[span]).collect();
    assert!(found == expected, "{}", line.escape_ascii());
}

struct Spans(Vec<Range<usize>>);

impl Sink for Spans {
    fn record(&mut self, record: Record) {
        self.0.push(record.span);
    }
}

fn records(file: &[u8], level: Level) -> Vec<Range<usize>> {
    let mut selector = Selector::default();
    selector.add("inner.id").unwrap();
    let mut spans = Spans(Vec::new());
    let mut lines = Lines {
        rules: Rules {
            selector: &selector,
            marks: &RecordMarks::new(&[vec![MARK.into()]]).unwrap(),
            limits: &LIMITS,
        },
        walker: &mut Walker::new(level, LIMITS.json_depth),
        tally: &mut Tally::default(),
        sink: &mut spans,
    };
    lines.read(&Input::new(file), 0..file.len(), true);
    spans.0
}
