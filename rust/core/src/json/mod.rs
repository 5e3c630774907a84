//! A validating, non-recursive JSON walker that picks out chosen values on its way.
//!
//! It works in two steps. [`stops`] uses vector instructions to list, a chunk at a time, where
//! strings can end. [`walk`] then checks the grammar, hopping over each string in one step.
//!
//! It accepts what RFC 8259 does, lone surrogate escapes included, except that a line feed is
//! never white space: it ends the line.

mod select;
mod stops;
pub mod text;
mod walk;

pub use select::{Captures, Selector, Slots};
pub use walk::{Failure, Walker};

/// Keeps the memory behind an [`Input`] small while a long run of it is read.
pub trait Pager {
    /// The bytes from `at` on are read next. False asks the reader to give up.
    fn approach(&self, at: usize) -> bool;
    /// Bytes from `at` on, which had been passed, were looked at again.
    fn revisited(&self, at: usize);
}

/// Bytes to walk. They may be a map of a file that is changing, so nothing here relies on a byte
/// reading the same twice.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub bytes: &'a [u8],
    pub pager: Option<&'a dyn Pager>,
}

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, pager: None }
    }

    pub fn approach(self, at: usize) -> bool {
        self.pager.is_none_or(|pager| pager.approach(at))
    }

    /// The first line feed in `from..until`, or `until`.
    pub fn line_end(self, from: usize, until: usize) -> usize {
        const STEP: usize = 1 << 18;
        let steps = (from..until).step_by(STEP);
        steps
            .take_while(|&at| self.approach(at))
            .find_map(|at| Some(at + memchr::memchr(b'\n', &self.bytes[at..until.min(at + STEP)])?))
            .unwrap_or(until)
    }
}

/// The byte at `at`. The end of the input reads as the end of a line.
#[inline(always)]
pub(crate) fn byte_at(bytes: &[u8], at: usize) -> u8 {
    bytes.get(at).copied().unwrap_or(b'\n')
}

/// The `N` bytes from `at` on, padded with zeros.
#[inline(always)]
pub(crate) fn bytes_at<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    #[cold]
    fn padded<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
        std::array::from_fn(|offset| *bytes.get(at + offset).unwrap_or(&0))
    }
    if at < bytes.len().saturating_sub(N) {
        // SAFETY: just checked, with one comparison where slicing would make two.
        return unsafe { bytes.as_ptr().add(at).cast::<[u8; N]>().read() };
    }
    padded(bytes, at)
}

/// The eight bytes from `at` on, the first in the lowest place.
#[inline(always)]
pub(crate) fn word_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes_at(bytes, at))
}
