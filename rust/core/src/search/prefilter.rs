//! Says whether raw JSON, or plain text, may hold one of some needles. It never misses one.

use super::needles::{MAX_CHARACTERS, Needle};
use crate::vector::{Block, Kernel, LANES, Level};

/// The most bytes that a needle, or an escape, can span.
pub(super) const MAX_SPAN: usize = MAX_CHARACTERS * 4;

/// The bits in which all the bytes allowed at one place agree.
#[derive(Clone, Copy)]
struct ByteTest {
    care: u8,
    value: u8,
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
    fn has_hit(&self, bytes: &[u8], mut places: u64) -> bool {
        while places != 0 {
            let rest = &bytes[places.trailing_zeros() as usize..];
            let unit = rest.strip_prefix(b"\\u").and_then(|rest| {
                let digits = *rest.first_chunk::<4>()?;
                u16::from_str_radix(str::from_utf8(&digits).ok()?, 16).ok()
            });
            if unit.is_some_and(|unit| self.escaped_units.contains(&unit))
                || self.probes.iter().any(|probe| probe.starts(rest))
            {
                return true;
            }
            places &= places - 1;
        }
        false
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
        const REACH: usize = LANES + MAX_SPAN;
        let Self { filter, bytes } = self;
        let whole = bytes.len().saturating_sub(MAX_SPAN) / LANES * LANES;
        let rest = &bytes[whole..];
        let mut padded = [0; 2 * REACH];
        padded[..rest.len()].copy_from_slice(rest);

        for run in [
            bytes,
            &padded[..rest.len().next_multiple_of(LANES) + MAX_SPAN],
        ] {
            let mut at = 0;
            while let Some(window) = run.get(at..).and_then(<[u8]>::first_chunk::<REACH>) {
                crate::vector::prefetch_ahead(window);
                // SAFETY: the caller's promise, and no offset is over `MAX_SPAN`.
                let load = |offset: usize| unsafe { B::load(&*window.as_ptr().add(offset).cast()) };
                let mut places = load(0).any_of([b'\\']) & load(1).any_of([b'u']);
                for probe in &filter.probes {
                    let mut hits = u64::MAX;
                    for (offset, test) in probe.quick {
                        hits &= load(offset).matching(test.care, test.value);
                    }
                    places |= hits;
                }
                if places != 0 && filter.has_hit(window, places) {
                    return true;
                }
                at += LANES;
            }
        }
        false
    }
}
