//! Writing records as the rows of one binary picture.

use std::fs::File;
use std::io::Write;

use super::turned;
use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Values};
use crate::format::kit::fields::deferred::Deferred;
use crate::format::kit::strided::swap_bytes;
use crate::format::{Encoder, Setup};
use crate::records::{Annotations, RecordsView};

/// The rows that wait for the header, which has their number.
struct PictureEncoder {
    output: Deferred,
    width: usize,
    is_colour: bool,
}

impl PictureEncoder {
    fn new(file: File, setup: &Setup, format: &str) -> Result<Self> {
        let sizes = setup.schema.sizes_for(format)?;
        let ([width @ (1..)] | [width @ (1..), 1 | 3]) = *sizes else {
            return Err(Error::unsupported(format!(
                "{format} holds one picture of (height, width) or (height, width, 3), not {}",
                setup.schema
            ))
            .with_hint("give the values such a shape with --shape"));
        };
        Ok(Self { output: Deferred::new(file, setup)?, width, is_colour: sizes.get(1) == Some(&3) })
    }

    /// `magics` are those of a grey and an RGB picture.
    fn header(&self, magics: [&str; 2], all: &Annotations, last: &str) -> Result<String> {
        if all.is_empty() {
            return Err(Error::unsupported("a picture needs at least one row"));
        }
        let magic = magics[usize::from(self.is_colour)];
        Ok(format!("{magic}\n{} {}\n{last}\n", self.width, all.len))
    }
}

/// A field of the header of the picture that the records came from.
fn kept_field(setup: &Setup, name: &str) -> Option<f64> {
    setup.first.sources.first()?.header.fields().get(name)?.as_f64()
}

struct PnmEncoder {
    rows: PictureEncoder,
    /// The header's largest value: the source's while all values stay within it, else the type's.
    largest: u16,
}

pub fn begin_pnm(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let allowed = match setup.schema.dtype {
        Dtype::U8 => 1..=255,
        Dtype::U16 => 256..=u16::MAX,
        other => {
            return Err(Error::unsupported(format!("pnm holds u8 or u16, not {other}"))
                .with_hint("cast with --dtype, or write pfm, which holds f32"));
        }
    };
    let kept = kept_field(setup, "maxval").map(|kept| kept as u16);
    let largest = kept.filter(|kept| allowed.contains(kept)).unwrap_or(*allowed.end());
    Ok(Box::new(PnmEncoder { rows: PictureEncoder::new(file, setup, "pnm")?, largest }))
}

impl Encoder for PnmEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        if batch.schema.dtype == Dtype::U8 {
            if batch.bytes.iter().any(|&level| u16::from(level) > self.largest) {
                self.largest = u8::MAX.into();
            }
        } else if batch.values::<u16>().iter().any(|&level| level > self.largest) {
            self.largest = u16::MAX;
        }
        let mut values = Values::from_bytes(batch.schema.dtype, batch.bytes)?;
        swap_bytes(&mut values);
        Ok(self.rows.output.body.write_all(values.as_bytes())?)
    }

    fn finish(self: Box<Self>, all: &Annotations) -> Result<()> {
        let header = self.rows.header(["P5", "P6"], all, &self.largest.to_string())?;
        self.rows.output.finish(&header)
    }
}

struct PfmEncoder {
    rows: PictureEncoder,
    scale: f64,
}

pub fn begin_pfm(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let scale = kept_field(setup, "scale").filter(|&scale| scale > 0.0).unwrap_or(1.0);
    Ok(Box::new(PfmEncoder { rows: PictureEncoder::new(file, setup, "pfm")?, scale }))
}

impl Encoder for PfmEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        Ok(self.rows.output.body.write_all(batch.bytes)?)
    }

    fn finish(self: Box<Self>, all: &Annotations) -> Result<()> {
        let header = self.rows.header(["Pf", "PF"], all, &format!("{:?}", -self.scale))?;
        let (mut file, values) = self.rows.output.rearrange(&header)?;
        let row_bytes = values.len() as usize / all.len;
        let step = ((1 << 20) / row_bytes).max(1);
        (0..all.len).step_by(step).try_for_each(|start| {
            let rows = start..all.len.min(start + step);
            Ok(file.write_all(&turned(&values, row_bytes, rows)?)?)
        })
    }
}
