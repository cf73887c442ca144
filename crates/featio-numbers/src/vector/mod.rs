//! The vector kernels for x86-64. They give exactly what `lines` and `print` give.
//!
//! Each handles the common numbers, a number to a 64-bit lane, and proves its result or leaves
//! that number to the scalar code.

mod avx2;
mod avx512;
mod convert;
mod digits;
mod masks;
mod powers;
mod read;
mod scan;
mod shape;
mod simd;
mod slots;
mod spell;
mod templates;
mod values;
mod write;

use crate::isa::{Isa, Level};
use crate::number::{Element, Kind};
use crate::{Layout, Progress, Rows, lines, print};

pub(crate) fn parse_lines<T: Element>(
    isa: Isa,
    text: &[u8],
    layout: &Layout,
    out: &mut Vec<T>,
) -> Progress {
    let usual =
        matches!(layout.point, b'.' | b',') && !matches!(layout.separator, Some(b'\n' | b'\r'));
    match isa.level() {
        // SAFETY: an `Isa` exists only for instructions that this CPU has.
        Level::Avx512 if usual => unsafe { avx512::run(read::Read { text, layout, out }) },
        // SAFETY: as above.
        Level::Avx2 if usual => unsafe { avx2::run(read::Read { text, layout, out }) },
        _ => lines::parse(text, layout, out),
    }
}

pub(crate) fn print_rows<T: Element>(isa: Isa, values: &[T], rows: &Rows, out: &mut Vec<u8>) {
    match (isa.level(), write::Write::new(values, rows, out)) {
        // SAFETY: an `Isa` exists only for instructions that this CPU has.
        (Level::Avx512, Some(job)) => unsafe { avx512::run(job) },
        // SAFETY: as above.
        (Level::Avx2, Some(job)) => unsafe { avx2::run(job) },
        _ => print::rows(values, rows, out),
    }
}
