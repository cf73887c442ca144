//! The first two bytes choose the options. The vector parser must agree with the general reader,
//! which a low token limit leaves on its own.
#![no_main]

use featio::{Column, Dtype, Literal, ReadOptions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [first, second, text @ ..] = bytes else { return };
    let on = |bit: u8| (u16::from_le_bytes([*first, *second]) >> bit) & 1 == 1;
    let mut options = ReadOptions::new()
        .format("txt")
        .dtype([Dtype::F64, Dtype::F32, Dtype::I16, Dtype::F16][usize::from(first & 3)])
        .shape(on(2).then(|| vec![-1]))
        .label_column(on(3).then(|| Column::Index(if on(4) { -1 } else { 0 })))
        .columns(on(5).then(|| vec![Column::Index(-1), Column::Index(0)]))
        .header(on(6).then(|| on(7)))
        .decimal_comma(on(8))
        .skip_rows(usize::from(on(9)))
        .delimiter(on(10).then(|| ",".to_owned()))
        .literal(on(11).then(|| Literal::new().comments(vec!["#".to_owned()]).quote('"')));
    let quick = featio_fuzz::read("input.txt", text, options.clone());
    if text.len() < 300 {
        options.limits.token = 1000;
        let plain = featio_fuzz::read("input.txt", text, options);
        let summary = |records: featio::Records| {
            (records.shape(), records.values().as_bytes().to_vec(), records.columns().labels())
        };
        assert_eq!(quick.map(summary), plain.map(summary));
    }
});
