//! The entry points of each type. They are not generic, so they are compiled once, in this crate.

use half::f16;

use crate::{Layout, Loss, Number, Progress, Refusal, Rows, float, integer, lines, print};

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

macro_rules! numbers {
    ($module:ident: $($type:ty),*) => {$(
        impl Number for $type {}

        impl Sealed for $type {
            fn parse_token(token: &[u8], point: u8) -> Result<(Self, Option<Loss>), Refusal> {
                $module::parse(token, point)
            }

            fn parse_lines(text: &[u8], layout: &Layout, out: &mut Vec<Self>) -> Progress {
                lines::parse(text, layout, out)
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
                print::rows(values, &rows, out)
            }
        }
    )*};
}

numbers!(integer: u8, i8, u16, i16, u32, i32, u64, i64);
numbers!(float: f16, f32, f64);
