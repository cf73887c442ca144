//! Comparing two folders file by file.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Operand;
use super::report::{Comparison, Comparisons, FileComparison, Tolerance};
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::wording::natural_paths;
use crate::select::{Reason, Selection};
use crate::source::{Entry, Input, Neighbours, split_extension};

/// The files of one name.
#[derive(Default)]
struct Partners {
    actual: Option<Entry>,
    expected: Option<Entry>,
}

fn stem(entry: &Entry) -> &str {
    split_extension(&entry.name).0
}

/// The stems that several files share, as the layers of a clip do.
fn shared_stems(entries: &[Entry]) -> impl Iterator<Item = String> {
    let mut seen = HashSet::new();
    entries.iter().map(stem).filter(move |&stem| !seen.insert(stem)).map(str::to_owned)
}

/// Pairs files by their paths without the extension, or with it where that would be ambiguous.
fn partners(actual: Vec<Entry>, expected: Vec<Entry>) -> Vec<(String, Partners)> {
    let mut shared: HashSet<_> = shared_stems(&actual).chain(shared_stems(&expected)).collect();
    // The full name `a.dat` of one file must not meet the stem of another, `a.dat.npy`.
    let all = || actual.iter().chain(&expected);
    loop {
        let full = all().filter(|entry| shared.contains(stem(entry)));
        let full: Vec<_> = full.map(|entry| entry.name.clone()).collect();
        let before = shared.len();
        shared.extend(full);
        if shared.len() == before {
            break;
        }
    }
    let name = |entry: &Entry| match stem(entry) {
        stem if shared.contains(stem) => entry.name.clone(),
        stem => stem.to_owned(),
    };
    let mut by_name: HashMap<String, Partners> = HashMap::new();
    for entry in actual {
        let partners = by_name.entry(name(&entry)).or_default();
        partners.actual = Some(entry);
    }
    for entry in expected {
        let partners = by_name.entry(name(&entry)).or_default();
        partners.expected = Some(entry);
    }
    let mut sorted = Vec::from_iter(by_name);
    sorted.sort_by(|(a, _), (b, _)| natural_paths(a, b));
    sorted
}

impl ReadOptions {
    /// Compares the files of two folders or archives in pairs, by their paths without the extension.
    /// Each pair has its own epsilon. A file that is unreadable, or on one side only, fails.
    pub fn compare_each<'a>(
        &self,
        actual: impl Into<Operand<'a>>,
        expected: impl Into<Operand<'a>>,
        tolerance: &Tolerance,
    ) -> Result<Comparisons> {
        tolerance.check()?;
        let (actual, of_actual) = self.files_below(actual.into())?;
        let (expected, of_expected) = self.files_below(expected.into())?;
        if actual.is_empty() && expected.is_empty() {
            return Err(Error::corrupt("there are no files to compare"));
        }
        // The filters have had their say.
        let for_one_file =
            Self { globs: Vec::new(), layer: None, keeps_files_apart: true, ..self.clone() };
        let mut files = Vec::new();
        for (name, partners) in partners(actual, expected) {
            let report =
                for_one_file.compare_partners(partners, [&of_actual, &of_expected], tolerance)?;
            files.push(FileComparison { name, report });
        }
        Ok(Comparisons { ok: files.iter().all(|file| file.report.ok), files })
    }

    fn files_below(&self, folder: Operand) -> Result<(Vec<Entry>, Arc<Neighbours>)> {
        let Operand::Input(folder) = folder else {
            return Err(Error::option("--each takes two folders or archives, not an array"));
        };
        let Selection { files, mut passed_over, listing } = Selection::survey(vec![folder], self)?;
        passed_over.retain(|(_, reason)| !matches!(reason, Reason::Companion));
        let mut entries: Vec<_> = files.into_iter().map(|file| file.entry).collect();
        entries.extend(passed_over.into_iter().map(|(entry, _)| entry));
        match entries.iter().find(|entry| entry.explicit) {
            None => Ok((entries, listing.neighbours)),
            Some(file) => Err(file.broken().cloned().unwrap_or_else(|| {
                Error::option("--each takes two folders or archives, and this is a file")
                    .in_file(&file.shown)
            })),
        }
    }

    fn compare_partners(
        &self,
        partners: Partners,
        [of_actual, of_expected]: [&Arc<Neighbours>; 2],
        tolerance: &Tolerance,
    ) -> Result<Comparison> {
        let (actual, expected) = match (partners.actual, partners.expected) {
            (Some(actual), Some(expected)) => (actual, expected),
            (actual, expected) => {
                let missing = if actual.is_some() { "reference" } else { "result" };
                let present = actual.or(expected).map(|entry| entry.shown).unwrap_or_default();
                let reason = format!("on one side only: {present} has no {missing}");
                return Ok(Comparison::failure(reason, None));
            }
        };
        let actual = Input::of_entry(actual, of_actual).into();
        let expected = Input::of_entry(expected, of_expected).into();
        Comparison::unless_unreadable(self.judge(&actual, &expected, tolerance).map(|own| own.1))
    }
}
