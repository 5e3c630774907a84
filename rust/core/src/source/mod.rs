//! Getting at a file's bytes, and noticing when they change meanwhile.

mod blocks;
#[cfg(target_os = "linux")]
mod guard;
#[cfg_attr(not(target_os = "linux"), path = "no_map.rs")]
mod map;
mod stamp;

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use blocks::{Block, Blocks, Buffer, LongLineTurn};
pub use map::Map;
pub use stamp::Stamp;

/// A file written more recently than this may be written again, so it is not mapped.
const IDLE: Duration = Duration::from_secs(60);

/// An open regular file. Only the bytes that it had when opened are ever read.
pub struct Source {
    file: File,
    pub stamp: Stamp,
    pub compressed: bool,
}

impl Source {
    /// Follows no link, and does not block on a FIFO.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.read(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::custom_flags(
            &mut options,
            libc::O_NOFOLLOW | libc::O_NONBLOCK,
        );
        let file = options.open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("Not a regular file"));
        }
        Ok(Self {
            file,
            stamp: Stamp::from(&metadata),
            compressed: metadata.len() > 0
                && path.extension().is_some_and(|ending| ending == "zst"),
        })
    }

    /// Whether the file was written, cut, moved, replaced or deleted since it was opened.
    ///
    /// Each of those moves its ctime, so the path need not be looked up again. The count of links
    /// catches a replacement within one tick of a coarse clock.
    pub fn has_changed(&self) -> bool {
        let is_same = |now: Metadata| Stamp::from(&now) == self.stamp && is_linked(&now);
        !self.file.metadata().is_ok_and(is_same)
    }

    pub fn is_idle(&self) -> bool {
        let written = UNIX_EPOCH + Duration::from_nanos(self.stamp.mtime_ns.max(0) as u64);
        let age = SystemTime::now().duration_since(written);
        age.is_ok_and(|age| age > IDLE)
    }

    /// The stored bytes from `start` on. Any number of these can read at once.
    pub fn stored(&self, start: u64) -> Stored<&File> {
        Stored {
            file: &self.file,
            rest: start..self.stamp.size,
        }
    }

    pub fn into_stored(self) -> Stored<File> {
        Stored {
            file: self.file,
            rest: 0..self.stamp.size,
        }
    }
}

fn is_linked(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::nlink(metadata) > 0;
    #[cfg(not(unix))]
    metadata.is_file()
}

pub struct Stored<F> {
    file: F,
    rest: Range<u64>,
}

impl<F: std::borrow::Borrow<File>> Read for Stored<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.rest.end.saturating_sub(self.rest.start);
        let wanted = buffer.len().min(left.try_into().unwrap_or(usize::MAX));
        if wanted == 0 {
            return Ok(0);
        }
        let (file, buffer) = (self.file.borrow(), &mut buffer[..wanted]);
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(file, buffer, self.rest.start)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(file, buffer, self.rest.start)?;
        self.rest.start += count as u64;
        Ok(count)
    }
}

/// The text in `stored` bytes.
pub fn text<'a>(
    stored: impl Read + Send + 'a,
    compressed: bool,
) -> io::Result<Box<dyn Read + Send + 'a>> {
    Ok(match compressed {
        true => Box::new(zstd::Decoder::new(stored)?),
        false => Box::new(stored),
    })
}

/// Decompresses a zstd value, which may not grow past `limit` bytes.
pub fn decompress(stored: &[u8], limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut bounded = text(stored, true)?.take(limit.saturating_add(1));
    if bounded.read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!(
            "Larger than the limit of {limit} bytes"
        )));
    }
    Ok(bytes)
}

/// An error in words for people, without Rust's "(os error 2)".
pub fn describe(error: &io::Error) -> String {
    let mut words = error.to_string();
    words.truncate(words.find(" (os error").unwrap_or(words.len()));
    words
}
