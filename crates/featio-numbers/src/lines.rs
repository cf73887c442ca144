//! Lines of tokens in plain Rust. This defines what the vector kernels must give.

use crate::{Layout, Number, Progress};

/// A longer token makes its line unclean.
const LONGEST_TOKEN: usize = 1024;

pub(crate) fn parse<T: Number>(text: &[u8], layout: &Layout, out: &mut Vec<T>) -> Progress {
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
fn line<T: Number>(text: &[u8], mut at: usize, layout: &Layout, out: &mut Vec<T>) -> Option<usize> {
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
                let token = token_at(&text[at..], layout);
                out.push(clean_value(token, layout)?);
                count += 1;
                after_token = true;
                at += token.len();
            }
        }
    }
    let closed = layout.separator.is_none() || layout.closing != after_token;
    (count == 0 || closed && layout.width.is_none_or(|width| width == count)).then_some(at)
}

/// The token that `text` starts with, cut off soon after it is known to be too long.
#[inline]
pub(crate) fn token_at<'a>(text: &'a [u8], layout: &Layout) -> &'a [u8] {
    let text = &text[..text.len().min(LONGEST_TOKEN + 1)];
    let separator = layout.separator.unwrap_or(b' ');
    let ends = |&byte: &u8| matches!(byte, b'\t'..=b'\r' | b' ') || byte == separator;
    &text[..text.iter().position(ends).unwrap_or(text.len())]
}

#[inline]
pub(crate) fn clean_value<T: Number>(token: &[u8], layout: &Layout) -> Option<T> {
    match T::parse_token(token, layout.point) {
        Ok((value, None)) if token.len() <= LONGEST_TOKEN => Some(value),
        _ => None,
    }
}
