//! POT: pen traces. There is no header; each record is
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 2 | size: 12 + 4 × (points + strokes) |
//! | 2 | 4 | label, its first two bytes swapped against MPF's |
//! | 6 | 2 | stroke count |
//! | 8 | | i16 (x, y) pairs: (−1, 0) ends a stroke, and (−1, −1) the record |
//!
//! A trace is delivered as (points, 3): x, y, and 1 on a stroke's last point.

use std::fs::File;
use std::io::{BufWriter, Write};

use bytes::Bytes;

use super::{codes, glyph_columns, require_matrices};
use crate::base::error::{Error, Place, Result};
use crate::base::values::Dtype;
use crate::format::kit::sized::SelfSized;
use crate::format::*;
use crate::records::{Annotations, Chunk, Data, RecordsView, Schema};
use crate::source::Reader;

pub const FORMATS: &[Format] = &[Format {
    detect,
    reading: Some(Reading::Records(scan)),
    destination: Some(Destination::Stream(begin)),
    dtype: Some(Dtype::I16),
    labels: LabelStorage::Texts,
    ..Format::named("pot", &["pot"], "CASIA pen traces")
}];

const PREFIX: usize = 8;
const LAYOUT: SelfSized = SelfSized { prefix: PREFIX, size };
const STROKE_END: [i16; 2] = [-1, 0];
const RECORD_END: [i16; 2] = [-1, -1];

fn schema() -> Schema {
    Schema::varying(Dtype::I16, 2).labelled(true)
}

fn size(prefix: &[u8]) -> Result<usize, String> {
    let (size, strokes) = (usize::from(le::<u16>(prefix, 0)), usize::from(le::<u16>(prefix, 6)));
    if size % 4 == 0 && size >= 12 + 4 * strokes {
        return Ok(size);
    }
    Err(format!("not a POT record: its size is {size}, with {strokes} strokes"))
}

/// Between POT's order of a code's bytes and MPF's, either way.
fn swap(code: u32) -> u32 {
    code & 0xffff_0000 | u32::from((code as u16).swap_bytes())
}

fn detect(probe: &Probe) -> Match {
    let first = probe.head.get(..PREFIX).and_then(|prefix| probe.head.get(..size(prefix).ok()?));
    Match::sure_if(
        first.is_some_and(|record| {
            record.ends_with(bytemuck::cast_slice(&[STROKE_END, RECORD_END]))
        }),
    )
}

fn scan(_: &mut Reader, context: &Context) -> Result<Scan> {
    Ok(Scan::new(schema(), None, LAYOUT.cutter(context, decode)))
}

/// Appends a record's points.
fn points(record: &[u8], out: &mut Vec<[i16; 3]>) -> Result<(), String> {
    let (pairs, end) = record[PREFIX..].split_at(record.len() - PREFIX - 4);
    if le::<[i16; 2]>(end, 0) != RECORD_END {
        return Err("the record does not end with (-1, -1)".into());
    }
    let (mut strokes, mut stroke_start) = (0, out.len());
    for pair in pairs.chunks_exact(4) {
        match le(pair, 0) {
            STROKE_END => {
                let last = out[stroke_start..].last_mut().ok_or("a stroke has no points")?;
                last[2] = 1;
                (strokes, stroke_start) = (strokes + 1, out.len());
            }
            RECORD_END => return Err("the record ends before its stated size".into()),
            [x, y] => out.push([x, y, 0]),
        }
    }
    match le::<u16>(record, 6) {
        _ if stroke_start < out.len() => Err("the last stroke does not end with (-1, 0)".into()),
        promised if promised != strokes => {
            Err(format!("the record promises {promised} strokes and has {strokes}"))
        }
        _ => Ok(()),
    }
}

fn decode(bytes: Bytes, first: u64, offset: u64) -> Result<Chunk> {
    let (mut keys, mut sizes, mut all) =
        (Vec::new(), Vec::new(), Vec::with_capacity(bytes.len() / 4));
    for record in LAYOUT.split(&bytes) {
        let ((start, record), before) = (record?, all.len());
        points(record, &mut all).map_err(|cause| {
            Error::corrupt(cause)
                .at(Place::record_at(first + keys.len() as u64, offset + start as u64))
        })?;
        keys.push(swap(le(record, 2)));
        sizes.extend([(all.len() - before) as i64, 3]);
    }
    Ok(Chunk::new(schema(), Data::Owned(all.into_flattened().into()), glyph_columns(keys, sizes)))
}

struct PotEncoder(BufWriter<File>);

fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    require_matrices(setup.schema, "pot", "(points, 3)")?;
    Ok(Box::new(PotEncoder(BufWriter::with_capacity(1 << 18, file))))
}

impl Encoder for PotEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        let mut pairs = Vec::new();
        for (code, (shape, range)) in codes(batch, 4)?.into_iter().zip(batch.extents()) {
            let (points, _) = batch.values::<i16>()[range].as_chunks::<3>();
            let is_point = |&[x, y, last]: &[i16; 3]| {
                ![STROKE_END, RECORD_END].contains(&[x, y]) && last & !1 == 0
            };
            if shape[1] != 3
                || !points.iter().all(is_point)
                || points.last().is_some_and(|point| point[2] != 1)
            {
                return Err(Error::unsupported(
                    "pot holds rows of x, y and a 1 that ends each stroke, and no point (-1, 0) or (-1, -1)",
                ));
            }
            // A trace that is too long is refused before it is copied.
            field::<u16>(PREFIX + 4 * points.len(), "a record size")?;
            pairs.clear();
            for &[x, y, last] in points {
                pairs.push([x, y]);
                pairs.extend((last == 1).then_some(STROKE_END));
            }
            let strokes = pairs.len() - points.len();
            pairs.push(RECORD_END);
            self.0.write_all(
                &field::<u16>(PREFIX + 4 * pairs.len(), "a record size")?.to_le_bytes(),
            )?;
            self.0.write_all(&swap(code).to_le_bytes())?;
            self.0.write_all(&(strokes as u16).to_le_bytes())?;
            self.0.write_all(bytemuck::cast_slice(&pairs))?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: &Annotations) -> Result<()> {
        Ok(self.0.flush()?)
    }
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let traces = Sample::new("pot", &[3, 2, 3], [5i16, 6, 0, 7, 8, 1].repeat(3))
        .labelled(&["扼", "!", "啊"]);
    vec![Sample { varies: true, may_end_anywhere: true, ..traces }]
}
