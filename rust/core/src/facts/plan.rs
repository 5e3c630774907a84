//! Folds as callers declare them, and the same with paths turned into slots.

use serde::Deserialize;

use super::audit::Audit;
use crate::json::{Captures, Selector, Slots, text};
use crate::limits::Limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    First,
    Last,
    Distinct,
    Ids,
    Count,
    Tally,
    Links,
    Detours,
    Setbacks,
    Irregular,
    LongestImageSide,
    Weight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expect {
    Text,
    Boolean,
    Integer,
    /// Text or an integer.
    Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    Equals,
    StartsWith,
    Present,
    ShorterThan,
    IsArray,
    IsObject,
    IsWord,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Literal {
    Text(String),
    Boolean(bool),
    Length(usize),
}

#[derive(Clone, Debug, Deserialize)]
pub struct Condition {
    pub paths: Vec<String>,
    pub test: Test,
    pub values: Vec<Literal>,
    pub negated: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Fold {
    pub operation: Operation,
    pub paths: Vec<String>,
    pub when: Vec<Condition>,
    pub expect: Expect,
    /// Where to cut the text of a first or last value, if before the limit.
    pub characters: Option<usize>,
    /// Where the ids at `paths` are referred to.
    pub references: Option<Box<Fold>>,
    /// A value whose every change starts a new turn, in which to give ids and refer to them.
    pub turns: Option<Box<Fold>>,
}

/// Alternative slots for one value.
pub(super) struct Field {
    slots: Vec<u8>,
    pub any: Slots,
}

impl Field {
    fn new(paths: &[String], selector: &mut Selector) -> Result<Self, String> {
        let slots: Result<Vec<u8>, _> = paths.iter().map(|path| selector.add(path)).collect();
        let slots = slots?;
        let any = slots.iter().fold(0, |any, slot| any | 1 << slot);
        Ok(Self { slots, any })
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The first alternative that is neither absent, null nor "".
    #[inline(always)]
    pub fn token<'a>(&self, bytes: &'a [u8], captures: &Captures) -> Option<&'a [u8]> {
        let mut tokens = self.slots.iter().map(|&slot| captures.token(bytes, slot));
        tokens.find(|token| !matches!(token, [] | [b'n', ..] | [b'"', _]))
    }
}

struct Check {
    field: Field,
    test: Test,
    values: Vec<Literal>,
    negated: bool,
}

impl Check {
    fn new(condition: &Condition, selector: &mut Selector) -> Result<Self, String> {
        let needs_escapes =
            |value: &Literal| matches!(value, Literal::Text(t) if !text::is_plain(t));
        if condition.values.iter().any(needs_escapes) {
            return Err(format!("cannot compare with {:?}", condition.values));
        }
        Ok(Self {
            field: Field::new(&condition.paths, selector)?,
            test: condition.test,
            values: condition.values.clone(),
            negated: condition.negated,
        })
    }

    #[inline(always)]
    fn holds(&self, bytes: &[u8], captures: &Captures) -> bool {
        let Some(token) = self.field.token(bytes, captures) else {
            return self.negated;
        };
        let fits = |value: &Literal| match (value, text::inside_quotes(token)) {
            (Literal::Text(wanted), Some(raw)) if self.test == Test::Equals => {
                text::equals(raw, wanted, captures.respelled)
            }
            (Literal::Text(wanted), Some(raw)) => {
                text::starts_with(raw, wanted, captures.respelled)
            }
            (Literal::Boolean(wanted), None) => token[0] == if *wanted { b't' } else { b'f' },
            (&Literal::Length(length), Some(raw)) => is_shorter(raw, length),
            _ => false,
        };
        let holds = match self.test {
            Test::Present => true,
            Test::IsArray => token == b"[",
            Test::IsObject => token == b"{",
            Test::IsWord => text::inside_quotes(token).is_some_and(is_word),
            _ => match self.values.as_slice() {
                [only] => fits(only),
                values => values.iter().any(fits),
            },
        };
        holds != self.negated
    }
}

#[inline(never)]
fn is_shorter(raw: &[u8], characters: usize) -> bool {
    let start = &raw[..raw.len().min(characters)];
    let is_plainly_long = start.len() == characters && start.is_ascii() && !start.contains(&b'\\');
    !is_plainly_long && text::prefix(raw, characters).chars().count() < characters
}

#[inline(never)]
fn is_word(raw: &[u8]) -> bool {
    let fits = |byte: &u8| byte.is_ascii_alphanumeric() | (*byte == b'_') | (*byte == b'-');
    // Without an early exit, the loop is vectorised.
    raw.iter().fold(true, |all, byte| all & fits(byte))
}

pub(super) struct Step {
    pub operation: Operation,
    pub expect: Expect,
    pub characters: usize,
    pub field: Field,
    checks: Vec<Check>,
    /// The step can have an effect only if one of these is filled.
    pub trigger: Slots,
    pub for_records: bool,
    pub for_elements: bool,
    pub references: Option<Box<Step>>,
    pub turns: Option<Box<Step>>,
}

impl Step {
    fn new(fold: &Fold, selector: &mut Selector, limits: &Limits) -> Result<Self, String> {
        let field = Field::new(&fold.paths, selector)?;
        let checks = fold.when.iter().map(|c| Check::new(c, selector));
        let checks = checks.collect::<Result<Vec<_>, _>>()?;
        let mut inner = |fold: &Option<Box<Fold>>| {
            let step = fold.as_ref().map(|fold| Self::new(fold, selector, limits));
            step.transpose().map(|step| step.map(Box::new))
        };
        let (references, turns) = (inner(&fold.references)?, inner(&fold.turns)?);
        let used = checks.iter().fold(field.any, |all, c| all | c.field.any);
        let in_elements = selector.in_elements();
        let has_both_kinds = field.any & in_elements != 0 && field.any & !in_elements != 0;
        let required = checks.iter().filter(|c| !c.negated).map(|c| c.field.any);
        let mut triggers = [field.any].into_iter().chain(required);
        Ok(Self {
            operation: fold.operation,
            expect: fold.expect,
            characters: fold.characters.unwrap_or(match fold.operation {
                Operation::Ids => limits.tool_id_chars,
                _ => limits.value_chars,
            }),
            trigger: triggers.find(|&slots| slots != 0).unwrap_or(Slots::MAX),
            for_records: used & in_elements == 0 || has_both_kinds,
            for_elements: used & in_elements != 0,
            references,
            turns,
            field,
            checks,
        })
    }

    #[inline(always)]
    pub fn applies(&self, bytes: &[u8], captures: &Captures) -> bool {
        for check in &self.checks {
            if !check.holds(bytes, captures) {
                return false;
            }
        }
        true
    }
}

/// A set of steps, one bit each.
pub(super) type Steps = u64;

#[derive(Default)]
pub struct Plan {
    pub selector: Selector,
    pub(super) steps: Vec<Step>,
    pub(super) for_records: Steps,
    pub(super) for_elements: Steps,
    pub(super) audits: Steps,
    /// Steps that a record leaves as they are by repeating the value that they saw last.
    pub(super) deaf_to_repeats: Steps,
    /// For each byte of a set of slots and each value of it, the steps that it triggers.
    triggers: Vec<[Steps; 256]>,
}

impl Plan {
    pub fn new(folds: &[Fold], limits: &Limits) -> Result<Self, String> {
        if folds.len() > Steps::BITS as usize {
            return Err(format!("more than {} folds", Steps::BITS));
        }
        let mut plan = Self::default();
        for (number, fold) in folds.iter().enumerate() {
            let step = Step::new(fold, &mut plan.selector, limits)?;
            if Audit::new(step.operation).is_some() {
                plan.audits |= 1 << number;
            } else {
                plan.for_records |= Steps::from(step.for_records) << number;
                plan.for_elements |= Steps::from(step.for_elements) << number;
            }
            let is_deaf = matches!(step.operation, Operation::Distinct | Operation::Last);
            plan.deaf_to_repeats |= Steps::from(is_deaf && step.checks.is_empty()) << number;
            plan.steps.push(step);
        }
        let triggered = |slots: Slots| {
            let steps = plan.steps.iter().rev();
            steps.fold(0, |all, step| {
                all << 1 | Steps::from(step.trigger & slots != 0)
            })
        };
        let table = |byte| std::array::from_fn(|value| triggered((value as Slots) << (8 * byte)));
        plan.triggers = (0..size_of::<Slots>()).map(table).collect();
        Ok(plan)
    }

    /// The steps that can have an effect, found with no branch.
    #[inline(always)]
    pub(super) fn triggered_by(&self, filled: Slots) -> Steps {
        let bytes = self.triggers[..size_of::<Slots>()]
            .iter()
            .zip(filled.to_le_bytes());
        bytes.fold(0, |all, (table, byte)| all | table[usize::from(byte)])
    }
}
