use super::*;
use crate::WriteOptions;

fn assert_reads_and_writes<T: Element + PartialEq + std::fmt::Debug + From<u8>>(format: &str) {
    let values: Vec<_> = (0..720).map(|index| T::from(index as u8)).collect();
    let (shape, file) = ([2, 3, 4, 5, 6], blob(&[2, 3, 4, 5, 6], &values));
    assert_values(&read("a.bin", &file), &shape, &values);
    let written = try_write("b.bin", &shape, &values, &[], &WriteOptions::new().to(format));
    assert_eq!(written.unwrap(), file);
}

#[test]
fn the_size_tells_the_type() {
    assert_reads_and_writes::<f32>("c3d");
    assert_reads_and_writes::<f64>("c3d-f64");
    assert_reads_and_writes::<u8>("c3d-u8");
}

#[test]
fn a_blob_cut_to_a_quarter_is_not_taken_for_bytes() {
    let whole = blob(&[1, 8], &counting(8));
    assert_refused("1.fc6", &whole[..28], &ReadOptions::new(), &["52 bytes", "has 28"]);
    let as_bytes = read_with("1.fc6", &whole[..28], &ReadOptions::new().format("c3d-u8"));
    assert_eq!(as_bytes.shape(), [1, 8, 1, 1, 1]);
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("1.feat"), &whole[..28]).unwrap();
    fs::write(folder.path().join("17.feat"), &whole).unwrap();
    let error = crate::read(folder.path()).err().unwrap();
    assert!(error.file().unwrap().ends_with("1.feat") && error.message().contains("cut short"));
}

#[test]
fn sizes_that_the_file_does_not_hold_are_refused_at_once() {
    for (shape, words) in [
        (&[i32::MAX, 4096][..], "cut short"),
        (&[i32::MAX, 0], "not a C3D blob"),
        (&[i32::MAX; 5], "not a C3D blob"),
        (&[0, i32::MAX, i32::MAX], "record limit"),
    ] {
        assert_refused("1.fc6", &blob::<f32>(shape, &[]), &ReadOptions::new(), &[words]);
    }
}

#[test]
fn lookalikes_are_named() {
    let noise: Vec<_> = counting(500).into_iter().map(f32::sin).collect();
    for (name, bytes, words) in [
        ("w.conv1", [blob(&[2, 3], &counting(6)), vec![0; 8]].concat(), "filter dump"),
        ("walk.c3d", [&b"\x02\x50"[..], &[0; 600]].concat(), "motion-capture"),
        ("old.rar", [&b"Rar!\x1a\x07\0"[..], &[0; 50]].concat(), "RAR"),
        ("raw.dat", bytes_of(&noise), "binary data"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(name), bytes).unwrap();
        let error = ReadOptions::new().info([folder.path().join(name)], false).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_cut_blob_is_not_taken_for_vectors() {
    let blob = write("a.fc6", &[1, 4096, 1, 1, 1], &[0.5f32; 4096], &[]);
    for len in [16, 24] {
        assert_refused("a.fc6", &blob[..len], &ReadOptions::new(), &["cut short"]);
    }
}
