//! One thread's work on one stretch of a file.

use std::io::{self, Read};
use std::ops::Range;

use regex::bytes::Regex;
use sha2::{Digest, Sha256};

use super::{Faults, Reading, Scanner, Summary};
use crate::facts::{Facts, Folder, Plan};
use crate::json::Walker;
use crate::lines::{Lines, Record, Rules, Sink, Tally};
use crate::pool::Progress;
use crate::source::{self, Block, Blocks, Buffer, Map, Source, Stamp};

/// What the lines that start in one stretch of a file hold.
pub(super) struct Part {
    pub tally: Tally,
    pub facts: Facts,
    pub bytes: u64,
    pub matched: bool,
    pub sha256: Option<[u8; 32]>,
    pub error: Option<io::Error>,
}

impl Part {
    pub fn followed_by(mut self, later: Part, plan: &Plan) -> Part {
        self.tally.append(later.tally);
        self.facts.append(later.facts, plan);
        self.bytes += later.bytes;
        self.matched |= later.matched;
        self.error = self.error.or(later.error);
        self
    }

    /// For a part that is the whole file.
    pub fn summary(self, stamp: Stamp, changed: bool) -> Summary {
        let is_whole = !changed && !self.tally.bounded && self.error.is_none();
        let hex = |digest: [u8; 32]| digest.map(|byte| format!("{byte:02x}")).concat();
        let reading = Reading {
            stamp: Some(stamp),
            bytes: self.bytes,
            lines: self.tally.lines,
            records: self.tally.records,
            faults: Faults {
                changed,
                violations: self.facts.violations(),
                ..Faults::new(self.tally, self.error.as_ref())
            },
            sha256: self.sha256.filter(|_| is_whole).map(hex),
            matched: self.matched,
        };
        (reading, self.facts)
    }
}

struct Collector<'a> {
    folder: Folder<'a>,
    /// A clone for each thread, so that they do not share its cache.
    pattern: Option<Regex>,
    matched: bool,
}

impl Sink for Collector<'_> {
    #[inline(always)]
    fn record(&mut self, record: Record) {
        if let (Some(pattern), false) = (&self.pattern, self.matched) {
            self.matched = pattern.is_match(&record.bytes[record.span.clone()]);
        }
        self.folder.record(record);
    }
}

/// The state that one thread reuses from file to file.
pub(super) struct Worker<'a> {
    scanner: &'a Scanner,
    progress: &'a Progress,
    walker: Walker,
    buffer: Buffer,
    collector: Collector<'a>,
    tally: Tally,
}

impl<'a> Worker<'a> {
    pub fn new(scanner: &'a Scanner, progress: &'a Progress) -> Self {
        Self {
            scanner,
            progress,
            walker: Walker::new(scanner.tuning.level, scanner.limits.json_depth),
            buffer: Buffer::new(scanner.tuning.read_bytes),
            collector: Collector {
                folder: Folder::new(&scanner.plan, &scanner.limits),
                pattern: scanner.pattern.clone(),
                matched: false,
            },
            tally: Tally::default(),
        }
    }

    /// Reads from start to end, decompressing and hashing on the way.
    pub fn read_whole(&mut self, source: &Source) -> Part {
        let mut stored = Hashing {
            stream: source.stored(0),
            hasher: self.scanner.sha256.then(Sha256::new),
        };
        let read = source::text(&mut stored, source.compressed)
            .and_then(|mut text| self.read_stream(&mut text, u64::MAX, true));
        let mut part = self.finish(self.buffer.position(), read);
        part.sha256 = stored.hasher.map(|hasher| hasher.finalize().into());
        part
    }

    /// Reads the lines that start in `starts`.
    pub fn read_part(&mut self, source: &Source, starts: Range<u64>, mapped: bool) -> Part {
        let length = starts.end - starts.start;
        if mapped && let Some(read) = self.read_mapped(source, starts.clone()) {
            return self.finish(length, read);
        }
        let read = first_line_start(source, starts.clone()).and_then(|start| match start {
            Some(at) => self.read_stream(&mut source.stored(at), starts.end - at, at == 0),
            None => Ok(()),
        });
        self.finish(length, read)
    }

    fn read_mapped(&mut self, source: &Source, starts: Range<u64>) -> Option<io::Result<()>> {
        let map = Map::new(source, self.scanner.tuning.window_bytes, self.progress)?;
        let (input, until) = (map.input(), starts.end as usize);
        let start = match starts.start as usize {
            0 => 0,
            start => input.line_end(start - 1, until) + 1,
        };
        let mut lines = lines(
            self.scanner,
            &mut self.walker,
            &mut self.tally,
            &mut self.collector,
        );
        lines.read(&input, start..until, start == 0);
        Some(match map.has_faulted() {
            true => Err(io::Error::other("Part of the file could not be read")),
            false => Ok(()),
        })
    }

    /// Reads the lines that start in the first `length` bytes of `stream`.
    fn read_stream(
        &mut self,
        stream: &mut dyn Read,
        length: u64,
        is_file_start: bool,
    ) -> io::Result<()> {
        let Scanner {
            limits,
            long_line_turn,
            ..
        } = self.scanner;
        let mut lines = lines(
            self.scanner,
            &mut self.walker,
            &mut self.tally,
            &mut self.collector,
        );
        let mut blocks = Blocks::new(stream, &mut self.buffer, limits, long_line_turn);
        while let Some(block) = blocks.next_block()? {
            if let Block::Lines { bytes, .. } = block {
                self.progress.add_bytes(bytes.len());
            }
            if !lines.read_block(block, length, is_file_start) || self.progress.is_cancelled() {
                break;
            }
        }
        Ok(())
    }

    fn finish(&mut self, bytes: u64, read: io::Result<()>) -> Part {
        self.buffer.restart();
        Part {
            tally: std::mem::take(&mut self.tally),
            facts: self.collector.folder.take(),
            bytes,
            matched: std::mem::take(&mut self.collector.matched),
            sha256: None,
            error: read.err(),
        }
    }
}

fn lines<'a, S>(
    scanner: &'a Scanner,
    walker: &'a mut Walker,
    tally: &'a mut Tally,
    sink: &'a mut S,
) -> Lines<'a, S> {
    let rules = Rules {
        selector: &scanner.plan.selector,
        marks: &scanner.marks,
        limits: &scanner.limits,
    };
    Lines {
        rules,
        walker,
        tally,
        sink,
    }
}

fn first_line_start(source: &Source, starts: Range<u64>) -> io::Result<Option<u64>> {
    let Some(before) = starts.start.checked_sub(1) else {
        return Ok(Some(0));
    };
    let stream = source.stored(before).take(starts.end - before);
    let skipped =
        io::BufRead::skip_until(&mut io::BufReader::with_capacity(1 << 16, stream), b'\n');
    Ok(Some(before + skipped? as u64).filter(|start| starts.contains(start)))
}

struct Hashing<R> {
    stream: R,
    hasher: Option<Sha256>,
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        if let Some(hasher) = &mut self.hasher {
            hasher.update(&buffer[..count]);
        }
        Ok(count)
    }
}
