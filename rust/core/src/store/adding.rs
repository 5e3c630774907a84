//! Packing the chunks that are new, on all cores.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;

use foldhash::HashSet;
use rayon::Scope;

use super::Hash;
use super::chunking::Chunks;
use super::index::Index;
use super::pack::{Draft, Effort, FRAME_BYTES, Unfinished};
use crate::pool::{Progress, locked};
use crate::source::{Source, Stamp};

/// How many written packs may wait to be synced, each with an open file.
const MOST_UNFINISHED: usize = 64;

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

/// One outcome an input. What it stored counts only if it ends without an error.
pub fn add(
    inputs: &[Input],
    folder: &Path,
    effort: Effort,
    index: &Index,
    progress: &Progress,
) -> io::Result<Vec<Outcome>> {
    let failure = Mutex::new(None);
    let (unfinished, to_finish) = sync_channel(MOST_UNFINISHED);
    let outcomes = thread::scope(|scope| {
        // On a thread of its own, so that no core waits for the disk.
        let finish_all = || {
            for error in to_finish
                .into_iter()
                .map(Unfinished::finish)
                .filter_map(Result::err)
            {
                locked(&failure).get_or_insert(error);
            }
        };
        thread::Builder::new().spawn_scoped(scope, finish_all)?;
        let adding = Adding {
            folder,
            effort,
            index,
            progress,
            claimed: Mutex::default(),
            shared: Mutex::default(),
            spare: Mutex::default(),
            idle: AtomicUsize::new(0),
            unfinished,
            failure: &failure,
        };
        adding.run(inputs)
    });
    locked(&failure).take().map_or(outcomes, Err)
}

struct Adding<'a> {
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
    unfinished: SyncSender<Unfinished>,
    failure: &'a Mutex<Option<io::Error>>,
}

#[derive(Default)]
struct Worker {
    buffer: Vec<u8>,
    draft: Draft,
}

impl Adding<'_> {
    fn run(&self, inputs: &[Input]) -> io::Result<Vec<Outcome>> {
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
            return Err(io::ErrorKind::Interrupted.into());
        }
        self.write_here(&mut locked(&self.shared));
        let mut outcomes = std::mem::take(&mut *locked(&outcomes));
        outcomes.sort_unstable_by_key(|(number, _)| *number);
        Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
    }

    fn is_stopped(&self) -> bool {
        self.progress.is_cancelled() || locked(self.failure).is_some()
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
        reader: impl Read,
        Worker { buffer, draft }: &mut Worker,
        scope: &Scope<'s>,
    ) -> io::Result<Stored> {
        let (mut chunks, mut recipe, mut new_bytes) = (Chunks::new(reader, buffer), Vec::new(), 0);
        while let Some((id, chunk)) = chunks.next()? {
            if self.is_stopped() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            self.progress.add_bytes(chunk.len());
            recipe.push(id);
            if !self.index.is_sound(&self.index.chunks, &id) && self.claim(id) {
                if draft.size() + chunk.len() > FRAME_BYTES {
                    self.write(self.swap_out(draft), scope);
                }
                new_bytes += chunk.len() as u64;
                draft.add_chunk(id, chunk);
            }
        }
        let (id, size) = chunks.finish();
        let needs_recipe = recipe.len() > 1 && !self.index.is_sound(&self.index.recipes, &id);
        // Claimed under another name, since a content can equal a chunk of some other one.
        if needs_recipe && self.claim(id.map(|byte| !byte)) {
            draft.add_recipe(id, recipe);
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
            self.write_here(&mut draft);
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

    fn write_here(&self, draft: &mut Draft) {
        match draft.write(self.folder, self.effort) {
            Ok(Some(pack)) => self
                .unfinished
                .send(pack)
                .expect("the receiver outlives this"),
            Ok(None) => {}
            Err(error) => _ = locked(self.failure).get_or_insert(error),
        }
    }
}
