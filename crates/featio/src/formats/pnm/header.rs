//! The line or lines above a picture's values.

use serde_json::json;

use crate::base::values::Dtype;
use crate::format::kit::fields::text::whole_number;
use crate::records::{Meta, meta, product};

#[derive(Clone, Copy)]
pub enum Pixels {
    /// With the largest value.
    Binary(u16),
    Decimal(u16),
    /// With the scale, whose sign is the byte order.
    Floats(f64),
}

impl Pixels {
    /// The value of a decimal token, if the picture may hold it.
    pub fn level(self, token: &[u8]) -> Option<u16> {
        let Self::Decimal(largest) = self else { return None };
        u16::try_from(whole_number(token)?).ok().filter(|&level| level <= largest)
    }
}

pub struct Picture {
    /// (height, width) or (height, width, 3).
    pub shape: Vec<usize>,
    pub pixels: Pixels,
    /// The offset of the first value.
    pub start: usize,
    /// Whether the sizes share a line and the last number ends one, as in no table.
    pub has_usual_lines: bool,
}

/// The next token from `at` on, which then points to the white space or comment after it.
fn token<'a>(head: &'a [u8], at: &mut usize) -> Option<&'a [u8]> {
    let ends_token = |byte: &u8| byte.is_ascii_whitespace() || *byte == b'#';
    while ends_token(head.get(*at)?) {
        *at += if head[*at] == b'#' { memchr::memchr2(b'\n', b'\r', &head[*at..])? } else { 1 };
    }
    let start = *at;
    *at += head[start..].iter().position(ends_token)?;
    Some(&head[start..*at])
}

impl Picture {
    pub fn parse(head: &[u8]) -> Option<Self> {
        let [b'P', kind, ..] = *head else { return None };
        let mut at = 0;
        token(head, &mut at).filter(|magic| magic.len() == 2)?;
        let width = whole_number(token(head, &mut at)?).filter(|&width| width > 0)?;
        let sizes_share_line = head[at] == b' ';
        let height = whole_number(token(head, &mut at)?).filter(|&height| height > 0)?;
        let last = token(head, &mut at)?;
        let largest = || u16::try_from(whole_number(last)?).ok().filter(|&largest| largest > 0);
        let scale = || str::from_utf8(last).ok()?.parse::<f64>().ok().filter(|s| s.is_normal());
        let pixels = match kind {
            b'2' | b'3' => Pixels::Decimal(largest()?),
            b'5' | b'6' => Pixels::Binary(largest()?),
            b'f' | b'F' => Pixels::Floats(scale()?),
            _ => return None,
        };
        if head[at] == b'#' {
            at += memchr::memchr2(b'\n', b'\r', &head[at..])?;
        }
        let mut shape = vec![height, width];
        shape.extend(b"36F".contains(&kind).then_some(3));
        let has_usual_lines = sizes_share_line && matches!(head[at], b'\n' | b'\r');
        Some(Self { shape, pixels, start: at + 1, has_usual_lines })
    }

    pub fn dtype(&self) -> Dtype {
        match self.pixels {
            Pixels::Floats(_) => Dtype::F32,
            Pixels::Binary(..256) | Pixels::Decimal(..256) => Dtype::U8,
            _ => Dtype::U16,
        }
    }

    /// The offset after the last value, if the values are binary.
    pub fn end(&self) -> u64 {
        product(&self.shape).saturating_mul(self.dtype().size()).saturating_add(self.start) as u64
    }

    pub fn fields(&self) -> Meta {
        meta(match self.pixels {
            Pixels::Binary(largest) | Pixels::Decimal(largest) => json!({ "maxval": largest }),
            Pixels::Floats(scale) => json!({ "scale": scale.abs() }),
        })
    }
}
