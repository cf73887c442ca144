//! `parse` against the standard library, exact arithmetic and the rules of the grammar.

use featio_numbers::{Loss, Number, Refusal, parse};
use half::f16;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn read<T: Number>(token: &str) -> Result<(T, Option<Loss>), Refusal> {
    parse(token.as_bytes(), b'.')
}

fn value<T: Number>(token: &str) -> Result<T, Refusal> {
    read(token).map(|(value, _)| value)
}

proptest! {
    #![proptest_config(Config { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn floats_are_those_of_std(token in "[+-]?([0-9]{0,8}|[0-9]{0,30})(\\.([0-9]{0,9}|[0-9]{0,30}))?([eE][+-]?[0-3]?[0-9]{0,2})?") {
        let (single, double) = (token.parse().ok().map(f32::to_bits), token.parse().ok().map(f64::to_bits));
        prop_assert_eq!(value(&token).ok().map(f32::to_bits), single);
        prop_assert_eq!(value(&token).ok().map(f64::to_bits), double);
        let comma = token.replace('.', ",");
        prop_assert_eq!(parse::<f32>(comma.as_bytes(), b',').ok().map(|(v, _)| v.to_bits()), single);
        prop_assert_eq!(parse::<f64>(comma.as_bytes(), b',').ok().map(|(v, _)| v.to_bits()), double);
    }

    #[test]
    fn integers_are_those_of_std(token in "[+-]?([0-9]{1,4}|[0-9]{1,21})") {
        let exact: i128 = token.parse().unwrap();
        macro_rules! check {
            ($($type:ty),*) => {$(
                let expected = <$type>::try_from(exact).map_err(|_| Refusal::OutOfRange);
                prop_assert_eq!(value(&token), expected);
                prop_assert_eq!(value(&format!("{exact:e}")), expected);
                prop_assert_eq!(value(&format!("{token}00.0e-2")), expected);
            )*};
        }
        check!(u8, i8, u16, i16, u32, i32, u64, i64);
        let inexact = exact as f64 as i128 != exact;
        prop_assert_eq!(read::<f64>(&token).unwrap().1, inexact.then_some(Loss::Inexact));
    }

    #[test]
    fn hexadecimal_floats_round_as_casts_do(mantissa: u128, cut in 0..128u32, power in -100..0) {
        let mantissa = mantissa >> cut;
        let token = format!("0x{mantissa:x}p{power}");
        prop_assert_eq!(value(&token), Ok(mantissa as f64 * 2f64.powi(power)));
        prop_assert_eq!(value(&token), Ok(mantissa as f32 * 2f32.powi(power)));
    }
}

#[test]
fn f16_is_rounded_once_at_every_midpoint() {
    for below in 0..0x7C00u16 {
        let of = |bits| f16::from_bits(bits).to_f64().min(65536.0);
        let midpoint = (of(below) + of(below + 1)) / 2.0;
        let bits = |token: String| value::<f16>(&token).unwrap().to_bits();
        assert_eq!(bits(format!("{midpoint:.25}")), below + (below & 1));
        assert_eq!(bits(format!("{midpoint:.40}1")), below + 1);
        assert_eq!(bits(format!("{:.40}", midpoint.next_down())), below);
    }
}

#[test]
fn the_spellings_of_other_programs_are_read() {
    let numbers = [
        ("0.25D+03", 250.0),
        ("-1.5d-2", -0.015),
        ("1.0D5", 1e5),
        ("6.02-123", 6.02e-123),
        ("2.0+101", 2e101),
        ("1e3f", 1e3),
    ];
    for (token, expected) in numbers {
        assert_eq!(read(token), Ok((expected, None)), "{token}");
    }
    for token in ["inf", "+INF", "Infinity", "1.#INF", "1.#INF00", "1.#INF00e+000"] {
        assert_eq!(read(token), Ok((f64::INFINITY, None)), "{token}");
        assert_eq!(value::<i32>(token), Err(Refusal::NotFinite));
    }
    for token in
        ["nan", "-NaN", "-nan(ind)", "nan(snan)", "-1.#IND00", "1.#QNAN", "1.#QNAN0", "1.#SNAN"]
    {
        assert_eq!(value(token).map(f32::to_bits), Ok(0x7FC0_0000), "{token}");
        assert_eq!(value(token).map(f16::to_bits), Ok(0x7E00), "{token}");
    }
}

#[test]
fn anything_else_is_not_a_number() {
    for token in [
        "",
        "NA",
        "#N/A",
        " 1",
        "1 ",
        "1,5",
        "555-123",
        "1.0-12",
        "1.0-1234",
        "3.51200-208.77310",
        "1.0D5f",
        "infinit",
        "1.#",
        "2.#INF",
    ] {
        assert_eq!(value::<f64>(token), Err(Refusal::NotANumber), "{token}");
        assert_eq!(value::<i64>(token), Err(Refusal::NotANumber), "{token}");
    }
    assert_eq!(parse::<f64>(b"1.5", b','), Err(Refusal::NotANumber));
}

#[test]
fn losses_are_reported() {
    assert_eq!(read("-1e39"), Ok((f32::NEG_INFINITY, Some(Loss::Overflow))));
    assert_eq!(read("65520"), Ok((f16::INFINITY, Some(Loss::Overflow))));
    assert_eq!(read("1e-46"), Ok((0f32, Some(Loss::Underflow))));
    assert_eq!(read("0x1p-1075"), Ok((0f64, Some(Loss::Underflow))));
    assert_eq!(read("0e-999"), Ok((0f32, None)));
    assert_eq!(read("16777217"), Ok((16777216f32, None)));
    assert_eq!(read("9007199254740993"), Ok((9007199254740992f32, Some(Loss::Inexact))));
    assert_eq!(read("9007199254740993.0"), Ok((9007199254740992f64, None)));
    assert_eq!(read(&format!("00{}", 1u128 << 100)), Ok((2f64.powi(100), None)));
}

#[test]
fn an_integer_type_takes_exactly_the_whole_values() {
    assert_eq!(value("2.1040000e+03"), Ok(2104));
    assert_eq!(value("-0.0"), Ok(0u8));
    assert_eq!(value("0x1.8p1"), Ok(3u8));
    assert_eq!(value("0x1.fffffffffffffffep63"), Ok(u64::MAX));
    for token in
        ["2.5", "1e-1", "1.000000000000000000000000001", "1e-99999999999999999999", "0x1.8p0"]
    {
        assert_eq!(value::<i64>(token), Err(Refusal::Fraction), "{token}");
    }
    for token in ["-1", "1e20", "1e99999999999999999999", "0x1p64"] {
        assert_eq!(value::<u64>(token), Err(Refusal::OutOfRange), "{token}");
    }
}

#[test]
fn every_digit_of_a_huge_token_counts() {
    let zeros = "0".repeat(1_000_000);
    for token in [format!("0.{zeros}7e1000001"), format!("7{zeros}e-1000000"), format!("{zeros}7")]
    {
        assert_eq!(read(&token), Ok((7f64, None)));
        assert_eq!(read(&token), Ok((f16::from_f32(7.0), None)));
        assert_eq!(read(&token), Ok((7u8, None)));
    }
    assert_eq!(value(&format!("9007199254740993.{zeros}")), Ok(9007199254740992f64));
    assert_eq!(value(&format!("9007199254740993.{zeros}1")), Ok(9007199254740994f64));
}
