//! Runs a stream on a thread of its own, for a caller that is slower than the stream.

use std::io;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use crate::layout::Layout;
use crate::scan::Reading;
use crate::stream::{Batch, RecordStream};

pub struct ReadAhead {
    /// It has no buffer, so that only one more long line is ever held.
    batches: Receiver<(Batch, Layout, Reading)>,
    reading: Reading,
    thread: Option<JoinHandle<()>>,
}

impl ReadAhead {
    /// The thread ends with the stream, or when this is dropped.
    pub fn new(mut stream: Box<RecordStream>) -> io::Result<Self> {
        let (sender, batches) = sync_channel(0);
        let reading = stream.reading();
        let thread = std::thread::Builder::new().spawn(move || {
            while let Some(batch) = stream.next_batch() {
                if sender
                    .send((batch, stream.take_layout(), stream.reading()))
                    .is_err()
                {
                    break;
                }
            }
        })?;
        Ok(Self {
            batches,
            reading,
            thread: Some(thread),
        })
    }

    pub fn next_batch(&mut self) -> Option<(Batch, Layout)> {
        let Ok((batch, layout, reading)) = self.batches.recv() else {
            // A panic must not pass for the end of the file.
            std::panic::resume_unwind(self.thread.take()?.join().err()?);
        };
        self.reading = reading;
        Some((batch, layout))
    }

    /// As of the batch that was given last.
    pub fn reading(&self) -> &Reading {
        &self.reading
    }
}
