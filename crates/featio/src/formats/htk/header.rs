//! The twelve bytes at the top, and the kind of parameters that they name.

use serde_json::json;

use crate::base::values::Dtype;
use crate::format::le;
use crate::records::{Header, Meta, meta};

pub const HEADER: u64 = 12;
/// The scales and offsets of a compressed file take as many bytes as this many frames.
const TABLE_FRAMES: u32 = 4;

const BASES: [&str; 12] = [
    "WAVEFORM",
    "LPC",
    "LPREFC",
    "LPCEPSTRA",
    "LPDELCEP",
    "IREFC",
    "MFCC",
    "FBANK",
    "MELSPEC",
    "USER",
    "DISCRETE",
    "PLP",
];
/// The flags that say what the values are, in the order in which HTK spells them.
const QUALIFIERS: [(u16, &str); 7] = [
    (0x40, "_E"),
    (0x100, "_D"),
    (0x80, "_N"),
    (0x200, "_A"),
    (0x8000, "_T"),
    (0x800, "_Z"),
    (0x2000, "_0"),
];

#[derive(Clone, Copy, PartialEq)]
pub struct Kind(u16);

impl Kind {
    pub const USER: Self = Self(9);
    pub const COMPRESSED: u16 = 0x400;
    pub const CHECKSUM: u16 = 0x1000;
    pub const CODEBOOK: u16 = 0x4000;

    fn new(code: u16) -> Option<Self> {
        (usize::from(code & 63) < BASES.len()).then_some(Self(code))
    }

    fn base(self) -> &'static str {
        BASES[usize::from(self.0 & 63)]
    }

    pub fn has(self, flag: u16) -> bool {
        self.0 & flag != 0
    }

    /// Without the flags that only say how the values are stored.
    fn plain(self) -> Self {
        Self(self.0 & !(Self::COMPRESSED | Self::CHECKSUM))
    }

    pub fn stored(self) -> Dtype {
        let is_short = matches!(self.base(), "WAVEFORM" | "IREFC" | "DISCRETE");
        if is_short || self.has(Self::COMPRESSED) { Dtype::I16 } else { Dtype::F32 }
    }

    pub fn delivered(self) -> Dtype {
        if self.has(Self::COMPRESSED) { Dtype::F32 } else { self.stored() }
    }

    pub fn name(self) -> String {
        let qualifiers = QUALIFIERS.into_iter().filter(|&(flag, _)| self.has(flag));
        std::iter::once(self.base()).chain(qualifiers.map(|(_, name)| name)).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Fields {
    /// Without those that the scales and offsets count as.
    pub frames: u32,
    pub period: i32,
    pub frame_bytes: u16,
    pub kind: Kind,
    pub is_big_endian: bool,
}

impl Fields {
    fn parse(head: &[u8], is_big_endian: bool) -> Option<Self> {
        let mut bytes: [u8; HEADER as usize] = *head.first_chunk()?;
        if is_big_endian {
            [0..4, 4..8, 8..10, 10..12].into_iter().for_each(|field| bytes[field].reverse());
        }
        let kind = Kind::new(le(&bytes, 10))?;
        let not_frames = if kind.has(Kind::COMPRESSED) { TABLE_FRAMES } else { 0 };
        let fields = Self {
            frames: u32::try_from(le::<i32>(&bytes, 0)).ok()?.checked_sub(not_frames)?,
            period: le(&bytes, 4),
            frame_bytes: le(&bytes, 8),
            kind,
            is_big_endian,
        };
        let has_values = fields.width() > 0
            && (usize::from(fields.frame_bytes).is_multiple_of(kind.stored().size())
                || kind.has(Kind::CODEBOOK));
        (fields.period > 0 && has_values).then_some(fields)
    }

    /// The header in the byte order that accounts for the file's size, or else in the likelier one.
    pub fn best(head: &[u8], size: Option<u64>) -> Option<Self> {
        let orders = [true, false].map(|is_big_endian| Self::parse(head, is_big_endian));
        let doubt = |own: &Self| (Some(own.size()) != size, !own.has_usual_period());
        orders.into_iter().flatten().min_by_key(doubt)
    }

    /// Whether the period is whole tenths of a millisecond, up to a tenth of a second.
    pub fn has_usual_period(self) -> bool {
        self.period % 1000 == 0 && self.period <= 1_000_000
    }

    /// The values in a frame.
    pub fn width(self) -> usize {
        usize::from(self.frame_bytes) / self.kind.stored().size()
    }

    /// The bytes of the scales and offsets.
    pub fn table_bytes(self) -> u64 {
        let frames = if self.kind.has(Kind::COMPRESSED) { TABLE_FRAMES } else { 0 };
        u64::from(frames) * u64::from(self.frame_bytes)
    }

    fn body_bytes(self) -> u64 {
        self.table_bytes() + u64::from(self.frames) * u64::from(self.frame_bytes)
    }

    /// How many of the bytes after the header are floats.
    pub fn float_bytes(self) -> u64 {
        if self.kind.stored() == Dtype::F32 { self.body_bytes() } else { self.table_bytes() }
    }

    /// The size of the whole file.
    pub fn size(self) -> u64 {
        HEADER + self.body_bytes() + if self.kind.has(Kind::CHECKSUM) { 2 } else { 0 }
    }

    /// The header in HTK's own byte order.
    pub fn to_bytes(self) -> Vec<u8> {
        let stated = self.frames + (self.table_bytes() / u64::from(self.frame_bytes)) as u32;
        let longs = [stated.to_be_bytes(), self.period.to_be_bytes()];
        let shorts = [self.frame_bytes.to_be_bytes(), self.kind.0.to_be_bytes()];
        [longs.as_flattened(), shorts.as_flattened()].concat()
    }

    pub fn header(self) -> Header {
        Header::binary(&self.to_bytes(), describe)
    }
}

fn describe(raw: &[u8]) -> Meta {
    let describe = |fields: Fields| {
        meta(json!({
            "kind": fields.kind.name(),
            "kind_code": fields.kind.plain().0,
            "frame_period": fields.period,
            "dimensionality": fields.width(),
            "compressed": fields.kind.has(Kind::COMPRESSED),
            "checksum": fields.kind.has(Kind::CHECKSUM),
        }))
    };
    Fields::parse(raw, true).map(describe).unwrap_or_default()
}

/// The kind and the frame period among a source's fields, if its frames had `width` values.
pub fn kind_and_period(fields: &Meta, width: usize) -> Option<(Kind, i32)> {
    let number = |name: &str| fields.get(name)?.as_u64();
    let kind = Kind::new(number("kind_code")?.try_into().ok()?)?.plain();
    let period = number("frame_period")?.try_into().ok()?;
    // The flags say which values a frame has, so they do not hold for frames that were cut anew.
    Some((if number("dimensionality")? == width as u64 { kind } else { Kind::USER }, period))
}
