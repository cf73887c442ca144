//! Writing records that are in memory.

use std::borrow::Cow;

use crate::base::error::{Error, Result, Warning};
use crate::base::options::{ReadOptions, WriteOptions};
use crate::base::values::Values;
use crate::engine::classes::transform_for;
use crate::output::{Guard, Origin, Output, Writer, Written, format_for, refuse_dropping_labels};
use crate::records::{Annotations, Chunk, Data, RecordsView};
use crate::source::lists_named_by;

/// Writes records that are in memory. The output appears whole or not at all.
///
/// ```
/// use featio::{Annotations, RecordsView, WriteOptions};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("pets.npz");
/// let labels = Annotations::new(2).with_labels(["cat", "dog"])?;
/// let records = RecordsView::new(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], &[2, 3], &labels)?;
/// featio::write(&path, records, &WriteOptions::new())?;
/// assert_eq!(featio::read(&path)?.columns().label(1).as_deref(), Some("dog"));
/// # Ok::<(), featio::Error>(())
/// ```
pub fn write(
    output: impl Into<Output>,
    records: RecordsView,
    options: &WriteOptions,
) -> Result<Written> {
    ReadOptions::new().write(output, records, options)
}

/// Columns may be lent to other values than they came with, whose names they then do not have.
fn without_misfit_names<'a>(records: &RecordsView<'a>) -> Cow<'a, Annotations> {
    match records.annotations.names() {
        Some(names) if records.schema.sizes() != Some(&[names.len()]) => {
            Cow::Owned(records.annotations.clone().with_names(None))
        }
        _ => Cow::Borrowed(records.annotations),
    }
}

/// The records that the option `classes` keeps.
struct Kept {
    annotations: Annotations,
    /// A copy of their values, if any record was left out.
    values: Option<Values>,
}

impl ReadOptions {
    /// Like [`write`](fn@write), with these options' `dtype`, `classes`, `threads` and progress hook.
    pub fn write(
        &self,
        output: impl Into<Output>,
        records: RecordsView,
        options: &WriteOptions,
    ) -> Result<Written> {
        let output = output.into();
        if options.per.is_some() {
            return Err(Error::option("--per applies to convert and pool"));
        }
        let format = format_for(&output, options, None)?;
        // Labels without sources come from the caller, and are not just what a file happened to have.
        if records.schema.labelled
            && (options.needs_labels || records.annotations.sources.is_empty())
        {
            refuse_dropping_labels(format, options).map_err(|e| e.in_file(output.shown()))?;
        }
        let mut warnings = Vec::new();
        let annotations = without_misfit_names(&records);
        let mut records = RecordsView { annotations: &annotations, ..records };
        let kept = self.within_classes(&records, &mut warnings)?;
        if let Some(kept) = &kept {
            records.annotations = &kept.annotations;
            records.bytes = kept.values.as_ref().map_or(records.bytes, Values::as_bytes);
        }

        let classes = records.annotations.classes.clone();
        let origin = Origin { classes, root: "video".into(), reading: self.clone() };
        let guard = Guard::new(options.force, || lists_named_by(self));
        let mut writer = Writer::new(&output, format, options, &guard, origin)?;
        let wanted = self.dtype.filter(|&dtype| dtype != records.schema.dtype);
        let cast = wanted.map(|dtype| records.cast(dtype)).transpose()?;
        warnings.extend(cast.iter().flat_map(|cast| cast.warnings.clone()));
        let records = cast.as_ref().map_or(records, |cast| cast.view());
        writer.write(&records, |done| self.report(done as u64, records.bytes.len() as u64))?;
        Ok(writer.finish()?.0.after(warnings))
    }

    fn within_classes(
        &self,
        records: &RecordsView,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<Kept>> {
        if self.classes.is_none() {
            return Ok(None);
        }
        let Some(labels) = &records.annotations.labels else {
            return Err(Error::option("--classes needs labels, and these records have none"));
        };
        let transform = transform_for(&ReadOptions::new().classes(self.classes.clone()))?;
        let ids = transform.classes.iter().flat_map(|classes| labels.ids(classes));
        let outside = ids.filter(|&id| id < 0).count();
        if outside == 0 {
            let annotations =
                Annotations { classes: transform.classes, ..records.annotations.clone() };
            return Ok(Some(Kept { annotations, values: None }));
        } else if outside == records.len() {
            let cause = phrase!("no label is among --classes; the first is \"{}\"", labels.text(0));
            return Err(Error::option(cause));
        }
        let values = Values::from_bytes(records.schema.dtype, records.bytes)?;
        let annotations = records.annotations.clone();
        let mut chunk = Chunk::new(records.schema.clone(), Data::Owned(values), annotations);
        transform.select(&mut chunk)?;
        warnings.extend(Warning::outside_classes(outside as u64));
        let (values, annotations) = chunk.into_records()?.into_parts();
        Ok(Some(Kept { annotations, values: Some(values) }))
    }
}
