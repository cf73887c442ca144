use std::path::PathBuf;

use featio::{
    Comparison, Comparisons, Difference, Operand, ReadOptions, Tolerance, Warning, printable,
};

use crate::args::{Reading, input};
use crate::terminal::{Terminal, counted, tuple};

#[derive(clap::Args)]
pub struct Args {
    /// The result
    actual: PathBuf,
    /// The reference
    expected: PathBuf,
    #[command(flatten)]
    options: Options,
}

/// All but the two sides, which the C and Java libraries get in their own ways.
#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub judging: Judging,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(clap::Args)]
pub struct Judging {
    /// Allow |actual - expected| <= atol + rtol * |expected| [default: the reference's epsilon, or 0]
    #[arg(long, value_name = "X")]
    atol: Option<f64>,
    /// See --atol
    #[arg(long, value_name = "X")]
    rtol: Option<f64>,
    /// Allow N steps of the narrower float type
    #[arg(long, value_name = "N")]
    ulp: Option<u64>,
    /// Pass if the L2 norm of the difference is at most X times that of the reference
    #[arg(long, value_name = "X")]
    rel_l2: Option<f64>,
    /// Allow this fraction of the values to mismatch
    #[arg(long, value_name = "FRACTION")]
    max_mismatch: Option<f64>,
    /// Compare two folders file by file, paired by path without the extension
    #[arg(long)]
    each: bool,
    /// Draw both arrays and where they differ
    #[arg(long, value_name = "PNG", conflicts_with = "each")]
    picture: Option<PathBuf>,
    /// Replace an existing picture
    #[arg(short, long, requires = "picture")]
    force: bool,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
}

impl Judging {
    pub fn judge(
        &self,
        reading: &ReadOptions,
        actual: Operand,
        expected: Operand,
    ) -> featio::Result<Report> {
        let tolerance = Tolerance::new()
            .atol(self.atol)
            .rtol(self.rtol)
            .ulp(self.ulp)
            .rel_l2(self.rel_l2)
            .max_mismatch(self.max_mismatch);
        if self.each {
            return reading.compare_each(actual, expected, &tolerance).map(Report::Each);
        }
        let report = match &self.picture {
            Some(picture) => {
                reading.compare_and_draw(actual, expected, &tolerance, picture, self.force)
            }
            None => reading.compare(actual, expected, &tolerance),
        };
        Ok(Report::Whole(Box::new(report?)))
    }
}

#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum Report {
    Whole(Box<Comparison>),
    Each(Comparisons),
}

impl Report {
    pub fn ok(&self) -> bool {
        match self {
            Self::Whole(report) => report.ok,
            Self::Each(reports) => reports.ok,
        }
    }

    pub fn warnings(&self) -> Vec<Warning> {
        match self {
            Self::Whole(report) => report.warnings.clone(),
            Self::Each(reports) => reports.warnings(),
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let lines = match self {
            Self::Whole(report) => [vec![verdict(report)], details(report)].concat(),
            Self::Each(reports) => lines_for_each(reports),
        };
        lines.iter().map(|line| printable(line).into_owned()).collect()
    }
}

fn verdict(report: &Comparison) -> String {
    let values = counted(report.count, "value");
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
    let mut lines = Vec::new();
    if report.ok || report.count > 0 {
        lines.push(format!("tolerance: {}", tolerance(report)));
    }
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
    lines.extend(report.hint.iter().map(|hint| format!("hint: {hint}")));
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

pub fn run(args: Args, terminal: &Terminal) -> featio::Result<bool> {
    let Options { judging, reading } = args.options;
    let reading = reading.options(terminal);
    let report =
        judging.judge(&reading, input(&args.actual).into(), input(&args.expected).into())?;
    terminal.warn(&report.warnings());
    if judging.json {
        terminal.print_json(&report)?;
    } else {
        report.lines().iter().try_for_each(|line| terminal.print(line))?;
    }
    Ok(report.ok())
}
