//! The indexes of sparse text, which have up to seven digits as a rule.
//!
//! Their length changes from one to the next, so they are read eight bytes at once, without a
//! branch that depends on it. Each function also gives the number of digits.

const ONES: u64 = 0x0101_0101_0101_0101;

/// Each byte less `0`, and the highest bit of each byte that is no digit.
#[inline]
fn levels(bytes: &[u8; 8]) -> (u64, u64) {
    let levels = u64::from_le_bytes(*bytes) ^ (ONES * u64::from(b'0'));
    (levels, (((levels & (ONES * 0x7f)) + ONES * 0x76) | levels) & (ONES * 0x80))
}

/// The number of eight digits, the first in the lowest byte. Neighbours are joined to numbers of
/// two digits, then four, then eight.
#[inline]
fn joined(ones: u64) -> usize {
    let twos = (ones * 10 + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100) + (twos >> 16)) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000) + (fours >> 32)) as u32 as usize
}

/// The short number that ends `text` and follows a space.
#[inline]
pub fn number_after_space(text: &[u8]) -> Option<(usize, usize)> {
    let last: &[u8; 8] = text.last_chunk()?;
    let (levels, not_digits) = levels(last);
    let digits = not_digits.leading_zeros() as usize / 8;
    let is_short = (1..8).contains(&digits) && last[7 - digits] == b' ';
    is_short.then(|| (joined(levels & (u64::MAX << (64 - 8 * digits))), digits))
}

/// The short number that starts `text`, if that has eight bytes or more.
#[inline]
pub fn leading_number(text: &[u8]) -> Option<(usize, usize)> {
    let (levels, not_digits) = levels(text.first_chunk()?);
    let digits = not_digits.trailing_zeros() as usize / 8;
    (1..8).contains(&digits).then(|| (joined(levels << (64 - 8 * digits)), digits))
}
