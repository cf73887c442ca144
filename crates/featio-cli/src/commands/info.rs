use featio::{ArraySummary, Dtype, FileInfo, InfoOptions, Kind, Stats, printable};
use serde_json::Value;

use crate::args::{Inputs, Reading};
use crate::flags::Declared;
use crate::terminal::{Terminal, aligned, counted, tuple};

/// Items of a long list that are shown. `--json` has all.
const SHOWN: usize = 12;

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

fn some_of(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(SHOWN);
    let shown = items.take(SHOWN).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => some_of(items.iter().map(plain)),
        other => other.to_string(),
    }
}

/// The least and the greatest value, with the digits that their type has.
fn range(stats: &Stats, dtype: Dtype) -> Option<String> {
    let number = |value: f64| match dtype {
        Dtype::F64 | Dtype::C128 => format!("{value:?}"),
        _ if dtype.is_float() || dtype.is_complex() => format!("{:?}", value as f32),
        _ => value.to_string(),
    };
    let what = if dtype.is_complex() { " in absolute value" } else { "" };
    Some(format!("{} to {}{what}", number(stats.min?), number(stats.max?)))
}

fn stats_rows(stats: &Stats, kind: &Kind) -> Vec<(String, String)> {
    let mut rows = Vec::new();
    rows.extend(range(stats, kind.dtype).map(|range| ("range", range)));
    rows.extend(stats.mean.map(|mean| ("mean", format!("{mean:?}"))));
    rows.push((
        "zeros",
        format!(
            "{} ({:.1}%)",
            stats.zeros,
            100.0 * stats.zeros as f64 / stats.values.max(1) as f64
        ),
    ));
    rows.extend([("NaN", stats.nan.to_string()), ("infinite", stats.infinite.to_string())]);
    let counts = &stats.class_counts;
    if let Some((least, most)) = counts.values().min().zip(counts.values().max()) {
        rows.push(("classes", format!("{}, with {least} to {most} records each", counts.len())));
        rows.push((
            "per class",
            some_of(counts.iter().map(|(class, count)| format!("{class} {count}"))),
        ));
    }
    rows.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

fn rows(kind: &Kind) -> Vec<(String, String)> {
    let mut rows = vec![("format", kind.format.clone())];
    rows.extend(kind.layer.clone().map(|layer| ("layer", layer)));
    rows.push(("dtype", kind.dtype.to_string()));
    rows.push((
        "shape",
        tuple(&kind.shape)
            + if kind.varying { ", records of varying shape end to end" } else { "" },
    ));
    rows.extend(kind.videos.map(|videos| ("videos", videos.to_string())));
    rows.extend(kind.stored_values.map(|count| ("stored values", count.to_string())));
    let labelled = if kind.labelled { ", labelled" } else { "" };
    let ids = if kind.has_ids { ", with ids" } else { "" };
    rows.push((
        if kind.videos.is_some() { "clips" } else { "records" },
        format!("{}{labelled}{ids}", kind.records),
    ));
    rows.extend(
        (!kind.fields.is_empty()).then(|| ("fields", some_of(kind.fields.iter().cloned()))),
    );
    rows.push(("files", kind.files.to_string()));
    rows.extend((kind.files > 1).then(|| ("first file", kind.first.clone())));
    let mut rows: Vec<_> = rows.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    // A blob's header is its shape again.
    let fields = kind.meta.iter().filter(|_| kind.videos.is_none());
    rows.extend(fields.map(|(name, value)| (name.replace('_', " "), plain(value))));
    rows.extend(kind.stats.iter().flat_map(|stats| stats_rows(stats, kind)));
    rows
}

/// A name, and what to say about it.
type Row<'a> = (&'a str, String);

fn array_stats(stats: &Stats, dtype: Dtype) -> String {
    let mut words = Vec::from_iter(range(stats, dtype));
    words.extend(stats.mean.map(|mean| format!("mean {mean:.4e}")));
    let counts = [(stats.zeros, "zero"), (stats.nan, "NaN"), (stats.infinite, "infinite")];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    words.extend(counts.map(|(count, what)| format!("{count} {what}")));
    words.join(", ")
}

fn array_rows(arrays: &[ArraySummary]) -> impl Iterator<Item = Row<'_>> {
    let header = |array: &ArraySummary| {
        let shape = array.shape.as_deref().map(tuple);
        let words = [array.dtype.map(|dtype| dtype.to_string()), shape, array.problem.clone()];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    let with_stats = arrays.iter().filter(|array| array.stats.is_some());
    let width = with_stats.map(|array| header(array).len()).max().unwrap_or(0);
    arrays.iter().map(move |array| match array.stats.as_ref().zip(array.dtype) {
        Some((stats, dtype)) => {
            (&*array.name, format!("{:<width$}  {}", header(array), array_stats(stats, dtype)))
        }
        None => (&*array.name, header(array)),
    })
}

fn file_row(file: &FileInfo) -> Row<'_> {
    let text = match (&file.format, file.dtype, &file.shape) {
        (Some(format), Some(dtype), Some(shape)) => {
            format!("{format:<11} {dtype:<3} {}", tuple(shape))
        }
        _ => file.problem.clone().unwrap_or_default(),
    };
    (&file.name, text)
}

pub fn run(args: Args, terminal: &Terminal) -> featio::Result<bool> {
    let reading = args.reading.options(terminal);
    if args.files {
        let list = reading.info_files(args.inputs.list())?;
        terminal.warn(&list.warnings);
        if args.json {
            return terminal.print_json(&list).map(|()| true);
        }
        return aligned(list.files.iter().map(file_row))
            .try_for_each(|line| terminal.print(line))
            .map(|()| true);
    }
    let info = reading.info(args.inputs.list(), args.options.0)?;
    terminal.warn(&info.warnings);
    if args.json {
        return terminal.print_json(&info).map(|()| true);
    }
    if info.kinds.len() > 1 {
        terminal.print(format_args!("{} of file\n", counted(info.kinds.len(), "kind")))?;
    }
    for (index, kind) in info.kinds.iter().enumerate() {
        let lines =
            rows(kind).into_iter().map(|(name, value)| format!("{name:<15} {}", printable(&value)));
        terminal.print(format_args!(
            "{}{}",
            if index > 0 { "\n" } else { "" },
            lines.collect::<Vec<_>>().join("\n")
        ))?;
    }
    if let Some((arrays, file)) = info.arrays.as_ref().zip(info.arrays_of.as_ref()) {
        let gap = if info.kinds.is_empty() { "" } else { "\n" };
        terminal.print(format_args!(
            "{gap}{} in {}",
            counted(arrays.len(), "array"),
            printable(file)
        ))?;
        // A file that reads as it is may have an array for each of thousands of videos.
        let has_stats = arrays.iter().any(|array| array.stats.is_some());
        let most = if info.kinds.is_empty() || has_stats { usize::MAX } else { SHOWN };
        aligned(array_rows(arrays).take(most))
            .try_for_each(|line| terminal.print(format_args!("  {line}")))?;
        if arrays.len() > most {
            terminal
                .print(format_args!("  and {} more, which --files lists", arrays.len() - most))?;
        }
    }
    Ok(true)
}
