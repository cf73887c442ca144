//! Strings that are the rows of a matrix in Fortran order, so that their letters lie apart.

use crate::base::error::{Error, Result};
use crate::base::memory::require_room;

/// The strings of a matrix of `rows` rows. Its letters are code points or UTF-16 units. Where there
/// are several rows, the spaces that pad them to one length are removed.
pub fn rows_as_strings(letters: &[u32], rows: usize) -> Result<Vec<String>> {
    if letters.is_empty() {
        return Ok(vec![String::new()]);
    }
    require_room(rows.saturating_mul(80).saturating_add(8 * letters.len()))?;
    let string = |row: usize| {
        let mut units = Vec::new();
        for &letter in letters.iter().skip(row).step_by(rows) {
            match u16::try_from(letter) {
                Ok(unit) => units.push(unit),
                Err(_) => units.extend(&*char::from_u32(letter)?.encode_utf16(&mut [0; 2])),
            }
        }
        let text = String::from_utf16(&units).ok()?;
        Some(if rows > 1 { text.trim_end_matches([' ', '\0']).to_owned() } else { text })
    };
    let strings: Option<_> = (0..rows).map(string).collect();
    strings.ok_or_else(|| Error::unsupported("its text is not Unicode"))
}
