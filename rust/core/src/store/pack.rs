//! One data file: a table in a skippable zstd frame, then one zstd frame of chunks.
//!
//! A pack is named by the SHA-256 of its table, and never changes once it has that name.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{SystemTime, UNIX_EPOCH};

use zstd::zstd_safe::{CParameter, DCtx, InBuffer, OutBuffer};

use super::{Hash, hash, to_hex};
use crate::source::Source;

/// Larger frames compress a little better, but one bad bit or one small read costs a whole frame.
pub const FRAME_BYTES: usize = 16 << 20;
pub const PACK: &str = "pack";
pub const UNFINISHED: &str = "unfinished";

const SKIPPABLE_FRAME: u32 = 0x184D_2A50;
const SIGNATURE: &[u8; 4] = b"RFST";
const VERSION: u32 = 1;
/// What a damaged table may make us allocate.
const LARGEST_FRAME: usize = 128 << 20;

/// How hard to compress. Readers need not know.
#[derive(Clone, Copy)]
pub enum Effort {
    /// For a user who is waiting: faster, and a fifth larger.
    Quick,
    Thorough,
}

/// A pack that is still being filled.
#[derive(Default)]
pub struct Draft {
    data: Vec<u8>,
    /// Only so that its memory is used again.
    frame: Vec<u8>,
    chunks: Vec<(Hash, u32)>,
    recipes: Vec<(Hash, Vec<Hash>)>,
    recipe_bytes: usize,
}

impl Draft {
    pub fn add_chunk(&mut self, id: Hash, bytes: &[u8]) {
        self.chunks.push((id, bytes.len() as u32));
        self.data.extend_from_slice(bytes);
    }

    pub fn add_recipe(&mut self, id: Hash, chunks: Vec<Hash>) {
        self.recipe_bytes += size_of_val(&chunks[..]);
        self.recipes.push((id, chunks));
    }

    /// Moves everything out of `other`, which keeps its buffers.
    pub fn take_from(&mut self, other: &mut Self) {
        self.data.append(&mut other.data);
        self.chunks.append(&mut other.chunks);
        self.recipes.append(&mut other.recipes);
        self.recipe_bytes += std::mem::take(&mut other.recipe_bytes);
    }

    pub fn size(&self) -> usize {
        self.data.len() + self.recipe_bytes
    }

    fn clear(&mut self) {
        self.data.clear();
        self.chunks.clear();
        self.recipes.clear();
        self.recipe_bytes = 0;
    }

    /// Compresses what it holds, if anything, into `folder`, and is then empty.
    pub fn write(&mut self, folder: &Path, effort: Effort) -> io::Result<Option<Unfinished>> {
        if self.chunks.is_empty() && self.recipes.is_empty() {
            return Ok(None);
        }
        let table = compress(&self.data, &mut self.frame, effort).and_then(|size| self.table(size));
        self.clear();
        let table = table?;
        let path = folder
            .join(to_hex(&hash(&table)))
            .with_extension(UNFINISHED);
        let file = create_private(&path)?;
        let mut pack = Unfinished { file, path };
        pack.file.write_all(&table)?;
        pack.file.write_all(&self.frame)?;
        Ok(Some(pack))
    }

    fn table(&self, frame_bytes: usize) -> io::Result<Vec<u8>> {
        let mut body = [&SIGNATURE[..], &VERSION.to_le_bytes(), &salt()].concat();
        for count in [frame_bytes, self.chunks.len(), self.recipes.len()] {
            body.extend((count as u32).to_le_bytes());
        }
        for (id, length) in &self.chunks {
            body.extend(id);
            body.extend(length.to_le_bytes());
        }
        for (id, chunks) in &self.recipes {
            body.extend(id);
            body.extend((chunks.len() as u32).to_le_bytes());
            body.extend(chunks.as_flattened());
        }
        let length = u32::try_from(body.len()).map_err(io::Error::other)?;
        Ok([
            &SKIPPABLE_FRAME.to_le_bytes()[..],
            &length.to_le_bytes(),
            &body,
        ]
        .concat())
    }
}

/// A written pack that no reader sees yet. Dropped, it is deleted.
pub struct Unfinished {
    file: File,
    path: PathBuf,
}

impl Unfinished {
    /// Syncs it and gives it its name. Syncing the folder is left to the caller.
    pub fn finish(self) -> io::Result<()> {
        super::sync(&self.file)?;
        fs::rename(&self.path, self.path.with_extension(PACK))
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path));
    }
}

fn compress(data: &[u8], frame: &mut Vec<u8>, effort: Effort) -> io::Result<usize> {
    let mut compressor = zstd::bulk::Compressor::new(1)?;
    if let Effort::Thorough = effort {
        compressor.set_compression_level(3)?;
        compressor.set_parameter(CParameter::WindowLog(FRAME_BYTES.ilog2()))?;
        // A large table of long matches finds about as much as zstd's long mode, in 70% of its time.
        compressor.set_parameter(CParameter::HashLog(19))?;
        compressor.set_parameter(CParameter::ChainLog(14))?;
        compressor.set_parameter(CParameter::MinMatch(6))?;
    }
    compressor.set_parameter(CParameter::ChecksumFlag(true))?;
    frame.clear();
    frame.reserve(zstd::zstd_safe::compress_bound(data.len()));
    compressor.compress_to_buffer(data, frame)
}

