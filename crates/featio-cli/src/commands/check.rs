use std::collections::BTreeMap;
use std::path::PathBuf;

use featio::{Unchecked, printable};

use crate::args::{Inputs, Reading};
use crate::terminal::{Terminal, counted};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// A list of files, clips, keys or ids, one a line, all of which must be there
    #[arg(long, value_name = "LIST")]
    expect: Option<PathBuf>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

/// Files that are named for one reason. `--json` has all.
const SHOWN: usize = 10;

fn print_unchecked(unchecked: &[Unchecked], terminal: &Terminal) -> featio::Result<()> {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    unchecked.iter().for_each(|own| by_reason.entry(&own.reason).or_default().push(&own.file));
    for (reason, files) in by_reason {
        let more = (files.len() > SHOWN).then(|| format!("{} more", files.len() - SHOWN));
        for file in files.into_iter().take(SHOWN).chain(more.as_deref()) {
            terminal.print(printable(&format!("note: passed over {file}: {reason}")))?;
        }
    }
    Ok(())
}

pub fn run(args: Args, terminal: &Terminal) -> featio::Result<bool> {
    let check = args.reading.options(terminal).check(args.inputs.list(), args.expect.as_deref())?;
    if args.json {
        return terminal.print_json(&check).map(|()| check.ok);
    }
    check.findings.iter().try_for_each(|finding| terminal.print(finding))?;
    print_unchecked(&check.unchecked, terminal)?;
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
    let files = counted(check.files, "file");
    terminal.print(format_args!("checked {files} with {held}: {verdict}{passed_over}"))?;
    Ok(check.ok)
}
