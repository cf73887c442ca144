//! Detection, and through it the formats that have no target of their own, such as npy, npz,
//! safetensors and binaryproto.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    featio_fuzz::read("input", bytes, Default::default());
});
