//! Sums up files: one [`Summary`] each, with the work spread over files and parts of large ones.

mod part;
mod summary;

use std::io;
use std::path::Path;

use rayon::prelude::*;
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use crate::facts::{Facts, Fold, Plan};
use crate::limits::Limits;
use crate::lines::RecordMarks;
use crate::pool::{PerThread, Progress};
use crate::source::{LongLineTurn, Source};
use crate::tuning::Tuning;
use part::{Part, Worker};

pub use summary::{Faults, Reading, Summary};

#[derive(Deserialize)]
pub struct Request {
    pub folds: Vec<Fold>,
    pub record_marks: Vec<Vec<String>>,
    pub limits: Limits,
    pub sha256: bool,
    pub pattern: Option<String>,
    /// Of a plain file, read only the lines that start in so many bytes at its end.
    pub tail_bytes: Option<u64>,
}

pub struct Scanner {
    plan: Plan,
    marks: RecordMarks,
    limits: Limits,
    sha256: bool,
    pattern: Option<Regex>,
    tail_bytes: Option<u64>,
    tuning: Tuning,
    long_line_turn: LongLineTurn,
}

impl Scanner {
    pub fn new(request: &Request, tuning: Tuning) -> Result<Self, String> {
        let compile = |pattern| RegexBuilder::new(pattern).unicode(false).build();
        let pattern = request.pattern.as_deref().map(compile).transpose();
        Ok(Self {
            plan: Plan::new(&request.folds, &request.limits)?,
            marks: RecordMarks::new(&request.record_marks)?,
            limits: request.limits,
            sha256: request.sha256,
            pattern: pattern.map_err(|error| error.to_string())?,
            tail_bytes: request.tail_bytes,
            tuning,
            long_line_turn: LongLineTurn::default(),
        })
    }

    /// Scans in the current thread pool, and hands `done` each path's index and summary, in no
    /// order. It begins before all paths are known. After a cancellation the summaries mean nothing.
    pub fn scan(
        &self,
        paths: impl IntoIterator<Item: AsRef<Path> + Send, IntoIter: Send>,
        progress: &Progress,
        done: impl Fn(usize, Summary) + Sync,
    ) {
        let workers = PerThread::new(|| Worker::new(self, progress));
        let files = paths.into_iter().enumerate().par_bridge();
        files.for_each(|(index, path)| {
            if !progress.is_cancelled() {
                let unopened = |error| {
                    (
                        Reading::unopened(&error),
                        Facts::new(&self.plan, &self.limits),
                    )
                };
                done(
                    index,
                    self.file(path.as_ref(), &workers).unwrap_or_else(unopened),
                );
                progress.add_file();
            }
        });
    }

    fn file(&self, path: &Path, workers: &PerThread<Worker>) -> io::Result<Summary> {
        let source = Source::open(path)?;
        let size = source.stamp.size;
        let in_order = source.compressed || self.sha256 || size > self.limits.file_bytes;
        let part = match (in_order, self.tail_bytes) {
            (true, _) => None,
            (false, None) => self.in_parts(&source, workers),
            (false, Some(tail)) => {
                let starts = size.saturating_sub(tail)..size;
                Some(workers.with(|worker| worker.read_part(&source, starts, false)))
            }
        };
        let part = part.unwrap_or_else(|| workers.with(|worker| worker.read_whole(&source)));
        Ok(part.summary(source.stamp, source.has_changed()))
    }

    /// None if only a read from the start can tell where the limit on records falls.
    fn in_parts(&self, source: &Source, workers: &PerThread<Worker>) -> Option<Part> {
        let mapped = source.stamp.size >= self.tuning.map_from_bytes;
        let read = |starts| workers.with(|worker| worker.read_part(source, starts, mapped));
        let parts = self.tuning.parts(source.stamp.size);
        if parts.len() == 1 {
            return Some(read(0..source.stamp.size));
        }
        let whole = parts
            .map(read)
            .reduce_with(|earlier, later| earlier.followed_by(later, &self.plan))?;
        (!whole.tally.bounded && whole.tally.lines <= self.limits.file_records).then_some(whole)
    }
}
