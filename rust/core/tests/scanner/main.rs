//! The scanner against serde_json, and against itself under every way of cutting up the work.

mod changes;
mod generate;
mod limits;
mod salvage;
mod search;
mod strategies;
mod support;
mod walker;
