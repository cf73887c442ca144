//! Prints the speed of the kernels on text in cache, and its ratio to the standard library's.
//!
//! `cargo run --release -p featio-numbers --example speed [WORD]` runs the rows whose names hold
//! `WORD`. Set `FEATIO_SIMD` to measure a lesser instruction set.

use std::fmt::{Display, Write};
use std::hint::black_box;
use std::str::FromStr;
use std::time::Instant;

use featio_numbers::{Layout, Number, instruction_set, parse_lines, print_rows};

const PIECE: usize = 256 << 10;

struct Random(u64);

impl Random {
    fn bits(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * self.unit().ln()).sqrt() * (std::f64::consts::TAU * self.unit()).cos()
    }

    /// Spread over twenty orders of magnitude.
    fn wide(&mut self) -> f64 {
        self.normal() * 10f64.powf(20.0 * self.unit() - 10.0)
    }
}

/// C's `%.ne`.
fn scientific(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap();
    format!("{mantissa}e{:+03}", exponent.parse::<i32>().unwrap())
}

/// C's `%.ng`.
fn general(value: f64, digits: usize) -> String {
    let trim = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    let text = scientific(value, digits - 1);
    let (mantissa, exponent) = text.split_once('e').unwrap();
    match usize::try_from(digits as i32 - 1 - exponent.parse::<i32>().unwrap()) {
        Ok(decimals) if decimals < digits + 4 => trim(&format!("{value:.decimals$}")),
        _ => format!("{}e{exponent}", trim(mantissa)),
    }
}

fn wanted(name: &str) -> bool {
    std::env::args().nth(1).is_none_or(|word| name.contains(&word))
}

/// The least time of a run, in seconds.
fn least(runs: usize, mut work: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    (0..runs).map(time).fold(f64::MAX, f64::min)
}

fn report(name: &str, bytes: usize, values: usize, ours: f64, standard: f64) {
    let (speed, each) = (bytes as f64 / ours / 1e6, ours * 1e9 / values as f64);
    println!("{name:<44}{speed:>6.0} MB/s{each:>7.2} ns a value{:>7.1}x std", standard / ours);
}

/// `shape` is the width, what stands between fields, and the line end.
fn read<T: Number + FromStr>(
    name: &str,
    shape: (usize, &str, &str),
    token: fn(&mut Random) -> String,
) {
    let (width, between, end) = shape;
    let name = format!("read {name} x{width} {between:?} {end:?} {}", std::any::type_name::<T>());
    if !wanted(&name) {
        return;
    }
    let (mut random, mut text, mut tokens) =
        (Random(0x9E37_79B9_7F4A_7C15), String::new(), Vec::new());
    while text.len() < PIECE {
        let row: Vec<_> = (0..width).map(|_| token(&mut random)).collect();
        text += &(row.join(between) + end);
        tokens.extend(row.iter().map(|token| token.trim().to_owned()));
    }
    let separator = between.bytes().find(|&b| b != b' ');
    let layout = Layout { separator, point: b'.', width: Some(width), closing: false };
    let mut out = Vec::<T>::new();
    let standard = least(5, || {
        out.clear();
        out.extend(tokens.iter().filter_map(|token| token.parse::<T>().ok()));
    });
    let expected = out.clone();
    let ours = least(500, || {
        out.clear();
        parse_lines(black_box(text.as_bytes()), &layout, &mut out);
    });
    assert!(out == expected);
    report(&name, text.len(), tokens.len(), ours, standard);
    if width == 50 {
        let lines: Vec<_> = text.lines().collect();
        let ours = least(500, || {
            out.clear();
            for line in &lines {
                parse_lines(line.as_bytes(), &layout, &mut out);
            }
        });
        report("  a call for each line", text.len(), tokens.len(), ours, standard);
    }
}

fn write<T: Number + Display>(name: &str, decimals: Option<usize>, value: fn(&mut Random) -> T) {
    let name = format!("write {name} {}", std::any::type_name::<T>());
    if !wanted(&name) {
        return;
    }
    let mut random = Random(0x9E37_79B9_7F4A_7C15);
    let values: Vec<T> = (0..PIECE / 10).map(|_| value(&mut random)).collect();
    let (mut text, mut out) = (String::new(), Vec::new());
    let standard = least(3, || {
        text.clear();
        for value in &values {
            match decimals {
                Some(decimals) => write!(text, "{value:.decimals$} ").unwrap(),
                None => write!(text, "{value} ").unwrap(),
            }
        }
    });
    let ours = least(200, || {
        out.clear();
        print_rows(black_box(&values), 100, b' ', b"\n", decimals, &mut out);
    });
    report(&name, out.len(), values.len(), ours, standard);
}

