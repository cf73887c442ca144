//! Rewriting lines without their comments, so that the vector parser takes them.

use featio_numbers::list_places;
use memchr::memchr2;

use super::fields::{is_blank, is_comment};

/// Whether the `#` at this offset begins a comment, where the text before it is numbers.
#[inline(always)]
fn begins_comment(text: &[u8], at: usize, separator: Option<u8>) -> bool {
    let is_plain = text.get(at + 1) == Some(&b' ');
    let before = &text[..at];
    let padding = before.iter().rev().take_while(|&&b| is_blank(b) && Some(b) != separator).count();
    let stands_apart = match before[..at - padding] {
        // At the start of a field it may be text, which only the token-by-token way can tell.
        [.., last] if Some(last) == separator => {
            is_plain && before[..at - padding - 1].last().is_some_and(u8::is_ascii_digit)
        }
        [] | [.., b'\r' | b'\n'] => true,
        _ => padding > 0,
    };
    stands_apart && (is_plain || is_comment(&text[at..]))
}

/// Fields without the comment after them. Text in quotes is left as it is.
pub fn before_comment(fields: &[u8], separator: Option<u8>) -> &[u8] {
    match memchr2(b'#', b'"', fields) {
        Some(at) if fields[at] == b'#' && begins_comment(fields, at, separator) => &fields[..at],
        _ => fields,
    }
}

/// The buffers in which lines are rewritten.
#[derive(Default)]
pub struct Uncommenter {
    /// The offsets of every `#`, CR and LF.
    places: Vec<usize>,
    copy: Vec<u8>,
}

impl Uncommenter {
    /// Whole lines without their comments. They have as many line ends as the text.
    pub fn without_comments(&mut self, text: &[u8], separator: Option<u8>) -> &[u8] {
        list_places(text, *b"#\r\n", &mut self.places);
        let copy = &mut self.copy;
        copy.clear();
        let mut copied = 0;
        let mut places = self.places.iter().copied();
        let is_mark = |&at: &usize| text[at] == b'#' && begins_comment(text, at, separator);
        while let Some(mark) = places.find(is_mark) {
            match &text[copied..mark] {
                // Without a blank between them, a CR and the next line's LF would be one line end.
                before @ [.., b'\r'] => {
                    copy.extend_from_slice(before);
                    copy.push(b' ');
                }
                [.., b'0'..=b'9', b' '] => copy.extend_from_slice(&text[copied..mark - 1]),
                before => copy.extend_from_slice(before),
            }
            copied = places.find(|&at| text[at] != b'#').unwrap_or(text.len());
        }
        copy.extend_from_slice(&text[copied..]);
        copy
    }
}
