use std::fmt::Debug;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::string::string_regex;

use super::{any_f64, config, for_each_type};
use crate::number::Element;
use crate::{Isa, Layout, Progress, lines, vector};

const SPACES: Layout = Layout { separator: None, point: b'.', width: None, closing: false };

/// The bits of a float, or an integer itself.
fn exactly<T: Element + Debug>(values: &[T]) -> Vec<(u64, Option<T>)> {
    let exact = |value: &T| (value.widen().to_bits(), Some(*value).filter(|v| !v.widen().is_nan()));
    values.iter().map(exact).collect()
}

/// Reads all of `text` as a caller would, stepping over each line that is not clean.
fn agree<T: Element + Debug>(mut text: &[u8], layout: &Layout) {
    for _ in 0..40 {
        let mut expected = vec![T::default()];
        let progress = lines::parse(text, layout, &mut expected);
        for isa in Isa::available() {
            let mut found = vec![T::default()];
            let place = || format!("{isa:?} {layout:?} {}", text.escape_ascii());
            assert_eq!(vector::parse_lines(isa, text, layout, &mut found), progress, "{}", place());
            assert_eq!(exactly(&found), exactly(&expected), "{}", place());
        }
        let rest = &text[progress.bytes..];
        match rest.iter().position(|b| b"\r\n".contains(b)) {
            Some(end) => text = &rest[end + 1..],
            None => break,
        }
    }
}

/// Tokens of one style, so that each kernel gets batches of its own.
fn style(index: usize) -> BoxedStrategy<String> {
    const PATTERNS: [&str; 20] = [
        "[0-9]{1,4}",
        "-?[1-9][0-9]{0,3}",
        "-?1[0-2][0-9]|25[0-6]|[0-9]",
        "[0-9]{1,2}",
        "[+-]?[0-9]{1,6}",
        "-?[0-9]{1,2}\\.[0-9]{0,3}",
        "[+-]?[0-9]{0,4}\\.[0-9]{1,9}",
        "-?[0-9]{1,12}(\\.[0-9]{0,2})?",
        "[0-9]{1,2}\\.0{0,12}",
        "-?[0-9]\\.[0-9]{0,7}([eEdD][+-]?[012]?[0-9])?",
        "-?[0-9]\\.[0-9]{10,21}",
        "-?[0-9]\\.[0-9]{18}e[+-][0-2]?[0-9]{2}",
        "[0-9]\\.[0-9]0{10,19}[01]?e\\+0[12]",
        "-?[0-9]{14,20}",
        "-?[0-9]{1,18}\\.[0-9]{0,8}(e-?[0-9])?",
        "-?[0-9]\\.[0-9]{18,32}e[+-][0-3]?[0-9]{2}",
        "-?[0-9]{1,26}\\.[0-9]{0,90}",
        "-?0\\.0{0,45}[0-9]{0,40}(e1?[0-9])?",
        "[0-9]{1,2}\\.[0-9]0{20,70}[01]?(e\\+0[12])?",
        "nan|-inf|1\\.5f|0x1p3|3\\.14-014|-0|0e999|7\\.038531e-26|16777217|2049|0{30,200}1",
    ];
    match PATTERNS.get(index) {
        Some(pattern) => string_regex(pattern).unwrap().boxed(),
        None => any_f64().prop_map(|x| format!("{x:?}")).boxed(),
    }
}

prop_compose! {
    fn table()(main in 0..21usize, rare in 0..21usize)(
        tokens in vec(prop_oneof![30 => style(main), 1 => style(rare)], 0..700),
        separator in select(&[None, None, Some(b','), Some(b';'), Some(b'\t'), Some(b'|'), Some(b':')][..]),
        (width, flat, closing, comma) in (1..40usize, any::<bool>(), any::<bool>(), any::<bool>()),
        blanks in vec(prop_oneof![60 => Just(0), 10 => 0..4usize, 1 => 0..200usize], 1..9),
        ends in vec(select(&["\n", "\n", "\r\n", "\r", "\n\n", "\n \x0B\x0C\r\n"][..]), 1..4),
    ) -> (Vec<u8>, Layout) {
        let width = if width > 33 { 1 } else { width };
        let point = if comma && separator != Some(b',') { b',' } else { b'.' };
        let (mut text, mut blanks, mut ends) = (Vec::new(), blanks.iter().cycle(), ends.iter().cycle());
        for (index, token) in tokens.iter().enumerate() {
            text.resize(text.len() + blanks.next().unwrap(), b' ');
            text.extend(token.bytes().map(|b| if b == b'.' { point } else { b }));
            text.resize(text.len() + blanks.next().unwrap(), b' ');
            let last = (index + 1) % width == 0;
            if !last || closing {
                text.push(separator.unwrap_or(b' '));
            }
            if last {
                text.extend(ends.next().unwrap().bytes());
            }
        }
        (text, Layout { separator, point, width: (!flat).then_some(width), closing })
    }
}

