use crate::format::testing::*;
use crate::{Element, ErrorKind, ReadOptions, Rows};

fn record<T: Element>(values: &[T]) -> Vec<u8> {
    let marker = bytes_of(&[size_of_val(values) as u32]);
    [&marker[..], &bytes_of(values), &marker].concat()
}

fn doubles() -> ReadOptions {
    ReadOptions::new().format("fortran-f64")
}

#[test]
fn records_keep_their_own_lengths() {
    let file = [record(&[1f32, 2.0]), record::<f32>(&[]), record(&[3f32, 4.0, 5.0])].concat();
    let records = read_with("a.dat", &file, &ReadOptions::new().format("fortran-f32"));
    assert_eq!(records.columns().shapes(), Some((1, &[2, 0, 3][..])));
    assert_eq!(records.as_slice(), Some(&[1f32, 2.0, 3.0, 4.0, 5.0][..]));
}

#[test]
fn a_record_of_sizes_is_not_silently_data() {
    let rows = record(&[0.5; 5]).repeat(3);
    let two_sizes = [record(&[3, 5]), rows.clone()].concat();
    assert_refused("a.dat", &two_sizes, &doubles(), &["--skip-bytes 16", "--rows 0:"]);
    let all = doubles().rows("0:".parse::<Rows>().unwrap());
    assert_eq!(read_with("a.dat", &two_sizes, &all).len(), 4);
    let uneven = [record(&[1, 2]), record(&[0.5]), record(&[0.5; 2])].concat();
    assert_refused("a.dat", &uneven, &doubles(), &["--skip-bytes 16"]);
    let three_sizes = [record(&[3, 5, 1]), rows].concat();
    assert_refused("a.dat", &three_sizes, &doubles(), &["--skip-bytes 20"]);
    for (file, skipped) in [(two_sizes, 16u64), (three_sizes, 20)] {
        let records = read_with("a.dat", &file, &doubles().skip_bytes(skipped));
        assert_values(&records, &[3, 5], &[0.5; 15]);
        assert_refused("a.dat", &file, &ReadOptions::new(), &["fortran"]);
    }
}

#[test]
fn a_damaged_record_is_named() {
    let mut file = record(&[0.1; 5]).repeat(3);
    assert_refused("a", &file[..135], &doubles(), &["record 2 (byte 96): cut short"]);
    file[92] = 41;
    assert_refused("a", &file, &doubles(), &["differ: 40 and 41"]);
}

#[test]
fn the_walk_over_the_markers_can_be_stopped() {
    // The last record is cut, so only a walk that stops early ends without that error.
    let file = record(&[0.5]).repeat(5000);
    let error = try_read("a", &file[..file.len() - 1], &doubles().on_progress(|_, _| false));
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Interrupted);
}
