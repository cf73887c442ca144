#![no_main]

use featio::{Dtype, ReadOptions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    featio_fuzz::read_container("json", bytes);
    featio_fuzz::read_container("jsonl", bytes);
    featio_fuzz::read_as("json", bytes, ReadOptions::new().header(true).dtype(Dtype::F32));
    featio_fuzz::read_as("jsonl", bytes, ReadOptions::new().transpose(true));
});