proptest! {
    #![proptest_config(config(250))]

    #[test]
    fn every_instruction_set_reads_tables_alike((text, layout) in table()) {
        for_each_type!(agree(&text, &layout));
    }

    #[test]
    fn every_instruction_set_reads_damaged_tables_alike(
        (mut text, layout) in table(),
        damage in vec((any::<Index>(), prop_oneof![any::<u8>(), select(&b" \t\r\n,;|+-.eEd#\"0"[..])]), 1..20),
    ) {
        text.push(b'1');
        for (place, byte) in damage {
            *place.get_mut(&mut text) = byte;
        }
        for_each_type!(agree(&text, &layout): u8, i64, f32, f64);
    }
}

/// A first line that steers the choice of kernel, for each kernel.
const LEADS: [&str; 13] = [
    "1",
    "-1",
    "00001",
    "1.0",
    "1.00000000",
    "00000000001",
    "1e0",
    "1.0000000000000000",
    "00000000000000001",
    "1.0000000000000000e0",
    "00000000001e0",
    "1.0000000000000000000000",
    "00000000001.000000000000",
];

fn agree_under_every_kernel(token: &[u8]) {
    for lead in LEADS {
        let text = [lead.as_bytes(), &[b' '; 128], b"\n", token, b" 5\n"].concat();
        for_each_type!(agree(&text, &SPACES): i16, u32, i64, u64, half::f16, f32, f64);
    }
}

#[test]
fn every_kernel_judges_every_short_token_alike() {
    let alphabet = b"07+-.eD";
    for length in 1..=4 {
        for number in 0..alphabet.len().pow(length) {
            let letter = |place| alphabet[number / alphabet.len().pow(place) % alphabet.len()];
            agree_under_every_kernel(&(0..length).map(letter).collect::<Vec<_>>());
        }
    }
}

#[test]
fn every_kernel_judges_every_stray_byte_alike() {
    for (token, places) in [
        ("-123", &[0, 1, 3][..]),
        ("-12.5e+1", &[0, 1, 3, 5, 6, 7][..]),
        ("1.0000000000000000", &[7, 8, 16]),
        ("1.2345678901234567890123456e+1", &[23, 24, 26, 27]),
        ("-0.000000000012345678901234567890123456", &[2, 8, 13, 34]),
    ] {
        for (place, byte) in
            places.iter().flat_map(|&place| (0..=255).map(move |byte| (place, byte)))
        {
            let mut token = token.as_bytes().to_vec();
            token[place] = byte;
            agree_under_every_kernel(&token);
        }
    }
}

#[test]
fn every_kernel_judges_the_limits_of_each_type_alike() {
    for power in [7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64] {
        for value in (-2..=2).map(|step| (1i128 << power) + step) {
            for tail in ["", ".", ".0", "e0", ".001", "0e-1", "1e-1"] {
                agree_under_every_kernel(format!("{value}{tail}").as_bytes());
                agree_under_every_kernel(format!("-{value}{tail}").as_bytes());
            }
        }
    }
    for power in -350..320 {
        for digits in [
            "0",
            "3.4028236",
            "1.7976931348623158",
            "1.797693134862315808",
            "2.2250738585072012",
            "4.9",
        ] {
            agree_under_every_kernel(format!("{digits}e{power}").as_bytes());
        }
    }
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn every_kernel_rounds_near_midpoints_alike(value in any_f64(), digits in 4..40usize) {
        let (single, half) = (value as f32, half::f16::from_f64(value));
        let next_half = half::f16::from_bits(half.to_bits().wrapping_add(1));
        let midpoints = [(f64::from(single) + f64::from(single.next_up())) / 2.0, (half.to_f64() + next_half.to_f64()) / 2.0];
        for midpoint in midpoints {
            agree_under_every_kernel(format!("{midpoint:.digits$e}").as_bytes());
            agree_under_every_kernel(format!("{midpoint:.digits$}").as_bytes());
        }
        let odd = u128::from(value.to_bits() >> 11 | 1 << 53 | 1);
        let scale = digits % 5;
        agree_under_every_kernel(format!("{}e-{scale}", odd * 5u128.pow(scale as u32)).as_bytes());
    }
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn digits_beyond_a_slot_decide_at_a_midpoint(bits: u64, places in 0..30u32, zeros in 0..30usize) {
        // This times 10^-places is the midpoint of two `f64`.
        let midpoint = u128::from(bits >> 11 | 1 << 53 | 1) * 5u128.pow(places);
        let exact = format!("{midpoint}{}", "0".repeat(zeros));
        let above = format!("{exact}1");
        let below = format!("{}{}", midpoint - 1, "9".repeat(zeros));
        let exponent = midpoint.ilog10() as i32 - places as i32;
        for digits in [exact, above, below] {
            let (first, others) = digits.split_at(1);
            agree_under_every_kernel(format!("{first}.{others}e{exponent}").as_bytes());
            agree_under_every_kernel(format!("-0.00000000{digits}e{}", exponent + 9).as_bytes());
        }
    }
}

