//! Runs a stream on a thread of its own, for a caller that is slower than the stream.

use std::io;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use crate::layout::Layout;
use crate::scan::Reading;
use crate::stream::{Batch, RecordStream};

/// After a batch of this size, the next is not read until it is asked for.
const LONG_BATCH: usize = 8 << 20;
/// Enough to bridge the moments in which another thread has this one's core.
const MOST_WAITING: usize = 4;

pub struct ReadAhead {
    /// More Nones than it has room for hold the thread back until the caller returns for more.
    batches: Receiver<Option<(Batch, Layout, Reading)>>,
    reading: Reading,
    thread: Option<JoinHandle<bool>>,
    out_of_memory: bool,
}

impl ReadAhead {
    /// The thread ends with the stream, or when this is dropped.
    pub fn new(mut stream: Box<RecordStream>) -> io::Result<Self> {
        let (sender, batches) = sync_channel(MOST_WAITING);
        let reading = stream.reading();
        let thread = std::thread::Builder::new().spawn(move || {
            while let Some(batch) = stream.next_batch() {
                let pauses = usize::from(batch.lines.len() > LONG_BATCH) * (MOST_WAITING + 1);
                let next = Some((batch, stream.take_layout(), stream.reading()));
                if sender.send(next).is_err() || (0..pauses).any(|_| sender.send(None).is_err()) {
                    break;
                }
            }
            stream.is_out_of_memory()
        })?;
        Ok(Self {
            batches,
            reading,
            thread: Some(thread),
            out_of_memory: false,
        })
    }

    pub fn next_batch(&mut self) -> Option<(Batch, Layout)> {
        let Some((batch, layout, reading)) = self.batches.iter().flatten().next() else {
            // A panic must not pass for the end of the file.
            let ended = self.thread.take()?.join();
            self.out_of_memory = ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            return None;
        };
        self.reading = reading;
        Some((batch, layout))
    }

    /// See [`RecordStream::is_out_of_memory`].
    pub fn is_out_of_memory(&self) -> bool {
        self.out_of_memory
    }

    /// As of the batch that was given last.
    pub fn reading(&self) -> &Reading {
        &self.reading
    }
}
