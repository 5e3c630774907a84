//! A file seen as one slice, of which only a moving window is in memory.

use std::cell::Cell;
use std::os::fd::AsRawFd;
use std::ptr;

use super::Source;
use super::guard::{self, Guard};
use crate::json::{Input, Pager};
use crate::pool::Progress;

/// A multiple of every page size in use.
const ALIGNMENT: usize = 64 << 10;

struct Mapping {
    start: *mut libc::c_void,
    length: usize,
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and slices of it borrow from its owner.
        unsafe { libc::munmap(self.start, self.length) };
    }
}

pub struct Map<'a> {
    // Declared before the mapping, so that it is dropped first.
    guard: Guard,
    mapping: Mapping,
    window: usize,
    /// Pages may be in memory from `oldest` up to `loaded_until`.
    oldest: Cell<usize>,
    loaded_until: Cell<usize>,
    progress: &'a Progress,
}

impl<'a> Map<'a> {
    /// None if the file has to be read instead.
    pub fn new(source: &Source, window: usize, progress: &'a Progress) -> Option<Self> {
        if !source.is_idle() || !guard::is_active() {
            return None;
        }
        let length = usize::try_from(source.stamp.size).ok()?;
        let file = source.file.as_raw_fd();
        // SAFETY: a new mapping, at an address of the kernel's choice.
        let start = unsafe {
            libc::mmap(
                ptr::null_mut(),
                length,
                libc::PROT_READ,
                libc::MAP_SHARED,
                file,
                0,
            )
        };
        if start == libc::MAP_FAILED {
            return None;
        }
        let mapping = Mapping { start, length };
        Some(Self {
            // SAFETY: the mapping is dropped after the guard, and is read only as an `Input`.
            guard: unsafe { Guard::new(start as usize, length) }?,
            mapping,
            window: window.next_multiple_of(ALIGNMENT),
            oldest: Cell::new(usize::MAX),
            loaded_until: Cell::new(0),
            progress,
        })
    }

    pub fn input(&self) -> Input<'_> {
        let Mapping { start, length } = self.mapping;
        Input {
            // SAFETY: readable for as long as `self` lives, thanks to the guard. Another process
            // can change the bytes; readers of an `Input` check every index, and copy a value
            // before they rely on what is in it.
            bytes: unsafe { std::slice::from_raw_parts(start.cast(), length) },
            pager: Some(self),
        }
    }

    /// Part of the file vanished, or could not be read, and showed as zeros.
    pub fn has_faulted(&self) -> bool {
        self.guard.has_faulted()
    }

    fn release(&self, from: usize, until: usize) {
        let until = until.min(self.mapping.length);
        if from < until {
            // SAFETY: inside the mapping; dropping pages of a shared file map loses nothing.
            // Failure only costs memory.
            unsafe {
                libc::madvise(
                    self.mapping.start.byte_add(from),
                    until - from,
                    libc::MADV_DONTNEED,
                )
            };
        }
    }

    #[cold]
    fn move_window(&self, at: usize) {
        let start = at - at % self.window;
        self.release(self.oldest.get(), start);
        self.oldest.set(start);
        self.loaded_until.set(start + self.window);
        // A prefetch of a page that is not mapped yet is dropped. One fault maps its neighbours.
        let touched = start..self.mapping.length.min(start + self.window + 1);
        for at in touched.step_by(ALIGNMENT) {
            // SAFETY: inside the mapping, which the guard keeps readable.
            unsafe { self.mapping.start.cast::<u8>().add(at).read_volatile() };
        }
        self.progress
            .add_bytes(self.window.min(self.mapping.length));
    }
}

impl Pager for Map<'_> {
    fn approach(&self, at: usize) -> bool {
        if at >= self.loaded_until.get() {
            self.move_window(at);
        } else if at + self.window < self.oldest.get() {
            // A long line is being gone over again.
            self.release(self.oldest.get(), self.loaded_until.get());
            self.move_window(at);
        }
        !self.has_faulted() && !self.progress.is_cancelled()
    }

    fn revisited(&self, at: usize) {
        if at < self.oldest.get() {
            self.oldest.set(at - at % self.window);
        }
    }
}
