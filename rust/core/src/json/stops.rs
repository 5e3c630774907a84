//! Lists the *stops* of a text: unescaped quotes, control characters and invalid escapes.
//!
//! A string is valid exactly when the first stop after its opening quote is a quote. Whether a
//! byte is a stop does not depend on being inside a string, so damage on one line cannot mislead
//! the next.

use super::{Input, byte_at, bytes_at};
use crate::vector::{Block, Kernel, LANES, Level, each_bit, prefetch_ahead};

/// Small enough that the bytes and their stops are still in the first-level cache when walked.
const CHUNK: usize = BLOCKS * LANES;
/// As many as a mask has bits.
const BLOCKS: usize = 64;
pub(super) const LOOKAHEAD: usize = 16;

/// One bit a byte and one word a block, in arrays so that the compiler can vectorise across blocks.
#[repr(align(64))]
struct Masks {
    backslashes: [u64; BLOCKS],
    /// Quotes and control characters at first, then every stop.
    stops: [u64; BLOCKS],
    /// Bytes that are not a common escape at first, then those of them that are escaped.
    unusual: [u64; BLOCKS],
}

impl Masks {
    #[inline(always)]
    fn set(&mut self, number: usize, block: impl Block) {
        self.backslashes[number] = block.any_of([b'\\']);
        // Inverting this bit moves the quote next to the control characters, and keeps those.
        self.stops[number] = block.below(0x02, 0x21);
        self.unusual[number] = !block.common_escapes();
    }

    /// `carry` is 1 if the first byte is escaped. Gives the same for the byte after the chunk.
    #[inline(always)]
    fn apply_escapes(&mut self, carry: u64) -> u64 {
        let mut carries = [carry; BLOCKS + 1];
        let mut has_solid_block = false;
        for (number, &backslashes) in self.backslashes.iter().enumerate() {
            carries[number + 1] = (alternating(backslashes) & backslashes) >> 63;
            has_solid_block |= backslashes == u64::MAX;
        }
        // Only through a block of nothing but backslashes does one carry depend on the last.
        if has_solid_block {
            for number in (0..BLOCKS).filter(|&number| self.backslashes[number] == u64::MAX) {
                carries[number + 1] = carries[number];
            }
        }
        for (number, &backslashes) in self.backslashes.iter().enumerate() {
            let carry = carries[number];
            let escaped = alternating(backslashes & !carry) ^ (backslashes | carry);
            self.stops[number] &= !escaped;
            self.unusual[number] &= escaped;
        }
        carries[BLOCKS]
    }
}

pub(super) struct Stops {
    level: Level,
    masks: Masks,
    /// Offsets from `base`. The slack lets a whole block be written after any count.
    places: [u16; CHUNK + LANES],
    count: usize,
    /// From a stop with a lower number on, `two_string_ends` has an answer.
    quick_until: usize,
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
            masks: Masks {
                backslashes: [0; BLOCKS],
                stops: [0; BLOCKS],
                unusual: [0; BLOCKS],
            },
            places: [0; CHUNK + LANES],
            count: 0,
            quick_until: 0,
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
        (self.quick_until, self.suspect_until, self.respelled) = (0, 0, false);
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

    /// The places of the second and fourth stops from `number` on, which close the next two
    /// strings. Each has `LOOKAHEAD` bytes of the input after it. None near the end of a chunk.
    #[inline(always)]
    pub fn two_string_ends(&self, number: usize) -> Option<(usize, usize)> {
        // SAFETY: `quick_until` is at least three less than `count`, which is at most `CHUNK`.
        let place = |number| self.base + usize::from(unsafe { *self.places.get_unchecked(number) });
        (number < self.quick_until).then(|| (place(number + 1), place(number + 3)))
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
        let is_ascii = self.level.run(ListChunk { stops: self, bytes });
        let mut roomy = self.count;
        while roomy > 0 && self.base + usize::from(self.places[roomy - 1]) + LOOKAHEAD > bytes.len()
        {
            roomy -= 1;
        }
        self.quick_until = if self.respelled {
            0
        } else {
            roomy.saturating_sub(3)
        };
        if is_ascii {
            return;
        }
        let whole_characters = character_start(bytes, self.base)..character_start(bytes, self.end);
        let is_utf8 = |text| simdutf8::basic::from_utf8(text).is_ok();
        if !bytes.get(whole_characters).is_some_and(is_utf8) {
            self.suspect_until = self.end;
        }
    }
}

