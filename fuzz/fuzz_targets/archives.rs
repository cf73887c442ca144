#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for name in ["input.tar", "input.bz2", "input.xz", "input.zst"] {
        featio_fuzz::read(name, bytes, Default::default());
    }
});
