use std::io::Cursor;

use proptest::prelude::*;

use super::*;
use crate::format::kit::layout::RecordLayout;
use crate::source::Region;

/// Reads with pieces of `usual` bytes. Work ahead is done only if `works_ahead`, as a shard
/// passes over it.
fn read(array: Array, usual: usize, works_ahead: bool) -> Result<Vec<u16>> {
    let layout: RecordLayout = array.layout(&Default::default())?;
    let mut cutter = array.cutter(layout, usual);
    let mut values = Values::new(Dtype::U16);
    while let Some(piece) = cutter(&mut Reader::default())? {
        if works_ahead || piece.records != Some(0) {
            piece.run()?.append_to(&mut values)?;
        }
    }
    Ok(values.into_vec().unwrap())
}

/// A file in which each value is its own position.
fn positions(count: usize) -> Vec<u8> {
    (0..count as u16).flat_map(u16::to_be_bytes).collect()
}

fn big_endian() -> Encoding {
    Encoding::from(Dtype::U16).big_endian_if(true)
}

/// The position of each value, in C order, by the definition of strides.
fn expected(shape: &[usize], strides: &[usize]) -> Vec<u16> {
    shape.iter().zip(strides).fold(vec![0], |starts, (&size, &stride)| {
        let along = |start: u16| (0..size).map(move |at| start + (at * stride) as u16);
        starts.into_iter().flat_map(along).collect()
    })
}

fn assert_reads(shape: &[usize], strides: &[usize], usual: usize, works_ahead: bool) {
    let strided = Strided::view(big_endian(), shape, strides);
    let bytes = positions(strided.span() as usize / 2);
    let file = Reader::from(Region::from(Bytes::from(bytes.clone())));
    for reader in [file, Reader::stream(Box::new(Cursor::new(bytes)), None)] {
        let array = strided.clone().array(reader).unwrap();
        assert_eq!(read(array, usual, works_ahead).unwrap(), expected(shape, strides));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_view_gives_the_values_at_its_strides(
        axes in prop::collection::vec((0..9usize, 0..900usize), 1..5),
        usual in 1..200usize,
    ) {
        let (shape, strides): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        assert_reads(&shape, &strides, usual, true);
    }

    #[test]
    fn any_order_of_axes_is_read_in_slabs_of_any_size(
        stored in prop::collection::vec(1..25usize, 3),
        order in Just(vec![0, 1, 2]).prop_shuffle(),
        usual in 1..400usize,
        works_ahead: bool,
    ) {
        let strides = in_order(&c_strides(&stored), &order);
        assert_reads(&in_order(&stored, &order), &strides, usual, works_ahead);
    }
}

#[test]
fn pieces_may_cross_the_layers_of_a_tall_matrix() {
    assert_reads(&[7001, 3], &[1, 7001], 37, true);
}

#[test]
fn a_stream_of_columns_must_end_with_its_last_value() {
    for (count, cause) in [(599, "cut short"), (601, "too many")] {
        let reader = Reader::stream(Box::new(Cursor::new(positions(count))), None);
        let array = Strided::fortran_order(big_endian(), &[20, 30]).array(reader).unwrap();
        let error = read(array, 2, true).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
