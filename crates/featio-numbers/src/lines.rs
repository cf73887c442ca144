//! Lines of tokens in plain Rust. This defines what the vector kernels must give.

use crate::number::Element;
use crate::token::{self, Magnitude};
use crate::{Layout, Progress};

/// A longer token makes its line unclean.
pub const LONGEST_TOKEN: usize = 1024;

pub(crate) fn parse<T: Element>(text: &[u8], layout: &Layout, out: &mut Vec<T>) -> Progress {
    let mut done = Progress::default();
    while done.bytes < text.len() {
        let kept = out.len();
        let Some(end) = line(text, done.bytes, layout, out) else {
            out.truncate(kept);
            break;
        };
        done.lines += usize::from(end < text.len());
        done.bytes = match text[end..] {
            [] => end,
            [b'\r', b'\n', ..] => end + 2,
            _ => end + 1,
        };
    }
    done
}

/// Appends the values of the line at `at` and gives where it ends, if it is clean.
fn line<T: Element>(
    text: &[u8],
    mut at: usize,
    layout: &Layout,
    out: &mut Vec<T>,
) -> Option<usize> {
    let mut count = 0;
    let mut after_token = false;
    loop {
        match text.get(at).copied() {
            None | Some(b'\n' | b'\r') => break,
            byte if byte == layout.separator => {
                if !after_token {
                    return None;
                }
                after_token = false;
                at += 1;
            }
            Some(b' ' | b'\t' | 0x0B | 0x0C) => at += 1,
            Some(_) => {
                if after_token && layout.separator.is_some() {
                    return None;
                }
                let rest = &text[at..];
                let (value, length) = common_value(rest, layout).or_else(|| {
                    let token = token_at(rest, layout);
                    Some((clean_value(token, layout)?, token.len()))
                })?;
                out.push(value);
                count += 1;
                after_token = true;
                at += length;
            }
        }
    }
    let closed = layout.separator.is_none() || layout.closing != after_token;
    (count == 0 || closed && layout.width.is_none_or(|width| width == count)).then_some(at)
}

#[inline(always)]
fn is_delimiter(byte: u8, layout: &Layout) -> bool {
    matches!(byte, b'\t'..=b'\r' | b' ') || Some(byte) == layout.separator
}

/// The value and length of the token that `text` starts with, if it is a clean, ordinary decimal.
#[inline(always)]
fn common_value<T: Element>(text: &[u8], layout: &Layout) -> Option<(T, usize)> {
    // A separator that could be part of a number has to be searched for.
    if !matches!(layout.separator, None | Some(b'\t' | b',' | b';' | b'|'))
        || layout.separator == Some(layout.point)
    {
        return None;
    }
    let (negative, decimal, length) = token::split_prefix(text, layout.point)?;
    if length > LONGEST_TOKEN || text.get(length).is_some_and(|&byte| !is_delimiter(byte, layout)) {
        return None;
    }
    match T::convert(negative, Magnitude::Decimal(decimal)) {
        Ok((value, None)) => Some((value, length)),
        _ => None,
    }
}

/// The token that `text` starts with, cut off soon after it is known to be too long.
#[inline]
pub(crate) fn token_at<'a>(text: &'a [u8], layout: &Layout) -> &'a [u8] {
    let text = &text[..text.len().min(LONGEST_TOKEN + 1)];
    let ends = |&byte: &u8| is_delimiter(byte, layout);
    &text[..text.iter().position(ends).unwrap_or(text.len())]
}

#[inline]
pub(crate) fn clean_value<T: Element>(token: &[u8], layout: &Layout) -> Option<T> {
    match T::parse_token(token, layout.point) {
        Ok((value, None)) if token.len() <= LONGEST_TOKEN => Some(value),
        _ => None,
    }
}
