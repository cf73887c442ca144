//! Binary pictures end to end, as FFmpeg pipes a video's frames. Each is one record.

use super::header::{Picture, Pixels};
use super::{no_picture, picture_at, turned};
use crate::base::error::{Error, Place, Result};
use crate::base::memory::MemoryBudget;
use crate::format::kit::strided::Encoding;
use crate::format::{Context, Piece, Scan};
use crate::records::{Annotations, Chunk, Schema, Table};
use crate::source::{Reader, Region};

/// Where the next picture would start, since some writers end each with a line break.
pub fn after_gap(file: &Region, end: u64) -> Result<u64> {
    let gap = file.slice(end, 2).read()?;
    Ok(end + gap.iter().take_while(|byte| byte.is_ascii_whitespace()).count() as u64)
}

/// Every picture, with the bytes of its values.
fn pictures(file: &Region, context: &Context) -> Result<Vec<(Picture, Region)>> {
    let mut budget = MemoryBudget::new(context.options.limits);
    let mut pictures: Vec<(Picture, Region)> = Vec::new();
    let mut offset = 0;
    while offset < file.len() || pictures.is_empty() {
        context.options.report(0, 0)?;
        let place = Place::record_at(pictures.len() as u64, offset);
        let picture = picture_at(file, offset)?.ok_or_else(|| no_picture(offset))?;
        let kind = |own: &Picture| (own.dtype(), own.shape.len());
        if matches!(picture.pixels, Pixels::Decimal(_)) {
            return Err(Error::unsupported("a picture in a series must be binary").at(place));
        } else if picture.end() > file.len() - offset {
            let cause = format!("cut short: the picture needs {} bytes", picture.end());
            return Err(Error::corrupt(cause).at(place));
        } else if pictures.first().is_some_and(|(first, _)| kind(first) != kind(&picture)) {
            let cause = "the picture differs from the first in its type or its channels";
            return Err(Error::unsupported(cause).at(place));
        }
        let start = picture.start as u64;
        let values = file.slice(offset + start, picture.end() - start);
        context.options.limits.check_record(values.len())?;
        budget.charge(2 * size_of::<(Picture, Region)>())?;
        offset = after_gap(file, offset + picture.end())?;
        pictures.push((picture, values));
    }
    Ok(pictures)
}

fn decode(picture: &Picture, values: &Region, schema: Schema) -> Result<Chunk> {
    let encoding = Encoding::from(picture.dtype());
    let height = picture.shape[0];
    let data = match picture.pixels {
        Pixels::Floats(scale) => {
            let bytes = turned(values, values.len() as usize / height, 0..height)?;
            encoding.big_endian_if(scale > 0.0).decode(bytes.into())?
        }
        _ => encoding.big_endian_if(true).decode(values.read()?)?,
    };
    let cells = picture.shape.iter().map(|&size| size as i64).collect();
    let shapes = schema.sizes().is_none().then_some(Table { width: picture.shape.len(), cells });
    Ok(Chunk::new(schema, data, Annotations { shapes, ..Annotations::new(1) }))
}

pub fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    let pictures = pictures(&reader.rest_with_progress(context.options)?, context)?;
    let first = &pictures[0].0;
    let schema = match pictures.iter().all(|(own, _)| own.shape == first.shape) {
        true => Schema::fixed(first.dtype(), &first.shape[..]),
        false => Schema::varying(first.dtype(), first.shape.len()),
    };
    let (count, of_chunks) = (pictures.len() as u64, schema.clone());
    let mut pictures = pictures.into_iter();
    let cutter = Box::new(move |_: &mut Reader| {
        let schema = of_chunks.clone();
        Ok(pictures.next().map(|(picture, values)| {
            Piece::computed(1, values.len() as usize, move || decode(&picture, &values, schema))
        }))
    });
    Ok(Scan::new(schema, Some(count), cutter))
}
