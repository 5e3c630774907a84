//! The grammar.

use std::ops::Range;

use super::select::{Captures, IGNORED, NodeId, ROOT, Selector, Slots};
use super::stops::Stops;
use super::{Input, byte_at, bytes_at, word_at};
use crate::vector::Level;

/// Why a value is not valid, and where that became clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    pub at: usize,
    pub too_deep: bool,
}

/// An object or array that is open.
#[derive(Clone, Copy, Default)]
struct Container {
    /// For an object its own node, for an array that of its elements.
    node: NodeId,
    is_object: bool,
}

pub struct Walker {
    stops: Stops,
    /// The number of the first stop that has not been passed.
    next_stop: usize,
    /// At each depth, the container around the one that was opened there, and where that was.
    stack: Box<[(Container, usize)]>,
    depth_at_failure: usize,
    pub captures: Captures,
}

impl Walker {
    pub fn new(level: Level, max_depth: usize) -> Self {
        Self {
            stops: Stops::new(level),
            next_stop: 0,
            stack: vec![Default::default(); max_depth].into(),
            depth_at_failure: 0,
            captures: Captures::default(),
        }
    }

    /// Begins on a new input, at `at`.
    pub fn restart(&mut self, at: usize) {
        self.stops.restart(at);
        self.next_stop = 0;
    }

    /// Moves to the start of a line, or to just after a brace, in the same input.
    pub fn seek(&mut self, at: usize) {
        self.next_stop = self.stops.seek(at);
    }

    #[inline(always)]
    pub fn skip_space(&mut self, bytes: &[u8], at: usize) -> usize {
        skip_space(bytes, at, &mut self.next_stop)
    }

    /// Steps over the line feed that comes next.
    #[inline(always)]
    pub fn skip_line_feed(&mut self) {
        self.next_stop += 1;
    }

    /// Whether the value just walked, at `span`, is valid UTF-8. [`Self::value`] does not check.
    #[inline(always)]
    pub fn is_utf8(&self, bytes: &[u8], span: Range<usize>) -> bool {
        span.start >= self.stops.suspect_until || simdutf8::basic::from_utf8(&bytes[span]).is_ok()
    }

    /// After a failure: where the container began that was closed last inside the open one.
    /// Meaningful only if the last thing before the failure was a closing bracket.
    pub fn last_closed_start(&self) -> Option<usize> {
        Some(self.stack.get(self.depth_at_failure)?.1)
    }

    /// Checks the value at `at`, fills `captures`, and gives the place just after the value.
    pub fn value(
        &mut self,
        input: &Input,
        selector: &Selector,
        mut at: usize,
    ) -> Result<usize, Failure> {
        let bytes = input.bytes;
        let Self {
            stops,
            stack,
            captures,
            ..
        } = self;
        captures.clear();
        let mut next_stop = self.next_stop;
        let mut filled = 0;
        let mut depth = 0;
        let mut open = Container::default();
        let mut node = ROOT;

        macro_rules! fail {
            ($at:expr) => {
                fail!($at, false)
            };
            ($at:expr, $too_deep:expr) => {{
                self.depth_at_failure = depth;
                let (at, too_deep) = ($at.min(bytes.len()), $too_deep);
                return Err(Failure { at, too_deep });
            }};
        }
        // The stop after the opening quote that comes next.
        macro_rules! string_end {
            () => {{
                let (end, number) = stops.get(input, next_stop + 1);
                next_stop = number + 1;
                end
            }};
        }
        macro_rules! expect {
            ($byte:expr) => {
                if byte_at(bytes, at) != $byte {
                    at = skip_space(bytes, at, &mut next_stop);
                    if byte_at(bytes, at) != $byte {
                        fail!(at);
                    }
                }
            };
        }

        // Each turn reads one member or element, then whatever closes after it.
        'item: loop {
            'value: {
                if open.is_object {
                    expect!(b'"');
                    let mut run = Run {
                        at,
                        next_stop,
                        filled,
                    };
                    let stopped = match open.node {
                        IGNORED => run.over::<false>(bytes, stops, selector, captures, IGNORED),
                        parent => run.over::<true>(bytes, stops, selector, captures, parent),
                    };
                    Run {
                        at,
                        next_stop,
                        filled,
                    } = run;
                    match stopped {
                        Stopped::AfterValue => break 'value,
                        Stopped::AfterKey(member) => node = member,
                        Stopped::BeforeKey => {
                            let key = at + 1..string_end!();
                            at = key.end;
                            node = selector.member(open.node, bytes, key, stops.respelled);
                        }
                        Stopped::InBadString => fail!(at - 1),
                    }
                    if byte_at(bytes, at) != b'"' {
                        fail!(at);
                    }
                    at += 1;
                    expect!(b':');
                    at += 1;
                }

                if byte_at(bytes, at) <= b' ' {
                    at = skip_space(bytes, at, &mut next_stop);
                }
                let start = at;
                match byte_at(bytes, at) {
                    bracket @ (b'{' | b'[') => {
                        let Some(frame) = stack.get_mut(depth) else {
                            fail!(at, true);
                        };
                        *frame = (open, start);
                        filled |= captures.put(node, start, start + 1);
                        at += 1;
                        if byte_at(bytes, at) <= b' ' {
                            at = skip_space(bytes, at, &mut next_stop);
                        }
                        // In ASCII, each closing bracket is two after its opening one.
                        if byte_at(bytes, at) == bracket + 2 {
                            at += 1;
                            break 'value;
                        }
                        let is_object = bracket == b'{';
                        node = if is_object {
                            selector.object(node)
                        } else {
                            selector.elements(node)
                        };
                        open = Container { node, is_object };
                        depth += 1;
                        continue 'item;
                    }
                    b'"' => {
                        at = string_end!();
                        if byte_at(bytes, at) != b'"' {
                            fail!(at);
                        }
                        at += 1;
                    }
                    _ => match scalar_end(bytes, at) {
                        Some(end) => at = end,
                        None => fail!(at),
                    },
                }
                filled |= captures.put(node, start, at);
            }

