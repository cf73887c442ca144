//! Detection, and through it the formats whose headers other crates parse: zip, gzip, npy, npz,
//! safetensors and binaryproto.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    featio_fuzz::read("input", bytes, Default::default());
});
