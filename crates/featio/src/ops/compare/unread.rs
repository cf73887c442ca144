//! Files of two folders that are passed over. They may be results all the same, so the folders
//! match only if those files do too.

use indexmap::IndexMap;

use super::Pair;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::wording::{counted, listed};
use crate::engine::Plan;
use crate::select::Reason;
use crate::source::Entry;

/// Bytes that are compared at a time.
const BLOCK: usize = 256 << 10;

fn have_same_bytes(actual: &Entry, expected: &Entry, limits: &Limits) -> Result<bool> {
    let mut actual = actual.open(limits)?;
    let mut expected = expected.open(limits)?;
    loop {
        let ours = actual.take(BLOCK)?.read()?;
        if ours != expected.take(BLOCK)?.read()? {
            return Ok(false);
        }
        if ours.is_empty() {
            return Ok(true);
        }
    }
}

/// The files that were passed over, by name. A format's bookkeeping is no result.
fn passed_over(plan: &Plan) -> IndexMap<&str, (&Entry, &Reason)> {
    let files = plan.selection.passed_over.iter();
    let files = files.filter(|(_, reason)| !matches!(reason, Reason::Companion));
    files.map(|(entry, reason)| (entry.name.as_str(), (entry, reason))).collect()
}

fn sentence(names: &[&str], fault: &str) -> Option<String> {
    let files = counted(names.len(), "file");
    (!names.is_empty()).then(|| format!("passed over {files} {fault}: {}", listed(names, 5)))
}

/// Why the files that were passed over keep the sides from matching. A README or a video on one
/// side alone does not, as a folder must match its own conversion.
pub fn reasons(pair: &Pair) -> Result<Vec<String>> {
    let Some([actual, expected]) = pair.folders() else { return Ok(Vec::new()) };
    let mut only_expected = passed_over(expected);
    let mut different = Vec::new();
    let mut alone = Vec::new();
    for (name, (ours, reason)) in passed_over(actual) {
        actual.options.report(0, 0)?;
        let Some((theirs, _)) = only_expected.swap_remove(name) else {
            alone.push((name, reason));
            continue;
        };
        // What cannot be opened cannot be shown to be the same.
        if !have_same_bytes(ours, theirs, &actual.options.limits).unwrap_or(false) {
            different.push(name);
        }
    }
    alone.extend(only_expected.into_iter().map(|(name, (_, reason))| (name, reason)));
    alone.retain(|(_, reason)| matches!(reason, Reason::Unknown(_)));
    let alone: Vec<_> = alone.into_iter().map(|(name, _)| name).collect();
    let different = sentence(&different, "whose bytes differ");
    let alone = sentence(&alone, "of unknown format on one side only");
    Ok(different.into_iter().chain(alone).collect())
}
