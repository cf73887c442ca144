use std::path::PathBuf;

use featio::{Comparison, Difference, Tolerance, printable};

use crate::args::{Reading, input};
use crate::terminal::{Terminal, counted};

#[derive(clap::Args)]
pub struct Args {
    /// The result
    actual: PathBuf,
    /// The reference
    expected: PathBuf,
    /// Allow |actual - expected| <= atol + rtol * |expected| [default: the reference's epsilon, or 0]
    #[arg(long, value_name = "X")]
    atol: Option<f64>,
    /// See --atol
    #[arg(long, value_name = "X")]
    rtol: Option<f64>,
    /// Pass if the L2 norm of the difference is at most X times that of the reference
    #[arg(long, value_name = "X")]
    rel_l2: Option<f64>,
    /// Allow this fraction of the values to mismatch
    #[arg(long, value_name = "FRACTION")]
    max_mismatch: Option<f64>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

fn lines(report: &Comparison) -> Vec<String> {
    let shown = |d: &Difference| format!("{:?}: {}, expected {}", d.index, d.actual, d.expected);
    let mut lines = vec![match report.mismatches {
        _ if !report.ok => format!("different: {}", report.reasons.join("; ")),
        0 => format!("match: {}", counted(report.count, "value")),
        some => format!("match: {}, of which {some} differ", counted(report.count, "value")),
    }];
    lines.push(match report.tolerance {
        "exact" => "tolerance: none (atol 0)".into(),
        "epsilon" => format!("tolerance: atol {:?}, the expected file's epsilon", report.atol),
        _ => format!("tolerance: atol {:?}, rtol {:?}", report.atol, report.rtol),
    });
    lines.extend(report.rel_l2_error.map(|error| format!("relative L2 error: {error:.3e}")));
    lines.extend(
        report
            .worst
            .iter()
            .map(|worst| format!("worst error: {:.3e} at {}", report.max_abs_error, shown(worst))),
    );
    lines.extend(report.first.iter().map(|difference| format!("  at {}", shown(difference))));
    lines.extend(report.hint.iter().map(|hint| format!("hint: {hint}")));
    lines
}

pub fn run(args: Args, terminal: &Terminal) -> featio::Result<bool> {
    let tolerance = Tolerance::new()
        .atol(args.atol)
        .rtol(args.rtol)
        .rel_l2(args.rel_l2)
        .max_mismatch(args.max_mismatch);
    let report = args.reading.options(terminal)?.compare(
        input(&args.actual),
        input(&args.expected),
        &tolerance,
    )?;
    terminal.warn(&report.warnings);
    if args.json {
        terminal.print_json(&report)?;
    } else {
        lines(&report).iter().try_for_each(|line| terminal.print(printable(line)))?;
    }
    Ok(report.ok)
}
