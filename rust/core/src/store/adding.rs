//! Cutting contents into chunks, and packing the chunks that are new.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use fastcdc::v2020::FastCDC;
use foldhash::HashSet;
use rayon::Scope;
use sha2::{Digest, Sha256};

use super::index::Index;
use super::pack::{Draft, Effort, FRAME_BYTES};
use super::{Hash, hash};
use crate::pool::{Progress, locked};
use crate::source::{Source, Stamp};

const SMALLEST_CHUNK: usize = 16 << 10;
const USUAL_CHUNK: usize = 64 << 10;
const LARGEST_CHUNK: usize = 256 << 10;
const BLOCK_BYTES: usize = 2 << 20;

pub enum Input<'a> {
    File(&'a Path),
    Bytes(&'a [u8]),
}

#[derive(Debug)]
pub struct Stored {
    pub id: Hash,
    pub size: u64,
    /// How much of it, before compression, the store did not hold yet.
    pub new_bytes: u64,
    pub stamp: Option<Stamp>,
}

#[derive(Debug)]
pub enum NotStored {
    Unreadable(io::Error),
    Changed,
}

pub type Outcome = Result<Stored, NotStored>;

/// One call's worth of adding. What it stored counts only if it ends without an error.
pub struct Adding<'a> {
    folder: &'a Path,
    effort: Effort,
    index: &'a Index,
    progress: &'a Progress,
    /// Chunks and recipes that some thread of this call has undertaken to write.
    claimed: Mutex<HashSet<Hash>>,
    /// Small contents and the ends of large ones, which are compressed together.
    shared: Mutex<Draft>,
    /// Written drafts, whose memory is used again.
    spare: Mutex<Vec<Draft>>,
    /// Threads that have run out of contents, less the packs handed to them.
    idle: AtomicUsize,
    failure: Mutex<Option<io::Error>>,
}

#[derive(Default)]
struct Worker {
    block: Vec<u8>,
    draft: Draft,
}

impl<'a> Adding<'a> {
    pub fn new(folder: &'a Path, effort: Effort, index: &'a Index, progress: &'a Progress) -> Self {
        Self {
            folder,
            effort,
            index,
            progress,
            claimed: Mutex::default(),
            shared: Mutex::default(),
            spare: Mutex::default(),
            idle: AtomicUsize::new(0),
            failure: Mutex::default(),
        }
    }

    pub fn run(&self, inputs: &[Input]) -> io::Result<Vec<Outcome>> {
        let (next, outcomes) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        rayon::scope(|scope| {
            scope.spawn_broadcast(|scope, _| {
                let mut worker = Worker::default();
                while !self.is_stopped() {
                    let number = next.fetch_add(1, Relaxed);
                    let Some(input) = inputs.get(number) else {
                        break;
                    };
                    let outcome = self.add(input, &mut worker, scope);
                    self.share(&mut worker.draft, scope);
                    locked(&outcomes).push((number, outcome));
                    self.progress.add_file();
                }
                self.idle.fetch_add(1, Relaxed);
            });
        });
        if self.is_stopped() {
            let failure = locked(&self.failure).take();
            return Err(failure.unwrap_or_else(|| io::ErrorKind::Interrupted.into()));
        }
        locked(&self.shared).write(self.folder, self.effort)?;
        let mut outcomes = std::mem::take(&mut *locked(&outcomes));
        outcomes.sort_unstable_by_key(|(number, _)| *number);
        Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
    }

    fn is_stopped(&self) -> bool {
        self.progress.is_cancelled() || locked(&self.failure).is_some()
    }

