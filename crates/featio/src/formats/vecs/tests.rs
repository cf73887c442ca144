use std::io::Write;

use crate::format::testing::*;
use crate::{Element, ReadOptions};

/// A file of the format `name` whose vectors have `width` values.
fn stored<T: Element>(name: &str, width: usize, values: &[T]) -> Vec<u8> {
    if name.ends_with("bin") {
        return [bytes_of(&[(values.len() / width) as u32, width as u32]), bytes_of(values)]
            .concat();
    }
    values
        .chunks(width)
        .flat_map(|row| [bytes_of(&[width as u32]), bytes_of(row)].concat())
        .collect()
}

/// Six vectors of five values.
fn vectors<T: From<u8>>() -> Vec<T> {
    (10..40).map(T::from).collect()
}

/// A compressed file is a stream whose size is not known.
fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_format_is_read_and_written() {
    fn both_ways<T: Element + PartialEq + std::fmt::Debug>(name: &str, values: &[T]) {
        let file = stored(name, 5, values);
        assert_values(&read(&format!("a.{name}"), &file), &[6, 5], values);
        assert_values(
            &read(&format!("A.{}.gz", name.to_uppercase()), &gzip(&file)),
            &[6, 5],
            values,
        );
        assert_eq!(write(&format!("b.{name}"), &[6, 5], values, &[]), file);
    }
    for (floats, ids, bytes) in [("fvecs", "ivecs", "bvecs"), ("fbin", "ibin", "u8bin")] {
        both_ways(floats, &vectors::<f32>());
        both_ways(ids, &vectors::<i32>());
        both_ways(bytes, &vectors::<u8>());
    }
    both_ways("i8bin", &Vec::from_iter(-15i8..15));
}

#[test]
fn the_values_tell_the_type_where_no_extension_does() {
    assert_values(
        &read("base", &stored("fvecs", 5, &vectors::<f32>())),
        &[6, 5],
        &vectors::<f32>(),
    );
    assert_values(
        &read("base", &stored("ivecs", 5, &vectors::<i32>())),
        &[6, 5],
        &vectors::<i32>(),
    );
    assert_values(&read("base", &stored("bvecs", 5, &vectors::<u8>())), &[6, 5], &vectors::<u8>());
}

#[test]
fn a_bin_of_no_stated_type_names_the_formats_that_fit() {
    let floats = stored("fbin", 5, &vectors::<f32>());
    let bytes = stored("u8bin", 5, &vectors::<u8>());
    let options = ReadOptions::new;
    assert_refused("a.bin", &floats, &options(), &["--from fbin"]);
    assert_refused("a.bin", &bytes, &options(), &["--from u8bin"]);
    assert_values(
        &read_with("a.bin", &floats, &options().format("fbin")),
        &[6, 5],
        &vectors::<f32>(),
    );
    assert_values(
        &read_with("a.bin", &bytes, &options().format("u8bin")),
        &[6, 5],
        &vectors::<u8>(),
    );
}

#[test]
fn every_length_is_checked() {
    let options = ReadOptions { piece_bytes: Some(100), ..ReadOptions::new() };
    let vector = |length: usize| stored("fvecs", length, &vec![1f32; length]);
    let folder = tempfile::tempdir().unwrap();
    // With 4 and 6 the file's size is that of a sound one. The sound vectors outlast detection.
    for wrong in [[vector(4), vector(6)].concat(), vector(4)] {
        let file = [vector(5).repeat(3000), wrong, vector(5).repeat(9)].concat();
        let says = "record 3000 (byte 72000): its length is 4";
        assert_refused("a.fvecs.gz", &gzip(&file), &options, &[says]);
        let path = folder.path().join("a.fvecs");
        std::fs::write(&path, &file).unwrap();
        assert!(options.read([path]).unwrap_err().to_string().contains(says));
    }
}

#[test]
fn a_cut_file_says_where() {
    let file = stored("fvecs", 5, &vectors::<f32>());
    assert_refused(
        "a.fvecs",
        &file[..143],
        &ReadOptions::new(),
        &["record 5 (byte 120): cut short"],
    );
}

#[test]
fn a_download_of_the_first_rows_gives_both_counts_and_a_way_to_read_it() {
    let file = &stored("fbin", 5, &vectors::<f32>())[..8 + 20 * 2];
    let says =
        ["promises 6 vectors", "holds 2\n", "use --from raw-f32 --skip-bytes 8 --shape -1,5"];
    assert_refused("a.fbin", file, &ReadOptions::new(), &says);
    let as_told = ReadOptions::new().format("raw-f32").skip_bytes(8u64).shape(vec![-1, 5]);
    assert_values(&read_with("a.fbin", file, &as_told), &[2, 5], &vectors::<f32>()[..10]);
}

#[test]
fn ground_truth_gives_its_ids_and_wide_ids_are_refused() {
    let file = [stored("ibin", 5, &vectors::<i32>()), bytes_of(&vectors::<f32>())].concat();
    assert_values(&read("a.ibin", &file), &[6, 5], &vectors::<i32>());
    assert_refused("gt100", &file, &ReadOptions::new(), &["--from ibin"]);
    let wide = stored("ibin", 5, &vectors::<i64>());
    assert_refused("b.ibin", &wide, &ReadOptions::new(), &["64 bits"]);
}

#[test]
fn a_table_stays_one_under_these_extensions() {
    for format in super::FORMATS {
        let records = read(&format!("a.{}", format.name), b"1 2\n3 4\n");
        assert_values(&records, &[2, 2], &[1.0, 2.0, 3.0, 4.0]);
    }
}

#[test]
fn the_whole_vectors_of_a_cut_file_are_read_by_their_rows() {
    let values = vectors::<f32>().repeat(1000);
    let file = &stored("fvecs", 5, &values)[..24 * 5000 + 7];
    let rows = |text: &str| ReadOptions::new().rows(text.parse::<crate::Rows>().unwrap());
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [("base_00", file), ("a.fvecs", file), ("a.fvecs.gz", &gzip(file))] {
        let path = folder.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        assert_values(&rows("0:5000").read([&path]).unwrap(), &[5000, 5], &values[..25_000]);
        for options in [ReadOptions::new(), rows("0:5001"), rows("7:")] {
            assert!(options.read([&path]).unwrap_err().to_string().contains("--rows 0:5000"));
        }
    }
}
