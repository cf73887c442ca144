//! Writing plain, big-endian frames.

use std::fs::File;
use std::io::Write;

use super::header::{Fields, Kind, kind_and_period};
use crate::base::error::{Error, Result};
use crate::base::values::Values;
use crate::format::kit::strided::swap_bytes;
use crate::format::{Encoder, Setup, field, patch};
use crate::records::{Annotations, RecordsView, Tally, cast, product};

/// 10 ms, for frames that did not come from HTK.
const USUAL_PERIOD: i32 = 100_000;

struct HtkEncoder {
    file: File,
    fields: Fields,
}

pub fn begin(mut file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let width = product(setup.schema.sizes_for("htk")?);
    if width == 0 {
        return Err(Error::unsupported("a frame needs at least one value"));
    }
    let first = setup.first.sources.first();
    let kept = first.and_then(|source| kind_and_period(&source.header.fields(), width));
    let (kind, period) = kept.unwrap_or((Kind::USER, USUAL_PERIOD));
    let frame_bytes = field::<i16>(width * kind.stored().size(), "a frame's size in bytes")? as u16;
    let fields = Fields { frames: 0, period, frame_bytes, kind, is_big_endian: true };
    file.write_all(&fields.to_bytes())?;
    Ok(Box::new(HtkEncoder { file, fields }))
}

impl Encoder for HtkEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        let mut values = Values::from_bytes(batch.schema.dtype, batch.bytes)?;
        let stored = self.fields.kind.stored();
        if values.dtype() != stored {
            let frame_of = |value: usize| (value / self.fields.width()) as u64;
            values = cast(&values, stored, &mut Tally::default(), frame_of)?;
        }
        swap_bytes(&mut values);
        Ok(self.file.write_all(values.as_bytes())?)
    }

    fn finish(mut self: Box<Self>, all: &Annotations) -> Result<()> {
        let Fields { kind, period, .. } = self.fields;
        for (source, _) in all.sources.runs() {
            let own = kind_and_period(&source.header.fields(), self.fields.width());
            if let Some((own_kind, own_period)) = own.filter(|&own| own != (kind, period)) {
                return Err(Error::unsupported(format!(
                    "one file cannot hold both {} with the frame period {period} and, from {}, {} \
                     with {own_period}",
                    kind.name(),
                    source.name,
                    own_kind.name()
                ))
                .with_hint("write a file for each with [--per file]"));
            }
        }
        patch(&mut self.file, 0, &field::<i32>(all.len, "a frame count")?.to_be_bytes())
    }
}
