use featio::{Records, printable};

use crate::args::{Inputs, Reading};
use crate::terminal::{Terminal, tuple};

/// Values that are shown of each record.
const VALUES: usize = 8;

/// The first record, and the one after the last.
pub type Rows = (usize, Option<usize>);

pub fn rows(text: &str) -> Result<Rows, String> {
    let number = |text: &str| (!text.is_empty()).then(|| text.parse::<usize>()).transpose().ok();
    let rows = match text.split_once(':') {
        Some((start, end)) => {
            number(start).zip(number(end)).map(|(start, end)| (start.unwrap_or(0), end))
        }
        None => number(text).flatten().map(|row| (row, row.checked_add(1))),
    };
    rows.filter(|(start, end)| end.is_none_or(|end| end >= *start))
        .ok_or_else(|| "rows are written like 0:10, 5 or 100:".into())
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The records to show, counted from 0
    #[arg(long, value_name = "START:END", default_value = "0:10", value_parser = rows)]
    rows: Rows,
    #[command(flatten)]
    reading: Reading,
}

/// A line for each record, without its number.
fn lines(batch: &Records) -> impl Iterator<Item = String> {
    let (columns, codes) = (batch.columns(), batch.columns().label_codes());
    batch.extents().enumerate().map(move |(record, (shape, values))| {
        let mut cells = Vec::new();
        cells.extend(columns.label(record).map(|label| printable(&label).into_owned()));
        cells.extend(codes.as_ref().map(|codes| format!("0x{:04X}", codes[record])));
        cells.extend(columns.frames().map(|frames| format!("frame {}", frames[record])));
        cells.extend((!shape.is_empty()).then(|| tuple(&shape)));
        let more = (values.len() > VALUES).then(|| "…".to_owned());
        cells.push(
            values
                .take(VALUES)
                .map(|index| batch.values().text(index))
                .chain(more)
                .collect::<Vec<_>>()
                .join(" "),
        );
        cells.join("  ")
    })
}

pub fn run(args: Args, terminal: &Terminal) -> featio::Result<bool> {
    let (start, end) = (args.rows.0, args.rows.1.unwrap_or(usize::MAX));
    let mut batches =
        args.reading.options(terminal)?.batches(args.inputs.list(), end.clamp(1, 256))?;
    let mut seen = 0;
    while seen < end && !terminal.is_closed() {
        let Some(batch) = batches.next().transpose()? else { break };
        if seen + batch.len() > start {
            for (record, line) in
                (seen..end).zip(lines(&batch)).filter(|(record, _)| *record >= start)
            {
                terminal.print(format_args!("{record:>6}  {line}"))?;
            }
        }
        seen += batch.len();
    }
    terminal.warn(&batches.take_warnings());
    if seen <= start && start < end {
        terminal.tell(format_args!("note: there are only {seen} records"));
    }
    Ok(true)
}
