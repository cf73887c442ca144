//! The vector parser against `str::parse`, on lines of tokens made of a number's characters.
#![no_main]

use std::fmt::Debug;
use std::str::FromStr;

use featio_numbers::{Layout, Number, parse, parse_lines};

fn check<T: Number + FromStr + Debug>(tokens: &[&str]) {
    let clean = |token: &&&str| !matches!(parse::<T>(token.as_bytes(), b'.'), Ok((_, Some(_))));
    let (kept, expected): (Vec<&str>, Vec<T>) = tokens
        .iter()
        .filter(clean)
        .filter_map(|token| Some((*token, token.parse::<T>().ok()?)))
        .unzip();
    for (joint, separator) in [(" ", None), (",", Some(b','))] {
        let (text, mut values) = (kept.join(joint), Vec::<T>::new());
        let layout = Layout { separator, point: b'.', width: None, closing: false };
        assert_eq!(parse_lines(text.as_bytes(), &layout, &mut values).bytes, text.len(), "{text}");
        // Debug tells the two zeros apart.
        assert_eq!(format!("{values:?}"), format!("{expected:?}"), "{text}");
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text: String = bytes
        .iter()
        .take(1000)
        .map(|&byte| char::from(b"0123456789.e-+ 0"[usize::from(byte & 15)]))
        .collect();
    let tokens: Vec<&str> = text.split_whitespace().collect();
    check::<f32>(&tokens);
    check::<f64>(&tokens);
    check::<u8>(&tokens);
    check::<i32>(&tokens);
    check::<i64>(&tokens);
});
