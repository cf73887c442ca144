use std::path::PathBuf;

use crate::args::{Inputs, Reading};
use crate::terminal::{Terminal, counted};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The extractor's output list: every clip in it must be there
    #[arg(long, value_name = "LIST")]
    expect: Option<PathBuf>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, terminal: &Terminal) -> featio::Result<bool> {
    let check =
        args.reading.options(terminal)?.check(args.inputs.list(), args.expect.as_deref())?;
    if args.json {
        return terminal.print_json(&check).map(|()| check.ok);
    }
    check.findings.iter().try_for_each(|finding| terminal.print(finding))?;
    let verdict = match (check.errors, check.warnings) {
        (0, 0) => "all fine".into(),
        (errors, warnings) => {
            format!("{}, {}", counted(errors, "error"), counted(warnings, "warning"))
        }
    };
    terminal.print(format_args!(
        "checked {} with {}: {verdict}",
        counted(check.files, "file"),
        counted(check.records, "record")
    ))?;
    Ok(check.ok)
}
