//! A de-duplicating, compressed store of contents, each named by its SHA-256.
//!
//! A content is cut into chunks where its own bytes say so, so repeats are found at any offset and
//! in any file. New chunks go into [`pack`]s, which describe themselves and never change: copying
//! the folder is always safe, and a kill leaves at most a file that the next writer deletes.

mod adding;
mod chunking;
mod index;
mod pack;
mod pruning;
mod reading;

use std::fs::{self, File};
use std::io;
use std::io::ErrorKind::{InvalidInput, Unsupported};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::pool::{self, Progress, locked};
pub use adding::{Input, NotStored, Outcome, Stored};
use index::{DAMAGED, Index};
pub use pack::Effort;
pub use reading::Content;
use reading::Frames;

pub type Hash = [u8; 32];

/// Each thread holds up to three frames' worth of memory.
const MAX_THREADS: usize = 8;

pub fn threads() -> usize {
    pool::default_threads().min(MAX_THREADS)
}

pub struct Store {
    folder: PathBuf,
    effort: Effort,
    index: Mutex<Arc<Index>>,
    frames: Arc<Frames>,
}

impl Store {
    /// Creates nothing. A folder that does not exist is an empty store, which cannot be added to.
    pub fn open(folder: PathBuf, effort: Effort) -> io::Result<Self> {
        let store = Self {
            folder,
            effort,
            index: Mutex::default(),
            frames: Arc::default(),
        };
        store.refreshed()?;
        Ok(store)
    }

    /// One outcome an input. All is on the disk when this returns. Runs in the current pool.
    pub fn add(&self, inputs: &[Input], progress: &Progress) -> io::Result<Vec<Outcome>> {
        let lock = self.lock_file()?;
        if lock.try_lock().is_ok() {
            self.remove_unfinished()?;
        }
        lock.lock_shared()?;
        let index = self.refreshed()?;
        let outcomes = adding::add(inputs, &self.folder, self.effort, &index, progress)?;
        drop(index);
        sync_folder(&self.folder)?;
        self.refreshed()?;
        Ok(outcomes)
    }

    /// Whether all of a content is there and not known to be damaged. Reads no data.
    pub fn holds(&self, id: &Hash) -> bool {
        self.index().holds(id)
    }

    pub fn read(&self, id: Hash) -> Content {
        Content::new(id, self.index(), self.frames.clone())
    }

    /// Reads contents back from the disk, and returns those that fail. Runs in the current pool.
    ///
    /// Damaged packs are marked, so that adding the same bytes again stores them anew.
    pub fn damaged(&self, ids: &[Hash], progress: &Progress) -> io::Result<Vec<Hash>> {
        let failed = self.read_back(ids, |_, content, piece| {
            while !progress.is_cancelled() {
                match content.next_piece(piece) {
                    Ok(true) => progress.add_bytes(piece.len()),
                    outcome => {
                        progress.add_file();
                        return outcome.is_ok();
                    }
                }
            }
            true
        })?;
        Ok(failed.into_iter().map(|number| ids[number]).collect())
    }

    /// Like [`Self::damaged`], but compares each content with a file, and says whether all agree.
    pub fn matches(
        &self,
        ids: &[Hash],
        files: &[PathBuf],
        progress: &Progress,
    ) -> io::Result<bool> {
        let failed = self.read_back(ids, |number, content, _| {
            let file = files.get(number);
            file.is_some_and(|file| content.equals(file, progress))
        })?;
        Ok(failed.is_empty())
    }

    /// The places in `ids` of the contents that do not pass.
    fn read_back(
        &self,
        ids: &[Hash],
        passes: impl Fn(usize, &mut Content, &mut Vec<u8>) -> bool + Sync,
    ) -> io::Result<Vec<usize>> {
        *locked(&self.index) = Arc::default();
        let (index, frames) = (self.refreshed()?, Arc::new(Frames::default()));
        let mut order: Vec<usize> = (0..ids.len()).collect();
        // Neighbours in a pack are then read while its frame is still in the cache.
        order.sort_by_cached_key(|&number| {
            let last = index.chunks_of(&ids[number]).pop().unwrap_or(ids[number]);
            index
                .places(&index.chunks, &last)
                .next()
                .map(|place| place.pack)
        });
        let check = |piece: &mut Vec<u8>, number: usize| {
            let mut content = Content::new(ids[number], index.clone(), frames.clone());
            (!passes(number, &mut content, piece)).then_some(number)
        };
        let checked = order.into_iter().par_bridge().map_init(Vec::new, check);
        let failed = checked.flatten().collect();
        for path in locked(&frames.failed).iter() {
            // A store on a read-only disk can still be checked.
            drop(pack::create_private(&path.with_extension(DAMAGED)));
        }
        drop(index);
        self.refreshed()?;
        Ok(failed)
    }

    /// Frees the space of every other content. Waits until nobody is adding.
    pub fn keep_only(&self, ids: &[Hash]) -> io::Result<()> {
        if !self.folder.exists() {
            return Ok(());
        }
        let lock = self.lock_file()?;
        lock.lock()?;
        self.remove_unfinished()?;
        pruning::keep_only(&self.folder, &*self.refreshed()?, ids)?;
        self.refreshed().map(drop)
    }

    fn index(&self) -> Arc<Index> {
        locked(&self.index).clone()
    }

    fn refreshed(&self) -> io::Result<Arc<Index>> {
        let mut index = locked(&self.index);
        Arc::make_mut(&mut index).refresh(&self.folder)?;
        Ok(index.clone())
    }

    fn lock_file(&self) -> io::Result<File> {
        pack::create_private(&self.folder.join("lock"))
    }

    /// Only for the holder of the exclusive lock, who knows that their writers are dead.
    fn remove_unfinished(&self) -> io::Result<()> {
        let unfinished = index::files_ending(&self.folder, pack::UNFINISHED)?;
        unfinished.iter().try_for_each(fs::remove_file)
    }
}

fn sync_folder(folder: &Path) -> io::Result<()> {
    match sync(&File::open(folder)?) {
        // Some network and FUSE file systems sync files, but not folders.
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported) => Ok(()),
        outcome => outcome,
    }
}

/// On macOS `sync_all` is `F_FULLFSYNC`, which a network share refuses though `fsync` works.
fn sync(file: &File) -> io::Result<()> {
    let outcome = file.sync_all();
    #[cfg(unix)]
    if let Err(error) = &outcome
        && let Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL) = error.raw_os_error()
    {
        // SAFETY: the descriptor is open for as long as `file` is borrowed.
        return match unsafe { libc::fsync(std::os::fd::AsRawFd::as_raw_fd(file)) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        };
    }
    outcome
}

fn hash(bytes: &[u8]) -> Hash {
    Sha256::digest(bytes).into()
}

pub fn to_hex(id: &Hash) -> String {
    hex::encode(id)
}

pub fn from_hex(text: &str) -> Option<Hash> {
    hex::FromHex::from_hex(text).ok()
}
