//! Outside Linux, mapping a file is no faster than reading it.

use super::Source;
use crate::json::Input;
use crate::pool::Progress;

pub enum Map {}

impl Map {
    pub fn new(_: &Source, _: usize, _: &Progress) -> Option<Self> {
        None
    }

    pub fn input(&self) -> Input<'_> {
        match *self {}
    }

    pub fn has_faulted(&self) -> bool {
        match *self {}
    }
}
