//! The reports as the command prints them. Python's reports print the same.

mod check;
mod compare;
mod info;

use featio::{Written, printable};

/// A report that can be shown to a person.
pub trait Text {
    /// Its lines, in which nothing can steer a terminal.
    fn lines(&self) -> Vec<String>;
}

/// `1 file`, `2 files`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn tuple(sizes: &[usize]) -> String {
    let list = format!("{sizes:?}");
    ["(", &list[1..list.len() - 1], if sizes.len() == 1 { ",)" } else { ")" }].concat()
}

/// Lines of a name and a text. The texts start in one column, but for those of very long names.
fn aligned<'a>(rows: impl Iterator<Item = (&'a str, String)>) -> impl Iterator<Item = String> {
    const SPACES: &str = "                                                  ";
    let rows: Vec<_> = rows.map(|(name, text)| (printable(name), text)).collect();
    let width =
        rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(SPACES.len() - 2);
    rows.into_iter().map(move |(name, text)| {
        [&name, &SPACES[..2 + width.saturating_sub(name.chars().count())], &printable(&text)]
            .concat()
    })
}

impl Text for Written {
    fn lines(&self) -> Vec<String> {
        let what = match (self.arrays, self.dtype, &self.shape) {
            (Some(arrays), ..) => counted(arrays, "array"),
            (_, Some(dtype), Some(shape)) => format!("{dtype} {}", tuple(shape)),
            (_, Some(dtype), None) => {
                format!(
                    "{} of {dtype} in {}",
                    counted(self.records, "record"),
                    counted(self.files, "file")
                )
            }
            _ => return Vec::new(),
        };
        vec![format!("wrote {}: {what}", printable(&self.output))]
    }
}
