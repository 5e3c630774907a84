//! Cuts a stream into runs of whole lines, in a buffer that grows only for a long line.

use std::io::{self, Read};
use std::sync::{Mutex, MutexGuard};

use crate::limits::Limits;
use crate::pool::locked;

/// A buffer may pass this size only while its thread has the turn.
const LONG_LINE: usize = 8 << 20;
const CACHE_LINE: usize = 64;

/// Lets one thread at a time hold a long line, so that memory does not grow with the cores.
#[derive(Default)]
pub struct LongLineTurn(Mutex<()>);

/// The memory and the position of a read. One serves many files in turn.
pub struct Buffer {
    memory: Vec<u8>,
    /// The bytes in hand start here in `memory`.
    front: usize,
    step: usize,
    /// `bytes()[handed_out..]` is the start of a line.
    handed_out: usize,
    filled: usize,
    /// How many bytes of the stream came before `bytes()`.
    offset: u64,
    ended: bool,
}

impl Buffer {
    /// `step` is the most that one read asks for.
    pub fn new(step: usize) -> Self {
        let mut buffer = Self {
            memory: vec![0; 2 * step + CACHE_LINE],
            front: 0,
            step,
            handed_out: 0,
            filled: 0,
            offset: 0,
            ended: false,
        };
        buffer.restart();
        buffer
    }

    pub fn restart(&mut self) {
        self.discard(self.filled);
        (self.handed_out, self.offset, self.ended) = (0, 0, false);
    }

    /// How much of the stream has been read.
    pub fn position(&self) -> u64 {
        self.offset + self.filled as u64
    }

    /// Frees a long line that was handed out now, rather than at the next read.
    pub fn release(&mut self) {
        if self.handed_out > LONG_LINE {
            // One byte stays, by which the next read knows that a block has ended.
            self.discard(self.handed_out - 1);
            self.handed_out = 1;
        }
    }

    fn bytes(&self) -> &[u8] {
        &self.memory[self.front..self.front + self.filled]
    }

    /// Drops the first `count` bytes, and the memory that a long line among them took.
    fn discard(&mut self, count: usize) {
        let kept = self.front + count..self.front + self.filled;
        // The kernel copies a quarter faster to the start of a cache line.
        let end = self.memory.as_ptr() as usize + kept.len();
        self.front = end.next_multiple_of(CACHE_LINE) - end;
        self.filled = kept.len();
        self.offset += count as u64;
        self.memory.copy_within(kept, self.front);
        if self.memory.len() > LONG_LINE {
            self.memory.truncate(self.filled + 2 * CACHE_LINE);
            self.memory.shrink_to_fit();
        }
    }

    /// Room for `count` more bytes.
    fn spare(&mut self, count: usize) -> io::Result<&mut [u8]> {
        let start = self.front + self.filled;
        if let Some(more) = (start + count + CACHE_LINE).checked_sub(self.memory.len()) {
            self.memory.try_reserve(more)?;
            self.memory.resize(self.memory.len() + more, 0);
        }
        Ok(&mut self.memory[start..start + count])
    }
}

pub enum Block<'a> {
    /// Whole lines, `offset` bytes into the stream. Only the stream's last may lack a line feed.
    Lines { bytes: &'a [u8], offset: u64 },
    /// A line over the limit, which started at `offset` and has been skipped.
    TooLong { offset: u64, unterminated: bool },
    /// The stream goes on past its limit.
    Bounded,
    /// Part-way through a long line. This gives the caller a chance to stop.
    Pending,
}

pub struct Blocks<'a> {
    stream: &'a mut dyn Read,
    buffer: &'a mut Buffer,
    limits: &'a Limits,
    turn: &'a LongLineTurn,
    held_turn: Option<MutexGuard<'a, ()>>,
    /// The start of the over-long line that is being passed.
    skipping: Option<u64>,
}

impl<'a> Blocks<'a> {
    /// Goes on from the buffer's position.
    pub fn new(
        stream: &'a mut dyn Read,
        buffer: &'a mut Buffer,
        limits: &'a Limits,
        turn: &'a LongLineTurn,
    ) -> Self {
        Self {
            stream,
            buffer,
            limits,
            turn,
            held_turn: None,
            skipping: None,
        }
    }

    pub fn next_block(&mut self) -> io::Result<Option<Block<'_>>> {
        // What follows a skipped line has not been searched for line feeds yet.
        let mut searched = self.buffer.filled;
        if self.buffer.handed_out > 0 {
            let handed_out = std::mem::take(&mut self.buffer.handed_out);
            self.buffer.discard(handed_out);
            self.held_turn = None;
            searched = 0;
        }
        if self.buffer.ended {
            return Ok(None);
        }
        let fresh = &self.buffer.bytes()[searched..];
        let at_end = memchr::memchr(b'\n', fresh).is_none() && self.fill()? == 0;

        let buffer = &mut *self.buffer;
        let offset = buffer.offset;
        if at_end {
            buffer.ended = true;
            if buffer.position() == self.limits.file_bytes && self.stream.read(&mut [0])? > 0 {
                return Ok(Some(Block::Bounded));
            }
        }
        if let Some(offset) = self.skipping {
            let end = memchr::memchr(b'\n', &buffer.bytes()[searched..]);
            buffer.handed_out = end.map_or(buffer.filled, |end| searched + end + 1);
            if end.is_none() && !at_end {
                return Ok(Some(Block::Pending));
            }
            self.skipping = None;
            return Ok(Some(Block::TooLong {
                offset,
                unterminated: at_end,
            }));
        }
        buffer.handed_out = match memchr::memrchr(b'\n', &buffer.bytes()[searched..]) {
            Some(last) => searched + last + 1,
            None if at_end => buffer.filled,
            None => {
                // The allowance is for a byte-order mark, which is no part of the line.
                if buffer.filled > self.limits.line_bytes + 3 {
                    self.skipping = Some(offset);
                    buffer.handed_out = buffer.filled;
                }
                return Ok(Some(Block::Pending));
            }
        };
        let bytes = &buffer.bytes()[..buffer.handed_out];
        Ok(Some(Block::Lines { bytes, offset }))
    }

    fn fill(&mut self) -> io::Result<usize> {
        let buffer = &mut *self.buffer;
        let allowed = self.limits.file_bytes - buffer.position();
        let wanted = (buffer.step as u64).min(allowed) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        if buffer.filled + wanted > LONG_LINE && self.held_turn.is_none() {
            self.held_turn = Some(locked(&self.turn.0));
        }
        let count = loop {
            match self.stream.read(buffer.spare(wanted)?) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => break result?,
            }
        };
        buffer.filled += count;
        Ok(count)
    }
}
