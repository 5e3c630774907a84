//! Folds that judge a file as a whole: how its ids refer to each other, and how it is written.
//!
//! They run apart from the others, so that a plan without them pays nothing.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashMapExt};
use memchr::memmem::Finder;
use serde::{Serialize, Serializer};

use super::plan::{Operation, Step};
use crate::image;
use crate::json::{Captures, text};
use crate::lines::Record;

/// One for the process, so that the parts of a file agree.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
static DATA_KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"data\""));

/// The hash of an id, with its role in the lowest bits. They are zero where the id is given.
type Mention = u64;
const REFERENCE: Mention = 1;
const TURN: Mention = 2;
const ROLE: Mention = REFERENCE | TURN;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Audit {
    Links(Vec<Mention>),
    Detours(Vec<Mention>),
    Setbacks(Sequence),
    Irregular(u64),
    LongestImageSide(usize),
    Weight(u64),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Sequence {
    ends: Option<(i64, i64)>,
    setbacks: u64,
}

impl Sequence {
    fn append(&mut self, later: Sequence) {
        self.setbacks += later.setbacks;
        self.ends = match (self.ends, later.ends) {
            (Some((first, last)), Some((next, end))) => {
                self.setbacks += u64::from(next <= last);
                Some((first, end))
            }
            (earlier, later) => earlier.or(later),
        };
    }
}

impl Audit {
    /// None for an operation that is no audit.
    pub fn new(operation: Operation) -> Option<Self> {
        Some(match operation {
            Operation::Links => Self::Links(Vec::new()),
            Operation::Detours => Self::Detours(Vec::new()),
            Operation::Setbacks => Self::Setbacks(Sequence::default()),
            Operation::Irregular => Self::Irregular(0),
            Operation::LongestImageSide => Self::LongestImageSide(0),
            Operation::Weight => Self::Weight(0),
            _ => return None,
        })
    }

    pub fn observe(&mut self, step: &Step, record: &mut Record) {
        let (bytes, captures) = (record.bytes, &mut *record.captures);
        let json = &bytes[record.span.clone()];
        match self {
            Self::Links(mentions) | Self::Detours(mentions) => {
                if let Some(turns) = &step.turns {
                    each_match(turns, bytes, captures, |token, captures| {
                        mentions.push(hash(token, captures) | TURN);
                    });
                }
                // References come first, so that a record cannot vouch for itself.
                if let Some(references) = &step.references {
                    each_match(references, bytes, captures, |token, captures| {
                        mentions.push(hash(token, captures) | REFERENCE);
                    });
                }
                each_match(step, bytes, captures, |token, captures| {
                    mentions.push(hash(token, captures));
                });
            }
            Self::Setbacks(sequence) => each_match(step, bytes, captures, |token, _| {
                let number = str::from_utf8(token).ok().and_then(|n| n.parse().ok());
                sequence.append(Sequence {
                    ends: number.map(|number| (number, number)),
                    setbacks: u64::from(number.is_none()),
                });
            }),
            Self::Irregular(count) => {
                let after_bom = record.number == 0 && bytes.starts_with(text::BOM);
                let is_bare = matches!(bytes.get(record.span.end), None | Some(b'\n'));
                *count += u64::from(after_bom || !is_bare || text::has_lone_surrogate(json));
            }
            Self::LongestImageSide(longest) if matches(step, bytes, captures) => {
                *longest = longest_image_side(json).max(*longest);
            }
            Self::Weight(total) if matches(step, bytes, captures) => *total += json.len() as u64,
            Self::LongestImageSide(_) | Self::Weight(_) => {}
        }
    }

    /// Adds the audit of the records that come next.
    pub fn append(&mut self, later: Audit) {
        match (self, later) {
            (Self::Links(mentions), Self::Links(later))
            | (Self::Detours(mentions), Self::Detours(later)) => mentions.extend(later),
            (Self::Setbacks(sequence), Self::Setbacks(later)) => sequence.append(later),
            (Self::Irregular(total), Self::Irregular(later))
            | (Self::Weight(total), Self::Weight(later)) => *total += later,
            (Self::LongestImageSide(side), Self::LongestImageSide(later)) => {
                *side = later.max(*side);
            }
            _ => {}
        }
    }
}

impl Serialize for Audit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Links(mentions) => links(mentions).serialize(serializer),
            Self::Detours(mentions) => detours(mentions).serialize(serializer),
            Self::Setbacks(sequence) => sequence.setbacks.serialize(serializer),
            Self::Irregular(total) | Self::Weight(total) => total.serialize(serializer),
            Self::LongestImageSide(side) => side.serialize(serializer),
        }
    }
}

/// Calls `visit` with the step's value, if it has paths, wherever its conditions hold.
#[inline(always)]
fn each_match(
    step: &Step,
    bytes: &[u8],
    captures: &mut Captures,
    mut visit: impl FnMut(&[u8], &Captures),
) {
    let mut offer = |captures: &Captures| {
        if step.trigger & captures.filled() != 0 && step.applies(bytes, captures) {
            match step.field.token(bytes, captures) {
                Some(token) => visit(token, captures),
                None if step.field.is_empty() => visit(&[], captures),
                None => {}
            }
        }
    };
    if step.for_records {
        offer(captures);
    }
    if step.for_elements {
        captures.each_element(offer);
    }
}

fn matches(step: &Step, bytes: &[u8], captures: &mut Captures) -> bool {
    let mut found = false;
    each_match(step, bytes, captures, |_, _| found = true);
    found
}

#[inline(always)]
fn hash(token: &[u8], captures: &Captures) -> Mention {
    let hash = match captures.respelled {
        true => HASHER.hash_one(text::unescape(token).as_bytes()),
        false => HASHER.hash_one(token),
    };
    hash & !ROLE
}

/// How many ids are given twice, referred to before they are given, never referred to, and
/// referred to in a later turn.
fn links(mentions: &[Mention]) -> (u64, u64, usize, u64) {
    // For each id, its turn and whether it has been referred to.
    let mut given = HashMap::with_capacity(mentions.len() / 2);
    let (mut repeated, mut unknown, mut late, mut turn) = (0, 0, 0, 0);
    for &mention in mentions {
        match mention & ROLE {
            TURN => turn = mention,
            REFERENCE => match given.get_mut(&(mention & !ROLE)) {
                Some((own_turn, is_referred_to)) => {
                    late += u64::from(*own_turn != turn);
                    *is_referred_to = true;
                }
                None => unknown += 1,
            },
            _ => repeated += u64::from(given.insert(mention, (turn, false)).is_some()),
        }
    }
    let unreferenced = given.values().filter(|(_, is)| !is).count();
    (repeated, unknown, unreferenced, late)
}

/// How many references are not to the id that was given just before.
fn detours(mentions: &[Mention]) -> usize {
    let is_detour = |pair: &&[Mention]| pair[1] & ROLE == REFERENCE && pair[0] != pair[1] & !ROLE;
    mentions.windows(2).filter(is_detour).count()
}

fn longest_image_side(json: &[u8]) -> usize {
    let side = |key: usize| {
        let after = json[key + DATA_KEY.needle().len()..].trim_ascii_start();
        let value = after.strip_prefix(b":")?.trim_ascii_start();
        let (width, height) = image::dimensions(value.strip_prefix(b"\"")?)?;
        Some(width.max(height))
    };
    DATA_KEY.find_iter(json).filter_map(side).max().unwrap_or(0)
}
