//! Which values the walker picks out of a record, and what it found.

use std::ops::Range;

use super::{bytes_at, text};
use crate::vector::each_bit;

/// A set of the places that values are captured in, one bit each.
pub type Slots = u64;

/// A place in the tree of chosen paths.
pub(super) type NodeId = u8;

/// Anywhere that no chosen path leads through.
pub(super) const IGNORED: NodeId = 0;
pub(super) const ROOT: NodeId = 1;

const MAX_NODES: usize = Slots::BITS as usize;
/// Keys up to this long are found by a hash of one wide load; longer ones by comparing.
const SHORT_KEY: usize = super::stops::LOOKAHEAD;

type ShortKey = [u64; 2];

#[derive(Clone, Default)]
struct Node {
    parent: NodeId,
    /// The key under which the parent holds it; empty for the elements of an array.
    key: Vec<u8>,
}

/// The children of one node.
#[derive(Clone)]
struct Children {
    elements: NodeId,
    has_members: bool,
    /// A bit for the length of each long key, modulo 64.
    long_lengths: u64,
    /// Chosen so that no two short keys share a bucket.
    multiplier: u64,
    buckets: [NodeId; 256],
}

impl Children {
    const NONE: Self = Self {
        elements: IGNORED,
        has_members: false,
        long_lengths: 0,
        multiplier: 0x9e37_79b9_7f4a_7c15,
        buckets: [IGNORED; 256],
    };

    #[inline(always)]
    fn bucket(&self, [low, high]: ShortKey) -> usize {
        let folded = low.wrapping_add(high.wrapping_mul(3));
        (folded.wrapping_mul(self.multiplier) >> 56) as usize
    }
}

/// A tree of paths such as `message.content[].type`. Each node is also a slot.
pub struct Selector {
    nodes: Vec<Node>,
    children: [Children; MAX_NODES],
    /// Each short key as a number.
    short_keys: [ShortKey; MAX_NODES],
    /// The slots that lie inside an array, and so are filled once for each element.
    in_elements: Slots,
    /// For each node, its own slot and those below it.
    within: [Slots; MAX_NODES],
}

impl Default for Selector {
    fn default() -> Self {
        Self {
            nodes: vec![Node::default(); usize::from(ROOT) + 1],
            children: [Children::NONE; MAX_NODES],
            short_keys: [[0; 2]; MAX_NODES],
            in_elements: 0,
            within: [0; MAX_NODES],
        }
    }
}

impl Selector {
    /// Chooses `path`, and gives the slot in which its value will be.
    pub fn add(&mut self, path: &str) -> Result<u8, String> {
        if path.contains("[][]") || !text::is_plain(path) {
            return Err(format!("cannot select {path:?}"));
        }
        let mut node = ROOT;
        for step in path.split('.') {
            node = self.child(node, step.trim_end_matches("[]").as_bytes())?;
            if step.ends_with("[]") {
                node = self.child(node, b"")?;
            }
        }
        Ok(node)
    }

    pub fn in_elements(&self) -> Slots {
        self.in_elements
    }

    fn find(&self, parent: NodeId, key: &[u8]) -> NodeId {
        let is_child = |node: &Node| node.parent == parent && node.key == key;
        self.nodes.iter().position(is_child).unwrap_or(0) as NodeId
    }

    fn child(&mut self, parent: NodeId, key: &[u8]) -> Result<NodeId, String> {
        let known = self.find(parent, key);
        if known != IGNORED {
            return Ok(known);
        }
        let id = self.nodes.len();
        if id == MAX_NODES {
            return Err(format!("more than {MAX_NODES} keys are selected"));
        }
        self.nodes.push(Node {
            parent,
            key: key.to_vec(),
        });
        if key.is_empty() || self.in_elements >> parent & 1 == 1 {
            self.in_elements |= 1 << id;
        }
        let mut above = id;
        while above != usize::from(IGNORED) {
            self.within[above] |= 1 << id;
            above = usize::from(self.nodes[above].parent);
        }
        let children = &mut self.children[usize::from(parent)];
        children.has_members |= !key.is_empty();
        match key.len() {
            0 => children.elements = id as NodeId,
            1..=SHORT_KEY => {
                self.short_keys[id] = short_key(bytes_at(key, 0), key.len());
                self.fill_buckets(parent)?;
            }
            length => children.long_lengths |= 1 << (length % 64),
        }
        Ok(id as NodeId)
    }

