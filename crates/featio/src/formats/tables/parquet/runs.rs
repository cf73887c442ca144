//! Small numbers in runs, as levels and the keys to a dictionary are stored.
//!
//! A run starts with a varint: twice the count of one repeated number, or twice the number of groups
//! of eight packed numbers, plus one.

use super::pages::varint;

/// The value at `index` among values of `bits` bits each, which are at most 32. Those past the end
/// are 0.
#[inline]
pub fn unpacked(bytes: &[u8], index: u64, bits: u8) -> u64 {
    let start = index * u64::from(bits);
    let own = bytes.get((start / 8) as usize..).unwrap_or_default();
    let word = match own.first_chunk() {
        Some(&eight) => u64::from_le_bytes(eight),
        None => own.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    word >> (start % 8) & ((1 << bits) - 1)
}

/// Hands the first `count` numbers to `user`, as a number and how often it is repeated. The result
/// is `None` if the bytes end too soon, or if `user` gives that.
#[inline]
pub fn for_each_run(
    mut bytes: &[u8],
    bits: u8,
    mut count: usize,
    mut user: impl FnMut(usize, usize) -> Option<()>,
) -> Option<()> {
    while count > 0 {
        let start = usize::try_from(varint(&mut bytes).ok()?)
            .ok()
            .filter(|&start| start > 1 && bits <= 32)?;
        let (len, is_packed) = (start / 2, start % 2 == 1);
        let own = if is_packed { len.saturating_mul(8) } else { len }.min(count);
        if is_packed {
            let used = own.checked_mul(bits.into())?.div_ceil(8);
            bytes.get(..used)?;
            (0..own as u64).try_for_each(|index| user(unpacked(bytes, index, bits) as usize, 1))?;
            bytes = &bytes[used..];
        } else {
            let number = bytes.split_off(..usize::from(bits).div_ceil(8))?;
            user(unpacked(number, 0, 32) as usize, own)?;
        }
        count -= own;
    }
    Some(())
}
