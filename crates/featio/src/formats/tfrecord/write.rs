//! Records as Examples.

use std::fs::File;
use std::io::{BufWriter, Write};

use super::example::{Example, Feature};
use super::{beside, checksum};
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::values::Dtype;
use crate::format::kit::stored::DATA;
use crate::format::*;
use crate::records::{Annotations, Classes, RecordsView, product};

struct TfrecordEncoder {
    out: BufWriter<File>,
    dtype: Dtype,
    /// The records' shape, unless they are vectors.
    shape: Option<Feature>,
    classes: Option<Classes>,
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
    // A record is held as values, as a feature and as an example.
    require_room(product(sizes).saturating_mul(4 * stored_type(setup.schema.dtype)?.size()))?;
    let shape = || Feature::of_integers(sizes.iter().map(|&size| size as i64).collect());
    Ok(Box::new(TfrecordEncoder {
        out: BufWriter::with_capacity(1 << 18, file),
        dtype: stored_type(setup.schema.dtype)?,
        shape: (sizes.len() != 1).then(shape),
        classes: setup.classes.cloned(),
    }))
}

impl TfrecordEncoder {
    fn example(&self, values: &[u8], annotations: &Annotations, record: usize) -> Vec<u8> {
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
            (beside::SHAPE, self.shape.clone()),
            (beside::LABEL, label.as_deref().map(text)),
            (beside::LABEL_ID, id.map(|id| integer(id as i64))),
            (beside::SOURCE, annotations.sources.of(record).map(|source| text(&source.name))),
            (beside::FRAME, annotations.frames().map(|frames| integer(frames[record]))),
        ];
        Example::encode(features.into_iter().filter_map(|(name, own)| Some((name, own?))).collect())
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
            let example = self.example(values, batch.annotations, record);
            self.write_checked(&(example.len() as u64).to_le_bytes())?;
            self.write_checked(&example)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: &Annotations) -> Result<()> {
        Ok(self.out.flush()?)
    }
}
