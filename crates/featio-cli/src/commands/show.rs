use featio::{Records, Rows, SmallArray, printable};

use crate::args::{Inputs, Reading};
use crate::terminal::Terminal;
use crate::text::tuple;

/// Values that are shown of each record.
const VALUES: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    reading: Reading,
}

/// The first few of some texts, with a space between them.
fn first_few(mut texts: impl Iterator<Item = String>) -> String {
    let mut shown: Vec<_> = texts.by_ref().take(VALUES).collect();
    shown.extend(texts.next().map(|_| "…".to_owned()));
    shown.join(" ")
}

fn field_cell(name: &str, field: &SmallArray, record: usize) -> String {
    let row = match field {
        SmallArray::Strings(strings) => strings[record].clone(),
        SmallArray::Numbers(shape, values) => {
            let width: usize = shape[1..].iter().product();
            first_few((record * width..(record + 1) * width).map(|index| values.text(index)))
        }
    };
    format!("{name}={row}")
}

/// A line for each record, without its number. A sparse record shows `column:value`.
fn lines(batch: &Records) -> impl Iterator<Item = String> {
    let (columns, codes) = (batch.columns(), batch.columns().label_codes());
    let is_shown_apart = |name: &str| {
        (name == "frames" && columns.frames().is_some())
            || (name == "boxes" && columns.boxes().is_some())
    };
    batch.extents().enumerate().map(move |(record, (shape, values))| {
        let mut cells = Vec::new();
        cells.extend(columns.ids().map(|ids| ids[record].clone()));
        cells.extend(columns.label(record));
        cells.extend(codes.as_ref().map(|codes| format!("0x{:04X}", codes[record])));
        cells.extend(columns.frames().map(|frames| format!("frame {}", frames[record])));
        let fields = columns.fields().iter().filter(|(name, _)| !is_shown_apart(name));
        cells.extend(fields.map(|(name, field)| field_cell(name, field, record)));
        let shape = if columns.positions().is_some() { batch.shape().split_off(1) } else { shape };
        cells.extend((!shape.is_empty()).then(|| tuple(&shape)));
        cells.push(first_few(values.map(|index| match columns.positions() {
            Some(positions) => {
                format!("{}:{}", positions.columns()[index], batch.values().text(index))
            }
            None => batch.values().text(index),
        })));
        printable(&cells.join("  ")).into_owned()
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
