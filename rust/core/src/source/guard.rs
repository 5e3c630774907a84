//! Survives a mapped file being cut short.
//!
//! Touching a page past a file's end raises SIGBUS. For a guarded range the handler puts zero
//! pages there and sets a flag; any other fault goes to the handler that was there before.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::{mem, ptr};

/// A table of atomics, because thread-locals in a loaded library are not safe in a handler.
static RANGES: [GuardedRange; 256] = [const { GuardedRange::unused() }; 256];
static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

struct GuardedRange {
    taken: AtomicBool,
    start: AtomicUsize,
    end: AtomicUsize,
    faulted: AtomicBool,
}

impl GuardedRange {
    const fn unused() -> Self {
        Self {
            taken: AtomicBool::new(false),
            start: AtomicUsize::new(usize::MAX),
            end: AtomicUsize::new(0),
            faulted: AtomicBool::new(false),
        }
    }
}

/// Protects one mapping for as long as it lives.
pub struct Guard(&'static GuardedRange);

impl Guard {
    /// # Safety
    /// `start..start + length` must be a whole read-only mapping that outlives the guard, and
    /// whose readers can bear its bytes turning to zero.
    pub unsafe fn new(start: usize, length: usize) -> Option<Self> {
        let range = RANGES.iter().find(|r| !r.taken.swap(true, SeqCst))?;
        range.faulted.store(false, SeqCst);
        range.start.store(start, SeqCst);
        range.end.store(start + length, SeqCst);
        Some(Self(range))
    }

    pub fn has_faulted(&self) -> bool {
        self.0.faulted.load(SeqCst)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.end.store(0, SeqCst);
        self.0.start.store(usize::MAX, SeqCst);
        self.0.taken.store(false, SeqCst);
    }
}

/// Installs the handler once, and says whether it is still the process's. Python's
/// `faulthandler`, for one, can replace it; files must then be read, not mapped.
pub fn is_active() -> bool {
    let ours = on_fault as *const () as usize;
    // SAFETY: all zeros is a valid `sigaction`, and the pointers are to live ones or null.
    unsafe {
        PREVIOUS.get_or_init(|| {
            let (mut action, mut previous): (libc::sigaction, libc::sigaction) = mem::zeroed();
            action.sa_sigaction = ours;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGBUS, &action, &mut previous);
            previous
        });
        let mut current: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGBUS, ptr::null(), &mut current) == 0
            && current.sa_sigaction == ours
    }
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`. Only a mapping that was handed to `Guard::new` is
    // replaced, and the thread that faulted in it is the one that owns it. `mmap`, `sigaction`
    // and `raise` are plain system calls.
    unsafe {
        let address = (*info).si_addr() as usize;
        let is_fault = (*info).si_code > 0;
        for range in RANGES.iter().filter(|_| is_fault) {
            let (start, end) = (range.start.load(SeqCst), range.end.load(SeqCst));
            // Reading `start` again rules out a pair from two different mappings.
            if (start..end).contains(&address) && range.start.load(SeqCst) == start {
                let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
                let zeros = libc::mmap(start as _, end - start, libc::PROT_READ, flags, -1, 0);
                if zeros != libc::MAP_FAILED {
                    range.faulted.store(true, SeqCst);
                    return;
                }
            }
        }
        let previous = PREVIOUS.get().copied().unwrap_or(mem::zeroed());
        libc::sigaction(signal, &previous, ptr::null_mut());
        // A real fault comes again by itself when this returns.
        if !is_fault {
            libc::raise(signal);
        }
    }
}
