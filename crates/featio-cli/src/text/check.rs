//! The findings of a check.

use std::collections::BTreeMap;

use featio::{Check, Unchecked, printable};

use super::{Text, counted};

/// Files that are named for one reason. `--json` has all.
const SHOWN: usize = 10;

fn unchecked_lines(unchecked: &[Unchecked]) -> Vec<String> {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    unchecked.iter().for_each(|own| by_reason.entry(&own.reason).or_default().push(&own.file));
    let mut lines = Vec::new();
    for (reason, files) in by_reason {
        let more = (files.len() > SHOWN).then(|| format!("{} more", files.len() - SHOWN));
        for file in files.into_iter().take(SHOWN).chain(more.as_deref()) {
            lines.push(printable(&format!("note: passed over {file}: {reason}")).into_owned());
        }
    }
    lines
}

fn verdict(check: &Check) -> String {
    let passed_over = match check.unchecked.len() {
        0 => String::new(),
        files => format!("; passed over {}", counted(files, "file")),
    };
    let verdict = match (check.errors, check.warnings) {
        (0, 0) if check.unchecked.is_empty() => "all fine".into(),
        (0, 0) => "no errors".into(),
        (errors, warnings) => {
            format!("{}, {}", counted(errors, "error"), counted(warnings, "warning"))
        }
    };
    let held = match (check.records, check.arrays) {
        (records, 0) => counted(records, "record"),
        (0, arrays) => counted(arrays, "array"),
        (records, arrays) => {
            format!("{} and {}", counted(records, "record"), counted(arrays, "array"))
        }
    };
    format!("checked {} with {held}: {verdict}{passed_over}", counted(check.files, "file"))
}

impl Text for Check {
    fn lines(&self) -> Vec<String> {
        let findings = self.findings.iter().map(ToString::to_string);
        findings.chain(unchecked_lines(&self.unchecked)).chain([verdict(self)]).collect()
    }
}
