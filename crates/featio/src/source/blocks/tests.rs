use std::io::{Read, Write};
use std::num::NonZero;

use bytes::Bytes;

use super::InBlocks;
use crate::source::compression::{Unpack, bzip2, xz};

/// Text that repeats little, and fills seven of bzip2's smallest blocks.
fn text() -> Vec<u8> {
    (0..62_000u32)
        .flat_map(|n| format!("{}\n", n.wrapping_mul(2_654_435_761)).into_bytes())
        .collect()
}

fn in_bzip2(text: &[u8]) -> Vec<u8> {
    let mut encoder = ::bzip2::write::BzEncoder::new(Vec::new(), ::bzip2::Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn in_xz(text: &[u8]) -> Vec<u8> {
    let mut options = lzma_rust2::XzOptions::with_preset(0);
    options.lzma_options.dict_size = 1 << 16;
    options.set_block_size(NonZero::new(1 << 16));
    let mut encoder = lzma_rust2::XzWriter::new(Vec::new(), options).unwrap();
    text.chunks(1 << 16).for_each(|part| encoder.write_all(part).unwrap());
    encoder.finish().unwrap()
}

/// The unpacked bytes, and whether the short cut gave up.
fn unpacked(packed: &[u8], unpack: Unpack) -> std::io::Result<(Vec<u8>, bool)> {
    let file = Bytes::copy_from_slice(packed).into();
    let mut blocks = InBlocks::of(file, unpack, 1 << 27, Some(3)).expect("the file has blocks");
    let mut all = Vec::new();
    blocks.read_to_end(&mut all)?;
    Ok((all, blocks.whole.is_some()))
}

#[test]
fn blocks_give_what_was_packed() {
    let text = text();
    assert!(unpacked(&in_xz(&text), xz).unwrap() == (text.clone(), false));
    let streams = [in_bzip2(&text), in_bzip2(b""), in_bzip2(b"1 2\n")].concat();
    assert!(unpacked(&streams, bzip2).unwrap() == ([&text[..], b"1 2\n"].concat(), false));
}

#[test]
fn damage_anywhere_is_an_error() {
    let text = text();
    for (packed, unpack) in [(in_bzip2(&text), bzip2 as Unpack), (in_xz(&text), xz)] {
        let mut damaged = packed.clone();
        damaged[packed.len() * 9 / 10] ^= 4;
        assert!(unpacked(&damaged, unpack).is_err());
    }
    let mut packed = in_bzip2(&text);
    assert!(unpacked(&packed[..packed.len() - 1], bzip2).is_err());
    let in_last_checksum = packed.len() - 2;
    packed[in_last_checksum] ^= 1;
    assert!(unpacked(&packed, bzip2).is_err());
}

#[test]
fn the_usual_decoder_goes_on_where_the_short_cut_gave_up() {
    let text = text();
    let file = Bytes::from(in_bzip2(&text)).into();
    let mut blocks = InBlocks::of(file, bzip2, 0, Some(2)).unwrap();
    blocks.streams = Box::new(blocks.streams.take(2).chain([None]));
    let mut all = Vec::new();
    blocks.read_to_end(&mut all).unwrap();
    assert!(all == text && blocks.whole.is_some());
}

#[test]
fn xz_streams_end_to_end_are_left_to_the_usual_decoder() {
    let twice = Bytes::from(in_xz(&text()[..200_000]).repeat(2));
    assert!(InBlocks::of(twice.into(), xz, 1 << 27, Some(2)).is_none());
}
