use std::path::PathBuf;

use featio::printable;

use crate::args::{Inputs, Reading, output};
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The picture to write
    #[arg(short, long, value_name = "PICTURE.png")]
    output: PathBuf,
    /// Replace an existing picture
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, terminal: &Terminal) -> featio::Result<bool> {
    let mut reading = args.reading.options(terminal);
    let range = reading.rows.take();
    let start = range.map_or(0, |rows| rows.start() as usize);
    let rows = (start, range.and_then(|rows| rows.end()).map(|end| end as usize - start));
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
