//! Finding what a name that is on one side only is called on the other.

use std::collections::{HashMap, HashSet};

use super::by_name::Containers;
use super::locate::long_axes;
use super::report::Tolerance;
use crate::base::error::Result;
use crate::base::wording::counted;
use crate::format::kit::container::Item;
use crate::ops::whole::{Named, Whole};

/// Pairs of arrays whose values are compared in search of twins.
const MOST_TRIED: usize = 64;
const MOST_SHOWN: usize = 4;
const SEPARATORS: [char; 3] = ['/', '.', '_'];

/// A change to names that `--rename` can make.
enum Rule<'a> {
    Separator(char, char),
    Start(&'a str, &'a str),
}

impl Rule<'_> {
    fn apply(&self, name: &str) -> String {
        match *self {
            Self::Separator(from, to) => name.replace(from, &to.to_string()),
            Self::Start(from, to) => {
                name.strip_prefix(from).map_or(name.into(), |rest| [to, rest].concat())
            }
        }
    }

    fn option(&self) -> String {
        match *self {
            Self::Separator(from, to) => option(&regex::escape(&from.to_string()), &to.to_string()),
            Self::Start(from, to) => option(&format!("^{}", regex::escape(from)), to),
        }
    }
}

/// The option as it can be pasted into a shell.
fn option(pattern: &str, text: &str) -> String {
    let rule = format!("{pattern}={}", text.replace('$', "$$"));
    phrase!("[--rename '{}']", rule.replace('\'', r"'\''")).text
}

/// Each way to cut a name after a separator, or before its first letter.
fn cuts(name: &str) -> impl Iterator<Item = (&str, &str)> {
    let ends = name.match_indices(SEPARATORS).map(|(at, _)| at + 1);
    [0].into_iter().chain(ends).map(|at| name.split_at(at))
}

/// The rules that would pair the first name, or any name by its separators alone.
fn rules<'a>(first: &'a str, expected: &[&'a Named]) -> Vec<Rule<'a>> {
    let of_separator = |from| SEPARATORS.map(|to| Rule::Separator(from, to));
    let mut rules = Vec::from_iter(SEPARATORS.into_iter().flat_map(of_separator));
    for (from, rest) in cuts(first) {
        let starts = expected.iter().filter_map(|own| own.name.strip_suffix(rest));
        let starts = starts.filter(|to| to.is_empty() || to.ends_with(SEPARATORS));
        // A start that only differs, as `q.` from `k.`, says nothing about which array is meant.
        let starts = starts.filter(|to| from.is_empty() || to.is_empty());
        rules.extend(starts.take(MOST_SHOWN).map(|to| Rule::Start(from, to)));
    }
    rules
}

/// The one rule that would pair the most names, if it pairs more than it parts.
fn by_rule(all: &[Named], [actual, expected]: [&[&Named]; 2]) -> Option<String> {
    let wanted: HashSet<_> = expected.iter().map(|own| own.name.as_str()).collect();
    let alone: HashSet<_> = actual.iter().map(|own| own.name.as_str()).collect();
    let gain = |rule: &Rule| {
        let mut paired = all.iter().filter(|own| !alone.contains(&*own.name));
        match paired.any(|own| rule.apply(&own.name) != own.name) {
            true => 0,
            false => alone.iter().filter(|name| wanted.contains(&*rule.apply(name))).count(),
        }
    };
    let rules = rules(&actual[0].name, expected);
    let (count, rule) =
        rules.iter().rev().map(|rule| (gain(rule), rule)).max_by_key(|own| own.0)?;
    let example =
        actual.iter().map(|own| &own.name).find(|name| wanted.contains(&*rule.apply(name)))?;
    (count > 0).then(|| {
        let (names, twin) = (counted(count, "name"), rule.apply(example));
        format!("{} would pair {names}, such as \"{example}\" with \"{twin}\"", rule.option())
    })
}

/// An array's sizes in ascending order, which are the same however it is turned.
fn sizes(side: &Whole, array: &Named) -> Option<Vec<usize>> {
    let Ok(Item::Numbers(array)) = side.container.arrays.open(&array.stored) else { return None };
    let mut sizes = long_axes(&array.shape);
    sizes.sort_unstable();
    Some(sizes)
}

/// The arrays that have the same values under another name. One whose values fit several is passed
/// over, since layers often start out with the same zeros or ones.
fn by_values(
    containers: &Containers,
    [actual, expected]: [&[&Named]; 2],
    tolerance: &Tolerance,
) -> Result<Vec<String>> {
    let mut by_sizes: HashMap<_, Vec<&Named>> = HashMap::new();
    for &array in expected {
        by_sizes.entry(sizes(&containers.expected, array)).or_default().push(array);
    }
    let (mut hints, mut tried) = (Vec::new(), 0);
    for ours in actual.iter().take(MOST_TRIED) {
        let Some(candidates) = by_sizes.get(&sizes(&containers.actual, ours)) else { continue };
        if tried + candidates.len() > MOST_TRIED || hints.len() == MOST_SHOWN {
            continue;
        }
        tried += candidates.len();
        let mut twins = Vec::new();
        for theirs in candidates {
            let report = containers.compare_arrays(ours, theirs, tolerance)?;
            let fits = report.filter(|own| own.ok || own.would_match_transposed);
            twins.extend(fits.map(|report| (&theirs.name, report.ok)));
        }
        if let [(twin, is_equal)] = twins[..] {
            let how = if is_equal { "" } else { ", transposed" };
            let option = option(&format!("^{}$", regex::escape(&ours.name)), twin);
            hints
                .push(format!("\"{}\" has the values of \"{twin}\"{how}: use {option}", ours.name));
        }
    }
    Ok(hints)
}

/// `alone` has the arrays that only the actual side has, and those that only the expected one has.
pub fn hint(
    containers: &Containers,
    alone: [&[&Named]; 2],
    tolerance: &Tolerance,
) -> Result<Option<String>> {
    if alone.iter().all(|side| side.is_empty()) {
        return Ok(None);
    }
    let hints = match alone.iter().all(|side| !side.is_empty()) {
        true => match by_rule(&containers.actual.arrays, alone) {
            Some(hint) => vec![hint],
            None => by_values(containers, alone, tolerance)?,
        },
        false => Vec::new(),
    };
    Ok(Some(match hints.is_empty() {
        true => "--arrays compares only the arrays that match a pattern".into(),
        false => hints.join("; "),
    }))
}
