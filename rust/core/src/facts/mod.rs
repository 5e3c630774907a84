//! Folds the records of a file into a few facts, as a caller's plan says.

mod audit;
mod fold;
mod plan;

pub use fold::{Facts, Folder, Value};
pub use plan::{Condition, Expect, Fold, Operation, Plan, Test};
