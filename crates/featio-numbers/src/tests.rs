//! Holds every instruction set equal to the portable path, and that path equal to the standard
//! library.

mod labels;
mod lines;
mod places;
mod printing;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Floats of every kind: any bits, everyday sizes, few digits, and halves, which make ties.
fn any_f64() -> impl Strategy<Value = f64> {
    prop_oneof![
        any::<u64>().prop_map(f64::from_bits),
        any::<u32>().prop_map(|bits| f32::from_bits(bits).into()),
        (-1.0..1.0, -9..17).prop_map(|(x, power): (f64, i32)| x * 10f64.powi(power)),
        (-9999..9999, 0..9).prop_map(|(n, power): (i32, i32)| f64::from(n) / 10f64.powi(power)),
        (any::<i32>(), 0..32, -30..30)
            .prop_map(|(n, cut, power): (i32, i32, i32)| f64::from(n >> cut) * 2f64.powi(power)),
        prop::sample::select(&[0.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY][..]),
    ]
}

/// Calls a generic function for each type.
macro_rules! for_each_type {
    ($function:ident $arguments:tt) => {
        $crate::tests::for_each_type!($function $arguments: u8, i8, u16, i16, u32, i32, u64, i64, half::f16, f32, f64)
    };
    ($function:ident $arguments:tt: $($type:ty),*) => {{ $($function::<$type> $arguments;)* }};
}

use for_each_type;
