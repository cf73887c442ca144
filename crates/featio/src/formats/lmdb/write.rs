//! Records as datums.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Write};

use bytes::Bytes;
use prost::Message;

use super::DATA_FILE;
use super::build::{Builder, LONGEST_KEY};
use super::datum::Datum;
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::base::wording::{quoted, tuple};
use crate::format::*;
use crate::records::{Annotations, Classes, RecordsView, product};

/// Whether all labels are numbers that a datum holds, and gives back with the same spelling.
pub fn are_integers(labels: &Classes) -> bool {
    labels.iter().all(|label| label.parse().is_ok_and(|number: i32| number.to_string() == *label))
}

/// Channels, height and width. A vector is channels, as in Caffe's own features.
fn datum_shape(sizes: &[usize]) -> Result<[i32; 3]> {
    let shape = match *sizes {
        [] => [1, 1, 1],
        [channels] => [channels, 1, 1],
        [height, width] => [1, height, width],
        [channels, height, width] | [channels, 1, height, width] => [channels, height, width],
        _ => {
            let cause = format!(
                "a Datum has three axes, and cannot hold records of shape {}",
                tuple(sizes)
            );
            return Err(Error::unsupported(cause).with_hint("make them vectors with --flatten"));
        }
    };
    Ok([field(shape[0], "an axis")?, field(shape[1], "an axis")?, field(shape[2], "an axis")?])
}

/// The type that a datum holds these values in, without loss.
fn stored_type(dtype: Dtype) -> Result<Dtype> {
    match dtype {
        Dtype::U8 => Ok(Dtype::U8),
        Dtype::I8 | Dtype::U16 | Dtype::I16 | Dtype::F16 | Dtype::F32 => Ok(Dtype::F32),
        _ => Err(Error::unsupported(format!("lmdb holds u8 or f32, not {dtype}"))
            .with_hint("cast with [--dtype f32]")),
    }
}

/// The records in the order of their ids as bytes, if those can be keys.
fn in_key_order(ids: &[String]) -> Result<Vec<usize>> {
    let refused = |id: &String, cause: &str| {
        Error::unsupported(format!(
            "the id {} {cause}, so it is no key of an LMDB",
            quoted(id.as_bytes())
        ))
        .with_hint("give other ids with --id-key or --ids, or write npz, which holds any")
    };
    if let Some(id) = ids.iter().find(|id| !(1..=LONGEST_KEY).contains(&id.len())) {
        return Err(refused(id, &format!("does not have 1 to {LONGEST_KEY} bytes")));
    }
    let mut order: Vec<_> = (0..ids.len()).collect();
    order.sort_unstable_by_key(|&record| &ids[record]);
    match order.windows(2).find(|pair| ids[pair[0]] == ids[pair[1]]) {
        Some(pair) => Err(refused(&ids[pair[0]], "is repeated")),
        None => Ok(order),
    }
}

struct LmdbEncoder {
    builder: Builder,
    dtype: Dtype,
    shape: [i32; 3],
    record_bytes: usize,
    classes: Option<Classes>,
    /// Holds the values while the labels' numbers depend on labels still to come, or while the
    /// order of the keys depends on ids still to come.
    spool: Option<File>,
    progress: ReadOptions,
}

pub fn begin(setup: &Setup) -> Result<Box<dyn Encoder>> {
    let sizes = setup.schema.sizes_for("lmdb")?;
    let dtype = stored_type(setup.schema.dtype)?;
    // A record is held as values, as a datum and as that datum's bytes.
    require_room(product(sizes).saturating_mul(4 * dtype.size()))?;
    let waits = (setup.schema.labelled && setup.classes.is_none()) || setup.first.ids.is_some();
    Ok(Box::new(LmdbEncoder {
        dtype,
        shape: datum_shape(sizes)?,
        record_bytes: product(sizes) * dtype.size(),
        builder: Builder::new(File::create(setup.path.join(DATA_FILE))?)?,
        classes: setup.classes.cloned(),
        spool: waits.then(|| setup.spool()).transpose()?,
        progress: setup.progress.clone(),
    }))
}

impl LmdbEncoder {
    fn push(&mut self, values: &[u8], label: Option<i32>, id: Option<&str>) -> Result<()> {
        let [channels, height, width] = self.shape.map(Some);
        let mut datum = Datum { channels, height, width, label, ..Datum::default() };
        match self.dtype {
            Dtype::U8 => datum.data = Bytes::copy_from_slice(values),
            _ => datum.float_data = bytemuck::pod_collect_to_vec(values),
        }
        match id {
            Some(id) => self.builder.insert(id.as_bytes(), &datum.encode_to_vec()),
            None => self.builder.push(&datum.encode_to_vec()),
        }
    }

    /// The number that each record's datum gets as its label.
    fn numbers(&self, all: &Annotations) -> Option<Vec<i32>> {
        if let Some(classes) = &self.classes {
            return Some(all.labels.as_ref()?.ids(classes));
        }
        let (classes, ids) = all.numbering()?;
        if are_integers(&classes) {
            all.map_labels(|label| label.parse().unwrap_or(0))
        } else {
            Some(ids)
        }
    }

    fn write_spooled(&mut self, mut spool: File, all: &Annotations) -> Result<()> {
        let numbers = self.numbers(all);
        let order = all.ids().map(in_key_order).transpose()?.filter(|order| !order.is_sorted());
        spool.rewind()?;
        let mut spool = BufReader::with_capacity(if order.is_some() { 0 } else { 1 << 20 }, spool);
        let mut values = vec![0; self.record_bytes];
        for position in 0..all.len() {
            if position.is_multiple_of(64) {
                self.progress.report(0, 0)?;
            }
            let record = order.as_ref().map_or(position, |order| order[position]);
            if order.is_some() {
                spool.seek(SeekFrom::Start(record as u64 * self.record_bytes as u64))?;
            }
            spool.read_exact(&mut values)?;
            let id = all.ids().map(|ids| &ids[record][..]);
            self.push(&values, numbers.as_ref().map(|own| own[record]), id)?;
        }
        Ok(())
    }
}

impl Encoder for LmdbEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        if batch.schema.dtype != self.dtype {
            return self.write(&batch.cast(self.dtype)?.view());
        }
        if let Some(spool) = &mut self.spool {
            return Ok(spool.write_all(batch.bytes)?);
        }
        let numbering = batch.annotations.labels.as_ref().zip(self.classes.as_ref());
        let ids = numbering.map(|(labels, classes)| labels.ids(classes));
        let mut records = batch.each().enumerate();
        records.try_for_each(|(at, (_, values))| {
            self.push(values, ids.as_ref().map(|ids| ids[at]), None)
        })
    }

    fn finish(mut self: Box<Self>, all: &Annotations) -> Result<()> {
        if let Some(spool) = self.spool.take() {
            self.write_spooled(spool, all)?;
        }
        self.builder.finish()
    }
}
