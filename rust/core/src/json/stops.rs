//! Lists the *stops* of a text: unescaped quotes, control characters and invalid escapes.
//!
//! A string is valid exactly when the first stop after its opening quote is a quote. Whether a
//! byte is a stop does not depend on being inside a string, so damage on one line cannot mislead
//! the next.

use super::{Input, byte_at};
use crate::vector::{Block, Kernel, LANES, Level};

/// Small enough that the bytes and their stops are still in the first-level cache when walked.
const CHUNK: usize = 16 << 10;

pub(super) struct Stops {
    level: Level,
    /// Offsets from `base`. The slack lets a whole block be written after any count.
    places: Box<[u16; CHUNK + LANES]>,
    count: usize,
    base: usize,
    /// Where the next chunk starts.
    end: usize,
    /// 1 if the byte at `end` is escaped.
    carry: u64,
    /// A value that starts before this may hold invalid UTF-8.
    pub suspect_until: usize,
    /// Plain ASCII was spelled as an escape, so equal strings may differ in their bytes.
    pub respelled: bool,
}

impl Stops {
    pub fn new(level: Level) -> Self {
        Self {
            level,
            places: Box::new([0; CHUNK + LANES]),
            count: 0,
            base: 0,
            end: 0,
            carry: 0,
            suspect_until: 0,
            respelled: false,
        }
    }

    /// Forgets the last input. Stop 0 is then the first one from `at` on.
    pub fn restart(&mut self, at: usize) {
        (self.count, self.base, self.end, self.carry) = (0, at, at, 0);
        (self.suspect_until, self.respelled) = (0, false);
    }

    /// The number of the first stop from `at` on. The byte at `at` must not be an escaped one.
    pub fn seek(&mut self, at: usize) -> usize {
        if !(self.base..self.end).contains(&at) {
            self.restart(at);
        }
        self.places[..self.count].partition_point(|&place| self.base + usize::from(place) < at)
    }

    /// The place of stop `number`, and its number now: moving on to a new chunk renumbers.
    /// Past the last stop, the place is the end of the input.
    #[inline(always)]
    pub fn get(&mut self, input: &Input, number: usize) -> (usize, usize) {
        if number < self.count {
            // SAFETY: `count` is at most `CHUNK`.
            let place = unsafe { *self.places.get_unchecked(number) };
            return (self.base + usize::from(place), number);
        }
        self.get_from_later_chunk(input, number)
    }

    #[cold]
    #[inline(never)]
    fn get_from_later_chunk(&mut self, input: &Input, mut number: usize) -> (usize, usize) {
        while number >= self.count {
            if self.end >= input.bytes.len() || !input.approach(self.end) {
                return (input.bytes.len(), number);
            }
            number -= self.count;
            self.list_next_chunk(input.bytes);
        }
        (self.base + usize::from(self.places[number]), number)
    }

    fn list_next_chunk(&mut self, bytes: &[u8]) {
        self.base = self.end;
        self.end = bytes.len().min(self.base + CHUNK);
        self.level.run(ListChunk { stops: self, bytes });
        let whole_characters = character_start(bytes, self.base)..character_start(bytes, self.end);
        if bytes
            .get(whole_characters)
            .is_none_or(|text| simdutf8::basic::from_utf8(text).is_err())
        {
            self.suspect_until = self.end;
        }
    }
}

struct ListChunk<'a> {
    stops: &'a mut Stops,
    bytes: &'a [u8],
}

impl Kernel for ListChunk<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<B: Block>(self) {
        let Self { stops: list, bytes } = self;
        let (blocks, rest) = bytes[list.base..list.end].as_chunks::<LANES>();
        let mut padded = [b' '; LANES];
        padded[..rest.len()].copy_from_slice(rest);
        let last_block = &[padded][..usize::from(!rest.is_empty())];

        let (mut count, mut carry, mut offset) = (0, list.carry, 0);
        for run in [blocks, last_block] {
            for block in run {
                // SAFETY: the caller's promise.
                let block = unsafe { B::load(block) };
                let (quotes, backslashes) = (block.any_of([b'"']), block.any_of([b'\\']));
                let escaped = escaped_bytes(backslashes, &mut carry);
                let mut stops = quotes & !escaped | block.controls();
                let unusual = escaped & !(quotes | backslashes | block.any_of(*b"ntr"));
                if unusual != 0 {
                    let at = list.base + offset;
                    stops |= invalid_escapes(bytes, at, unusual, &mut list.respelled);
                }
                // SAFETY: each block adds at most `LANES` stops, so `count` is at most `CHUNK`.
                let out = unsafe { &mut *list.places.as_mut_ptr().add(count).cast() };
                block.write_places(stops, offset as u16, out);
                count += stops.count_ones() as usize;
                offset += LANES;
            }
        }
        (list.count, list.carry) = (count, carry);
    }
}

/// The bytes that follow an odd run of backslashes.
#[inline(always)]
fn escaped_bytes(backslashes: u64, carry: &mut u64) -> u64 {
    const ODD_PLACES: u64 = 0xaaaa_aaaa_aaaa_aaaa;
    let runs = backslashes & !*carry;
    // The borrow of the subtraction travels along each run, and leaves every second place set,
    // counted from where that run starts.
    let alternating = (runs << 1 | ODD_PLACES).wrapping_sub(runs) ^ ODD_PLACES;
    let escaped = alternating ^ (backslashes | *carry);
    *carry = (alternating & backslashes) >> 63;
    escaped
}

/// Which of the `escaped` bytes of the block at `base` do not continue a valid escape.
#[inline(always)]
fn invalid_escapes(bytes: &[u8], base: usize, mut escaped: u64, respelled: &mut bool) -> u64 {
    let mut invalid = 0;
    while escaped != 0 {
        let place = escaped.trailing_zeros();
        match bytes.get(base + place as usize..).unwrap_or_default() {
            [b'u', rest @ ..] if rest.first_chunk().is_some_and(is_hex) => {
                *respelled |= matches!(rest, [b'0', b'0', b'2'..=b'7', ..]);
            }
            [b'/', ..] => *respelled = true,
            [b'b' | b'f', ..] => {}
            _ => invalid |= 1 << place,
        }
        escaped &= escaped - 1;
    }
    invalid
}

#[inline(always)]
fn is_hex(digits: &[u8; 4]) -> bool {
    digits
        .iter()
        .fold(true, |all, digit| all & digit.is_ascii_hexdigit())
}

fn character_start(bytes: &[u8], at: usize) -> usize {
    let nearby = (at.saturating_sub(3)..=at).rev();
    nearby
        .into_iter()
        .find(|&at| byte_at(bytes, at) & 0xc0 != 0x80)
        .unwrap_or(at)
}
