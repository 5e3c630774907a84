//! Runs a plan over records.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use super::audit::Audit;
use super::plan::{Expect, Operation, Plan, Step, Steps};
use crate::json::{Captures, Slots, text};
use crate::limits::Limits;
use crate::lines::{Record, Sink};
use crate::vector::each_bit;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
pub enum Value {
    Text(String),
    Boolean(bool),
    Integer(i64),
}

impl Value {
    /// Keeps at most `characters` of a text.
    fn decode(token: &[u8], expect: Expect, characters: usize) -> Option<Self> {
        match (expect, text::inside_quotes(token)) {
            (Expect::Text | Expect::Time, Some(raw)) => {
                Some(Self::Text(text::prefix(raw, characters)))
            }
            (Expect::Integer | Expect::Time, None) => {
                str::from_utf8(token).ok()?.parse().ok().map(Self::Integer)
            }
            (Expect::Boolean, None) => str::from_utf8(token).ok()?.parse().ok().map(Self::Boolean),
            _ => None,
        }
    }
}

/// The result of one fold.
#[derive(Clone, Debug, PartialEq)]
enum Fact {
    One(Option<Value>),
    Count(u64),
    Set(Values),
    Tally(Values),
    Audit(Audit),
}

/// Values in order of appearance, with how often each occurred.
#[derive(Clone, Debug, Default, PartialEq)]
struct Values {
    counts: IndexMap<Value, u64, RandomState>,
    cap: usize,
    violated: bool,
}

impl Values {
    /// Gives the value's index, unless there is no room for it.
    fn add(&mut self, value: Value, count: u64) -> Option<usize> {
        if self.counts.len() == self.cap && !self.counts.contains_key(&value) {
            self.violated = true;
            return None;
        }
        let entry = self.counts.entry(value);
        let index = entry.index();
        *entry.or_default() += count;
        Some(index)
    }
}

impl Serialize for Fact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::One(value) => value.serialize(serializer),
            Self::Count(count) => count.serialize(serializer),
            Self::Set(values) => serializer.collect_seq(values.counts.keys()),
            Self::Tally(values) => serializer.collect_map(&values.counts),
            Self::Audit(audit) => audit.serialize(serializer),
        }
    }
}

/// One result for each fold of a plan, in its order.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Facts(Vec<Fact>);

impl Facts {
    pub fn new(plan: &Plan, limits: &Limits) -> Self {
        let values = |cap| Values {
            cap,
            ..Values::default()
        };
        let empty = |step: &Step| match step.operation {
            Operation::Count => Fact::Count(0),
            Operation::Distinct => Fact::Set(values(limits.distinct_values)),
            Operation::Ids => Fact::Set(values(limits.tool_ids)),
            Operation::Tally => Fact::Tally(values(limits.distinct_values)),
            other => Audit::new(other).map_or(Fact::One(None), Fact::Audit),
        };
        Self(plan.steps.iter().map(empty).collect())
    }

    /// How many sets met a value of the wrong type, or passed a cap.
    pub fn violations(&self) -> usize {
        let violated = |fact: &&Fact| matches!(fact, Fact::Set(values) if values.violated);
        self.0.iter().filter(violated).count()
    }

    /// Adds the facts of the records that come next.
    pub fn append(&mut self, later: Facts, plan: &Plan) {
        for ((fact, later), step) in self.0.iter_mut().zip(later.0).zip(&plan.steps) {
            match (fact, later) {
                (Fact::One(value), Fact::One(Some(later)))
                    if value.is_none() || step.operation == Operation::Last =>
                {
                    *value = Some(later);
                }
                (Fact::Count(count), Fact::Count(later)) => *count += later,
                (Fact::Audit(audit), Fact::Audit(later)) => audit.append(later),
                (Fact::Set(values), Fact::Set(later))
                | (Fact::Tally(values), Fact::Tally(later)) => {
                    values.violated |= later.violated;
                    for (value, count) in later.counts {
                        values.add(value, count);
                    }
                }
                _ => {}
            }
        }
    }
}

/// The last token that a step saw. Most records repeat it, and then need no decoding.
#[derive(Clone, Default)]
struct Recent {
    token: Vec<u8>,
    index: Option<usize>,
    slots: Slots,
}

/// A sink that folds. One serves many files in turn.
pub struct Folder<'a> {
    plan: &'a Plan,
    limits: &'a Limits,
    facts: Facts,
    recent: Vec<Recent>,
    /// Steps that have all they wanted.
    finished: Steps,
}

