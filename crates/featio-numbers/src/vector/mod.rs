//! The vector kernels for x86-64 and 64-bit Arm. They give exactly what `lines` and `print` give.
//!
//! Each handles the common numbers, a number to a 64-bit lane, and proves its result or leaves
//! that number to the scalar code.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod convert;
mod digits;
mod doubles;
mod labels;
mod masks;
#[cfg(target_arch = "aarch64")]
mod neon;
mod overlong;
mod places;
mod powers;
mod read;
mod rows;
mod scan;
mod shape;
mod short;
mod simd;
mod slots;
mod spell;
mod templates;
mod values;
mod wide;
mod write;
#[cfg(target_arch = "x86_64")]
mod x86;

use crate::isa::{Isa, Level};
use crate::number::{Element, Kind};
use crate::{Layout, Progress, Rows, Unlabeller, lines, print};

/// `None` for the portable path.
#[inline(always)]
fn run<J: simd::Job>(isa: Isa, job: J) -> Option<J::Output> {
    match isa.level() {
        // SAFETY: an `Isa` exists only for instructions that this CPU has.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => Some(unsafe { avx512::run(job) }),
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => Some(unsafe { avx2::run(job) }),
        #[cfg(target_arch = "aarch64")]
        Level::Neon => Some(neon::run(job)),
        _ => None,
    }
}

pub(crate) fn parse_lines<T: Element>(
    isa: Isa,
    text: &[u8],
    layout: &Layout,
    out: &mut Vec<T>,
) -> Progress {
    let usual =
        matches!(layout.point, b'.' | b',') && !matches!(layout.separator, Some(b'\n' | b'\r'));
    let progress = usual.then(|| run(isa, read::Read { text, layout, out })).flatten();
    progress.unwrap_or_else(|| lines::parse(text, layout, out))
}

pub(crate) fn blank_labels(isa: Isa, unlabeller: &mut Unlabeller, text: &[u8]) {
    if run(isa, labels::Blank { unlabeller, text }).is_none() {
        unlabeller.blank(text);
    }
}

pub(crate) fn list_places(isa: Isa, text: &[u8], wanted: [u8; 3], places: &mut Vec<usize>) {
    places.clear();
    if run(isa, places::List { text, wanted, places }).is_none() {
        crate::places::append(text, 0, wanted, places);
    }
}

pub(crate) fn print_rows<T: Element>(isa: Isa, values: &[T], rows: &Rows, out: &mut Vec<u8>) {
    if write::Write::new(values, rows, out).and_then(|job| run(isa, job)).is_none() {
        print::rows(values, rows, out);
    }
}

#[inline(always)]
pub(crate) fn with_wide_vectors<R>(isa: Isa, work: impl Fn() -> R) -> R {
    run(isa, wide::Wide(&work)).unwrap_or_else(work)
}
