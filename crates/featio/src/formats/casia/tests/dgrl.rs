use super::*;

fn header(format_code: &[u8], lines: u32) -> Vec<u8> {
    let texts = [padded(format_code, 8), padded(b"abc", 4), padded(b"GB", 20)].concat();
    [bytes_of(&[40u32]), texts, bytes_of(&[2u16, 8]), bytes_of(&[600, 800, lines])].concat()
}

/// `frame` is the top, left, height and width.
fn line(codes: &[u8], frame: [i32; 4], bitmap: &[u8]) -> Vec<u8> {
    [&bytes_of(&[codes.len() as u32 / 2]), codes, &bytes_of(&frame), bitmap].concat()
}

#[test]
fn lines_come_with_transcripts_and_boxes() {
    for format_code in [&b"DGR"[..], b"DGRL"] {
        let first = line(b"\xb6\xf3a\0\xb6\xf4", [-2, 5, 1, 3], &[1, 2, 3]);
        let second = line(b"=\0\xb6\xf5", [40, -1, 2, 2], &[4, 5, 6, 7]);
        let records = read("a.dgrl", &[header(format_code, 2), first, second].concat());
        assert_eq!(labels(&records), ["扼a遏", "=鄂"]);
        assert_eq!(records.columns().boxes().unwrap(), [-2, 5, 1, 3, 40, -1, 2, 2]);
        assert_eq!(shapes(&records), [[1, 3], [2, 2]]);
        assert_eq!(records.values().as_bytes(), [1, 2, 3, 4, 5, 6, 7]);
    }
}

#[test]
fn the_older_layout_is_named() {
    let character = [CODES[0], &bytes_of(&[10i16, 20, 30, 40]), &[255; 1200]].concat();
    let file = [header(b"DGR", 1), bytes_of(&[2u32]), character.repeat(2)].concat();
    assert_refused("a.dgr", &file, &ReadOptions::new(), &["older DGR layout"]);
}

#[test]
fn counts_that_the_file_does_not_hold_are_refused_at_once() {
    let one_line = line(CODES[0], [0, 0, 1, 1], &[7]);
    for file in [
        [header(b"DGRL", u32::MAX), one_line],
        [header(b"DGRL", 1), bytes_of(&[u32::MAX, 0, 0, 0, 0])],
        [header(b"DGRL", 1), line(CODES[0], [0, 0, i32::MAX, i32::MAX], &[7])],
    ] {
        assert_refused("a.dgrl", &file.concat(), &ReadOptions::new(), &["cut short"]);
    }
}
