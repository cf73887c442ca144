#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    featio_fuzz::read_as_each(&["fvecs", "ivecs", "bvecs"], bytes);
    featio_fuzz::read_as_each(&["fbin", "ibin", "u8bin", "i8bin"], bytes);
});
