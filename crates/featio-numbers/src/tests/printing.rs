use half::f16;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{any_f64, config};
use crate::number::Element;
use crate::{Isa, Layout, Rows, parse_lines, print, print_rows, vector};

const COLUMN: Rows = Rows { width: 1, separator: b' ', end: b"\n", decimals: None };

/// The text, which every instruction set must agree on.
fn printed<T: Element>(values: &[T], rows: &Rows) -> String {
    let mut expected = b"kept".to_vec();
    print::rows(values, rows, &mut expected);
    let expected = String::from_utf8(expected).unwrap();
    for isa in Isa::available() {
        let mut found = b"kept".to_vec();
        vector::print_rows(isa, values, rows, &mut found);
        let found = String::from_utf8(found).unwrap();
        let difference = found.lines().zip(expected.lines()).find(|(a, b)| a != b);
        assert!(found == expected, "{isa:?}: {difference:?}");
    }
    expected["kept".len()..].to_owned()
}

fn joined(texts: impl Iterator<Item = String>, rows: &Rows) -> String {
    let after = |index: usize| match (index + 1) % rows.width {
        0 => str::from_utf8(rows.end).unwrap(),
        _ => str::from_utf8(std::slice::from_ref(&rows.separator)).unwrap(),
    };
    texts.enumerate().map(|(index, text)| text + after(index)).collect()
}

fn rows() -> impl Strategy<Value = Rows<'static>> {
    let end = select(vec![&b"\n"[..], b" \n", b"\r\n", b" ,\r\n", b""]);
    (prop_oneof![1..5usize, 1..400usize], select(&b" ,\t"[..]), end)
        .prop_map(|(width, separator, end)| Rows { width, separator, end, decimals: None })
}

/// The count of significant digits.
fn digits(text: &str) -> usize {
    let mantissa = text.split('e').next().unwrap().replace(['-', '.'], "");
    mantissa.trim_matches('0').len()
}

proptest! {
    #![proptest_config(config(120))]

    #[test]
    fn fixed_decimals_are_those_of_std(
        values in vec(any_f64(), 0..400),
        rows in rows(),
        decimals in prop_oneof![9 => 0..17usize, 2 => 17..40usize, 1 => 1070..1080usize],
        limit in select(&[1.0, 1e3, f64::INFINITY][..]),
    ) {
        let rows = Rows { decimals: Some(decimals), ..rows };
        let spell = |value: f64| format!("{value:.decimals$}").replace("inf", "Infinity");
        let values: Vec<f64> = values.iter().map(|&v| if v.abs() > limit { v % limit } else { v }).collect();
        let singles: Vec<f32> = values.iter().map(|&v| v as f32).collect();
        let halves: Vec<f16> = values.iter().map(|&v| f16::from_f64(v)).collect();
        prop_assert_eq!(printed(&values, &rows), joined(values.iter().map(|&v| spell(v)), &rows));
        prop_assert_eq!(printed(&singles, &rows), joined(singles.iter().map(|&v| spell(v.into())), &rows));
        prop_assert_eq!(printed(&halves, &rows), joined(halves.iter().map(|&v| spell(v.into())), &rows));
    }

    #[test]
    fn integers_are_those_of_std(values in vec((any::<i64>(), 0..64u32), 0..400), rows in rows(), least_cut in 0..64u32) {
        let rows = Rows { decimals: Some(3), ..rows };
        macro_rules! check {
            ($($type:ty),*) => {$(
                let cast: Vec<_> = values.iter().map(|&(v, cut)| (v >> cut.max(least_cut)) as $type).collect();
                prop_assert_eq!(printed(&cast, &rows), joined(cast.iter().map(<$type>::to_string), &rows));
            )*};
        }
        check!(u8, i8, u16, i16, u32, i32, u64, i64);
    }

    #[test]
    fn shortest_digits_read_back_and_are_as_few_as_those_of_std(values in vec(any_f64(), 0..400), rows in rows()) {
        let singles: Vec<f32> = values.iter().map(|&v| v as f32).collect();
        printed(&singles, &rows);
        printed(&values, &rows);
        for (text, value) in printed(&singles, &COLUMN).lines().zip(singles).filter(|(_, v)| v.is_finite()) {
            prop_assert_eq!(text.parse::<f32>().unwrap().to_bits(), value.to_bits());
            prop_assert_eq!(digits(text), digits(&format!("{value:e}")));
        }
        for (text, value) in printed(&values, &COLUMN).lines().zip(values).filter(|(_, v)| v.is_finite()) {
            prop_assert_eq!(text.parse::<f64>().unwrap().to_bits(), value.to_bits());
            prop_assert_eq!(digits(text), digits(&format!("{value:e}")));
        }
    }
}

