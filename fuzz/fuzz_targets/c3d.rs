#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for format in ["c3d", "c3d-f64", "c3d-u8"] {
        featio_fuzz::read_as(format, bytes, featio::ReadOptions::new().dtype(featio::Dtype::I16));
    }
});
