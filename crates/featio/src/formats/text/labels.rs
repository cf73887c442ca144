//! The labels met so far, found by their bytes in the file.
//!
//! Unquoting a label, checking it and looking it up as text takes longer than reading 16 numbers,
//! so it is done once for each spelling.

use std::ops::Range;
use std::sync::Arc;

use crate::records::Classes;

/// A piece with a new label copies the known ones, so there must not be many.
const MOST_KNOWN: usize = 4096;

/// What programs write for a missing label, in a column whose other labels are numbers.
pub const MISSING_AMONG_NUMBERS: &[&str] =
    &["", "NaN", "nan", "NAN", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None"];
/// The same among words, where `NA` may be Namibia. It takes a header, too: in a list of word
/// vectors even `NaN` is a word.
pub const MISSING_AMONG_WORDS: &[&str] = &["", "NaN", "#N/A", "<NA>"];

#[derive(Clone, Debug, Default)]
pub struct KnownLabels {
    pub classes: Classes,
    keys: Arc<foldhash::HashMap<Spelling, u32>>,
}

/// Up to 15 bytes and then their count, which compare without a call or a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spelling(u64, u64);

impl Spelling {
    /// `None` for a longer label, and near the end of the text.
    #[inline(always)]
    pub fn of(text: &[u8], label: &Range<usize>) -> Option<Self> {
        let length = Some(label.len()).filter(|&length| length < 16)?;
        let bytes = u128::from_le_bytes(*text[label.start..].first_chunk()?);
        let packed = bytes & ((1 << (8 * length)) - 1) | (length as u128) << 120;
        Some(Self(packed as u64, (packed >> 64) as u64))
    }
}

impl KnownLabels {
    #[inline(always)]
    pub fn key(&self, spelling: Spelling) -> Option<u32> {
        self.keys.get(&spelling).copied()
    }

    pub fn remember(&mut self, spelling: Spelling, key: u32) {
        if self.keys.len() < MOST_KNOWN {
            Arc::make_mut(&mut self.keys).insert(spelling, key);
        }
    }

    /// Takes over the labels of a piece that has met more.
    pub fn learn_from(&mut self, piece: &Self) {
        let size = |known: &Self| (known.classes.len(), known.keys.len());
        if size(piece) > size(self) && piece.classes.len() <= MOST_KNOWN {
            *self = piece.clone();
        }
    }
}
