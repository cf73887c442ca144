//! Listing where certain bytes are, in plain Rust. This defines what the vector kernel must give.

/// Appends the places of the `wanted` bytes from `start` on.
pub(crate) fn append(text: &[u8], start: usize, wanted: [u8; 3], places: &mut Vec<usize>) {
    places.extend((start..text.len()).filter(|&at| wanted.contains(&text[at])));
}
