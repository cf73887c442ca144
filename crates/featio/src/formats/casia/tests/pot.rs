use super::*;

fn record(code: &[u8], strokes: &[&[[i16; 2]]]) -> Vec<u8> {
    let ended = strokes.iter().flat_map(|stroke| stroke.iter().chain(&[[-1, 0]]));
    let pairs: Vec<_> = ended.chain(&[[-1, -1]]).flatten().copied().collect();
    let (size, strokes) = (8 + 2 * pairs.len() as u16, strokes.len() as u16);
    [bytes_of(&[size]), padded(code, 4), bytes_of(&[strokes]), bytes_of(&pairs)].concat()
}

#[test]
fn each_strokes_last_point_is_marked() {
    let first = record(b"\xf3\xb6", &[&[[5, 6], [7, -8]], &[[9, 9]]]);
    let original = [first, record(b"\0!", &[&[[0, 0]]])].concat();
    let records = read("a.pot", &original);
    assert_eq!(labels(&records), ["扼", "!"]);
    assert_eq!(records.columns().label_codes().unwrap(), [0xb6f3, 0x21]);
    assert_eq!(shapes(&records), [[3, 3], [1, 3]]);
    assert_eq!(records.as_slice::<i16>().unwrap(), [5, 6, 0, 7, -8, 1, 9, 9, 1, 0, 0, 1]);
    assert_eq!(written("b.pot", &records), original);
}

#[test]
fn a_template_of_gettext_is_no_pen_trace() {
    let text = b"msgid \"\"\nmsgstr \"\"\n";
    assert_refused("messages.pot", text, &ReadOptions::new(), &["not a POT record"]);
}

#[test]
fn traces_need_a_size_to_become_images() {
    let records = read("a.pot", &record(b"\0!", &[&[[0, 0]]]));
    let (folder, png) = (tempfile::tempdir().unwrap(), WriteOptions::new().to("png"));
    let error = crate::write(folder.path().join("out"), records.view(), &png).unwrap_err();
    assert!(error.to_string().contains("--resize"), "{error}");
}

#[test]
fn traces_are_drawn_upright_smooth_and_with_their_dots() {
    let letter = record(b"\0L", &[&[[1000, 1000], [1000, 3000], [3000, 2990]], &[[3000, 1000]]]);
    let file = [letter, record(b"\0.", &[&[[7, 7]]])].concat();
    let records = read_with("a.pot", &file, &ReadOptions::new().resize(64));
    let (image, dot) = records.values().as_bytes().split_at(64 * 64);
    let darkest = |image: &[u8], rows: std::ops::Range<usize>, columns: std::ops::Range<usize>| {
        *rows.flat_map(|row| &image[64 * row..][columns.clone()]).min().unwrap()
    };
    assert!((5..59).all(|row| darkest(image, row..row + 1, 0..5) < 80));
    assert!((5..59).all(|column| darkest(image, 59..64, column..column + 1) < 80));
    assert!(darkest(image, 0..6, 58..64) < 80 && darkest(image, 0..56, 6..56) == 255);
    assert!((0..=255).filter(|grey| image.contains(grey)).count() > 4);
    assert!(darkest(dot, 30..34, 30..34) < 128);
    assert!(dot.iter().filter(|&&grey| grey < 255).count() <= 16);
}
