//! Finds credentials, to report them and to mask them, with one set of [`rules`].
//!
//! The [`sieve`] picks from raw bytes the few places where one can be. Only those are decoded and
//! shown to the rules whose [`keywords`] they hold, and what matches is [`judging`]'s to keep.

mod decoding;
mod files;
mod judging;
mod keywords;
mod masking;
mod matching;
mod own_rules;
mod report;
mod rules;
mod sieve;
#[cfg(test)]
mod tests;

pub use files::{Outcome, Search};
pub use masking::{Masking, has_keyword, masked};
pub use own_rules::SENSITIVE_JSON;
pub use report::Finding;
