//! Codes such as `2019D2`, `3F` and `12E3`, which are numbers to Fortran or Java although no
//! program prints a number so.

use featio_numbers::with_wide_vectors;

use super::tokens::{is_digits, is_number};

/// `1f` is usual enough in programs, so it counts only in a table whose columns have names.
pub fn is_code(token: &[u8], is_named: bool) -> bool {
    let digits = token.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_odd = match &token[digits..] {
        [b'D' | b'F'] => true,
        [b'd' | b'f'] => is_named,
        [b'D' | b'd', rest @ ..] => is_digits(rest),
        [b'E', rest @ ..] => is_digits(rest) && digits > 1,
        _ => false,
    };
    is_odd && is_number(token, b'.')
}

fn is_d_or_f(byte: u8) -> bool {
    byte & 0xdd == b'D'
}

/// Whether text that holds only numbers may have a code among them. This looks at every byte that
/// the vector parser takes, so two tests without branches rule out most blocks first.
pub fn may_have_code(text: &[u8], point: u8) -> bool {
    with_wide_vectors(
        #[inline(always)]
        || look_for_code(text, point),
    )
}

#[inline(always)]
fn look_for_code(text: &[u8], point: u8) -> bool {
    const BLOCK: usize = 2048;
    // The bits 0x61 are all set in `e`, which the sum wraps to 0, and bit 0x40 only in letters.
    let rank = |&byte: &u8| (byte & 0x61).wrapping_add(0x9f);
    let has_letter = |block: &[u8]| block.iter().map(rank).fold(0, u8::max) >= 0xdf;
    let has_pair = |block: &[u8]| {
        block.iter().zip(&block[1..]).fold(false, |found, (&byte, &next)| {
            found | is_d_or_f(next) | ((byte == b'E') & next.is_ascii_digit())
        })
    };
    let follows_whole_number = |at: usize| {
        let digits = || text[..at].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        (is_d_or_f(text[at]) || text[at] == b'E')
            && digits() > 0
            && !text[..at - digits()].ends_with(&[point])
    };
    // A loop, unlike a closure, is sure to be compiled with the wide vectors.
    for start in (0..text.len()).step_by(BLOCK) {
        let end = text.len().min(start + BLOCK + 1);
        let block = &text[start..end];
        if has_letter(block) && has_pair(block) && (start..end).any(follows_whole_number) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_noticed_at_any_offset() {
        for offset in [0, 1, 2044, 2045, 2046, 2047, 2048, 2049] {
            let at_offset = |token: &str| " ".repeat(offset) + token;
            for code in ["3F", "3f", "1d2", "2019D2", "12E3"] {
                assert!(may_have_code(at_offset(code).as_bytes(), b'.'), "{code} at {offset}");
            }
            for number in ["12e3", "12E+3", "1.5f", "1.0D+05", "1.0E10", "-inf"] {
                assert!(!may_have_code(at_offset(number).as_bytes(), b'.'), "{number}");
            }
        }
    }
}