/// Keeps a pack that heals a damaged one from taking its name.
fn salt() -> [u8; 16] {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    let writer = u64::from(std::process::id()) << 32 | COUNT.fetch_add(1, Relaxed);
    (now.map_or(0, |time| time.as_nanos()) << 64 | u128::from(writer)).to_le_bytes()
}

pub fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
}

/// What a pack says that it holds.
#[derive(Default)]
pub struct Table {
    /// The table matches the pack's name, and the file is as long as it says.
    pub sound: bool,
    /// Where each chunk lies in the decompressed frame.
    pub chunks: Vec<(Hash, Range<u32>)>,
    /// Where each content's list of chunks lies in the file.
    pub recipes: Vec<(Hash, Range<u32>)>,
    pub frame_start: u64,
    pub data_bytes: usize,
}

impl Table {
    /// Damage gives an unsound table with whatever could be read. A newer format is an error.
    pub fn read(path: &Path) -> io::Result<Self> {
        let Ok((bytes, file_bytes)) = table_bytes(path) else {
            return Ok(Self::default());
        };
        let named = path.file_stem() == Some(to_hex(&hash(&bytes)).as_ref());
        if named && bytes.get(12..16) != Some(&VERSION.to_le_bytes()) {
            let words = "The store was written by a newer recover-fast";
            return Err(io::Error::new(io::ErrorKind::Unsupported, words));
        }
        let mut table = Self {
            frame_start: bytes.len() as u64,
            ..Self::default()
        };
        let frame_bytes = table.parse(&bytes).map(u64::from);
        table.sound = named && frame_bytes == Some(file_bytes - table.frame_start);
        Ok(table)
    }

    /// Returns the length of the frame.
    fn parse(&mut self, bytes: &[u8]) -> Option<u32> {
        let mut rest = bytes.get(32..)?;
        let (frame_bytes, chunks, recipes) =
            (number(&mut rest)?, number(&mut rest)?, number(&mut rest)?);
        for _ in 0..chunks {
            let (id, start) = (take(&mut rest)?, self.data_bytes as u32);
            let end = start.checked_add(number(&mut rest)?);
            let end = end.filter(|&end| end as usize <= LARGEST_FRAME)?;
            self.chunks.push((id, start..end));
            self.data_bytes = end as usize;
        }
        for _ in 0..recipes {
            let (id, count) = (take(&mut rest)?, number(&mut rest)? as usize);
            let start = bytes.len() - rest.len();
            rest = rest.get(count * size_of::<Hash>()..)?;
            self.recipes
                .push((id, start as u32..(bytes.len() - rest.len()) as u32));
        }
        Some(frame_bytes)
    }
}

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    let (first, after) = rest.split_first_chunk()?;
    *rest = after;
    Some(*first)
}

fn number(rest: &mut &[u8]) -> Option<u32> {
    take(rest).map(u32::from_le_bytes)
}

fn table_bytes(path: &Path) -> io::Result<(Vec<u8>, u64)> {
    let source = Source::open(path)?;
    let mut head = [0; 8];
    source.stored(0).read_exact(&mut head)?;
    let length = u32::from_le_bytes([head[4], head[5], head[6], head[7]]);
    let mut bytes = Vec::new();
    source
        .stored(0)
        .take(8 + u64::from(length))
        .read_to_end(&mut bytes)?;
    Ok((bytes, source.stamp.size))
}

pub fn read_recipe(path: &Path, range: &Range<u32>) -> io::Result<Vec<Hash>> {
    let mut chunks = vec![Hash::default(); range.len() / size_of::<Hash>()];
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(range.start.into()))?;
    file.read_exact(chunks.as_flattened_mut())?;
    Ok(chunks)
}

/// A pack's chunks, as far as they could be decompressed.
#[derive(Default)]
pub struct Frame {
    pub data: Vec<u8>,
    /// All of it is there, and matches the frame's own checksum.
    pub whole: bool,
}

impl Frame {
    pub fn read(path: &Path, start: u64, data_bytes: usize) -> Self {
        let mut stored = Vec::new();
        if let Ok(source) = Source::open(path) {
            stored.reserve(LARGEST_FRAME.min(source.stamp.size as usize));
            // What was read before an error may still hold whole chunks.
            drop(
                source
                    .stored(start)
                    .take(2 * LARGEST_FRAME as u64)
                    .read_to_end(&mut stored),
            );
        }
        let mut data = Vec::with_capacity(data_bytes);
        let whole = DCtx::create().decompress(&mut data, &stored) == Ok(data_bytes);
        if !whole {
            salvage(&stored, &mut data);
        }
        Self { data, whole }
    }
}

/// Decompresses a little at a time, since a call that fails gives up what it had decoded.
fn salvage(stored: &[u8], data: &mut Vec<u8>) {
    data.clear();
    let (mut context, mut output) = (DCtx::create(), OutBuffer::around(data));
    for piece in stored.chunks(512) {
        let mut input = InBuffer::around(piece);
        if context.decompress_stream(&mut output, &mut input).is_err() {
            return;
        }
    }
}
