use std::path::PathBuf;

use featio::printable;

use super::show::{Rows, rows};
use crate::args::{Inputs, Reading, output};
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The picture to write
    #[arg(short, long, value_name = "PICTURE.png")]
    output: PathBuf,
    /// The records to draw [default: as many of the first as suit one picture]
    #[arg(long, value_name = "START:END", value_parser = rows)]
    rows: Option<Rows>,
    /// Replace an existing picture
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, terminal: &Terminal) -> featio::Result<bool> {
    let (start, end) = args.rows.unwrap_or_default();
    let (reading, rows) = (args.reading.options(terminal)?, (start, end.map(|end| end - start)));
    let preview = reading.preview(args.inputs.list(), rows, output(&args.output), args.force)?;
    terminal.warn(&preview.warnings);
    let scale = preview
        .range
        .map(|(low, high)| format!(", from {:?} (dark) to {:?} (light)", low as f32, high as f32));
    let last = start + preview.records - 1;
    terminal.tell(format_args!(
        "note: a {} of records {start} to {last}{}",
        preview.kind,
        scale.unwrap_or_default()
    ));
    for row in &preview.labels {
        let line = printable(&row.join(" ")).into_owned();
        if args.output.as_os_str() == "-" { terminal.tell(line) } else { terminal.print(line)? }
    }
    Ok(true)
}