impl<'a> Folder<'a> {
    pub fn new(plan: &'a Plan, limits: &'a Limits) -> Self {
        Self {
            plan,
            limits,
            facts: Facts::new(plan, limits),
            recent: plan
                .steps
                .iter()
                .map(|step| Recent {
                    slots: step.field.any,
                    ..Recent::default()
                })
                .collect(),
            finished: 0,
        }
    }

    /// Gives the facts so far, and starts afresh.
    pub fn take(&mut self) -> Facts {
        let mut facts = std::mem::replace(&mut self.facts, Facts::new(self.plan, self.limits));
        for ((fact, recent), step) in facts
            .0
            .iter_mut()
            .zip(&mut self.recent)
            .zip(&self.plan.steps)
        {
            if step.operation == Operation::Last {
                let last = Value::decode(&recent.token, step.expect, step.characters);
                *fact = Fact::One(last);
            }
            recent.token.clear();
        }
        self.finished = 0;
        facts
    }

    #[inline(always)]
    fn run(&mut self, mut steps: Steps, bytes: &[u8], captures: &Captures) {
        steps &= !self.finished & self.plan.triggered_by(captures.filled());
        for number in each_bit(steps & self.plan.deaf_to_repeats) {
            let recent = &self.recent[number];
            let slots = captures.filled() & recent.slots;
            if slots.is_power_of_two()
                && captures.holds(bytes, slots.trailing_zeros(), &recent.token)
            {
                steps ^= 1 << number;
            }
        }
        for number in each_bit(steps) {
            let step = &self.plan.steps[number];
            if !step.applies(bytes, captures) {
                continue;
            }
            if let Fact::Count(count) = &mut self.facts.0[number] {
                *count += 1;
            } else if let Some(token) = step.field.token(bytes, captures) {
                self.offer(number, step, token);
            }
        }
    }

    #[inline(always)]
    fn offer(&mut self, number: usize, step: &Step, token: &[u8]) {
        let recent = &mut self.recent[number];
        if step.operation == Operation::Last {
            let is_text = token[0] == b'"' && matches!(step.expect, Expect::Text | Expect::Time);
            if is_text || Value::decode(token, step.expect, 0).is_some() {
                remember(recent, token, step);
            }
        } else if recent.token != token {
            self.offer_new(number, step, token);
        } else if let (Fact::Tally(values), Some(index)) = (&mut self.facts.0[number], recent.index)
        {
            values.counts[index] += 1;
        }
    }

    #[inline(never)]
    fn offer_new(&mut self, number: usize, step: &Step, token: &[u8]) {
        let characters = step.characters;
        match &mut self.facts.0[number] {
            Fact::One(first) => {
                *first = Value::decode(token, step.expect, characters);
                self.finished |= Steps::from(first.is_some()) << number;
            }
            Fact::Set(values) | Fact::Tally(values) => {
                let fits = |value: &Value| match value {
                    Value::Text(text) => text.chars().nth(characters).is_none(),
                    _ => true,
                };
                let value = Value::decode(token, step.expect, characters + 1).filter(fits);
                values.violated |= value.is_none();
                let recent = &mut self.recent[number];
                recent.index = value.and_then(|value| values.add(value, 1));
                remember(recent, token, step);
            }
            Fact::Count(_) | Fact::Audit(_) => {}
        }
    }

    #[inline(never)]
    fn audit(&mut self, mut record: Record) {
        for number in each_bit(self.plan.audits) {
            if let Fact::Audit(audit) = &mut self.facts.0[number] {
                audit.observe(&self.plan.steps[number], &mut record);
            }
        }
    }
}

/// Copies as much of `token` as can matter.
#[inline(always)]
fn remember(recent: &mut Recent, token: &[u8], step: &Step) {
    let enough = (step.characters + 2).saturating_mul(text::MAX_CHARACTER_BYTES);
    recent.token.clear();
    recent
        .token
        .extend_from_slice(&token[..token.len().min(enough)]);
}

impl Sink for Folder<'_> {
    #[inline(always)]
    fn record(&mut self, record: Record) {
        let (bytes, captures) = (record.bytes, &mut *record.captures);
        self.run(self.plan.for_records, bytes, captures);
        captures.each_element(|element| self.run(self.plan.for_elements, bytes, element));
        if self.plan.audits != 0 {
            self.audit(record);
        }
    }
}
