//! The report of a comparison.

use featio::{ByName, Comparison, Comparisons, Difference, printable};

use super::{Text, aligned, counted, tuple};

fn verdict(report: &Comparison) -> String {
    let mut values = counted(report.count, "value");
    if let Some(found) = &report.by_name {
        values = format!("{} with {values}", counted(found.arrays.len(), "array"));
    }
    match report.mismatches {
        _ if !report.ok => format!("different: {}", report.reasons.join("; ")),
        0 => format!("match: {values}"),
        some => format!("match: {values}, of which {some} differ"),
    }
}

fn tolerance(report: &Comparison) -> String {
    let Comparison { atol, rtol, .. } = *report;
    match (report.tolerance, report.least_atol, report.ulp) {
        ("exact", ..) => "none (atol 0)".into(),
        ("epsilon", None, _) => format!("atol {atol:?}, the expected file's epsilon"),
        ("epsilon", Some(least), _) => {
            format!("atol from {least:?} to {atol:?}, each expected file's own epsilon")
        }
        (.., Some(ulp)) if atol == 0.0 && rtol == 0.0 => format!("{ulp} ulp"),
        (.., Some(ulp)) => format!("{ulp} ulp, or atol {atol:?}, rtol {rtol:?}"),
        _ => format!("atol {atol:?}, rtol {rtol:?}"),
    }
}

fn difference(difference: &Difference) -> String {
    let Difference { index, actual, expected, .. } = difference;
    let source = difference.source.as_ref().map(|name| format!(" in {name}"));
    format!("{index:?}: {actual}, expected {expected}{}", source.unwrap_or_default())
}

/// The lines below the verdict.
fn details(report: &Comparison) -> Vec<String> {
    let has_values = report.ok || report.count > 0;
    let tolerance = has_values.then(|| format!("tolerance: {}", tolerance(report)));
    tolerance.into_iter().chain(findings(report)).collect()
}

fn hint(report: &Comparison) -> Option<String> {
    report.hint.as_ref().map(|hint| format!("hint: {hint}"))
}

/// How large the errors are, and where.
fn findings(report: &Comparison) -> Vec<String> {
    let mut lines = Vec::new();
    lines.extend(report.rel_l2_error.map(|error| format!("relative L2 error: {error:.3e}")));
    lines
        .extend(report.ulp.and(report.max_ulp).map(|steps| format!("worst distance: {steps} ulp")));
    if let Some(worst) = &report.worst {
        lines.push(format!("worst error: {:.3e} at {}", report.max_abs_error, difference(worst)));
    }
    if let Some(slices) = &report.mismatch_box {
        lines.push(format!("mismatches: within {slices} of {}", tuple(&report.index_shape)));
    }
    lines.extend(report.first.iter().map(|first| format!("  at {}", difference(first))));
    lines.extend(hint(report));
    lines
}

/// What stands beside an array's name.
fn outcome(report: &Comparison) -> String {
    let mut words = vec![if report.ok { "match    " } else { "DIFFERENT" }.to_owned()];
    if report.count > 0 {
        words.push(format!(
            "{:<9}",
            match report.max_abs_error {
                0.0 => "0".to_owned(),
                error => format!("{error:.3e}"),
            }
        ));
        words.push(tuple(&report.expected_shape));
    }
    words.extend(report.rel_l2_error.map(|error| format!("relative L2 {error:.3e}")));
    words.extend((!report.ok).then(|| report.reasons.join("; ")));
    words.join("  ").trim_end().into()
}

/// A line for each array, with the details of the first that differs and the hints for the others.
fn lines_by_name(found: &ByName) -> Vec<String> {
    let paired = found.arrays.iter().map(|array| (&*array.name, outcome(&array.report)));
    let alone = [(&found.only_expected, "reference"), (&found.only_actual, "result")];
    let alone = alone.into_iter().flat_map(|(names, side)| {
        names.iter().map(move |name| (&**name, format!("only in the {side}")))
    });
    let mut lines = Vec::new();
    for (index, line) in aligned(paired.chain(alone)).enumerate() {
        lines.push(line);
        let Some(array) = found.arrays.get(index) else { continue };
        let below = match found.first_different.as_ref() == Some(&array.name) {
            true => findings(&array.report),
            false => hint(&array.report).into_iter().collect(),
        };
        lines.extend(below.iter().map(|line| format!("    {line}")));
    }
    if let [first, ..] = &found.left_out[..] {
        let arrays = counted(found.left_out.len(), "array");
        let example = if found.left_out.len() > 1 { "such as" } else { "which is" };
        lines.push(format!("left out as asked: {arrays}, {example} {first}"));
    }
    lines
}

/// A line for each pair, with the details of those that fail, and the verdict last.
fn lines_for_each(reports: &Comparisons) -> Vec<String> {
    let mut lines = Vec::new();
    for file in &reports.files {
        lines.push(format!("{}: {}", file.name, verdict(&file.report)));
        if !file.report.ok {
            lines.extend(details(&file.report).iter().map(|line| format!("  {line}")));
        }
    }
    let files = counted(reports.files.len(), "file");
    lines.push(match reports.files.iter().filter(|file| !file.report.ok).count() {
        0 => format!("match: {files}"),
        failed => format!("different: {failed} of {files}"),
    });
    lines
}

fn escaped(lines: &[String]) -> Vec<String> {
    lines.iter().map(|line| printable(line).into_owned()).collect()
}

impl Text for Comparison {
    fn lines(&self) -> Vec<String> {
        escaped(&match &self.by_name {
            Some(found) => [lines_by_name(found), details(self), vec![verdict(self)]].concat(),
            None => [vec![verdict(self)], details(self)].concat(),
        })
    }
}

impl Text for Comparisons {
    fn lines(&self) -> Vec<String> {
        escaped(&lines_for_each(self))
    }
}
