//! Filters files on spare cores, while the caller goes on with other work.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::time::Duration;

use foldhash::HashMap;

use super::files::FileReader;
use super::prefilter::Prefilter;
use crate::pool::{Progress, locked};
use crate::source::Source;
use crate::tuning::Tuning;

/// How long the caller idles before it looks again for a verdict, or for parts to help with.
const PAUSE: Duration = Duration::from_micros(50);

struct File {
    path: OsString,
    is_taken: AtomicBool,
    verdict: OnceLock<bool>,
}

/// Shared by the parts of a file. When the last is done with no hit, the file has none.
struct Taken(Arc<File>);

impl Taken {
    fn pass(&self) {
        let _ = self.0.verdict.set(true);
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        let _ = self.0.verdict.set(false);
    }
}

enum Task {
    Open(Arc<File>),
    Part(Arc<(Taken, Source)>, Range<u64>),
}

struct Shared {
    prefilter: Prefilter,
    file_bytes: u64,
    tuning: Tuning,
    progress: Progress,
    tasks: Mutex<VecDeque<Task>>,
    queued: Condvar,
}

/// Tells, once for each file, whether it may hold a match. One that cannot be read through, or is
/// over `file_bytes`, may. Dropping this ends its threads.
pub struct FileFilter {
    shared: Arc<Shared>,
    files: Mutex<HashMap<OsString, Arc<File>>>,
}

impl FileFilter {
    /// The caller of [`Self::verdicts`] counts as one of the `threads`.
    pub fn new(prefilter: Prefilter, file_bytes: u64, tuning: Tuning, threads: usize) -> Self {
        let shared = Arc::new(Shared {
            prefilter,
            file_bytes,
            tuning,
            progress: Progress::default(),
            tasks: Mutex::default(),
            queued: Condvar::new(),
        });
        for _ in 1..threads {
            let shared = shared.clone();
            // If a thread cannot be had, the caller does its share.
            let _ = std::thread::Builder::new().spawn(move || shared.help());
        }
        Self {
            shared,
            files: Mutex::default(),
        }
    }

    /// Begins on these files, in order, ahead of any that are waiting. Returns at once.
    pub fn start(&self, paths: Vec<OsString>) {
        self.queue(paths);
    }

    /// Works on these files until each has its verdict. After a cancellation, those mean nothing.
    pub fn verdicts(&self, paths: Vec<OsString>) -> Vec<bool> {
        let (shared, mut reader) = (&self.shared, self.shared.reader());
        let verdict = |file: Arc<File>| {
            while file.verdict.get().is_none() && !shared.progress.is_cancelled() {
                let task = locked(&shared.tasks).pop_front();
                match task {
                    Some(task) => shared.run(task, &mut reader),
                    None => std::thread::sleep(PAUSE),
                }
            }
            shared.progress.add_file();
            file.verdict.get() != Some(&false)
        };
        self.queue(paths).into_iter().map(verdict).collect()
    }

    /// It counts the verdicts that were asked for, and every byte that was read.
    pub fn progress(&self) -> &Progress {
        &self.shared.progress
    }

    fn queue(&self, paths: Vec<OsString>) -> Vec<Arc<File>> {
        let mut known = locked(&self.files);
        let new = |path: &OsString| {
            Arc::new(File {
                path: path.clone(),
                is_taken: AtomicBool::new(false),
                verdict: OnceLock::new(),
            })
        };
        let file = |path| known.entry(path).or_insert_with_key(new).clone();
        let files: Vec<_> = paths.into_iter().map(file).collect();
        let waiting = files.iter().filter(|file| !file.is_taken.load(Relaxed));
        self.shared.put_first(waiting.cloned().map(Task::Open));
        files
    }
}

impl Drop for FileFilter {
    fn drop(&mut self) {
        // Under the lock, so that no thread is between its check and its wait.
        let _tasks = locked(&self.shared.tasks);
        self.shared.progress.cancel();
        self.shared.queued.notify_all();
    }
}

impl Shared {
    fn reader(&self) -> FileReader<'_> {
        FileReader::new(&self.prefilter, self.tuning, &self.progress)
    }

    fn put_first(&self, first: impl DoubleEndedIterator<Item = Task>) {
        let mut tasks = locked(&self.tasks);
        first.rev().for_each(|task| tasks.push_front(task));
        self.queued.notify_all();
    }

    fn help(&self) {
        let mut reader = self.reader();
        while let Some(task) = self.next_task() {
            self.run(task, &mut reader);
        }
    }

    fn next_task(&self) -> Option<Task> {
        let goes_on = || !self.progress.is_cancelled();
        let is_idle = |tasks: &mut VecDeque<Task>| tasks.is_empty() && goes_on();
        let mut tasks = self.queued.wait_while(locked(&self.tasks), is_idle).ok()?;
        tasks.pop_front().filter(|_| goes_on())
    }

    fn run(&self, task: Task, reader: &mut FileReader) {
        match task {
            Task::Open(file) if file.is_taken.swap(true, Relaxed) => {}
            Task::Open(file) => self.open(Taken(file), reader),
            Task::Part(opened, starts) => {
                let (taken, source) = &*opened;
                if taken.0.verdict.get().is_none() {
                    judge(taken, || reader.part_passes(source, starts));
                }
            }
        }
    }

    fn open(&self, taken: Taken, reader: &mut FileReader) {
        let Ok(source) = Source::open(taken.0.path.as_ref()) else {
            return taken.pass();
        };
        let (size, part_bytes) = (source.stamp.size, self.tuning.smallest_part_bytes);
        if source.compressed {
            judge(&taken, || {
                reader.compressed_passes(&source, self.file_bytes)
            });
        } else if size > self.file_bytes {
            taken.pass();
        } else if size <= part_bytes {
            judge(&taken, || reader.part_passes(&source, 0..size));
        } else {
            let opened = Arc::new((taken, source));
            let starts = (0..size.div_ceil(part_bytes)).map(|number| number * part_bytes);
            self.put_first(starts.map(|at| Task::Part(opened.clone(), at..at + part_bytes)));
        }
    }
}

/// A panic must not pass for the lack of a match.
fn judge(taken: &Taken, passes: impl FnOnce() -> bool) {
    if std::panic::catch_unwind(std::panic::AssertUnwindSafe(passes)).unwrap_or(true) {
        taken.pass();
    }
}
