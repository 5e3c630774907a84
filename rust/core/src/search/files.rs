//! Runs a prefilter over whole files.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::prefilter::{MAX_SPAN, Prefilter};
use crate::pool::{PerThread, Progress};
use crate::source::{self, Map, Source};
use crate::tuning::Tuning;
use crate::vector::LANES;

/// For each path, whether it may hold a match. One that cannot be read through, or is over
/// `file_bytes`, may: whoever reads it next reports why. Runs in the current thread pool.
pub fn filter_files(
    filter: &Prefilter,
    paths: &[impl AsRef<Path> + Sync],
    file_bytes: u64,
    tuning: Tuning,
    progress: &Progress,
) -> Vec<bool> {
    let job = Job {
        filter,
        file_bytes,
        tuning,
        progress,
        buffers: PerThread::new(|| vec![0; MAX_SPAN + LANES + tuning.read_bytes]),
    };
    let verdicts = paths.par_iter().with_max_len(4).map(|path| {
        let passes = progress.is_cancelled() || job.file(path.as_ref()).unwrap_or(true);
        progress.add_file();
        passes
    });
    verdicts.collect()
}

struct Job<'a> {
    filter: &'a Prefilter,
    file_bytes: u64,
    tuning: Tuning,
    progress: &'a Progress,
    buffers: PerThread<Vec<u8>>,
}

impl Job<'_> {
    fn file(&self, path: &Path) -> io::Result<bool> {
        let source = Source::open(path)?;
        let size = source.stamp.size;
        if source.compressed {
            let mut text = source::text(source.stored(0), true)?.take(self.file_bytes);
            return Ok(self.stream(&mut text)? || text.limit() == 0);
        }
        let passes =
            |part: Range<u64>| self.part(&source, part.start..size.min(part.end + MAX_SPAN as u64));
        Ok(size > self.file_bytes || self.tuning.parts(size).any(passes))
    }

    fn part(&self, source: &Source, part: Range<u64>) -> bool {
        let map = (source.stamp.size >= self.tuning.map_from_bytes)
            .then(|| Map::new(source, self.tuning.window_bytes, self.progress))
            .flatten();
        let Some(map) = map else {
            let mut stream = source.stored(part.start).take(part.end - part.start);
            return self.stream(&mut stream).unwrap_or(true);
        };
        let (input, end) = (map.input(), part.end as usize);
        let step = self.tuning.read_bytes;
        let mut starts = (part.start as usize..end).step_by(step);
        starts.any(|at| {
            !input.approach(at)
                || self
                    .filter
                    .passes(&input.bytes[at..end.min(at + step + MAX_SPAN)])
        }) || map.has_faulted()
    }

    fn stream(&self, stream: &mut dyn Read) -> io::Result<bool> {
        self.buffers.with(|buffer| {
            // The kernel copies faster to the start of a cache line. The end of each read is
            // kept just before that place, for a needle that spans two.
            let landing = MAX_SPAN + buffer[MAX_SPAN..].as_ptr().align_offset(LANES);
            let mut start = landing;
            while !self.progress.is_cancelled() {
                let count = stream.read(&mut buffer[landing..][..self.tuning.read_bytes])?;
                let end = landing + count;
                self.progress.add_bytes(count);
                if count == 0 || self.filter.passes(&buffer[start..end]) {
                    return Ok(count > 0);
                }
                let kept = (end - start).min(MAX_SPAN);
                start = landing - kept;
                buffer.copy_within(end - kept..end, start);
            }
            Ok(true)
        })
    }
}
