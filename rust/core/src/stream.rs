//! Hands over the whole records of one file, a batch at a time.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;

use crate::json::{Captures, Selector, Slots, Walker, text};
use crate::layout::Layout;
use crate::limits::Limits;
use crate::lines::{Damage, Lines, Record, RecordMarks, Rules, Sink, Tally};
use crate::scan::{Faults, Reading};
use crate::search::Prefilter;
use crate::source::{self, Block, Blocks, Buffer, LongLineTurn, Source, Stamp};
use crate::tuning::Tuning;
use crate::vector::each_bit;

/// Room for the line feed, and for what a repair adds.
const SLACK: usize = 1 << 10;

#[derive(Deserialize)]
pub struct Request {
    pub record_marks: Vec<Vec<String>>,
    pub limits: Limits,
    /// Keep each batch's [`Layout`].
    pub layout: bool,
    /// See [`text::append_repaired`].
    pub repair: bool,
    /// Paths as for [`Selector`]. A string at one of them is handed over empty.
    #[serde(default)]
    pub unread: Vec<String>,
}

#[derive(Default)]
pub struct Batch {
    /// One record a line.
    pub lines: Vec<u8>,
    /// Each record's number in the file, counted from 0.
    pub numbers: Vec<u64>,
}

struct Batcher {
    batch: Batch,
    repair: bool,
    prefilter: Option<Prefilter>,
    /// Of the records in the block that was read last.
    spans: Vec<Range<usize>>,
    layout: Option<Layout>,
    unread: Slots,
    /// The insides of one record's unread strings.
    gaps: Vec<Range<usize>>,
    out_of_memory: bool,
}

impl Batcher {
    fn append(&mut self, record: &mut Record) {
        let (bytes, unread, gaps) = (record.bytes, self.unread, &mut self.gaps);
        let of_record = record.captures.filled();
        let mut note = |captures: &Captures, slots| {
            gaps.extend(each_bit(slots & unread).filter_map(|slot| captures.string(bytes, slot)));
        };
        note(record.captures, of_record);
        let of_element = |element: &Captures| note(element, element.filled() & !of_record);
        record.captures.each_element(of_element);
        gaps.sort_unstable_by_key(|gap| gap.start);
        gaps.dedup();
        let kept = record.span.len() - gaps.iter().map(Range::len).sum::<usize>();
        // Growing by itself, the batch would abort the process when memory runs out.
        self.out_of_memory |= self.batch.lines.try_reserve(kept + SLACK).is_err();
        if self.out_of_memory {
            return gaps.clear();
        }
        gaps.push(record.span.end..record.span.end);
        let mut at = record.span.start;
        for gap in gaps.drain(..) {
            match self.repair {
                true => text::append_repaired(&bytes[at..gap.start], &mut self.batch.lines),
                false => self.batch.lines.extend_from_slice(&bytes[at..gap.start]),
            }
            at = gap.end;
        }
        self.batch.lines.push(b'\n');
        self.batch.numbers.push(record.number);
    }
}

impl Sink for Batcher {
    fn record(&mut self, mut record: Record) {
        self.spans.push(record.span.clone());
        let json = &record.bytes[record.span.clone()];
        if self
            .prefilter
            .as_ref()
            .is_none_or(|filter| filter.passes(json))
        {
            self.append(&mut record);
        }
    }

    fn damaged(&mut self, damage: Damage) {
        if let Some(layout) = &mut self.layout {
            layout.damage.push(damage);
        }
    }
}

pub struct RecordStream {
    /// None once all is read, which closes the file.
    text: Option<Box<dyn Read + Send>>,
    stamp: Stamp,
    limits: Limits,
    selector: Selector,
    marks: RecordMarks,
    buffer: Buffer,
    walker: Walker,
    batcher: Batcher,
    tally: Tally,
    error: Option<io::Error>,
}

impl RecordStream {
    pub fn open(
        path: &Path,
        request: &Request,
        prefilter: Option<Prefilter>,
        tuning: Tuning,
    ) -> io::Result<Self> {
        let source = Source::open(path)?;
        let (stamp, compressed) = (source.stamp, source.compressed);
        let (mut selector, mut unread) = (Selector::default(), 0);
        for path in &request.unread {
            unread |= 1 << selector.add(path).map_err(io::Error::other)?;
        }
        Ok(Self {
            text: Some(source::text(source.into_stored(), compressed)?),
            stamp,
            limits: request.limits,
            selector,
            marks: RecordMarks::new(&request.record_marks).map_err(io::Error::other)?,
            buffer: Buffer::new(tuning.read_bytes),
            walker: Walker::new(tuning.level, request.limits.json_depth),
            batcher: Batcher {
                batch: Batch::default(),
                repair: request.repair,
                prefilter,
                spans: Vec::new(),
                layout: request.layout.then(Layout::default),
                unread,
                gaps: Vec::new(),
                out_of_memory: false,
            },
            tally: Tally::default(),
            error: None,
        })
    }

    /// The next batch, which may be empty. A read error ends the stream; see [`Self::reading`]
    /// and [`Self::is_out_of_memory`].
    pub fn next_batch(&mut self) -> Option<Batch> {
        let turn = LongLineTurn::default();
        let text = self.text.as_mut()?;
        let mut blocks = Blocks::new(text, &mut self.buffer, &self.limits, &turn);
        let mut lines = Lines {
            rules: Rules {
                selector: &self.selector,
                marks: &self.marks,
                limits: &self.limits,
            },
            walker: &mut self.walker,
            tally: &mut self.tally,
            sink: &mut self.batcher,
        };
        let has_more = loop {
            match blocks.next_block() {
                Ok(Some(Block::Pending)) => {}
                Ok(Some(block)) => {
                    let first_line = lines.tally.line_number + 1;
                    let bytes = match block {
                        Block::Lines { bytes, .. } => bytes,
                        _ => &[],
                    };
                    lines.sink.spans.clear();
                    let has_more = lines.read_block(block, u64::MAX, true);
                    if let Some(layout) = &mut lines.sink.layout {
                        layout.survey(bytes, first_line, &lines.sink.spans);
                    }
                    break has_more;
                }
                end => {
                    self.error = end.err();
                    break false;
                }
            }
        };
        drop(blocks);
        self.buffer.release();
        if self.batcher.out_of_memory {
            self.error = Some(io::ErrorKind::OutOfMemory.into());
        }
        if !has_more || self.error.is_some() {
            self.text = None;
        }
        Some(std::mem::take(&mut self.batcher.batch))
    }

    /// Whether the stream ended for that reason, which says nothing about the file.
    pub fn is_out_of_memory(&self) -> bool {
        let kind = self.error.as_ref().map(io::Error::kind);
        kind == Some(io::ErrorKind::OutOfMemory)
    }

    /// Of the batches since the last call. Empty unless the request asked for it.
    pub fn take_layout(&mut self) -> Layout {
        let layout = self.batcher.layout.as_mut();
        layout.map(std::mem::take).unwrap_or_default()
    }

    pub fn reading(&self) -> Reading {
        Reading {
            stamp: Some(self.stamp),
            bytes: self.buffer.position(),
            lines: self.tally.lines,
            records: self.tally.records,
            faults: Faults::new(self.tally.clone(), self.error.as_ref()),
            ..Reading::default()
        }
    }
}
