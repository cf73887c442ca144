use std::path::PathBuf;

use crate::args::{Inputs, Reading};
use crate::terminal::Terminal;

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

pub fn run(args: Args, terminal: &Terminal) -> featio::Result<bool> {
    let check = args.reading.options(terminal).check(args.inputs.list(), args.expect.as_deref())?;
    terminal.print_report(&check, args.json).map(|()| check.ok)
}
