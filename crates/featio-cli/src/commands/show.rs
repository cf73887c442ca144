use featio::{Records, Rows, printable};

use crate::args::{Inputs, Reading};
use crate::terminal::{Terminal, tuple};

/// Values that are shown of each record.
const VALUES: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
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
    let mut options = args.reading.options(terminal);
    let rows = options.rows.map_or(Rows::new(0, Some(10)), Ok)?;
    // An input with fewer records than would be shown is nothing to warn of.
    options.rows = Some(Rows::new(rows.start(), None)?);
    let count = rows.end().map_or(usize::MAX, |end| (end - rows.start()) as usize);
    let mut batches = options.batches(args.inputs.list(), count.clamp(1, 256))?;
    let mut shown = 0;
    while shown < count && !terminal.is_closed() {
        let Some(batch) = batches.next().transpose()? else { break };
        for line in lines(&batch).take(count - shown) {
            terminal.print(format_args!("{:>6}  {line}", rows.start() + shown as u64))?;
            shown += 1;
        }
    }
    terminal.warn(&batches.take_warnings());
    if shown == 0 && count > 0 {
        terminal.tell(format_args!("note: there is no record {}", rows.start()));
    }
    Ok(true)
}
