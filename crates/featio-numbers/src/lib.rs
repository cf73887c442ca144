//! The number parser and printer inside featio.
//!
//! [`parse`] reads one token, [`parse_lines`] reads whole lines of them with vector instructions,
//! and [`print_rows`] writes them. Every value is rounded once, straight to its type, and every
//! instruction set gives the same result.
//!
//! ```
//! use featio_numbers::{Layout, parse_lines, print_rows};
//!
//! let layout = Layout { separator: Some(b','), point: b'.', width: Some(2), closing: false };
//! let mut values = Vec::<f32>::new();
//! let progress = parse_lines(b"1, 2.5\n-3, 1.0D+02\n# note\n", &layout, &mut values);
//! assert_eq!((progress.bytes, progress.lines), (19, 2));
//!
//! let mut text = Vec::new();
//! print_rows(&values, 2, b' ', b"\n", None, &mut text);
//! assert_eq!(text, b"1.0 2.5\n-3.0 100.0\n");
//! ```

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

mod float;
mod integer;
mod isa;
mod labels;
mod lines;
mod number;
mod places;
mod print;
#[cfg(test)]
mod tests;
mod token;
#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")))]
mod vector;

/// Other CPUs have only the portable path.
#[cfg(not(any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon"))))]
mod vector {
    use crate::number::Element;
    use crate::{Isa, Layout, Progress, Rows, Unlabeller, lines, print};

    pub(crate) fn parse_lines<T: Element>(
        _: Isa,
        text: &[u8],
        layout: &Layout,
        out: &mut Vec<T>,
    ) -> Progress {
        lines::parse(text, layout, out)
    }

    pub(crate) fn blank_labels(_: Isa, unlabeller: &mut Unlabeller, text: &[u8]) {
        unlabeller.blank(text);
    }

    pub(crate) fn list_places(_: Isa, text: &[u8], wanted: [u8; 3], places: &mut Vec<usize>) {
        places.clear();
        crate::places::append(text, 0, wanted, places);
    }

    pub(crate) fn print_rows<T: Element>(_: Isa, values: &[T], rows: &Rows, out: &mut Vec<u8>) {
        print::rows(values, rows, out);
    }

    pub(crate) fn with_wide_vectors<R>(_: Isa, work: impl Fn() -> R) -> R {
        work()
    }
}

use isa::Isa;
pub use labels::{LabelSide, LabelledLine, Unlabeller};
pub use lines::LONGEST_TOKEN;

/// A type that can be read and printed: the integers of 8 to 64 bits, `half::f16`, `f32` and `f64`.
pub trait Number: Copy + Default + PartialEq + Send + Sync + 'static + number::Sealed {}

/// What a number lost on its way into a float type, beyond ordinary rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// A finite number became infinity.
    Overflow,
    /// A number other than zero became zero.
    Underflow,
    /// A whole number, written without point or exponent, that an `f64` cannot hold.
    Inexact,
}

/// Why a token has no value in the type asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The token is not a number. Missing-value words and the empty token are refused so.
    NotANumber,
    /// The type is an integer and the number is not whole.
    Fraction,
    /// The type is an integer and cannot hold the number.
    OutOfRange,
    /// The type is an integer and the token is NaN or an infinity.
    NotFinite,
}

/// How the values of a line are set out.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The ASCII byte between fields, or `None` for runs of white space (space, tab, VT, FF).
    pub separator: Option<u8>,
    /// The decimal point: `b'.'` or `b','`.
    pub point: u8,
    /// The number of values on every line that is not blank, or `None` for lines of any length.
    pub width: Option<usize>,
    /// With a separator: whether every line that is not blank ends with one more, or none does.
    pub closing: bool,
}

/// How much text [`parse_lines`] consumed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The bytes consumed.
    pub bytes: usize,
    /// The line ends among them. LF, CRLF and a lone CR each count once.
    pub lines: usize,
}

/// How the values of a row are written.
#[derive(Clone, Copy, Debug)]
struct Rows<'a> {
    width: usize,
    separator: u8,
    end: &'a [u8],
    decimals: Option<usize>,
}

/// Reads one whole token, with no surrounding blanks, in time linear in its length.
///
/// `point` is `b'.'` or `b','`; the other one is refused. After an optional sign, a token is:
///
/// | Form | Examples |
/// | --- | --- |
/// | decimal | `1`, `1.`, `.5`, `2.5e-3` |
/// | Java | `1.5f`, `1d`, `0x1.8p1` |
/// | Fortran | `1.0D+05`; `3.14-114`, with a point and exactly three digits at the end |
/// | words, in any case | `nan`, `inf`, `infinity` |
/// | Windows | `nan(ind)`, `nan(snan)`, `1.#INF`, `1.#IND00`, `1.#QNAN`, `1.#SNAN` |
///
/// Every NaN is the positive quiet one. An integer type takes any form whose exact value it holds,
/// so `2.1040000e+03` is 2104.
#[inline]
pub fn parse<T: Number>(token: &[u8], point: u8) -> Result<(T, Option<Loss>), Refusal> {
    T::parse_token(token, point)
}

/// Appends the values of the leading clean lines of `text` to `out`.
///
/// It stops at the start of the first line that is not clean, and nothing of that line stays in
/// `out`. The last line needs no line end.
///
/// A line is clean when it is blank, or when it fits `layout` and every field is a token of at
/// most 1024 bytes that [`parse`] reads with no [`Loss`]. White space may surround a field. The
/// cost of a call is proportional to what it consumes plus the line it stops at.
#[inline]
pub fn parse_lines<T: Number>(text: &[u8], layout: &Layout, out: &mut Vec<T>) -> Progress {
    T::parse_lines(text, layout, out)
}

/// Replaces `places` by the offsets in `text` of all bytes that are among the `wanted`, in order.
///
/// Where every line has some, this is faster than a search from each to the next.
pub fn list_places(text: &[u8], wanted: [u8; 3], places: &mut Vec<usize>) {
    vector::list_places(Isa::chosen(), text, wanted, places);
}

/// Appends every value followed by `separator`, or by `row_end` after every `width`-th value.
///
/// With `decimals` of `None`, a float has the shortest digits that read back to the same bits
/// (`1.0`, `0.125`, `1e-7`). With `Some(n)` it is C's `%.nf`, exactly rounded. Integers ignore
/// `decimals`. A `width` of 0 ends no row. Values that are not finite are `NaN`, `Infinity` and
/// `-Infinity`.
///
/// # Panics
///
/// If `row_end` is longer than 4 bytes.
#[inline]
pub fn print_rows<T: Number>(
    values: &[T],
    width: usize,
    separator: u8,
    row_end: &[u8],
    decimals: Option<usize>,
    out: &mut Vec<u8>,
) {
    assert!(row_end.len() <= 4, "a row end has at most 4 bytes");
    T::print_rows(values, width, separator, row_end, decimals, out);
}

/// Runs `work`, whose loops the compiler may vectorise with the [`instruction_set`] in use. For
/// that the closure, and all that it calls, must be `#[inline(always)]`.
#[inline(always)]
pub fn with_wide_vectors<R>(work: impl Fn() -> R) -> R {
    vector::with_wide_vectors(Isa::chosen(), work)
}

/// The instruction set in use: `"avx512"`, `"avx2"`, `"neon"` or `"portable"`.
///
/// It is chosen once, at run time. The environment variable `FEATIO_SIMD`, set to one of these
/// names, caps it.
pub fn instruction_set() -> &'static str {
    Isa::chosen().name()
}
