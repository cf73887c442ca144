#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    featio_fuzz::read_as("gnt", bytes, featio::ReadOptions::new().resize(8));
});