    fn add<'s>(&'s self, input: &Input, worker: &mut Worker, scope: &Scope<'s>) -> Outcome {
        let source = match input {
            Input::Bytes(bytes) => {
                return self
                    .cut(*bytes, worker, scope)
                    .map_err(NotStored::Unreadable);
            }
            Input::File(path) => Source::open(path).map_err(NotStored::Unreadable)?,
        };
        let stored = self.cut(source.stored(0), worker, scope);
        let stored = stored.map_err(NotStored::Unreadable)?;
        if source.has_changed() || stored.size != source.stamp.size {
            return Err(NotStored::Changed);
        }
        let stamp = Some(source.stamp);
        Ok(Stored { stamp, ..stored })
    }

    fn cut<'s>(
        &'s self,
        mut reader: impl Read,
        Worker { block, draft }: &mut Worker,
        scope: &Scope<'s>,
    ) -> io::Result<Stored> {
        let (mut whole, mut recipe, mut size, mut new_bytes) = (Sha256::new(), Vec::new(), 0, 0);
        block.resize(BLOCK_BYTES, 0);
        let (mut left_over, mut is_last) = (0, false);
        while !is_last && !self.is_stopped() {
            let filled = left_over + fill(&mut reader, &mut block[left_over..])?;
            is_last = filled < block.len();
            let (bytes, fresh) = (&block[..filled], &block[left_over..filled]);
            let chunks = match size + fresh.len() as u64 <= SMALLEST_CHUNK as u64 {
                true => vec![(hash(bytes), 0..filled)],
                false => rayon::join(|| chunks_of(bytes, is_last), || whole.update(fresh)).0,
            };
            size += fresh.len() as u64;
            self.progress.add_bytes(fresh.len());
            let used = chunks.last().map_or(0, |(_, range)| range.end);
            for (id, range) in chunks {
                recipe.push(id);
                if !self.index.is_sound(&self.index.chunks, &id) && self.claim(id) {
                    if draft.size() + range.len() > FRAME_BYTES {
                        self.write(self.swap_out(draft), scope);
                    }
                    new_bytes += range.len() as u64;
                    draft.add_chunk(id, &bytes[range]);
                }
            }
            block.copy_within(used..filled, 0);
            left_over = filled - used;
        }
        let id = match recipe[..] {
            [only] => only,
            _ => whole.finalize().into(),
        };
        if recipe.len() > 1 && !self.index.is_sound(&self.index.recipes, &id) && is_last {
            // Claimed under another name, since a content can equal a chunk of some other one.
            if self.claim(id.map(|byte| !byte)) {
                draft.add_recipe(id, recipe);
            }
        }
        Ok(Stored {
            id,
            size,
            new_bytes,
            stamp: None,
        })
    }

    fn claim(&self, id: Hash) -> bool {
        locked(&self.claimed).insert(id)
    }

    /// Even a content that failed hands its chunks on, since others may count on them.
    fn share<'s>(&'s self, draft: &mut Draft, scope: &Scope<'s>) {
        let mut shared = locked(&self.shared);
        let is_full = shared.size() + draft.size() > FRAME_BYTES;
        let full = is_full.then(|| self.swap_out(&mut shared));
        shared.take_from(draft);
        drop(shared);
        if let Some(full) = full {
            self.write(full, scope);
        }
    }

    fn swap_out(&self, draft: &mut Draft) -> Draft {
        std::mem::replace(draft, locked(&self.spare).pop().unwrap_or_default())
    }

    /// On an idle thread if there is one, else here, so that full drafts never pile up.
    fn write<'s>(&'s self, mut draft: Draft, scope: &Scope<'s>) {
        let write = move || {
            if let Err(error) = draft.write(self.folder, self.effort) {
                locked(&self.failure).get_or_insert(error);
            }
            draft.clear();
            locked(&self.spare).push(draft);
        };
        match self
            .idle
            .fetch_update(Relaxed, Relaxed, |idle| idle.checked_sub(1))
        {
            Ok(_) => scope.spawn(move |_| {
                write();
                self.idle.fetch_add(1, Relaxed);
            }),
            Err(_) => write(),
        }
    }
}

fn fill(reader: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match reader.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

/// Unless `is_last`, stops where a chunk's end could depend on the bytes that follow.
fn chunks_of(bytes: &[u8], is_last: bool) -> Vec<(Hash, Range<usize>)> {
    FastCDC::new(bytes, SMALLEST_CHUNK, USUAL_CHUNK, LARGEST_CHUNK)
        .take_while(|chunk| is_last || chunk.offset + LARGEST_CHUNK <= bytes.len())
        .map(|chunk| chunk.offset..chunk.offset + chunk.length)
        .map(|range| (hash(&bytes[range.clone()]), range))
        .collect()
}
