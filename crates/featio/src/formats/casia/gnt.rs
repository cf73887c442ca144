//! GNT: character bitmaps. There is no header; each record is
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 4 | size: 10 + width × height |
//! | 4 | 2 | label |
//! | 6 | 2 | width |
//! | 8 | 2 | height |
//! | 10 | | rows of grey bytes, 255 for paper |

use std::fs::File;
use std::io::{BufWriter, Write};

use bytes::Bytes;

use super::{codes, glyph_columns, require_matrices};
use crate::base::error::Result;
use crate::base::values::Dtype;
use crate::format::kit::sized::SelfSized;
use crate::format::*;
use crate::records::{Annotations, Chunk, Data, RecordsView, Schema};
use crate::source::Reader;

pub const FORMATS: &[Format] = &[Format {
    detect,
    reading: Some(Reading::Records(scan)),
    destination: Some(Destination::Stream(begin)),
    dtype: Some(Dtype::U8),
    labels: LabelStorage::Texts,
    ..Format::named("gnt", &["gnt"], "CASIA character bitmaps")
}];

const PREFIX: usize = 10;
const LAYOUT: SelfSized = SelfSized { prefix: PREFIX, size };

fn schema() -> Schema {
    Schema::varying(Dtype::U8, 2).labelled(true)
}

fn size(prefix: &[u8]) -> Result<usize, String> {
    let (size, width, height) =
        (le::<u32>(prefix, 0) as usize, le::<u16>(prefix, 6), le::<u16>(prefix, 8));
    if size == PREFIX + usize::from(width) * usize::from(height) {
        return Ok(size);
    }
    Err(format!("not a GNT record: its size is {size}, but its bitmap is {width} by {height}"))
}

fn detect(probe: &Probe) -> Match {
    Match::sure_if(
        probe.head.get(..PREFIX).is_some_and(|prefix| size(prefix).is_ok_and(|size| size > PREFIX)),
    )
}

fn scan(_: &mut Reader, context: &Context) -> Result<Scan> {
    Ok(Scan::new(schema(), None, LAYOUT.cutter(context, decode)))
}

fn decode(bytes: Bytes, _: u64, _: u64) -> Result<Chunk> {
    let (mut keys, mut sizes, mut bitmaps) = (Vec::new(), Vec::new(), Vec::new());
    for record in LAYOUT.split(&bytes) {
        let (start, record) = record?;
        keys.push(le::<u16>(record, 4).into());
        sizes.extend([le::<u16>(record, 8), le(record, 6)].map(i64::from));
        bitmaps.push(start + PREFIX..start + record.len());
    }
    Ok(Chunk::new(schema(), Data::Spans(bytes, bitmaps), glyph_columns(keys, sizes)))
}

struct GntEncoder(BufWriter<File>);

fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    require_matrices(setup.schema, "gnt", "(height, width)")?;
    Ok(Box::new(GntEncoder(BufWriter::with_capacity(1 << 18, file))))
}

impl Encoder for GntEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        for (code, (shape, bitmap)) in codes(batch, 2)?.into_iter().zip(batch.each()) {
            self.0
                .write_all(&field::<u32>(PREFIX + bitmap.len(), "a record size")?.to_le_bytes())?;
            let fields = [code as u16, field(shape[1], "a width")?, field(shape[0], "a height")?];
            self.0.write_all(bytemuck::cast_slice(&fields))?;
            self.0.write_all(bitmap)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: &Annotations) -> Result<()> {
        Ok(self.0.flush()?)
    }
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let glyphs = Sample::counting::<u8>("gnt", &[3, 2, 3]).labelled(&["扼", "!", "啊"]);
    vec![Sample { varies: true, may_end_anywhere: true, ..glyphs }]
}
