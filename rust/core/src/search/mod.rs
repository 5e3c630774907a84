//! Finds text in decoded strings, and tells from raw bytes where it cannot be.

mod files;
mod needles;
mod prefilter;
mod queue;
mod words;

use std::ops::Range;

use regex::{Regex, RegexBuilder};
use regex_syntax::ast::{self, Ast, ClassSetItem};

use crate::vector::Level;

pub use prefilter::Prefilter;
pub use queue::FileFilter;
pub use words::{Bucket, Postings, each_word};

#[derive(Clone)]
pub struct Query {
    regex: Regex,
    /// None if any bytes at all could hold a match.
    pub prefilter: Option<Prefilter>,
}

impl Query {
    /// With no `ignore_case`, case matters only if the pattern has a capital letter.
    pub fn new(
        pattern: &str,
        is_regex: bool,
        ignore_case: Option<bool>,
        level: Level,
    ) -> Result<Self, String> {
        let pattern = match is_regex {
            true => pattern.to_owned(),
            false => regex::escape(pattern),
        };
        let tree = ast::parse::Parser::new().parse(&pattern);
        let tree = tree.map_err(|error| error.kind().to_string())?;
        let ignore_case = ignore_case.unwrap_or_else(|| ast::visit(&tree, FindCapital).is_ok());
        let meaning = regex_syntax::hir::translate::TranslatorBuilder::new()
            .case_insensitive(ignore_case)
            .multi_line(true)
            .build()
            .translate(&pattern, &tree)
            .map_err(|error| error.kind().to_string())?;
        let regex = RegexBuilder::new(&pattern)
            .case_insensitive(ignore_case)
            .multi_line(true)
            .build();
        Ok(Self {
            regex: regex.map_err(|error| error.to_string())?,
            prefilter: needles::required(&meaning).map(|needles| Prefilter::new(&needles, level)),
        })
    }

    /// The first match, counted in characters.
    pub fn find(&self, text: &str) -> Option<Range<usize>> {
        let found = self.regex.find(text)?;
        let start = text[..found.start()].chars().count();
        Some(start..start + found.as_str().chars().count())
    }
}

/// Fails at the first capital that stands for itself; the one in `\W` does not.
struct FindCapital;

impl ast::Visitor for FindCapital {
    type Output = ();
    type Err = ();

    fn finish(self) -> Result<(), ()> {
        Ok(())
    }

    fn visit_pre(&mut self, tree: &Ast) -> Result<(), ()> {
        match tree {
            Ast::Literal(literal) if literal.c.is_uppercase() => Err(()),
            _ => Ok(()),
        }
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), ()> {
        match item {
            ClassSetItem::Literal(literal) if literal.c.is_uppercase() => Err(()),
            ClassSetItem::Range(range) if range.start.c.is_uppercase() => Err(()),
            _ => Ok(()),
        }
    }
}
