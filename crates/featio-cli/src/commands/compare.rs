use std::path::PathBuf;

use featio::{Comparison, Comparisons, Operand, ReadOptions, Tolerance, Warning};

use crate::args::{Reading, input};
use crate::terminal::Terminal;
use crate::text::Text;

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
    /// Draw both arrays and where they differ, and for containers the error of each array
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
}

impl Text for Report {
    fn lines(&self) -> Vec<String> {
        match self {
            Self::Whole(report) => report.lines(),
            Self::Each(reports) => reports.lines(),
        }
    }
}

pub fn run(args: Args, terminal: &Terminal) -> featio::Result<bool> {
    let Options { judging, reading } = args.options;
    let reading = reading.options(terminal);
    let report =
        judging.judge(&reading, input(&args.actual).into(), input(&args.expected).into())?;
    terminal.warn(&report.warnings());
    terminal.print_report(&report, judging.json).map(|()| report.ok())
}
