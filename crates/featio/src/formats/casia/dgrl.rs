//! DGRL: a page of text lines. H is the header's size.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 4 | H |
//! | 4 | 8 | `DGR` or `DGRL`, padded with NULs |
//! | 12 | H−36 | illustration |
//! | H−24 | 20 | code type |
//! | H−4 | 2 | code length |
//! | H−2 | 2 | bits per pixel |
//! | H | 12 | page height, width and line count |
//!
//! Each line is an i32 character count, the codes, i32 top, left, height and width, then the bitmap.
//! The older DGR layout has the same header, and then a code, a box and a bitmap per character.

use serde_json::json;

use super::{coding, string, take_header};
use crate::base::error::{Error, Place, Result};
use crate::base::memory::require_room;
use crate::base::values::Dtype;
use crate::format::*;
use crate::records::{
    Annotations, BOXES, Chunk, Data, Labels, Meta, Schema, SmallArray, Table, gb, meta,
};
use crate::source::Reader;

pub const FORMATS: &[Format] = &[Format {
    detect,
    reading: Some(Reading::Records(scan)),
    ..Format::named("dgrl", &["dgrl", "dgr"], "CASIA text lines")
}];

const FIXED: usize = 36;
const PAGE: usize = 12;

fn has_magic(head: &[u8]) -> bool {
    head.get(4..9).is_some_and(|magic| magic.starts_with(b"DGR\0") || magic == b"DGRL\0")
}

fn detect(probe: &Probe) -> Match {
    Match::sure_if(has_magic(probe.head))
}

/// `header` includes the page's three numbers.
fn describe(header: &[u8]) -> Meta {
    let end = header.len() - PAGE;
    meta(json!({
        "illustration": string(&header[12..end - 24]),
        "code_type": string(&header[end - 24..end - 4]),
        "code_length": le::<u16>(header, end - 4),
        "bits_per_pixel": le::<u16>(header, end - 2),
        "page_height": le::<i32>(header, end),
        "page_width": le::<i32>(header, end + 4),
        "lines": le::<u32>(header, end + 8),
    }))
}

/// Whether the first line reads as the older layout's characters, each with a 16-bit box.
fn is_older_layout(reader: &mut Reader, code_length: usize, page: [i32; 2]) -> Result<bool> {
    let Some(characters) = reader.peek(4)?.get(..4).map(|count| le::<u32>(count, 0)) else {
        return Ok(false);
    };
    let mut at = 4;
    for _ in 0..characters.min(8) {
        let Some(frame) = reader.peek_at(at + code_length, 8)?.get(..8) else { return Ok(false) };
        let [_, _, height, width] = le::<[i16; 4]>(frame, 0).map(i32::from);
        if !(1..=page[0].min(2048)).contains(&height) || !(1..=page[1].min(2048)).contains(&width) {
            return Ok(false);
        }
        at += code_length + 8 + (height * width) as usize;
    }
    Ok(characters > 0)
}

fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    let start = header_bytes(reader, 12, context)?;
    let size = le::<u32>(start, 0) as usize;
    if !has_magic(start) || size < FIXED {
        return Err(
            Error::corrupt("not a CASIA text-line file: it has no DGRL header").at(Place::byte(0))
        );
    }
    let header = take_header(reader, size + PAGE, describe, context)?;
    let raw = &header.raw;
    let (code_length, bits) = (usize::from(le::<u16>(raw, size - 4)), le::<u16>(raw, size - 2));
    if !matches!(code_length, 1 | 2 | 4) || bits != 8 {
        let cause = format!(
            "codes of {code_length} bytes with {bits} bits per pixel; featio reads 1, 2 or 4 with 8"
        );
        return Err(Error::unsupported(cause).at(Place::byte(size as u64 - 4)));
    }
    let (page, lines) = (le::<[i32; 2]>(raw, size), u64::from(le::<u32>(raw, size + 8)));
    let older = is_older_layout(reader, code_length, page)?;
    let coding = coding(&string(&raw[size - 24..size - 4]), code_length);
    let schema = Schema::varying(Dtype::U8, 2).labelled(true);
    let (of_chunks, limits, mut done) = (schema.clone(), context.options.limits, 0);
    let mut next_line = move |reader: &mut Reader| {
        let promise = || format!("the header promises {lines} lines");
        if done == lines {
            return reader.expect_end(promise).map(|()| None);
        }
        let place = Place::record_at(done, reader.position());
        let cut = || Error::corrupt(format!("cut short: {}", promise())).at(place);
        let characters = le::<u32>(reader.peek(4)?.get(..4).ok_or_else(cut)?, 0) as usize;
        let (left, prefix) =
            (reader.size().map(|size| size - reader.position()), 4 + characters * code_length + 16);
        if left.is_some_and(|left| left < prefix as u64) {
            return Err(cut());
        }
        limits.check_header(prefix as u64).map_err(|error| error.at(place))?;
        let head = reader.peek(prefix)?.get(..prefix).ok_or_else(cut)?;
        // Each character becomes a key, and up to ten bytes of a transcript that is copied.
        require_room(48 * characters)?;
        let keys: Vec<_> =
            head[4..prefix - 16].chunks_exact(code_length).map(gb::from_bytes).collect();
        let line = Labels {
            coding: coding.clone(),
            keys: keys.into_iter().filter(|&key| key != 0).collect(),
        };
        let transcript: String =
            (0..line.keys.len()).map(|character| line.text(character)).collect();
        let frame @ [_, _, height, width] = le::<[i32; 4]>(head, prefix - 16);
        let (Ok(rows), Ok(columns)) = (u64::try_from(height), u64::try_from(width)) else {
            return Err(
                Error::corrupt(format!("a line cannot be {width} by {height} pixels")).at(place)
            );
        };
        if left.is_some_and(|left| left - (prefix as u64) < rows * columns) {
            return Err(cut());
        }
        limits.check_record(rows * columns).map_err(|error| error.at(place))?;
        reader.take(prefix)?;
        let bitmap = reader.take((rows * columns) as usize)?;
        if bitmap.len() < rows * columns {
            return Err(cut());
        }
        let annotations = Annotations {
            labels: Some(Labels::from_texts([transcript])),
            shapes: Some(Table { width: 2, cells: vec![height.into(), width.into()] }),
            fields: vec![(BOXES.into(), SmallArray::Numbers(vec![1, 4], frame.to_vec().into()))],
            ..Annotations::new(1)
        };
        done += 1;
        let schema = of_chunks.clone();
        Ok(Some(Piece::new(bitmap, Some(1), |bytes| {
            Ok(Chunk::new(schema, Data::all_of(bytes), annotations))
        })))
    };
    let explain = move |error: Error| match older {
        true if error.is_about_one_file() => {
            Error::unsupported("this is the older DGR layout, with a bitmap for each character")
                .at(error.place())
                .with_hint("use the DGRL release of the database")
        }
        _ => error,
    };
    let cutter = Box::new(move |reader: &mut Reader| next_line(reader).map_err(explain));
    Ok(Scan { header, ..Scan::new(schema, Some(lines), cutter) })
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let integers = |numbers: &[i32]| bytemuck::cast_slice::<i32, u8>(numbers).to_vec();
    let header = [&integers(&[40])[..], b"DGRL\0\0\0\0abc\0GB", &[0; 18], &[2, 0, 8, 0]].concat();
    let mut file = [header, integers(&[60, 80, 3])].concat();
    for line in 0..3 {
        file.extend([integers(&[1]), b"\xb6\xf3".to_vec(), integers(&[10, 4, 2, 3])].concat());
        file.extend(6 * line + 1..=6 * line + 6);
    }
    let lines = Sample::counting::<u8>("dgrl", &[3, 2, 3]).labelled(&["扼"]);
    vec![Sample { file: Some(file), varies: true, ..lines }]
}
