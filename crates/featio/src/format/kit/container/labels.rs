//! Labels from another array of a container.

use super::{Container, load};
use crate::base::error::{Error, Result, Warning};
use crate::base::limits::Limits;
use crate::base::memory::require_room;
use crate::base::options::ReadOptions;
use crate::base::wording::{counted, tuple};
use crate::format::kit::layout::SmallArray;
use crate::records::{Labels, label_texts};

/// What a short label takes as a string of its own.
const LABEL_TEXT: usize = 56;

/// What people call an array of labels.
const USUAL_NAMES: [&str; 6] = ["label", "labels", "fine_labels", "target", "targets", "y"];

/// Labels are made for all records before the first is read, so one label for endless rows must be
/// stopped here. `stored` is the size of a file that does not store all of its rows.
pub fn check_label_count(records: usize, stored: Option<u64>, limits: &Limits) -> Result<()> {
    let bytes = (records as u64).saturating_mul(LABEL_TEXT as u64);
    stored.map_or(Ok(()), |stored| limits.check_expansion(bytes, stored))
}

/// One label for each record of some sources, which have `counts` records. The array at `index`
/// holds a label for each record, or for each source.
pub fn labels_of(
    container: &dyn Container,
    index: usize,
    counts: &[usize],
    limits: &Limits,
) -> Result<Labels> {
    let name = &container.names()[index];
    let texts = match load(container, index, limits)? {
        SmallArray::Strings(strings) => strings,
        // MATLAB has no vectors, only matrices of one row or one column.
        SmallArray::Numbers(shape, _) if shape.iter().filter(|&&size| size != 1).count() > 1 => {
            return Err(Error::corrupt(format!(
                "\"{name}\" has the shape {}, and labels are one value for each record",
                tuple(shape)
            )));
        }
        SmallArray::Numbers(_, values) => {
            limits.check_room(values.len().saturating_mul(LABEL_TEXT))?;
            label_texts(&values)
        }
    };
    let records: usize = counts.iter().sum();
    require_room(texts.iter().map(|text| LABEL_TEXT + text.len()).sum())?;
    if texts.len() == records {
        return Ok(Labels::from_texts(texts));
    }
    if texts.len() == counts.len() {
        limits.check_room(records.saturating_mul(size_of::<u32>()))?;
        let repeated =
            texts.iter().zip(counts).map(|(text, &count)| std::iter::repeat_n(text, count));
        return Ok(Labels::from_texts(repeated.flatten()));
    }
    let found = counted(texts.len(), "label");
    Err(Error::corrupt(format!("\"{name}\" has {found} for {}", counted(records, "record")))
        .with_hint("if the records are the columns of their array, use --transpose"))
}

/// The warning for an array whose name says that it holds the labels of the one at `chosen`.
pub fn unused_labels(names: &[String], chosen: usize, options: &ReadOptions) -> Option<Warning> {
    let others = || names.iter().filter(|name| **name != names[chosen]);
    let named =
        |usual| others().find(|name| name.trim_start_matches('/').eq_ignore_ascii_case(usual));
    let unused = USUAL_NAMES.into_iter().find_map(named)?;
    (!options.labels_by_name()).then(|| {
        Warning::new(phrase!(
            "its array \"{}\" was not read; [--label-key {}] takes it as the labels",
            unused,
            unused
        ))
    })
}