#[test]
fn overlong_numbers_may_cross_a_batch_at_any_byte() {
    let digits = "1234567890".repeat(9);
    for length in [22, 50, 56, 62, 85, 86, 87] {
        for lead in ["1.", "0.00000000000000000000", "-0.0000000000000000000000000000000000000"] {
            for start in 690..770 {
                // The first batch of a call ends at byte 768.
                let text = format!("{:start$}{lead}{}e-12\n5", LEADS[11], &digits[..length]);
                agree::<f64>(text.as_bytes(), &SPACES);
            }
        }
    }
}

#[test]
fn the_text_may_end_or_break_at_any_byte_of_a_batch() {
    let layout = Layout { separator: Some(b','), width: Some(2), ..SPACES };
    let text = "1,-2.5\r\n\r3.25e1 , 4\n".repeat(230);
    for cut in 0..text.len() {
        agree::<f32>(&text.as_bytes()[..cut], &layout);
        agree::<f32>(&text.as_bytes()[cut..], &layout);
    }
}

#[test]
fn short_numbers_may_cross_a_batch_at_any_byte() {
    for token in ["7", "-1", "9999", "-9999", "10000", "-10000", "-0", "1-1", "--1", "-", "256"] {
        for blanks in 0..8 {
            // The first batch of a call ends at byte 768.
            let text = format!("{}{}{token}\n5 6", "1\n".repeat(381), " ".repeat(blanks));
            for_each_type!(agree(text.as_bytes(), &SPACES));
        }
    }
}

#[test]
fn a_token_in_the_wrong_line_is_found_anywhere_in_a_narrow_table() {
    for (token, width) in [("1", 2), ("-0.25", 3), ("0.12345678901234567", 3), ("12.5", 13)] {
        let layout = Layout { width: Some(width), ..SPACES };
        let line = |count: usize| vec![token; count].join(" ") + "\n";
        let row = line(width);
        for rows in 0..5000 / row.len() {
            let text = row.repeat(rows) + &line(width + 1) + &line(width - 1) + &row.repeat(30);
            for isa in Isa::available() {
                let progress =
                    vector::parse_lines::<f32>(isa, text.as_bytes(), &layout, &mut vec![]);
                assert_eq!(progress, Progress { bytes: rows * row.len(), lines: rows }, "{isa:?}");
            }
        }
    }
}

#[test]
fn the_densest_text_fits() {
    for text in ["1 ", "1\n", "\n", "\r", "x "] {
        for_each_type!(agree(text.repeat(5000).as_bytes(), &SPACES): u8, f64);
    }
    for lead in LEADS {
        let text = format!("{lead} {}", "1 ".repeat(380)).repeat(9) + &"1 ".repeat(5000);
        agree::<f64>(text.as_bytes(), &SPACES);
    }
    agree::<f64>("\n".repeat(5000).as_bytes(), &Layout { width: Some(2), ..SPACES });
}

#[test]
fn an_exactly_sized_output_is_not_grown() {
    for isa in Isa::available() {
        let mut out = Vec::<f32>::with_capacity(1001);
        let progress = vector::parse_lines(isa, "1.5 ".repeat(1001).as_bytes(), &SPACES, &mut out);
        assert_eq!(progress, Progress { bytes: 4004, lines: 0 });
        assert_eq!((out.capacity(), out), (1001, vec![1.5; 1001]));
    }
}
