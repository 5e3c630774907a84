//! Which values the walker picks out of a record, and what it found.

use std::ops::Range;

use super::{text, word_at};

/// A set of the places that values are captured in, one bit each.
pub type Slots = u64;

/// A place in the tree of chosen paths.
pub(super) type NodeId = u8;

/// Anywhere that no chosen path leads through.
pub(super) const IGNORED: NodeId = 0;
pub(super) const ROOT: NodeId = 1;

const MAX_NODES: usize = Slots::BITS as usize;
const TABLE_BITS: u32 = 10;

#[derive(Clone, Default)]
struct Node {
    parent: NodeId,
    /// The key under which the parent holds it; empty for the elements of an array.
    key: Vec<u8>,
    head: u64,
    tail: u64,
    /// Another node with the same hash.
    next_in_bucket: NodeId,
    elements: NodeId,
    has_members: bool,
}

/// A tree of paths such as `message.content[].type`. Each node is also a slot.
pub struct Selector {
    nodes: Box<[Node; MAX_NODES]>,
    used: usize,
    buckets: Box<[NodeId; 1 << TABLE_BITS]>,
    /// The slots that lie inside an array, and so are filled once for each element.
    in_elements: Slots,
}

impl Default for Selector {
    fn default() -> Self {
        Self {
            nodes: Box::new(std::array::from_fn(|_| Node::default())),
            used: usize::from(ROOT) + 1,
            buckets: Box::new([IGNORED; 1 << TABLE_BITS]),
            in_elements: 0,
        }
    }
}

impl Selector {
    /// Chooses `path`, and gives the slot in which its value will be.
    pub fn add(&mut self, path: &str) -> Result<u8, String> {
        if path.matches("[]").count() > 1 || !text::is_plain(path) {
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

    fn child(&mut self, parent: NodeId, key: &[u8]) -> Result<NodeId, String> {
        let is_child = |node: &Node| node.parent == parent && node.key == key;
        if let Some(known) = self.nodes.iter().position(is_child) {
            return Ok(known as NodeId);
        }
        if self.used == MAX_NODES {
            return Err(format!("more than {MAX_NODES} keys are selected"));
        }
        let id = self.used as NodeId;
        self.used += 1;
        let (head, tail) = ends(key, 0..key.len());
        let mut next_in_bucket = IGNORED;
        if key.is_empty() {
            self.nodes[usize::from(parent)].elements = id;
        } else {
            self.nodes[usize::from(parent)].has_members = true;
            next_in_bucket = std::mem::replace(&mut self.buckets[bucket(parent, head)], id);
        }
        if key.is_empty() || self.in_elements >> parent & 1 == 1 {
            self.in_elements |= 1 << id;
        }
        self.nodes[usize::from(id)] = Node {
            parent,
            key: key.to_vec(),
            head,
            tail,
            next_in_bucket,
            ..Node::default()
        };
        Ok(id)
    }

    #[inline(always)]
    fn node(&self, id: NodeId) -> &Node {
        &self.nodes[usize::from(id) % MAX_NODES]
    }

    /// The node whose keys to look up while inside an object at `id`.
    #[inline(always)]
    pub(super) fn object(&self, id: NodeId) -> NodeId {
        if self.node(id).has_members {
            id
        } else {
            IGNORED
        }
    }

    #[inline(always)]
    pub(super) fn elements(&self, id: NodeId) -> NodeId {
        self.node(id).elements
    }

    #[inline(always)]
    pub(super) fn member(&self, parent: NodeId, bytes: &[u8], key: Range<usize>) -> NodeId {
        let (head, tail) = ends(bytes, key.clone());
        let mut id = self.buckets[bucket(parent, head)];
        while id != IGNORED {
            let node = self.node(id);
            let alike = (node.head == head)
                & (node.tail == tail)
                & (node.parent == parent)
                & (node.key.len() == key.len());
            if alike && (key.len() <= 16 || bytes.get(key.clone()) == Some(&node.key)) {
                break;
            }
            id = node.next_in_bucket;
        }
        id
    }

    #[cold]
    pub(super) fn respelled_member(&self, parent: NodeId, raw: &[u8]) -> NodeId {
        let key = text::unescape(raw);
        self.member(parent, key.as_bytes(), 0..key.len())
    }
}

/// The first and last eight bytes of a key, which with its length tell apart any two short ones.
#[inline(always)]
fn ends(bytes: &[u8], key: Range<usize>) -> (u64, u64) {
    let spare = 8 - key.len().min(8);
    let keep = u64::MAX.checked_shr(spare as u32 * 8).unwrap_or(0);
    let last_word = key.start + key.len().saturating_sub(8);
    (
        word_at(bytes, key.start) & keep,
        word_at(bytes, last_word) & keep,
    )
}

#[inline(always)]
fn bucket(parent: NodeId, head: u64) -> usize {
    ((head ^ u64::from(parent)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - TABLE_BITS)) as usize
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

    /// Calls `visit` for each array element, with its slots filled beside the record's own.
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
    pub(super) fn put(&mut self, node: NodeId, start: usize, end: usize) {
        let slot = usize::from(node) % MAX_NODES;
        self.spans[slot] = (start, end);
        self.filled |= 1 << slot;
    }

    #[inline(always)]
    pub(super) fn end_element(&mut self, selector: &Selector) {
        let slots = self.filled & selector.in_elements;
        self.filled &= !slots;
        self.elements.push(slots);
        for slot in each_bit(slots) {
            self.element_spans.push(self.spans[slot]);
        }
    }
}

#[inline(always)]
fn each_bit(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
