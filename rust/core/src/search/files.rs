//! Runs a prefilter over the bytes of one file.

use std::io::{self, Read};
use std::ops::Range;

use super::prefilter::{MAX_SPAN, Prefilter};
use crate::pool::Progress;
use crate::source::{self, Source};
use crate::tuning::Tuning;
use crate::vector::LANES;

/// What cannot be read through may hold a match: whoever reads it next reports why.
pub(super) struct FileReader<'a> {
    filter: &'a Prefilter,
    progress: &'a Progress,
    step: usize,
    buffer: Vec<u8>,
}

impl<'a> FileReader<'a> {
    pub fn new(filter: &'a Prefilter, tuning: Tuning, progress: &'a Progress) -> Self {
        // Less than a scan's, as no line has to fit: the bytes then stay in the core's own cache.
        let step = tuning.read_bytes.div_ceil(2);
        Self {
            filter,
            progress,
            step,
            buffer: vec![0; MAX_SPAN + LANES + step],
        }
    }

    /// A text of `limit` bytes or more passes.
    pub fn compressed_passes(&mut self, source: &Source, limit: u64) -> bool {
        let Ok(text) = source::text(source.stored(0), true) else {
            return true;
        };
        let mut text = text.take(limit);
        self.stream(&mut text).unwrap_or(true) || text.limit() == 0
    }

    /// Whether a match may begin at one of `starts`.
    pub fn part_passes(&mut self, source: &Source, starts: Range<u64>) -> bool {
        // With so little work for each byte, mapping the pages costs more than copying them.
        let length = starts.end - starts.start + MAX_SPAN as u64;
        let mut part = source.stored(starts.start).take(length);
        self.stream(&mut part).unwrap_or(true)
    }

    fn stream(&mut self, stream: &mut dyn Read) -> io::Result<bool> {
        let buffer = &mut self.buffer;
        // The kernel copies faster to the start of a cache line. The end of each read is kept
        // just before that place, for a needle that spans two.
        let landing = MAX_SPAN + buffer[MAX_SPAN..].as_ptr().align_offset(LANES);
        let mut start = landing;
        while !self.progress.is_cancelled() {
            let count = stream.read(&mut buffer[landing..][..self.step])?;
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
    }
}
