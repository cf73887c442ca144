use featio::InfoOptions;

use crate::args::{Inputs, Reading};
use crate::flags::Declared;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Say what each file and each array is, or why it cannot be read
    #[arg(long, conflicts_with_all = ["stats", "labels_out", "classes_out"])]
    files: bool,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Declared<InfoOptions>,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, terminal: &Terminal) -> featio::Result<bool> {
    let reading = args.reading.options(terminal);
    if args.files {
        let list = reading.info_files(args.inputs.list())?;
        terminal.warn(&list.warnings);
        return terminal.print_report(&list, args.json).map(|()| true);
    }
    let info = reading.info(args.inputs.list(), args.options.0)?;
    terminal.warn(&info.warnings);
    terminal.print_report(&info, args.json).map(|()| true)
}