fn main() {
    println!("{}", instruction_set());
    let fixed = |r: &mut Random| format!("{:.6}", r.normal());
    let byte = |r: &mut Random| (r.bits() as u8).to_string();
    read::<f32>("%.6f", (512, " ", "\n"), fixed);
    read::<f32>("%.6f", (512, ",", "\n"), fixed);
    read::<f64>("%.6f", (512, ", ", "\r\n"), fixed);
    read::<f32>("%.6f", (50, " ", "\n"), fixed);
    read::<f32>("%.6f", (1, " ", "\n"), fixed);
    read::<f32>("%12.4f", (20, " ", "\r\n"), |r| format!("{:12.4}", r.normal() * 1e3));
    read::<f32>("%.2f", (100, ",", "\n"), |r| format!("{:.2}", r.normal()));
    read::<f32>("shortest", (8, ",", "\n"), |r| format!("{:?}", r.normal() as f32));
    read::<f32>("shortest, wide", (8, ",", "\n"), |r| format!("{:?}", r.wide() as f32));
    read::<f64>("shortest", (8, ",", "\n"), |r| format!("{:?}", r.normal()));
    read::<f64>("shortest", (3, ",", "\n"), |r| format!("{:?}", r.normal()));
    read::<f64>("shortest, small", (3, ",", "\n"), |r| format!("{:?}", r.normal() * 1e-3));
    read::<f64>("shortest, wide", (3, ",", "\n"), |r| format!("{:?}", r.wide()));
    read::<f64>("%g", (1, " ", "\n"), |r| general(r.normal(), 6));
    read::<f32>("%g", (1, " ", "\n"), |r| general(r.normal(), 6));
    read::<f64>("%g, wide", (1, " ", "\n"), |r| general(r.wide(), 6));
    read::<f64>("%.17g, wide", (5, " ", "\n"), |r| general(r.wide(), 17));
    read::<f32>("%e", (100, " ", "\n"), |r| scientific(r.wide(), 6));
    read::<f64>("%.18e", (100, " ", "\n"), |r| scientific(r.normal(), 18));
    read::<f32>("%.18e", (100, ",", "\n"), |r| scientific(r.wide(), 18));
    read::<f64>("%.25e", (100, ",", "\n"), |r| scientific(r.normal(), 25));
    read::<f64>("%.40e", (100, ",", "\n"), |r| scientific(r.wide(), 40));
    read::<f64>("%.30f", (100, ",", "\n"), |r| format!("{:.30}", r.normal()));
    read::<i32>("0-255", (784, " ", "\n"), byte);
    read::<i32>("0-255", (784, ",", "\n"), byte);
    read::<u8>("0-255", (784, ",", "\n"), byte);
    read::<f32>("0-255", (784, ",", "\n"), byte);
    read::<i16>("-999-999", (100, ",", "\n"), |r| (r.bits() as i64 % 1000).to_string());
    read::<i32>("0-65535", (100, ",", "\n"), |r| (r.bits() as u16).to_string());
    read::<i32>("any", (100, ",", "\n"), |r| (r.bits() as i32).to_string());
    read::<i64>("any", (100, ",", "\n"), |r| (r.bits() as i64).to_string());
    write("shortest", None, |r| r.normal() as f32);
    write("shortest, wide", None, |r| r.wide() as f32);
    write("shortest", None, |r| r.normal());
    write("shortest, wide", None, |r| r.wide());
    write("shortest, few digits", None, |r| (r.normal() * 1e4).round() / 100.0);
    write("shortest, from f32", None, |r| f64::from(r.normal() as f32));
    write("%.6f", Some(6), |r| r.normal() as f32);
    write("%.6f", Some(6), |r| r.normal() * 1e3);
    write("0-255", None, |r| r.bits() as u8);
    write("any", None, |r| r.bits() as i32);
}