#[test]
fn every_instruction_set_prints_the_edges_alike() {
    let twos = (0..512u32).map(|exponent| exponent << 23);
    let tens = (-45..39)
        .flat_map(|power| ["1", "-1.5", "1.2345678"].map(|digits| format!("{digits}e{power}")));
    let edges = twos.chain(tens.map(|text| text.parse::<f32>().unwrap().to_bits()));
    let near = edges.flat_map(|bits| (-9..9).map(move |step| bits.wrapping_add_signed(step)));
    let values: Vec<f32> = near.chain((0..u32::MAX).step_by(9973)).map(f32::from_bits).collect();
    printed(&values, &COLUMN);
    let integers: Vec<i64> =
        (0..19).flat_map(|power| (-2..3).map(move |step| 10i64.pow(power) + step)).collect();
    assert_eq!(printed(&integers, &COLUMN), joined(integers.iter().map(i64::to_string), &COLUMN));
}

#[test]
fn every_instruction_set_prints_the_edges_of_f64_alike() {
    let twos = (0..4096u64).map(|exponent| exponent << 52);
    let tens = (-324..309).flat_map(|power| {
        ["1", "-1.5", "9.5", "1.2345678", "-4.5035996273705"]
            .map(|digits| format!("{digits}e{power}"))
    });
    let edges = twos.chain(tens.map(|text| text.parse::<f64>().unwrap().to_bits()));
    let near = edges.flat_map(|bits| (-9..9).map(move |step| bits.wrapping_add_signed(step)));
    printed(&near.map(f64::from_bits).collect::<Vec<_>>(), &COLUMN);
    printed(&scattered_f64(0..100_000), &COLUMN);
}

/// Values all over the range. Those with few bits make ties, and those with few digits end early.
fn scattered_f64(indices: std::ops::Range<u64>) -> Vec<f64> {
    let values = indices.flat_map(|index| {
        let bits = index.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let everyday = (1023 - 70 + index % 149) << 52 | bits >> 12 & !0 << (index % 53);
        let decimal = (bits >> (index % 61)) as f64 / 10f64.powi((index % 23) as i32);
        [f64::from_bits(bits), f64::from_bits(everyday), decimal]
    });
    values.collect()
}

#[test]
#[ignore = "takes minutes; run it with --release"]
fn many_f64_are_printed_alike_and_read_back_to_the_same_bits() {
    let layout = Layout { separator: None, point: b'.', width: None, closing: false };
    for part in 0..1000 {
        let mut values = scattered_f64(part << 16..(part + 1) << 16);
        values.retain(|value| value.is_finite());
        let text = printed(&values, &COLUMN);
        for isa in Isa::available() {
            let mut back = Vec::<f64>::new();
            vector::parse_lines(isa, text.as_bytes(), &layout, &mut back);
            assert!(back == values, "{isa:?} {part}");
        }
    }
}

#[test]
fn floats_are_spelt_for_java_c_and_numpy() {
    let values = [1.0, 0.125, 1e-7, -0.0, 1.5e20, f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
    let rows = Rows { width: 5, ..COLUMN };
    assert_eq!(printed(&values, &rows), "1.0 0.125 1e-7 -0.0 1.5e+20\nNaN Infinity -Infinity ");
    let rows = Rows { decimals: Some(2), ..rows };
    assert_eq!(
        printed(&[0.125, 0.375, -1e-9, 2.675, 99.999], &rows),
        "0.12 0.38 -0.00 2.67 100.00\n"
    );
}

#[test]
fn every_f16_has_the_fewest_digits_that_read_back() {
    let reads_as = |text: &str, value: f16| {
        crate::parse::<f16>(text.as_bytes(), b'.').unwrap().0.to_bits() == value.to_bits()
    };
    let values: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).filter(|v| v.is_finite()).collect();
    for (text, value) in printed(&values, &COLUMN).lines().zip(values) {
        assert!(reads_as(text, value), "{text}");
        if let Some(fewer) = digits(text).checked_sub(2) {
            assert!(!reads_as(&format!("{:.fewer$e}", value.to_f64()), value), "{text}");
        }
    }
}

#[test]
#[ignore = "takes minutes; run it with --release"]
fn every_finite_f32_reads_back_to_the_same_bits() {
    let layout = Layout { separator: None, point: b'.', width: None, closing: false };
    let (mut values, mut text, mut back) = (Vec::new(), Vec::new(), Vec::<f32>::new());
    for high in 0..=u32::from(u16::MAX) {
        values.clear();
        values.extend(
            (0..1 << 16).map(|low| f32::from_bits(high << 16 | low)).filter(|v| v.is_finite()),
        );
        text.clear();
        print_rows(&values, 16, b' ', b"\n", None, &mut text);
        back.clear();
        assert_eq!(parse_lines(&text, &layout, &mut back).bytes, text.len());
        assert!(
            back.iter().map(|v| v.to_bits()).eq(values.iter().map(|v| v.to_bits())),
            "{high:#06x}"
        );
    }
}