    fn fill_buckets(&mut self, parent: NodeId) -> Result<(), String> {
        let children = &mut self.children[usize::from(parent)];
        for _ in 0..1 << 20 {
            children.buckets.fill(IGNORED);
            let mut members = (0..self.nodes.len())
                .filter(|&id| self.nodes[id].parent == parent && self.short_keys[id] != [0; 2]);
            if members.all(|id| {
                let bucket = children.bucket(self.short_keys[id]);
                std::mem::replace(&mut children.buckets[bucket], id as NodeId) == IGNORED
            }) {
                return Ok(());
            }
            children.multiplier = children.multiplier.wrapping_mul(Children::NONE.multiplier);
        }
        Err("the selected keys are too alike".into())
    }

    #[inline(always)]
    fn children(&self, id: NodeId) -> &Children {
        &self.children[usize::from(id) % MAX_NODES]
    }

    /// The node whose keys to look up while inside an object at `id`.
    #[inline(always)]
    pub(super) fn object(&self, id: NodeId) -> NodeId {
        if self.children(id).has_members {
            id
        } else {
            IGNORED
        }
    }

    #[inline(always)]
    pub(super) fn elements(&self, id: NodeId) -> NodeId {
        self.children(id).elements
    }

    /// `start` holds the first bytes of `key`, and whatever follows them.
    #[inline(always)]
    pub(super) fn quick_member(
        &self,
        parent: NodeId,
        start: impl FnOnce() -> [u8; SHORT_KEY],
        bytes: &[u8],
        key: Range<usize>,
    ) -> NodeId {
        let children = self.children(parent);
        let length = key.end.wrapping_sub(key.start);
        if length > SHORT_KEY {
            if children.long_lengths >> (length % 64) & 1 == 0 {
                return IGNORED;
            }
            return self.long_member(parent, bytes.get(key).unwrap_or_default());
        }
        let key = short_key(start(), length);
        let id = children.buckets[children.bucket(key)];
        let [low, high] = self.short_keys[usize::from(id) % MAX_NODES];
        let is_it = (low ^ key[0]) | (high ^ key[1]) == 0;
        std::hint::select_unpredictable(is_it, id, IGNORED)
    }

    #[cold]
    fn long_member(&self, parent: NodeId, key: &[u8]) -> NodeId {
        match key {
            [] => IGNORED,
            _ => self.find(parent, key),
        }
    }

    /// `respelled` is as for [`text::equals`].
    #[inline(never)]
    pub(super) fn member(
        &self,
        parent: NodeId,
        bytes: &[u8],
        key: Range<usize>,
        respelled: bool,
    ) -> NodeId {
        match bytes.get(key.clone()) {
            Some(raw) if respelled && raw.contains(&b'\\') => {
                self.long_member(parent, text::unescape(raw).as_bytes())
            }
            _ => self.quick_member(parent, || bytes_at(bytes, key.start), bytes, key.clone()),
        }
    }
}

/// A key of at most `SHORT_KEY` bytes, padded with zeros. No valid key holds a zero.
#[inline(always)]
fn short_key(start: [u8; SHORT_KEY], length: usize) -> ShortKey {
    const KEEP: [[u64; SHORT_KEY + 1]; 2] = {
        let (mut keep, mut length) = ([[0; SHORT_KEY + 1]; 2], 1);
        while length <= SHORT_KEY {
            let mask = u128::MAX >> (8 * (SHORT_KEY - length));
            (keep[0][length], keep[1][length]) = (mask as u64, (mask >> 64) as u64);
            length += 1;
        }
        keep
    };
    [0, 1].map(|half| u64::from_le_bytes(start.as_chunks().0[half]) & KEEP[half][length])
}

