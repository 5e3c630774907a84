//! Runs work on all cores while the calling thread stays free to watch and cancel it.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// More threads than this wait on memory, and each has its own buffers.
const MAX_THREADS: usize = 16;
const WATCH_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Progress {
    files: AtomicU64,
    bytes: AtomicU64,
    cancelled: AtomicBool,
}

impl Progress {
    pub fn add_file(&self) {
        self.files.fetch_add(1, Relaxed);
    }

    pub fn add_bytes(&self, count: usize) {
        self.bytes.fetch_add(count as u64, Relaxed);
    }

    /// The files and the bytes done.
    pub fn so_far(&self) -> (u64, u64) {
        (self.files.load(Relaxed), self.bytes.load(Relaxed))
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}

/// A panic elsewhere is passed on anyway, so a poisoned lock need not cause a second.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn default_threads() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS))
}

/// Runs `work` in a new pool; a lasting one would not survive a fork.
///
/// `watch` is called at once, and then now and then, with the files and bytes done. Its
/// error cancels the work.
pub fn run<T: Send, E: From<io::Error>>(
    threads: usize,
    work: impl FnOnce(&Progress) -> T + Send,
    watch: impl FnMut((u64, u64)) -> Result<(), E>,
) -> Result<T, E> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(io::Error::other)?;
    let progress = &Progress::default();
    let (sender, receiver) = mpsc::channel();
    pool.in_place_scope(|scope| {
        scope.spawn(move |_| drop(sender.send(work(progress))));
        // Dropped on return, before the scope waits: the work may be waiting on what it owns.
        let mut watch = watch;
        loop {
            watch(progress.so_far()).inspect_err(|_| progress.cancel())?;
            match receiver.recv_timeout(WATCH_INTERVAL) {
                Ok(result) => return Ok(result),
                // The work panicked, which the scope passes on as it ends.
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(io::Error::other("a worker stopped").into());
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    })
}

/// One reusable value for each thread of the current pool.
pub struct PerThread<T>(Vec<Aligned<Mutex<T>>>);

/// Keeps two threads' values off one cache line.
#[repr(align(128))]
struct Aligned<T>(T);

impl<T> PerThread<T> {
    pub fn new(mut make: impl FnMut() -> T) -> Self {
        let threads = 0..rayon::current_num_threads();
        Self(threads.map(|_| Aligned(Mutex::new(make()))).collect())
    }

    /// `work` must not wait for other work of the pool, which could run on this same thread.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let own = &self.0[rayon::current_thread_index().unwrap_or(0)].0;
        work(&mut locked(own))
    }
}
