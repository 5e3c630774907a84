//! Works out runs of characters of which every match of a pattern must hold one.

use regex_syntax::hir::{Class, Hir, HirKind};

const MAX_NEEDLES: usize = 8;
pub(super) const MAX_CHARACTERS: usize = 32;
const MAX_CHOICES: usize = 16;

/// For each place in a run, the characters that may stand there. Those of one place are equally
/// long in UTF-8, and JSON can spell them only as themselves or as `\uXXXX`.
pub(super) type Needle = Vec<Vec<char>>;

pub(super) fn required(pattern: &Hir) -> Option<Vec<Needle>> {
    match pattern.kind() {
        HirKind::Capture(group) => required(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => required(&repeated.sub),
        HirKind::Alternation(branches) => {
            let each: Option<Vec<_>> = branches.iter().map(required).collect();
            Some(each?.concat()).filter(|needles| needles.len() <= MAX_NEEDLES)
        }
        HirKind::Concat(parts) => {
            let of_parts = parts.iter().filter_map(required);
            of_parts
                .chain(longest_run(parts))
                .max_by_key(|needles| needles.iter().map(Vec::len).min())
        }
        _ => longest_run(std::slice::from_ref(pattern)),
    }
}

fn longest_run(parts: &[Hir]) -> Option<Vec<Needle>> {
    let mut places = Vec::new();
    for part in parts {
        match part.kind() {
            HirKind::Literal(literal) => {
                let characters = str::from_utf8(&literal.0).ok()?.chars();
                places.extend(characters.map(|character| vec![character]));
            }
            HirKind::Class(Class::Unicode(class)) => {
                let characters = class.iter().flat_map(|range| range.start()..=range.end());
                places.push(without_signs(characters.take(MAX_CHOICES + 1).collect()));
            }
            _ => places.push(Vec::new()),
        }
    }
    let runs = places.split(|choices| !is_usable(choices));
    let longest = runs.max_by_key(|run| run.len())?;
    (!longest.is_empty()).then(|| vec![longest[..longest.len().min(MAX_CHARACTERS)].to_vec()])
}

/// Unicode folds the Kelvin sign to `k` and the long s to `s`. Allowing for them would break most
/// English words into pieces too short to filter by.
fn without_signs(mut choices: Vec<char>) -> Vec<char> {
    if choices == ['K', 'k', '\u{212a}'] || choices == ['S', 's', '\u{17f}'] {
        choices.pop();
    }
    choices
}

fn is_usable(choices: &[char]) -> bool {
    let has_other_spellings = |character| {
        matches!(
            character,
            ..' ' | '"' | '\\' | '/' | char::REPLACEMENT_CHARACTER
        )
    };
    (1..=MAX_CHOICES).contains(&choices.len())
        && choices
            .iter()
            .all(|&each| !has_other_spellings(each) && each.len_utf8() == choices[0].len_utf8())
}
