//! Tokens with answers from other programs. The files lie beside the repository, and may be absent.

use std::io::Write;
use std::path::Path;

use featio_numbers::{Layout, Loss, Number, Refusal, parse, parse_lines};
use half::f16;

fn sample(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/samples/floats");
    std::fs::read_to_string(folder.join(name)).unwrap_or_else(|_| {
        // Unlike `eprintln!`, this is not captured by the test harness.
        let _ = writeln!(std::io::stderr(), "skipped: the sample {name} is absent");
        String::new()
    })
}

/// The bits by `parse`. If they came with no loss, `parse_lines` must give the same.
fn read<T: Number>(token: &str, bits: fn(T) -> u64) -> Result<u64, Refusal> {
    let parsed: Result<(T, Option<Loss>), _> = parse(token.as_bytes(), b'.');
    let layout = Layout { separator: None, point: b'.', width: None, closing: false };
    let mut values = Vec::new();
    parse_lines(token.as_bytes(), &layout, &mut values);
    let clean = parsed.ok().filter(|(_, loss)| loss.is_none() && token.len() <= 1024);
    assert_eq!(values.pop().map(bits), clean.map(|(value, _)| bits(value)), "{token}");
    parsed.map(|(value, _)| bits(value))
}

fn hex(text: &str) -> Result<u64, Refusal> {
    u64::from_str_radix(text, 16).map_err(|_| Refusal::NotANumber)
}

#[test]
fn the_fxx_tokens_have_their_bits_in_every_float_type() {
    let text = sample("fxx_lemire-fast-float.txt") + &sample("fxx_more-test-cases.txt");
    for line in text.lines() {
        let [half, single, double, token] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        assert_eq!(read(token, |v: f16| v.to_bits().into()), hex(half), "{token}");
        assert_eq!(read(token, |v: f32| v.to_bits().into()), hex(single), "{token}");
        assert_eq!(read(token, f64::to_bits), hex(double), "{token}");
    }
}

#[test]
fn tokens_are_read_as_java_reads_them() {
    let beyond_java = "1.0D+00 1.0d0 1.0D5 1.0-100 1.0+100 nan NAN infinity Inf inf -inf -nan(ind) 1.#INF -1.#IND00 1.#QNAN";
    for line in sample("java_tokens.tsv").lines().skip(1) {
        let [token, single, double, int, byte] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        if beyond_java.split(' ').any(|known| known == token) {
            assert!(read(token, f64::to_bits).is_ok(), "{token}");
            continue;
        }
        assert_eq!(read(token, |v: f32| v.to_bits().into()), hex(single), "{token}");
        assert_eq!(read(token, f64::to_bits), hex(double), "{token}");
        if let (Ok(int), true) = (int.parse::<i32>(), token.is_ascii()) {
            assert_eq!(read(token, |v: i32| v as u64), Ok(int as u64), "{token}");
            assert_eq!(
                read(token, |v: i8| v as u64).ok(),
                byte.parse::<i8>().ok().map(|v| v as u64),
                "{token}"
            );
        }
    }
}
