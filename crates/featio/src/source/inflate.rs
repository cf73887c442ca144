//! Inflating: deflate streams, bare or wrapped as zlib or gzip.

pub use sirocco::Format as Wrapper;
use sirocco::inflate::Decoder;
pub use sirocco::inflate::Reader as Inflater;

/// Inflates a whole stream at once, and says whether it is sound and fills `into` exactly.
pub fn inflate_exactly(wrapper: Wrapper, stored: &[u8], into: &mut [u8]) -> bool {
    let size = into.len();
    let progress = Decoder::new(wrapper).decompress(stored, into, true);
    progress.is_ok_and(|progress| progress.done && progress.output.len() == size)
}

/// Whether `head` inflates as the start of a stream. If it `is_whole`, the stream must end.
pub(super) fn inflates(wrapper: Wrapper, head: &[u8], is_whole: bool) -> bool {
    let mut unpacked = vec![0; 1 << 16];
    match Decoder::new(wrapper).decompress(head, &mut unpacked, false) {
        // A stream that has ended has passed its checksum, whatever follows it.
        Ok(progress) => progress.done || !is_whole || progress.full,
        Err(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What Python's `zlib.compress(b"abcabcabc")` gives.
    const NINE_BYTES: &[u8] = b"\x78\x9c\x4b\x4c\x4a\x4e\x04\x23\x00\x11\x3d\x03\x73";

    #[test]
    fn a_stream_must_be_whole_and_of_the_stated_size() {
        let mut into = [0; 10];
        assert!(inflate_exactly(Wrapper::Zlib, NINE_BYTES, &mut into[..9]));
        assert_eq!(&into[..9], b"abcabcabc");
        assert!(!inflate_exactly(Wrapper::Zlib, NINE_BYTES, &mut into));
        assert!(!inflate_exactly(Wrapper::Zlib, NINE_BYTES, &mut into[..8]));
        assert!(!inflate_exactly(Wrapper::Zlib, &NINE_BYTES[..12], &mut into[..9]));
    }
}
