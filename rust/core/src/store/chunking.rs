//! Cutting a content into chunks, and naming both.

use std::io::{self, Read};

use fastcdc::v2020::FastCDC;
use memchr::{memchr2, memrchr2};
use sha2::{Digest, Sha256};

use super::{Hash, hash};

const SMALLEST_CHUNK: usize = 32 << 10;
const USUAL_CHUNK: usize = 64 << 10;
const LARGEST_CHUNK: usize = 256 << 10;
/// So many bytes with no quote or space are a blob, such as an image in base64. It gets chunks of
/// its own, so that a repeat costs nothing, whatever record it is in.
const SHORTEST_BLOB: usize = 16 << 10;
/// Less text than this goes with the blob after it. As a chunk, unrelated sessions would share it.
const SHORTEST_TEXT: usize = 128;
/// No later byte bears on where a chunk ends.
const LOOK_AHEAD: usize = LARGEST_CHUNK + SHORTEST_BLOB;
const BUFFER_BYTES: usize = 2 << 20;
const SHA_BLOCK: usize = 64;

/// The chunks of one content, in order. An empty content has one.
pub struct Chunks<'a, R> {
    reader: R,
    buffer: &'a mut [u8],
    start: usize,
    end: usize,
    is_all_read: bool,
    is_in_blob: bool,
    whole: Sha256,
    /// The id of a content that is a single chunk, which is hashed only once.
    only: Option<Hash>,
    size: u64,
}

impl<'a, R: Read> Chunks<'a, R> {
    pub fn new(reader: R, buffer: &'a mut Vec<u8>) -> Self {
        buffer.resize(BUFFER_BYTES, 0);
        Self {
            reader,
            buffer,
            start: 0,
            end: 0,
            is_all_read: false,
            is_in_blob: false,
            whole: Sha256::new(),
            only: None,
            size: 0,
        }
    }

    pub fn next(&mut self) -> io::Result<Option<(Hash, &[u8])>> {
        if !self.is_all_read && self.end - self.start < LOOK_AHEAD {
            self.refill()?;
        }
        let rest = &self.buffer[self.start..self.end];
        if self.only.is_some() || rest.is_empty() && self.size > 0 {
            return Ok(None);
        }
        let chunk = first_chunk(rest, &mut self.is_in_blob);
        let id = if self.size == 0 && chunk.len() == rest.len() {
            *self.only.insert(hash(chunk))
        } else {
            hash_beside(chunk, &mut self.whole, self.size)
        };
        self.start += chunk.len();
        self.size += chunk.len() as u64;
        Ok(Some((id, chunk)))
    }

    /// The id and size of all the chunks so far.
    pub fn finish(self) -> (Hash, u64) {
        let id = self.only.unwrap_or_else(|| self.whole.finalize().into());
        (id, self.size)
    }

    fn refill(&mut self) -> io::Result<()> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        while !self.is_all_read && self.end < self.buffer.len() {
            match self.reader.read(&mut self.buffer[self.end..]) {
                Ok(0) => self.is_all_read = true,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// Ends where FastCDC says, or sooner at the edge of a blob.
fn first_chunk<'a>(bytes: &'a [u8], is_in_blob: &mut bool) -> &'a [u8] {
    let bytes = &bytes[..bytes.len().min(LOOK_AHEAD)];
    let mut cuts = FastCDC::new(bytes, SMALLEST_CHUNK, USUAL_CHUNK, LARGEST_CHUNK);
    let cut = cuts.next().map_or(0, |chunk| chunk.length);
    let ahead = &bytes[..bytes.len().min(cut + SHORTEST_BLOB)];
    let blob = match is_in_blob.then_some(0).or_else(|| first_blob(ahead)) {
        None => return &bytes[..cut],
        Some(start) if start >= SHORTEST_TEXT => return &bytes[..start],
        Some(start) => start,
    };
    // A blob's last few bytes make no chunk of their own either.
    let near = &bytes[blob..bytes.len().min(cut + SHORTEST_TEXT)];
    let end = memchr2(b'"', b' ', near).map(|length| blob + length);
    *is_in_blob = end.is_none();
    &bytes[..end.unwrap_or(cut)]
}

/// Looks at only a few bytes of ordinary text in each stride.
fn first_blob(bytes: &[u8]) -> Option<usize> {
    let mut start = 0;
    while let Some(last) = memrchr2(b'"', b' ', bytes.get(start..start + SHORTEST_BLOB)?) {
        start += last + 1;
    }
    Some(start)
}

/// Hashes a chunk, and adds it to `whole`, which has had `so_far` bytes.
///
/// Each round of SHA-256 waits for the one before, so a core overlaps two sums that take turns.
fn hash_beside(chunk: &[u8], whole: &mut Sha256, so_far: u64) -> Hash {
    const TURN: usize = 2 * SHA_BLOCK;
    let to_boundary = so_far.wrapping_neg() as usize % SHA_BLOCK;
    let (head, aligned) = chunk.split_at(to_boundary.min(chunk.len()));
    let (turns, tail) = aligned.as_chunks::<TURN>();
    let mut own = Sha256::new();
    whole.update(head);
    for (for_whole, for_own) in turns.iter().zip(chunk.as_chunks::<TURN>().0) {
        whole.update(for_whole);
        own.update(for_own);
    }
    whole.update(tail);
    own.update(&chunk[turns.len() * TURN..]);
    own.finalize().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_add_up_to_the_content_and_each_has_its_plain_hash() {
        let mut buffer = Vec::new();
        for seed in 0..60 {
            let (mut rng, mut content) = (fastrand::Rng::with_seed(seed), Vec::new());
            for _ in 0..seed {
                let (scale, is_blob) = (rng.u32(..20), rng.bool());
                let lowest = if is_blob { b'A' } else { b' ' };
                content.extend((0..rng.usize(..1 << scale)).map(|_| rng.u8(lowest..=b'z')));
                content.push(b'"');
            }
            let (mut chunks, mut joined) = (Chunks::new(&content[..], &mut buffer), Vec::new());
            while let Some((id, chunk)) = chunks.next().unwrap() {
                assert_eq!(id, hash(chunk));
                assert_eq!(chunk.is_empty(), content.is_empty());
                joined.extend_from_slice(chunk);
            }
            assert!(joined == content);
            assert_eq!(chunks.finish(), (hash(&content), content.len() as u64));
        }
    }
}
