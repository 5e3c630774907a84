//! Putting a content together again from its chunks.

use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashSet;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::index::{Index, Pack, Place};
use super::pack::{FRAME_BYTES, Frame};
use super::{Hash, hash, to_hex};
use crate::pool::{Progress, locked};
use crate::source::Source;

const CACHED_FRAMES: usize = 8;
/// However scattered its chunks are, a piece decompresses each frame once.
const PIECE_BYTES: usize = 16 << 20;

type Slot = Arc<OnceLock<Frame>>;

/// The frames used last, and the packs that failed.
#[derive(Default)]
pub struct Frames {
    recent: Mutex<Vec<(Arc<Path>, Slot)>>,
    pub failed: Mutex<HashSet<Arc<Path>>>,
}

impl Frames {
    fn slot(&self, pack: &Pack) -> Slot {
        let mut recent = locked(&self.recent);
        let known = recent
            .iter()
            .position(|(path, _)| Arc::ptr_eq(path, &pack.path));
        let entry = known.map_or_else(
            || (pack.path.clone(), Slot::default()),
            |at| recent.remove(at),
        );
        let slot = entry.1.clone();
        recent.insert(0, entry);
        recent.truncate(CACHED_FRAMES);
        slot
    }

    /// For a frame that no other content is likely to need.
    fn release(&self, pack: &Pack) {
        locked(&self.recent).retain(|(path, _)| !Arc::ptr_eq(path, &pack.path));
    }

    /// Hands a chunk to `receive`, unless it is damaged at that place.
    pub fn chunk(
        &self,
        pack: &Pack,
        place: &Place,
        id: &Hash,
        receive: impl FnOnce(&[u8]),
    ) -> bool {
        let slot = self.slot(pack);
        let frame = slot.get_or_init(|| Frame::read(&pack.path, pack.frame_start, pack.data_bytes));
        let trusted = frame.whole && pack.sound;
        if !trusted {
            locked(&self.failed).insert(pack.path.clone());
        }
        let bytes = frame
            .data
            .get(place.range.start as usize..place.range.end as usize);
        bytes
            .filter(|bytes| trusted || hash(bytes) == *id)
            .map(receive)
            .is_some()
    }
}

/// Gives no wrong byte that a checksum can tell, and checks the whole before its last piece.
pub struct Content {
    id: Hash,
    index: Arc<Index>,
    frames: Arc<Frames>,
    chunks: std::vec::IntoIter<Hash>,
    digest: Sha256,
}

impl Content {
    pub fn new(id: Hash, index: Arc<Index>, frames: Arc<Frames>) -> Self {
        Self {
            chunks: index.chunks_of(&id).into_iter(),
            id,
            index,
            frames,
            digest: Sha256::new(),
        }
    }

    /// Replaces what `piece` holds. Returns false at the end.
    pub fn next_piece(&mut self, piece: &mut Vec<u8>) -> io::Result<bool> {
        if self.chunks.len() == 0 {
            return Ok(false);
        }
        let filled = self.fill(piece).is_some();
        self.digest.update(&piece);
        let is_last = self.chunks.len() == 0;
        if !filled || is_last && Hash::from(self.digest.finalize_reset()) != self.id {
            let words = format!("The stored copy {} is damaged or missing", to_hex(&self.id));
            return Err(io::Error::new(io::ErrorKind::InvalidData, words));
        }
        Ok(true)
    }

    /// Whether it has just the bytes of this file: quicker to tell than its hash, and on all cores.
    pub fn equals(&self, file: &Path, progress: &Progress) -> bool {
        let (index, mut wanted, mut size) = (&*self.index, Vec::new(), 0);
        for id in self.chunks.as_slice() {
            let Some(place) = index.places(&index.chunks, id).next() else {
                return false;
            };
            wanted.push((place, id, size));
            size += place.range.len() as u64;
        }
        wanted.sort_by_key(|(place, ..)| place.pack);
        let is_in = |source: &Source, block: &mut Vec<u8>, &(place, id, start): &(&Place, _, _)| {
            block.resize(place.range.len(), 0);
            let mut is_same = source.stored(start).read_exact(block).is_ok();
            let compare = |bytes: &[u8]| is_same &= bytes == block;
            self.frames.chunk(index.pack(place), place, id, compare) && is_same
        };
        Source::open(file).is_ok_and(|source| {
            let packs = wanted.par_chunk_by(|one, next| one.0.pack == next.0.pack);
            let agree = packs.map_init(Vec::new, |block, chunks| {
                let agrees = chunks.iter().all(|chunk| is_in(&source, block, chunk));
                if size > FRAME_BYTES as u64 {
                    self.frames.release(index.pack(chunks[0].0));
                }
                agrees && !progress.is_cancelled()
            });
            size == source.stamp.size && agree.all(|agrees| agrees)
        })
    }

    fn fill(&mut self, piece: &mut Vec<u8>) -> Option<()> {
        let (index, mut wanted, mut size) = (&*self.index, Vec::new(), 0);
        for id in self.chunks.by_ref() {
            let place = index.places(&index.chunks, &id).next()?;
            let (pack, length) = (place.pack, place.range.len());
            wanted.push((pack, size..size + length, id));
            size += length;
            if size >= PIECE_BYTES {
                break;
            }
        }
        piece.resize(size, 0);
        wanted.sort_by_key(|(pack, ..)| *pack);
        for (_, range, id) in wanted {
            let target = &mut piece[range];
            index.places(&index.chunks, &id).find(|place| {
                let fits = place.range.len() == target.len();
                let copy = |bytes: &[u8]| target.copy_from_slice(bytes);
                fits && self.frames.chunk(index.pack(place), place, &id, copy)
            })?;
        }
        Some(())
    }
}
