//! Sums up files: one [`Summary`] each, with the work spread over files and parts of large ones.

mod part;
mod summary;

use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rayon::prelude::*;
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use crate::facts::{Facts, Fold, Plan};
use crate::limits::Limits;
use crate::lines::RecordMarks;
use crate::pool::{PerThread, Progress};
use crate::source::{LongLineTurn, Source};
use crate::vector::Level;
use part::{Part, Worker};

pub use summary::Summary;

/// A file written more recently than this may be written again, so it is not mapped.
const IDLE: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
pub struct Request {
    pub folds: Vec<Fold>,
    pub record_marks: Vec<Vec<String>>,
    pub limits: Limits,
    pub sha256: bool,
    pub pattern: Option<String>,
}

/// How the work is cut up. No choice here changes a result.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub level: Level,
    pub read_bytes: usize,
    pub window_bytes: usize,
    pub map_from_bytes: u64,
    pub smallest_part_bytes: u64,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            level: Level::best(),
            read_bytes: 128 << 10,
            window_bytes: 4 << 20,
            map_from_bytes: 1 << 20,
            smallest_part_bytes: 8 << 20,
        }
    }
}

pub struct Scanner {
    plan: Plan,
    marks: RecordMarks,
    limits: Limits,
    sha256: bool,
    pattern: Option<Regex>,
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
            tuning,
            long_line_turn: LongLineTurn::default(),
        })
    }

    /// Scans in the current thread pool, and gives what `finish` makes of each file's summary,
    /// in the order of `paths`. After a cancellation the results mean nothing.
    pub fn scan<T: Send>(
        &self,
        paths: &[impl AsRef<Path> + Sync],
        progress: &Progress,
        finish: impl Fn(Summary) -> T + Sync,
    ) -> Vec<T> {
        let workers = PerThread::new(|| Worker::new(self, progress));
        let files = paths.par_iter().with_max_len(4).map(|path| {
            let summary = match progress.is_cancelled() {
                true => Err(io::ErrorKind::Interrupted.into()),
                false => self.file(path.as_ref(), &workers),
            };
            progress.add_file();
            finish(summary.unwrap_or_else(|error| {
                Summary::unopened(&error, Facts::new(&self.plan, &self.limits))
            }))
        });
        files.collect()
    }

    fn file(&self, path: &Path, workers: &PerThread<Worker>) -> io::Result<Summary> {
        let source = Source::open(path)?;
        let size = source.stamp.size;
        let in_order = source.compressed || self.sha256 || size > self.limits.file_bytes;
        let part = match in_order {
            true => None,
            false => self.in_parts(&source, workers),
        };
        let part = part.unwrap_or_else(|| workers.with(|worker| worker.read_whole(&source)));
        Ok(Summary::new(part, source.stamp, source.has_changed(path)))
    }

    /// None if only a read from the start can tell where the limit on records falls.
    fn in_parts(&self, source: &Source, workers: &PerThread<Worker>) -> Option<Part> {
        let size = source.stamp.size;
        let mapped = size >= self.tuning.map_from_bytes && is_idle(source);
        // Several parts a thread even out their speeds; many more would each waste time
        // looking for their first line.
        let most = rayon::current_num_threads() as u64 * 4;
        let count = (size / self.tuning.smallest_part_bytes).clamp(1, most);
        let read = |number: u64| {
            let edge = |number| (u128::from(size) * u128::from(number) / u128::from(count)) as u64;
            workers.with(|worker| worker.read_part(source, edge(number)..edge(number + 1), mapped))
        };
        if count == 1 {
            return Some(read(0));
        }
        let parts = (0..count as usize).into_par_iter().with_max_len(1);
        let whole = parts
            .map(|number| read(number as u64))
            .reduce_with(|earlier, later| earlier.followed_by(later, &self.plan))?;
        (!whole.tally.bounded && whole.tally.lines <= self.limits.file_records).then_some(whole)
    }
}

fn is_idle(source: &Source) -> bool {
    let written = UNIX_EPOCH + Duration::from_nanos(source.stamp.mtime_ns.max(0) as u64);
    SystemTime::now()
        .duration_since(written)
        .is_ok_and(|age| age > IDLE)
}