            while depth > 0 {
                let closing = if open.is_object { b'}' } else { b']' };
                let mut next = byte_at(bytes, at);
                if next != b',' && next != closing {
                    at = skip_space(bytes, at, &mut next_stop);
                    next = byte_at(bytes, at);
                    if next != b',' && next != closing {
                        fail!(at);
                    }
                }
                at += 1;
                if !open.is_object && open.node != IGNORED {
                    filled = captures.end_element(selector, open.node, filled);
                }
                if next == b',' {
                    node = open.node;
                    continue 'item;
                }
                depth -= 1;
                open = stack[depth].0;
            }
            captures.end_record(filled, stops.respelled);
            self.next_stop = next_stop;
            return Ok(at);
        }
    }
}

/// Most of a transcript is runs of compact members with simple values. This takes those with one
/// check of bounds each.
struct Run {
    at: usize,
    next_stop: usize,
    filled: Slots,
}

enum Stopped {
    BeforeKey,
    AfterKey(NodeId),
    AfterValue,
    InBadString,
}

impl Run {
    /// Begins at a key's opening quote. `CHOSEN` says whether `parent` has chosen members.
    #[inline(always)]
    fn over<const CHOSEN: bool>(
        &mut self,
        bytes: &[u8],
        stops: &Stops,
        selector: &Selector,
        captures: &mut Captures,
        parent: NodeId,
    ) -> Stopped {
        while let Some((key_end, string_end)) = stops.two_string_ends(self.next_stop) {
            let mut node = IGNORED;
            if CHOSEN {
                let key = self.at + 1..key_end;
                // SAFETY: this is called only if the key starts at or before `key_end`.
                let start = || unsafe { ahead(bytes, self.at + 1) };
                node = selector.quick_member(parent, start, bytes, key);
            }
            // SAFETY: both places come from `two_string_ends`.
            let after = |place| u32::from_le_bytes(unsafe { ahead(bytes, place) });
            let start = key_end + 2;
            if begins(after(key_end), b"\":\"") {
                self.next_stop += 4;
                self.at = string_end + 1;
                if CHOSEN {
                    self.filled |= captures.put(node, start, self.at);
                }
                if !begins(after(string_end), b"\",\"") {
                    return match begins(after(string_end), b"\"") {
                        true => Stopped::AfterValue,
                        false => Stopped::InBadString,
                    };
                }
            } else {
                self.next_stop += 2;
                self.at = key_end;
                if !begins(after(key_end), b"\":") {
                    return Stopped::AfterKey(node);
                }
                let Some(end) = scalar_end(bytes, start) else {
                    return Stopped::AfterKey(node);
                };
                self.at = end;
                if CHOSEN {
                    self.filled |= captures.put(node, start, end);
                }
                if bytes_at(bytes, end) != *b",\"" {
                    return Stopped::AfterValue;
                }
            }
            self.at += 1;
        }
        Stopped::BeforeKey
    }
}

/// # Safety
/// The input must have `N` bytes from `at` on.
#[inline(always)]
unsafe fn ahead<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    debug_assert!(at + N <= bytes.len());
    // SAFETY: the caller's promise.
    unsafe { bytes.as_ptr().add(at).cast::<[u8; N]>().read() }
}

#[inline(always)]
fn begins<const N: usize>(word: u32, text: &[u8; N]) -> bool {
    let wanted = text
        .iter()
        .rev()
        .fold(0, |all, &byte| all << 8 | u32::from(byte));
    word & (u32::MAX >> (32 - 8 * N)) == wanted
}

#[inline(always)]
fn skip_space(bytes: &[u8], mut at: usize, next_stop: &mut usize) -> usize {
    loop {
        match byte_at(bytes, at) {
            b' ' => {}
            b'\t' | b'\r' => *next_stop += 1,
            _ => return at,
        }
        at += 1;
    }
}

/// The end of the number, `true`, `false` or `null` at `at`.
#[inline(always)]
fn scalar_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let word = word_at(bytes, at);
    if begins(word as u32, b"null") || begins(word as u32, b"true") {
        return Some(at + 4);
    }
    if begins(word as u32, b"fals") && (word >> 32) as u8 == b'e' {
        return Some(at + 5);
    }
    if word as u8 > b'9' {
        return None;
    }
    at += usize::from(word as u8 == b'-');
    at = match byte_at(bytes, at) {
        b'0' => at + 1,
        _ => digits_end(bytes, at)?,
    };
    if byte_at(bytes, at) == b'.' {
        at = digits_end(bytes, at + 1)?;
    }
    if byte_at(bytes, at) | 0x20 == b'e' {
        let signed = matches!(byte_at(bytes, at + 1), b'+' | b'-');
        at = digits_end(bytes, at + 1 + usize::from(signed))?;
    }
    Some(at)
}

/// The end of a run of one or more digits, found eight bytes at a time.
#[inline(always)]
fn digits_end(bytes: &[u8], start: usize) -> Option<usize> {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let mut at = start;
    loop {
        let values = word_at(bytes, at) ^ (EACH_BYTE * 0x30);
        // A digit is now 0 to 9, the only bytes that stay under 0x80 when 0x76 is added.
        let others = (values.wrapping_add(EACH_BYTE * 0x76) | values) & (EACH_BYTE * 0x80);
        at += others.trailing_zeros() as usize / 8;
        if others != 0 {
            return (at > start).then_some(at);
        }
    }
}