/// Where the chosen values of the last record lie. Of a repeated key, the last counts.
pub struct Captures {
    filled: Slots,
    /// A whole string or scalar, or just the opening bracket of an object or array.
    spans: [(usize, usize); MAX_NODES],
    /// For each array element the slots that it filled, and all their spans in a row.
    elements: Vec<Slots>,
    element_spans: Vec<(usize, usize)>,
    /// See [`text::equals`].
    pub respelled: bool,
}

impl Default for Captures {
    fn default() -> Self {
        Self {
            filled: 0,
            spans: [(0, 0); MAX_NODES],
            elements: Vec::new(),
            element_spans: Vec::new(),
            respelled: false,
        }
    }
}

impl Captures {
    #[inline(always)]
    pub fn filled(&self) -> Slots {
        self.filled
    }

    /// The raw text in `slot`, quotes and all. Empty if there is none.
    #[inline(always)]
    pub fn token<'a>(&self, bytes: &'a [u8], slot: u8) -> &'a [u8] {
        let (start, end) = self.spans[usize::from(slot) % MAX_NODES];
        match bytes.get(start..end) {
            Some(token) if self.filled >> slot & 1 == 1 => token,
            _ => &[],
        }
    }

    /// Whether the filled `slot` holds `token`.
    #[inline(always)]
    pub fn holds(&self, bytes: &[u8], slot: u32, token: &[u8]) -> bool {
        let (start, end) = self.spans[slot as usize % MAX_NODES];
        bytes.get(start..end) == Some(token)
    }

    /// What lies between the quotes, if the filled `slot` holds a string.
    pub fn string(&self, bytes: &[u8], slot: usize) -> Option<Range<usize>> {
        let (start, end) = self.spans[slot % MAX_NODES];
        text::inside_quotes(bytes.get(start..end)?).map(|_| start + 1..end - 1)
    }

    /// Calls `visit` for each array element, with its slots filled beside the record's own.
    /// An element of an inner array comes before the element around it, and without its slots.
    #[inline(always)]
    pub fn each_element(&mut self, mut visit: impl FnMut(&Self)) {
        let of_record = self.filled;
        let mut next_span = 0;
        for &slots in &self.elements {
            for slot in each_bit(slots) {
                self.spans[slot] = self.element_spans[next_span];
                next_span += 1;
            }
            self.filled = of_record | slots;
            visit(self);
        }
        self.filled = of_record;
    }

    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.filled = 0;
        self.elements.clear();
        self.element_spans.clear();
    }

    /// Also called for `IGNORED`, whose slot nobody reads: a store is cheaper than a branch.
    #[inline(always)]
    pub(super) fn put(&mut self, node: NodeId, start: usize, end: usize) -> Slots {
        let slot = usize::from(node) % MAX_NODES;
        self.spans[slot] = (start, end);
        1 << slot
    }

    /// Gives `filled` less the element's slots. Inlined, it would crowd the walker's registers.
    #[inline(never)]
    pub(super) fn end_element(
        &mut self,
        selector: &Selector,
        node: NodeId,
        filled: Slots,
    ) -> Slots {
        let slots = filled & selector.within[usize::from(node) % MAX_NODES];
        self.elements.push(slots);
        for slot in each_bit(slots) {
            self.element_spans.push(self.spans[slot]);
        }
        filled & !slots
    }

    #[inline(always)]
    pub(super) fn end_record(&mut self, slots: Slots, respelled: bool) {
        (self.filled, self.respelled) = (slots, respelled);
    }
}
