use std::ops::Range;
use std::sync::LazyLock;

use rayon::prelude::*;

use crate::pool::default_threads;
use crate::vector::Level;

/// How the work is cut up. No choice here changes a result.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub level: Level,
    pub read_bytes: usize,
    pub window_bytes: usize,
    pub map_from_bytes: u64,
    pub smallest_part_bytes: u64,
}

impl Default for Tuning {
    fn default() -> Self {
        // Asking reads several files, and a search opens thousands of streams.
        static THREADS: LazyLock<usize> = LazyLock::new(default_threads);
        let threads = (*THREADS).max(2);
        Self {
            level: Level::best(),
            read_bytes: 512 << 10,
            // All windows together stay within 32 MB.
            window_bytes: (32 / threads).min(8) << 20,
            // Each unmapping interrupts the other threads, so with more it takes more to pay.
            map_from_bytes: (threads as u64) << 20,
            smallest_part_bytes: 4 << 20,
        }
    }
}

impl Tuning {
    /// Cuts a file into stretches for the threads of the current pool.
    pub fn parts(&self, size: u64) -> impl IndexedParallelIterator<Item = Range<u64>> {
        // Several parts a thread even out their speeds; many more would each waste time
        // looking for their first line.
        let most = rayon::current_num_threads() as u64 * 4;
        let count = (size / self.smallest_part_bytes).clamp(1, most) as usize;
        let edge = move |number| (u128::from(size) * number as u128 / count as u128) as u64;
        let numbers = (0..count).into_par_iter().with_max_len(1);
        numbers.map(move |number| edge(number)..edge(number + 1))
    }
}