struct ListChunk<'a> {
    stops: &'a mut Stops,
    bytes: &'a [u8],
}

impl Kernel for ListChunk<'_> {
    /// Whether the chunk is all ASCII.
    type Output = bool;

    #[inline(always)]
    unsafe fn run<B: Block>(self) -> bool {
        let Self { stops: list, bytes } = self;
        let (masks, places) = (&mut list.masks, list.places.as_mut_ptr());
        let chunk = &bytes[list.base..list.end];
        let (blocks, rest) = chunk.as_chunks::<LANES>();
        // SAFETY: the caller's promise.
        let mut seen = unsafe { B::load(&[0; LANES]) };
        for (number, block) in blocks.iter().enumerate().take(BLOCKS) {
            prefetch_ahead(block);
            // SAFETY: the caller's promise.
            let block = unsafe { B::load(block) };
            masks.set(number, block);
            seen = seen.or(block);
        }
        let is_ascii = rest.is_empty() && seen.below(0x80, 0x80) == 0;
        if !rest.is_empty() {
            let mut padded = [b' '; LANES];
            padded[..rest.len()].copy_from_slice(rest);
            // SAFETY: the caller's promise.
            masks.set(blocks.len(), unsafe { B::load(&padded) });
        }
        // Only the input's last chunk is short, so what its unused blocks carry is never read.
        list.carry = masks.apply_escapes(list.carry);
        let used = u64::MAX >> (BLOCKS - chunk.len().div_ceil(LANES));

        // SAFETY: the caller's promise.
        for number in each_bit(unsafe { B::non_zero(&masks.unusual) } & used) {
            let (at, escaped) = (list.base + number * LANES, masks.unusual[number]);
            let invalid = invalid_escapes(bytes, at, escaped, &mut list.respelled);
            if invalid != 0 {
                masks.stops[number] |= invalid;
            }
        }
        let mut count = 0;
        // SAFETY: the caller's promise.
        for number in each_bit(unsafe { B::non_zero(&masks.stops) } & used) {
            let (stops, offset) = (masks.stops[number], (number * LANES) as u16);
            // SAFETY: the caller's promise. Each block adds at most `LANES` stops, so `count`
            // is at most `CHUNK`.
            unsafe { B::write_places(stops, offset, &mut *places.add(count).cast()) };
            count += stops.count_ones() as usize;
        }
        list.count = count;
        is_ascii
    }
}

/// Of each run of backslashes, every second one from its first on, and the byte after an odd run.
#[inline(always)]
fn alternating(runs: u64) -> u64 {
    const ODD_PLACES: u64 = 0xaaaa_aaaa_aaaa_aaaa;
    // The borrow of the subtraction travels along a run, and so depends on where the run starts.
    (runs << 1 | ODD_PLACES).wrapping_sub(runs) ^ ODD_PLACES
}

/// Which of the `escaped` bytes of the block at `base` do not continue a valid escape.
#[inline(always)]
fn invalid_escapes(bytes: &[u8], base: usize, escaped: u64, respelled: &mut bool) -> u64 {
    let mut invalid = 0;
    for place in each_bit(escaped) {
        let escape: [u8; 5] = bytes_at(bytes, base + place);
        let [letter, digits @ ..] = escape;
        if letter == b'u' && is_hex(&digits) {
            *respelled |= (digits[..2] == *b"00") & (digits[2].wrapping_sub(b'2') < 6);
        } else if b"\"\\/bfnrt".contains(&letter) {
            *respelled |= letter == b'/';
        } else {
            invalid |= 1 << place;
        }
    }
    invalid
}

#[inline(always)]
fn is_hex(digits: &[u8; 4]) -> bool {
    const IS_HEX: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < table.len() {
            table[byte] = (byte as u8).is_ascii_hexdigit();
            byte += 1;
        }
        table
    };
    let all = |all, &digit| all & IS_HEX[usize::from(digit)];
    digits.iter().fold(true, all)
}

fn character_start(bytes: &[u8], at: usize) -> usize {
    let nearby = (at.saturating_sub(3)..=at).rev();
    nearby
        .into_iter()
        .find(|&at| byte_at(bytes, at) & 0xc0 != 0x80)
        .unwrap_or(at)
}
