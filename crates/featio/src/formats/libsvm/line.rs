//! The parts of a line.

use crate::format::kit::fields::text::{is_gap, split_token, tokens, whole_number};

pub fn is_record(line: &[u8]) -> bool {
    line.iter().find(|byte| !is_gap(byte)).is_some_and(|&byte| byte != b'#')
}

/// The numbers of records and of columns, if a first line states them and the number of labels, as
/// those of the Extreme Classification Repository do.
pub fn counts(line: &[u8]) -> Option<(usize, usize)> {
    let mut numbers = tokens(line).map(whole_number);
    match std::array::from_fn(|_| numbers.next()) {
        [Some(Some(records)), Some(Some(width @ 1..)), Some(Some(_)), None] => {
            Some((records, width))
        }
        _ => None,
    }
}

pub struct Record<'a> {
    /// Empty if the line starts with a pair.
    pub target: &'a [u8],
    /// What follows `qid:`, or nothing.
    pub query: &'a [u8],
    /// What follows the target and the query, up to any comment.
    pub pairs: &'a [u8],
}

impl<'a> Record<'a> {
    pub fn of(line: &'a [u8]) -> Self {
        let data = &line[..memchr::memchr(b'#', line).unwrap_or(line.len())];
        let (target, rest) = match split_token(data) {
            (first, _) if first.contains(&b':') => (&data[..0], data),
            parts => parts,
        };
        let (next, after) = split_token(rest);
        let query = next.strip_prefix(b"qid:").unwrap_or_default();
        Self { target, query, pairs: if query.is_empty() { rest } else { after } }
    }

    /// The query as a number. A record without one belongs to query 0, as in SVMlight.
    pub fn query_number(&self) -> Option<i64> {
        if self.query.is_empty() { Some(0) } else { str::from_utf8(self.query).ok()?.parse().ok() }
    }
}

/// The index and the value's text.
pub fn pair(token: &[u8]) -> Option<(usize, &[u8])> {
    let colon = token.iter().position(|&byte| byte == b':')?;
    Some((whole_number(&token[..colon])?, &token[colon + 1..]))
}

/// Shows `visit` the offset of each colon. They lie too close together for a search to pay.
#[inline]
pub fn for_each_colon(text: &[u8], mut visit: impl FnMut(usize)) {
    let (blocks, rest) = text.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    for (index, block) in blocks.iter().chain([&last]).enumerate() {
        let flags = block.map(|byte| u8::from(byte == b':'));
        // The product gathers the lowest bits of eight bytes in the highest byte.
        let packed =
            |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let mut colons =
            flags.as_chunks().0.iter().rfold(0, |bits, eight| (bits << 8) | packed(eight));
        while colons != 0 {
            visit(64 * index + colons.trailing_zeros() as usize);
            colons &= colons - 1;
        }
    }
}

/// The index that ends at `colon`, and where it starts. `None` unless it starts a token.
#[inline]
pub fn index_before(pairs: &[u8], colon: usize) -> Option<(usize, usize)> {
    short_index(&pairs[..colon]).map(|(index, digits)| (index, colon - digits)).or_else(|| {
        let start = pairs[..colon].iter().rposition(is_gap).map_or(0, |gap| gap + 1);
        Some((whole_number(&pairs[start..colon])?, start))
    })
}

/// The number of up to seven digits that ends `text` and follows a space, and how many it has.
/// Their count changes from pair to pair, so this reads them without a branch that depends on it.
#[inline]
fn short_index(text: &[u8]) -> Option<(usize, usize)> {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let last: &[u8; 8] = text.last_chunk()?;
    let levels = u64::from_le_bytes(*last) ^ (ONES * u64::from(b'0'));
    let not_digits = (((levels & (ONES * 0x7f)) + ONES * 0x76) | levels) & (ONES * 0x80);
    let digits = not_digits.leading_zeros() as usize / 8;
    if !(1..8).contains(&digits) || last[7 - digits] != b' ' {
        return None;
    }
    // Neighbours are joined to numbers of two digits, then four, then eight.
    let ones = levels & (u64::MAX << (64 - 8 * digits));
    let twos = (ones * 10 + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100) + (twos >> 16)) & 0x0000_ffff_0000_ffff;
    Some(((fours.wrapping_mul(10_000) + (fours >> 32)) as u32 as usize, digits))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn indexes_are_those_that_the_standard_library_parses(
            text in "([ \t]?[0-9]{0,10}:?[-./0-9:é]{0,4} ?){0,30}"
        ) {
            let mut colons = Vec::new();
            for_each_colon(text.as_bytes(), |colon| colons.push(colon));
            prop_assert_eq!(&colons, &Vec::from_iter(text.match_indices(':').map(|(at, _)| at)));
            for colon in colons {
                let start = text[..colon].rfind([' ', '\t']).map_or(0, |gap| gap + 1);
                let expected = text[start..colon].parse().ok().map(|index| (index, start));
                prop_assert_eq!(index_before(text.as_bytes(), colon), expected);
            }
        }
    }
}
