//! Takes the labels out of lines.
//!
//! The line ends are listed first, so that the work on one line need not wait for the line before.

use super::places::{list_in_blocks, matches};
use super::simd::{Job, Simd};
use crate::labels::{LabelledLine, REACH, after_line_end};
use crate::{LabelSide, Unlabeller};

/// A window on this that starts at the right byte marks the first or the last bytes of a reach.
static MARKS: [[u8; REACH]; 3] = [[0; _], [0xFF; _], [0; _]];

pub(super) struct Blank<'a> {
    pub unlabeller: &'a mut Unlabeller,
    pub text: &'a [u8],
}

impl Job for Blank<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Simd>(self) {
        let Unlabeller { separator, side, padded, lines, taken, breaks } = self.unlabeller;
        let separator = V::splat8(*separator);
        let mut start = 0;
        for &end in list_in_blocks::<V, 2>(&padded[REACH..], *b"\r\n", breaks) {
            // The LF of a CRLF.
            if end < start {
                continue;
            }
            let first = if *side == LabelSide::First { REACH + start } else { end };
            let reach = padded[first..].first_chunk_mut().expect("the copy is padded");
            let Some(label_length) = blank_label(reach, separator, *side, end - start) else {
                break;
            };
            lines.push(LabelledLine::new(start..end, *side, label_length));
            start = after_line_end(self.text, end);
        }
        *taken = start;
    }
}

/// Blanks the label at that side of `reach` and its separator, and gives the label's length.
#[inline(always)]
fn blank_label<V: Simd>(
    reach: &mut [u8; REACH],
    separator: V,
    side: LabelSide,
    line_length: usize,
) -> Option<usize> {
    let separators = matches(reach, separator);
    let length = match side {
        LabelSide::First => separators.trailing_zeros(),
        LabelSide::Last => separators.leading_zeros(),
    } as usize;
    if length >= line_length.min(REACH) {
        return None;
    }
    let marks = match side {
        LabelSide::First => &MARKS.as_flattened()[2 * REACH - length - 1..],
        LabelSide::Last => &MARKS.as_flattened()[length + 1..],
    };
    for at in (0..REACH / V::BYTES).map(|part| part * V::BYTES) {
        let bytes = V::from_bytes(&reach[at..]);
        V::from_bytes(&marks[at..]).select(V::splat8(b' '), bytes).write_bytes(&mut reach[at..]);
    }
    Some(length)
}
