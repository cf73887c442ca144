//! The parts of a line.

use crate::format::kit::fields::digits::number_after_space;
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
    number_after_space(&pairs[..colon]).map(|(index, digits)| (index, colon - digits)).or_else(
        || {
            let start = pairs[..colon].iter().rposition(is_gap).map_or(0, |gap| gap + 1);
            Some((whole_number(&pairs[start..colon])?, start))
        },
    )
}
