//! The entry points of each type. They are not generic, so they are compiled once, in this crate.

use half::f16;

use crate::print::Print;
use crate::token::{self, Magnitude};
use crate::{Isa, Layout, Loss, Number, Progress, Refusal, Rows, float, integer, vector};

pub trait Sealed: Sized {
    fn parse_token(token: &[u8], point: u8) -> Result<(Self, Option<Loss>), Refusal>;

    fn parse_lines(text: &[u8], layout: &Layout, out: &mut Vec<Self>) -> Progress;

    fn print_rows(
        values: &[Self],
        width: usize,
        separator: u8,
        end: &[u8],
        decimals: Option<usize>,
        out: &mut Vec<u8>,
    );
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Unsigned,
    Signed,
    Float,
}

/// What the generic code inside this crate needs to know of a type.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub(crate) trait Element: Number + Print {
    const KIND: Kind;

    fn convert(negative: bool, magnitude: Magnitude) -> Result<(Self, Option<Loss>), Refusal>;

    /// The nearest `f64`.
    fn widen(self) -> f64;
}

macro_rules! numbers {
    ($module:ident, $kind:ident, $widen:expr; $($type:ty),*) => {$(
        impl Number for $type {}

        impl Element for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn convert(negative: bool, magnitude: Magnitude) -> Result<(Self, Option<Loss>), Refusal> {
                $module::convert(negative, magnitude)
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                $widen(self)
            }
        }

        impl Sealed for $type {
            fn parse_token(token: &[u8], point: u8) -> Result<(Self, Option<Loss>), Refusal> {
                let (negative, magnitude) = token::split(token, point).ok_or(Refusal::NotANumber)?;
                Self::convert(negative, magnitude)
            }

            fn parse_lines(text: &[u8], layout: &Layout, out: &mut Vec<Self>) -> Progress {
                vector::parse_lines(Isa::chosen(), text, layout, out)
            }

            fn print_rows(
                values: &[Self],
                width: usize,
                separator: u8,
                end: &[u8],
                decimals: Option<usize>,
                out: &mut Vec<u8>,
            ) {
                let rows = Rows { width, separator, end, decimals };
                vector::print_rows(Isa::chosen(), values, &rows, out)
            }
        }
    )*};
}

numbers!(integer, Unsigned, |value| value as f64; u8, u16, u32, u64);
numbers!(integer, Signed, |value| value as f64; i8, i16, i32, i64);
numbers!(float, Float, f64::from; f16, f32, f64);
