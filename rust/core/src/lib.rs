//! The part of recover-fast that touches every byte. It knows no client: callers say, as data,
//! which facts to fold out of the records.
//!
//! Bytes flow from a [`source`] through [`lines`] and the [`json`] walker into [`facts`];
//! [`scan`] spreads that work over threads.

pub mod escape;
pub mod facts;
pub mod image;
pub mod json;
pub mod layout;
pub mod limits;
pub mod lines;
pub mod markdown;
pub mod pool;
pub mod read_ahead;
pub mod scan;
pub mod search;
pub mod secrets;
pub mod source;
pub mod store;
pub mod stream;
pub mod tuning;
pub mod vector;
