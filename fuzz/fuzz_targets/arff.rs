#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    featio_fuzz::read_as_each(&["arff"], bytes);
    featio_fuzz::read_as("arff", bytes, featio::ReadOptions::new().sparse(true));
});
