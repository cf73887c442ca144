//! Rewriting lines without their comments, so that the vector parser takes them.

use memchr::{memchr, memchr2};

use super::fields::{is_blank, is_comment};

/// Whether the `#` at this offset begins a comment, where the text before it is numbers.
#[inline(always)]
fn begins_comment(text: &[u8], at: usize, separator: Option<u8>) -> bool {
    let ends_token =
        |&byte: &u8| is_blank(byte) || Some(byte) == separator || b"\r\n".contains(&byte);
    let is_plain = text.get(at + 1) == Some(&b' ');
    text[..at].last().is_none_or(ends_token) && (is_plain || is_comment(&text[at..]))
}

/// Fields without the comment after them. Text in quotes is left as it is.
pub fn before_comment(fields: &[u8], separator: Option<u8>) -> &[u8] {
    match memchr2(b'#', b'"', fields) {
        Some(at) if fields[at] == b'#' && begins_comment(fields, at, separator) => &fields[..at],
        _ => fields,
    }
}

/// Copies whole lines without their comments. The copy has as many line ends as the text.
pub fn copy_without_comments(text: &[u8], separator: Option<u8>, copy: &mut Vec<u8>) {
    let mut copied = 0;
    let mut searched = 0;
    while let Some(distance) = memchr(b'#', &text[searched..]) {
        let mark = searched + distance;
        searched = mark + 1;
        if !begins_comment(text, mark, separator) {
            continue;
        }
        match &text[copied..mark] {
            // Without a blank between them, a CR and the next line's LF would be one line end.
            before @ [.., b'\r'] => {
                copy.extend_from_slice(before);
                copy.push(b' ');
            }
            [before @ .., b'0'..=b'9', b' '] => {
                copy.extend_from_slice(&text[copied..][..=before.len()])
            }
            before => copy.extend_from_slice(before),
        }
        copied = memchr2(b'\n', b'\r', &text[mark..]).map_or(text.len(), |len| mark + len);
        searched = copied;
    }
    copy.extend_from_slice(&text[copied..]);
}
