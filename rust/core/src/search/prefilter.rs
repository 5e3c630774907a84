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
    /// Less than `MAX_SPAN`.
    offset: usize,
    care: u8,
    value: u8,
}

impl ByteTest {
    fn new(offset: usize, mut allowed: impl Iterator<Item = u8>) -> Self {
        assert!(offset < MAX_SPAN);
        let first = allowed.next().unwrap_or(0);
        let care = !allowed.fold(0, |differing, other| differing | (first ^ other));
        Self {
            offset,
            care,
            value: first & care,
        }
    }

    /// The places in the window's first block from which the test holds.
    ///
    /// # Safety
    /// As for [`Block::load`].
    #[inline(always)]
    unsafe fn places<B: Block>(self, window: &[u8; REACH]) -> u64 {
        // SAFETY: the caller's promise, and the window has a block at any offset under `MAX_SPAN`.
        let block = unsafe { B::load(&*window.as_ptr().add(self.offset).cast()) };
        block.matching(self.care, self.value)
    }
}

#[derive(Clone)]
struct Probe(Vec<ByteTest>);

impl Probe {
    fn new(needle: &Needle) -> Self {
        let mut tests = Vec::new();
        for choices in needle {
            let spellings: Vec<String> = choices.iter().map(char::to_string).collect();
            for place in 0..spellings[0].len() {
                let allowed = spellings.iter().map(|text| text.as_bytes()[place]);
                tests.push(ByteTest::new(tests.len(), allowed));
            }
        }
        Self(tests)
    }

    /// The tests that the vector loop tries at every place.
    fn quick(&self) -> [ByteTest; 3] {
        let last = self.0.len() - 1;
        [self.0[0], self.0[last / 2], self.0[last]]
    }

    fn starts(&self, bytes: &[u8]) -> bool {
        let holds = |test: &ByteTest| bytes[test.offset] & test.care == test.value;
        self.0.iter().all(holds)
    }
}

#[derive(Clone)]
pub struct Prefilter {
    level: Level,
    probes: Vec<Probe>,
    /// A needle with any of its characters spelled `\uXXXX` has one of these there.
    escaped_units: Vec<u16>,
    /// The backslash of such an escape, and its first and third digits.
    escape_tests: [ByteTest; 3],
}

impl Prefilter {
    pub(super) fn new(needles: &[Needle], level: Level) -> Self {
        let characters = needles.iter().flatten().flatten();
        let escaped_units: Vec<u16> = characters.map(|c| c.encode_utf16(&mut [0; 2])[0]).collect();
        let digit = |place: usize| {
            let spellings = escaped_units.iter().map(|unit| format!("{unit:04x}"));
            let digits = spellings.map(|digits| digits.as_bytes()[place]);
            ByteTest::new(2 + place, digits.flat_map(|d| [d, d.to_ascii_uppercase()]))
        };
        Self {
            level,
            probes: needles.iter().map(Probe::new).collect(),
            escape_tests: [ByteTest::new(0, b"\\".iter().copied()), digit(0), digit(2)],
            escaped_units,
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

    #[cold]
    #[inline(never)]
    fn has_hit(&self, probe: &Probe, window: &[u8; REACH], places: u64) -> bool {
        let is_wanted = |unit| self.escaped_units.contains(&unit);
        each_bit(places)
            .map(|at| &window[at..])
            .any(|rest| probe.starts(rest) || text::code_unit(rest).is_some_and(is_wanted))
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
        let [backslash, first_digit, third_digit] = filter.escape_tests;
        for probe in &filter.probes {
            let [first, middle, last] = probe.quick();
            // Said again, so that the compiler knows that both look at one load.
            let (first, backslash) = (
                ByteTest { offset: 0, ..first },
                ByteTest {
                    offset: 0,
                    care: 0xff,
                    ..backslash
                },
            );
            for run in [bytes, padded] {
                let (mut at, mut window, mut places) = (0, &[0; REACH], 0);
                while at + REACH <= run.len() {
                    // With no call in it, this loop need not save its registers.
                    while let Some(next) = run[at..].first_chunk() {
                        (window, at) = (next, at + LANES);
                        prefetch_ahead(window);
                        // SAFETY: the caller's promise.
                        places = unsafe {
                            first.places::<B>(window)
                                & middle.places::<B>(window)
                                & last.places::<B>(window)
                                | backslash.places::<B>(window)
                                    & first_digit.places::<B>(window)
                                    & third_digit.places::<B>(window)
                        };
                        if places != 0 {
                            break;
                        }
                    }
                    if filter.has_hit(probe, window, places) {
                        return true;
                    }
                }
            }
        }
        false
    }
}
