//! The entry points of each type. They are not generic, so they are compiled once, in this crate.

// Only the vector kernels ask for a type's kind and conversions.
#![cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(dead_code))]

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
pub(crate) trait Element: Number + Print {
    const KIND: Kind;

    fn convert(negative: bool, magnitude: Magnitude) -> Result<(Self, Option<Loss>), Refusal>;

    /// The nearest `f64`.
    fn widen(self) -> f64;

    /// An integer that the type has room for, rounded if need be.
    fn from_short(value: i16) -> Self;
}

macro_rules! numbers {
    ($module:ident, $kind:ident, $widen:expr, $from_short:expr; $($type:ty),*) => {$(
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

            #[inline(always)]
            fn from_short(value: i16) -> Self {
                $from_short(value)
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

numbers!(integer, Unsigned, |value| value as f64, |value| value as _; u8, u16, u32, u64);
numbers!(integer, Signed, |value| value as f64, |value| value as _; i8, i16, i32, i64);
numbers!(float, Float, f64::from, Self::from; f32, f64);
numbers!(float, Float, f64::from, |value| f16::from_f32(f32::from(value)); f16);
