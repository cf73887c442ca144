//! MPF: labelled feature vectors. H is the header's size.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 4 | H |
//! | 4 | 8 | `MPF`, padded with NULs |
//! | 12 | H−62 | illustration: free text |
//! | H−50 | 20 | code type, such as `GB` |
//! | H−30 | 2 | code length: 1, 2 or 4 |
//! | H−28 | 20 | data type: `unsigned char`, `short` or `float` |
//! | H−8 | 4 | record count |
//! | H−4 | 4 | dimensionality |
//! | H | | records: the label's code, then the vector |

use std::fs::File;
use std::io::{BufWriter, Write};

use serde_json::json;

use super::{codes, coding, string, take_header};
use crate::base::error::{Error, Place, Result};
use crate::base::values::Dtype;
use crate::format::kit::fixed::scan_evenly;
use crate::format::*;
use crate::records::{
    Annotations, Chunk, Coding, Data, Labels, Meta, RecordsView, Schema, gb, meta,
};
use crate::source::Reader;

pub const FORMATS: &[Format] = &[Format {
    detect,
    reading: Some(Reading::Records(scan)),
    destination: Some(Destination::File(begin)),
    labels: LabelStorage::Texts,
    ..Format::named("mpf", &["mpf"], "CASIA feature vectors")
}];

/// The header without its illustration.
const FIXED: usize = 62;
const DATA_TYPES: [(&str, Dtype); 3] =
    [("unsigned char", Dtype::U8), ("short", Dtype::I16), ("float", Dtype::F32)];

struct Fields {
    illustration: String,
    code_type: String,
    code_length: usize,
    data_type: String,
    count: u32,
    dimensionality: u32,
}

impl Fields {
    fn of(header: &[u8]) -> Self {
        let end = header.len();
        Self {
            illustration: string(&header[12..end - 50]),
            code_type: string(&header[end - 50..end - 30]),
            code_length: le::<u16>(header, end - 30).into(),
            data_type: string(&header[end - 28..end - 8]),
            count: le(header, end - 8),
            dimensionality: le(header, end - 4),
        }
    }

    fn dtype(&self) -> Option<Dtype> {
        let named = |(name, _): &(&str, _)| name.eq_ignore_ascii_case(self.data_type.trim());
        DATA_TYPES.into_iter().find(named).map(|(_, dtype)| dtype)
    }
}

fn describe(header: &[u8]) -> Meta {
    let fields = Fields::of(header);
    meta(json!({
        "illustration": fields.illustration,
        "code_type": fields.code_type,
        "code_length": fields.code_length,
        "data_type": fields.data_type,
        "count": fields.count,
        "dimensionality": fields.dimensionality,
    }))
}

fn has_magic(head: &[u8]) -> bool {
    head.get(4..8).is_some_and(|magic| magic.eq_ignore_ascii_case(b"MPF\0"))
}

fn detect(probe: &Probe) -> Match {
    Match::sure_if(has_magic(probe.head))
}

fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    let start = header_bytes(reader, 8, context)?;
    if !has_magic(start) {
        return Err(Error::corrupt("not a CASIA feature file: its format code is not MPF")
            .at(Place::byte(4)));
    }
    let size = le::<u32>(start, 0) as usize;
    if size < FIXED {
        return Err(
            Error::corrupt(format!("a header cannot be just {size} bytes")).at(Place::byte(0))
        );
    }
    let header = take_header(reader, size, describe, context)?;
    let fields = Fields::of(&header.raw);
    let code_length = fields.code_length;
    if !matches!(code_length, 1 | 2 | 4) {
        let cause = format!("the code length is {code_length}, not 1, 2 or 4");
        return Err(Error::corrupt(cause).at(Place::byte(size as u64 - 30)));
    }
    let dtype = fields.dtype().ok_or_else(|| {
        let cause =
            format!("the data type \"{}\" is not unsigned char, short or float", fields.data_type);
        Error::unsupported(cause).at(Place::byte(size as u64 - 28))
    })?;
    let schema = Schema::fixed(dtype, [fields.dimensionality as usize]).labelled(true);
    let stride = code_length + fields.dimensionality as usize * dtype.size();
    let (of_chunks, coding) = (schema.clone(), coding(&fields.code_type, code_length));
    let scan = scan_evenly(
        reader,
        context,
        schema,
        (fields.count.into(), stride as u64),
        move |bytes, records| {
            let keys = bytes
                .chunks_exact(stride)
                .map(|record| gb::from_bytes(&record[..code_length]))
                .collect();
            let vectors =
                (0..records.len()).map(|i| i * stride + code_length..(i + 1) * stride).collect();
            let labels = Some(Labels { coding: coding.clone(), keys });
            let annotations = Annotations { labels, ..Annotations::new(records.len()) };
            Ok(Chunk::new(of_chunks.clone(), Data::Spans(bytes, vectors), annotations))
        },
    )?;
    Ok(Scan { header, ..scan })
}

struct MpfEncoder {
    out: BufWriter<File>,
    header_size: usize,
    code_length: usize,
}

fn new_header() -> Vec<u8> {
    let illustration = b"Written by featio\0";
    let mut header = ((FIXED + illustration.len()) as u32).to_le_bytes().to_vec();
    header.extend(b"MPF\0\0\0\0\0".iter().chain(illustration));
    header.extend(format!("{:\0<20}", "GB").bytes().chain(2u16.to_le_bytes()));
    header.extend([0; 28]);
    header
}

fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let dtype = setup.schema.dtype;
    let (data_type, _) =
        DATA_TYPES.into_iter().find(|(_, held)| *held == dtype).ok_or_else(|| {
            Error::unsupported(format!("mpf holds u8, i16 or f32, not {dtype}"))
                .with_hint("cast with --dtype")
        })?;
    let dimensionality = crate::records::product(setup.schema.sizes_for("mpf")?);
    // The source's header is kept with its junk, so that a copy is identical.
    let kept =
        setup.first.sources.first().map(|source| &source.header.raw).filter(|raw| has_magic(raw));
    let mut header = match (setup.first.labels.as_ref().map(|labels| &labels.coding), kept) {
        (Some(Coding::Table(table)), _) if !table.is_empty() => new_header(),
        (_, Some(raw)) => raw.clone(),
        _ => new_header(),
    };
    let (fields, end) = (Fields::of(&header), header.len());
    if fields.dtype() != Some(dtype) {
        header[end - 28..end - 8].copy_from_slice(format!("{data_type:\0<20}").as_bytes());
    }
    header[end - 4..]
        .copy_from_slice(&field::<i32>(dimensionality, "a vector length")?.to_le_bytes());
    let mut out = BufWriter::with_capacity(1 << 18, file);
    out.write_all(&header)?;
    Ok(Box::new(MpfEncoder { out, header_size: end, code_length: fields.code_length }))
}

impl Encoder for MpfEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        for (code, (_, vector)) in codes(batch, self.code_length)?.into_iter().zip(batch.each()) {
            self.out.write_all(&code.to_le_bytes()[..self.code_length])?;
            self.out.write_all(vector)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, all: &Annotations) -> Result<()> {
        let count = field::<i32>(all.len, "a record count")?;
        patch(&mut self.out, self.header_size as u64 - 8, &count.to_le_bytes())
    }
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    vec![
        Sample::counting::<u8>("mpf", &[3, 4]).labelled(&["扼", "!", "啊"]),
        Sample::counting::<f32>("mpf", &[3, 2]).labelled(&["扼", "!", "啊"]),
    ]
}
