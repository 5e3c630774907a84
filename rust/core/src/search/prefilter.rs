//! Says whether raw JSON, or plain text, may hold one of some needles. It never misses one.

use super::needles::{MAX_CHARACTERS, Needle};
use crate::json::text;
use crate::vector::{Block, Kernel, LANES, Level, each_bit, prefetch_ahead};

/// The most bytes that a needle, or an escape, can span.
pub(super) const MAX_SPAN: usize = MAX_CHARACTERS * 4;
const REACH: usize = LANES + MAX_SPAN;

/// The bits in which all the bytes allowed at one place agree.
#[derive(Clone, Copy)]
struct ByteTest {
    care: u8,
    value: u8,
}

impl ByteTest {
    #[inline(always)]
    fn lanes<B: Block>(self, block: B) -> u64 {
        block.matching(self.care, self.value)
    }
}

#[derive(Clone)]
struct Probe {
    tests: Vec<ByteTest>,
    /// The first, middle and last tests, which the vector loop tries at every place.
    quick: [(usize, ByteTest); 3],
}

impl Probe {
    fn new(needle: &Needle) -> Self {
        let mut tests = Vec::new();
        for choices in needle {
            let spellings: Vec<String> = choices.iter().map(char::to_string).collect();
            tests.extend(spellings[0].bytes().enumerate().map(|(place, first)| {
                let differing = |bits, other: &String| bits | (first ^ other.as_bytes()[place]);
                let care = !spellings.iter().fold(0, differing);
                let value = first & care;
                ByteTest { care, value }
            }));
        }
        let quick = [0, (tests.len() - 1) / 2, tests.len() - 1].map(|place| (place, tests[place]));
        Self { tests, quick }
    }

    fn starts(&self, bytes: &[u8]) -> bool {
        let mut pairs = self.tests.iter().zip(bytes);
        bytes.len() >= self.tests.len() && pairs.all(|(test, byte)| byte & test.care == test.value)
    }
}

#[derive(Clone)]
pub struct Prefilter {
    level: Level,
    probes: Vec<Probe>,
    /// A needle with any of its characters spelled `\uXXXX` has one of these there.
    escaped_units: Vec<u16>,
}

impl Prefilter {
    pub(super) fn new(needles: &[Needle], level: Level) -> Self {
        let characters = needles.iter().flatten().flatten();
        Self {
            level,
            probes: needles.iter().map(Probe::new).collect(),
            escaped_units: characters.map(|c| c.encode_utf16(&mut [0; 2])[0]).collect(),
        }
    }

    /// Also lets through bytes that hold `marker`.
    pub fn add_marker(&mut self, marker: &str) {
        let places = marker.chars().take(MAX_CHARACTERS);
        let needle: Needle = places.map(|character| vec![character]).collect();
        self.probes
            .extend((!needle.is_empty()).then(|| Probe::new(&needle)));
    }

    pub fn passes(&self, bytes: &[u8]) -> bool {
        self.level.run(Search {
            filter: self,
            bytes,
        })
    }

    #[inline(never)]
    fn has_hit(&self, probe: &Probe, window: &[u8; REACH], escapes: u64, starts: u64) -> bool {
        let is_wanted = |unit| self.escaped_units.contains(&unit);
        each_bit(escapes).any(|at| text::code_unit(&window[at..]).is_some_and(is_wanted))
            || each_bit(starts).any(|at| probe.starts(&window[at..]))
    }
}

struct Search<'a> {
    filter: &'a Prefilter,
    bytes: &'a [u8],
}

impl Kernel for Search<'_> {
    type Output = bool;

    #[inline(always)]
    unsafe fn run<B: Block>(self) -> bool {
        let Self { filter, bytes } = self;
        let rest = &bytes[bytes.len().saturating_sub(MAX_SPAN) / LANES * LANES..];
        let mut padded = [0; 2 * REACH];
        padded[..rest.len()].copy_from_slice(rest);
        let padded = &padded[..rest.len().next_multiple_of(LANES) + MAX_SPAN];

        // A pass for each probe keeps its tests in registers. Most queries have only one.
        for probe in &filter.probes {
            let [first, middle, last] = probe.quick;
            for run in [bytes, padded] {
                let mut at = 0;
                while let Some(window) = run.get(at..).and_then(<[u8]>::first_chunk::<REACH>) {
                    prefetch_ahead(window);
                    // SAFETY: the caller's promise, and no offset is over `MAX_SPAN`.
                    let (escapes, starts) = unsafe {
                        let here: B = load(window, 0);
                        (
                            here.any_of([b'\\']) & load::<B>(window, 1).any_of([b'u']),
                            first.1.lanes(here)
                                & middle.1.lanes::<B>(load(window, middle.0))
                                & last.1.lanes::<B>(load(window, last.0)),
                        )
                    };
                    if escapes | starts != 0 && filter.has_hit(probe, window, escapes, starts) {
                        return true;
                    }
                    at += LANES;
                }
            }
        }
        false
    }
}

/// # Safety
/// As for [`Block::load`], and `offset` must be at most `MAX_SPAN`.
#[inline(always)]
unsafe fn load<B: Block>(window: &[u8; REACH], offset: usize) -> B {
    // SAFETY: the caller's promise.
    unsafe { B::load(&*window.as_ptr().add(offset).cast()) }
}
