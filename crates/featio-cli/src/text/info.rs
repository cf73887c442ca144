//! The summary of inputs, and the list of their files.

use featio::{ArraySummary, Dtype, FileInfo, FileList, Info, Kind, Stats, printable};
use serde_json::Value;

use super::{Text, aligned, counted, tuple};

/// Items of a long list that are shown. `--json` has all.
const SHOWN: usize = 12;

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
    words.extend(
        stats.mean.map(|mean| format!("mean {:?}", format!("{mean:.4e}").parse().unwrap_or(mean))),
    );
    let counts = [(stats.zeros, "zero"), (stats.nan, "NaN"), (stats.infinite, "infinite")];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    words.extend(counts.map(|(count, what)| format!("{count} {what}")));
    words.join(", ")
}

fn array_rows(arrays: &[ArraySummary]) -> impl Iterator<Item = Row<'_>> {
    let header = |array: &ArraySummary| {
        let shape = array.shape.as_deref().map(tuple);
        let words = [array.dtype.map(Dtype::name), shape.as_deref(), array.problem.as_deref()];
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
        (Some(format), Some(dtype), _) if file.varying => {
            format!(
                "{format:<11} {dtype:<3} {} of varying shape",
                counted(file.records.unwrap_or(0), "record")
            )
        }
        (Some(format), Some(dtype), Some(shape)) => {
            format!("{format:<11} {dtype:<3} {}", tuple(shape))
        }
        _ => file.problem.clone().unwrap_or_default(),
    };
    (&file.name, text)
}

impl Text for FileList {
    fn lines(&self) -> Vec<String> {
        aligned(self.files.iter().map(file_row)).collect()
    }
}

impl Text for Info {
    fn lines(&self) -> Vec<String> {
        let mut paragraphs = Vec::new();
        if self.kinds.len() > 1 {
            paragraphs.push(vec![format!("{} of file", counted(self.kinds.len(), "kind"))]);
        }
        let line = |(name, value): (String, String)| {
            printable(&format!("{name:<15} {value}")).into_owned()
        };
        paragraphs.extend(self.kinds.iter().map(|kind| rows(kind).into_iter().map(line).collect()));
        if let Some((arrays, file)) = self.arrays.as_ref().zip(self.arrays_of.as_ref()) {
            let mut lines =
                vec![format!("{} in {}", counted(arrays.len(), "array"), printable(file))];
            // A file that reads as it is may have an array for each of thousands of videos.
            let has_stats = arrays.iter().any(|array| array.stats.is_some());
            let most = if self.kinds.is_empty() || has_stats { usize::MAX } else { SHOWN };
            lines.extend(aligned(array_rows(arrays).take(most)).map(|line| ["  ", &line].concat()));
            if arrays.len() > most {
                lines.push(format!("  and {} more, which --files lists", arrays.len() - most));
            }
            paragraphs.push(lines);
        }
        paragraphs.join(&String::new())
    }
}
