use featio::{Kind, Stats, printable};
use serde_json::Value;

use crate::args::{Inputs, Lists, Reading};
use crate::terminal::{Terminal, counted, tuple};

/// Items of a long list that are shown. `--json` has all.
const SHOWN: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Read all values, for their range, mean, zeros, NaN and counts per class
    #[arg(long)]
    stats: bool,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    lists: Lists,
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

fn stats_rows(stats: &Stats, kind: &Kind) -> Vec<(String, String)> {
    let number = |value: f64| match kind.dtype {
        featio::Dtype::F64 => format!("{value:?}"),
        dtype if dtype.is_float() => format!("{:?}", value as f32),
        _ => value.to_string(),
    };
    let mut rows = Vec::new();
    rows.extend(
        stats
            .min
            .zip(stats.max)
            .map(|(min, max)| ("range", format!("{} to {}", number(min), number(max)))),
    );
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
    let labelled = if kind.labelled { ", labelled" } else { "" };
    rows.push((
        if kind.videos.is_some() { "clips" } else { "records" },
        format!("{}{labelled}", kind.records),
    ));
    rows.push(("files", kind.files.to_string()));
    rows.extend((kind.files > 1).then(|| ("first file", kind.first.clone())));
    let mut rows: Vec<_> = rows.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    // A blob's header is its shape again.
    let fields = kind.meta.iter().filter(|_| kind.videos.is_none());
    rows.extend(fields.map(|(name, value)| (name.replace('_', " "), plain(value))));
    rows.extend(kind.stats.iter().flat_map(|stats| stats_rows(stats, kind)));
    rows
}

pub fn run(args: Args, terminal: &Terminal) -> featio::Result<bool> {
    let (reading, lists) = (args.reading.options(terminal)?, args.lists.options());
    let info = reading.info(args.inputs.list(), args.stats)?;
    if lists.labels_out.is_some() || lists.classes_out.is_some() {
        reading.columns_of(args.inputs.list(), &lists)?;
    }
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
    Ok(true)
}
