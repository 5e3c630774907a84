//! Searches files and streams in overlapping pieces, so that memory does not depend on a line.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use regex::bytes::Regex;
use serde::Serialize;

use super::matching::{LONGEST_MATCH, Piece};
use super::report::{Finding, Report};
use crate::pool::{PerThread, Progress};
use crate::source::{self, Map, Source};
use crate::tuning::Tuning;
use crate::vector::LANES;

#[derive(Debug, Default, Serialize)]
pub struct Outcome {
    /// A secret may be here once for each part of a large file, in order.
    pub findings: Vec<Finding>,
    /// Why some of the source was not searched.
    pub trouble: Option<String>,
}

impl Outcome {
    fn new(findings: Vec<Finding>, result: io::Result<()>) -> Self {
        let trouble = result.err().as_ref().map(source::describe);
        Self { findings, trouble }
    }

    fn then(mut self, next: Self) -> Self {
        self.findings.extend(next.findings);
        self.trouble = self.trouble.or(next.trouble);
        self
    }
}

pub struct Search {
    time: Regex,
    file_bytes: u64,
    tuning: Tuning,
}

impl Search {
    /// The first group of `time` is the time of the record in which it matches.
    pub fn new(time: &str, file_bytes: u64, tuning: Tuning) -> Result<Self, regex::Error> {
        Ok(Self {
            time: Regex::new(time)?,
            file_bytes,
            tuning,
        })
    }

    /// The files about which there is something to say, by index. Runs in the current thread pool.
    pub fn files(
        &self,
        paths: &[impl AsRef<Path> + Sync],
        progress: &Progress,
    ) -> Vec<(usize, Outcome)> {
        let buffers = PerThread::new(Vec::new);
        let numbered = paths.par_iter().enumerate().with_max_len(4);
        let wanted = numbered.filter(|_| !progress.is_cancelled());
        let outcomes = wanted.filter_map(|(index, path)| {
            let outcome = match Source::open(path.as_ref()) {
                Ok(source) => self.file(&source, &buffers, progress),
                Err(error) => Outcome::new(Vec::new(), Err(error)),
            };
            progress.add_file();
            (!outcome.findings.is_empty() || outcome.trouble.is_some()).then_some((index, outcome))
        });
        outcomes.collect()
    }

    /// `buffer` is only memory, which one call can leave to the next.
    pub fn stream(
        &self,
        stored: impl Read + Send,
        compressed: bool,
        buffer: &mut Vec<u8>,
        progress: &Progress,
    ) -> Outcome {
        let mut report = Report::new(self.tuning.level, &self.time);
        let result = source::text(stored, compressed).and_then(|text| {
            let mut text = text.take(self.file_bytes.saturating_add(1));
            self.read(&mut text, (false, false), buffer, &mut report, progress)?;
            if text.limit() == 0 {
                Err(too_large())
            } else {
                Ok(())
            }
        });
        Outcome::new(report.into_findings(), result)
    }

    fn file(&self, source: &Source, buffers: &PerThread<Vec<u8>>, progress: &Progress) -> Outcome {
        let size = source.stamp.size;
        if source.compressed || size > self.file_bytes {
            let stored = source.stored(0);
            return buffers.with(|buffer| self.stream(stored, source.compressed, buffer, progress));
        }
        let parts = self.tuning.parts(size).map(|part| {
            let part = part.start..size.min(part.end + LONGEST_MATCH as u64);
            let mut report = Report::new(self.tuning.level, &self.time);
            let result =
                buffers.with(|buffer| self.part(source, part, buffer, &mut report, progress));
            Outcome::new(report.into_findings(), result)
        });
        parts.reduce(Outcome::default, Outcome::then)
    }

    fn part(
        &self,
        source: &Source,
        part: Range<u64>,
        buffer: &mut Vec<u8>,
        report: &mut Report,
        progress: &Progress,
    ) -> io::Result<()> {
        let size = source.stamp.size;
        let map = (size >= self.tuning.map_from_bytes)
            .then(|| Map::new(source, self.tuning.window_bytes, progress))
            .flatten();
        let is_whole = if let Some(map) = map {
            let (input, step) = (map.input(), self.tuning.window_bytes / 2);
            let starts = (part.start as usize..part.end as usize).step_by(step);
            for at in starts.take_while(|&at| input.approach(at)) {
                let end = (part.end as usize).min(at + step + LONGEST_MATCH);
                report.read(Piece::whole(input.bytes).part(at..end));
            }
            !map.has_faulted()
        } else {
            let mut stream = source.stored(part.start).take(part.end - part.start);
            let is_cut = (part.start > 0, part.end < size);
            self.read(&mut stream, is_cut, buffer, report, progress)?;
            stream.limit() == 0 || progress.is_cancelled()
        };
        match is_whole {
            true => Ok(()),
            false => Err(io::Error::other("It was cut while it was being read")),
        }
    }

    fn read(
        &self,
        stream: &mut dyn Read,
        mut is_cut: (bool, bool),
        buffer: &mut Vec<u8>,
        report: &mut Report,
        progress: &Progress,
    ) -> io::Result<()> {
        let step = self.tuning.read_bytes;
        buffer.resize(LONGEST_MATCH + LANES + step, 0);
        // The kernel copies faster to the start of a cache line.
        let landing = LONGEST_MATCH + buffer[LONGEST_MATCH..].as_ptr().align_offset(LANES);
        let mut start = landing;
        while !progress.is_cancelled() {
            let (count, result) = fill(stream, &mut buffer[landing..][..step]);
            let (end, is_last) = (landing + count, count < step);
            progress.add_bytes(count);
            report.read(Piece {
                bytes: &buffer[start..end],
                is_cut: (is_cut.0, is_cut.1 || !is_last),
            });
            if is_last {
                return result;
            }
            let kept = (end - start).min(LONGEST_MATCH);
            is_cut.0 |= kept < end - start;
            start = landing - kept;
            buffer.copy_within(end - kept..end, start);
        }
        Ok(())
    }
}

/// What was read before an error is still worth searching.
fn fill(stream: &mut dyn Read, room: &mut [u8]) -> (usize, io::Result<()>) {
    let mut filled = 0;
    while filled < room.len() {
        match stream.read(&mut room[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return (filled, Err(error)),
        }
    }
    (filled, Ok(()))
}

fn too_large() -> io::Error {
    io::Error::other("It is larger than limits.file_bytes")
}
