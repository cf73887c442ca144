//! Records as Examples.

use std::fs::File;
use std::io::{BufWriter, Write};

use bytes::Bytes;

use super::checksum;
use super::example::{Example, Feature};
use super::notes::{NOTES, Notes};
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::converted;
use crate::format::kit::stored::{DATA, check_field_names, column};
use crate::format::*;
use crate::records::{Annotations, Classes, FRAMES, RecordsView, SmallArray, product};

struct TfrecordEncoder {
    out: BufWriter<File>,
    dtype: Dtype,
    /// The records' shape, unless they are vectors.
    shape: Option<Feature>,
    classes: Option<Classes>,
    /// What the first example gets, until that is written.
    notes: Option<Feature>,
}

/// The fields but `frames`, which has a feature of its own.
fn fields(all: &Annotations) -> impl Iterator<Item = &(String, SmallArray)> {
    all.fields.iter().filter(|(name, _)| name != FRAMES || all.frames().is_none())
}

/// One row of a field. Numbers that neither f32 nor i64 holds are stored as their bytes.
fn field_feature(field: &SmallArray, record: usize) -> Result<Feature> {
    let (shape, values) = match field {
        SmallArray::Strings(strings) => return Ok(Feature::of_string(strings[record].as_bytes())),
        SmallArray::Numbers(shape, values) => (shape, values),
    };
    let len = product(&shape[1..]) * values.dtype().size();
    let bytes = &values.as_bytes()[record * len..][..len];
    let row = |dtype| converted(Values::from_bytes(values.dtype(), bytes)?, dtype);
    Ok(match values.dtype() {
        Dtype::U64 | Dtype::F64 | Dtype::C64 | Dtype::C128 => Feature::of_string(bytes),
        own if own.is_float() => {
            Feature::of_floats(row(Dtype::F32)?.into_vec().unwrap_or_default())
        }
        _ => Feature::of_integers(row(Dtype::I64)?.into_vec().unwrap_or_default()),
    })
}

fn notes(setup: &Setup) -> Notes {
    let form = |(name, field): &(String, SmallArray)| match field {
        SmallArray::Numbers(shape, values) => {
            (name.clone(), Some((values.dtype(), shape[1..].to_vec())))
        }
        SmallArray::Strings(_) => (name.clone(), None),
    };
    let classes = setup.classes.cloned().filter(|_| setup.schema.labelled);
    Notes { classes, fields: fields(setup.first).map(form).collect() }
}

/// The type that a feature holds these values in. A u64 that i64 cannot hold fails in the cast.
fn stored_type(dtype: Dtype) -> Result<Dtype> {
    match dtype {
        Dtype::U8 => Ok(Dtype::U8),
        Dtype::F16 | Dtype::F32 => Ok(Dtype::F32),
        Dtype::F64 => Err(Error::unsupported("tfrecord holds u8, i64 or f32, not f64")
            .with_hint("cast with [--dtype f32]")),
        _ => Ok(Dtype::I64),
    }
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let sizes = setup.schema.sizes_for("tfrecord")?;
    check_field_names(setup.first, &[&column::ALL[..], &[NOTES]].concat())?;
    // A record is held as values, as a feature and as an example.
    require_room(product(sizes).saturating_mul(4 * stored_type(setup.schema.dtype)?.size()))?;
    let shape = || Feature::of_integers(sizes.iter().map(|&size| size as i64).collect());
    Ok(Box::new(TfrecordEncoder {
        out: BufWriter::with_capacity(1 << 18, file),
        dtype: stored_type(setup.schema.dtype)?,
        shape: (sizes.len() != 1).then(shape),
        classes: setup.classes.cloned(),
        notes: notes(setup).feature(),
    }))
}

impl TfrecordEncoder {
    fn example(
        &mut self,
        values: &[u8],
        annotations: &Annotations,
        record: usize,
    ) -> Result<Vec<u8>> {
        let data = match self.dtype {
            Dtype::U8 => Feature::of_string(values),
            Dtype::F32 => Feature::of_floats(bytemuck::pod_collect_to_vec(values)),
            _ => Feature::of_integers(bytemuck::pod_collect_to_vec(values)),
        };
        let text = |text: &str| Feature::of_string(text.as_bytes());
        let integer = |integer: i64| Feature::of_integers(vec![integer]);
        let label = annotations.label(record);
        let id = label.as_ref().and_then(|label| self.classes.as_ref()?.get_index_of(label));
        let features = [
            (DATA, Some(data)),
            (column::SHAPE, self.shape.clone()),
            (column::LABEL, label.as_deref().map(text)),
            (column::LABEL_ID, id.map(|id| integer(id as i64))),
            (column::ID, annotations.ids().map(|ids| text(&ids[record]))),
            (column::SOURCE, annotations.sources.of(record).map(|source| text(&source.name))),
            (column::FRAME, annotations.frames().map(|frames| integer(frames[record]))),
            (NOTES, self.notes.take()),
        ];
        let mut features: Vec<_> = features
            .into_iter()
            .filter_map(|(name, own)| Some((Bytes::from(name), own?)))
            .collect();
        for (name, field) in fields(annotations) {
            features.push((name.clone().into(), field_feature(field, record)?));
        }
        Ok(Example::encode(features))
    }

    fn write_checked(&mut self, bytes: &[u8]) -> Result<()> {
        self.out.write_all(bytes)?;
        Ok(self.out.write_all(&checksum(bytes).to_le_bytes())?)
    }
}

impl Encoder for TfrecordEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        if batch.schema.dtype != self.dtype {
            return self.write(&batch.cast(self.dtype)?.view());
        }
        for (record, (_, values)) in batch.each().enumerate() {
            let example = self.example(values, batch.annotations, record)?;
            self.write_checked(&(example.len() as u64).to_le_bytes())?;
            self.write_checked(&example)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: &Annotations) -> Result<()> {
        Ok(self.out.flush()?)
    }
}
