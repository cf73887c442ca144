//! Text that is not UTF-8. The bytes are those that Python's codecs give.

use super::*;

const ESCAPES: &str = "not UTF-8.*--encoding";

#[test]
fn the_option_names_the_encoding_of_labels_and_names() {
    let table = "label|高\n表|1\n";
    let cases: &[(&str, &[u8], [&str; 2])] = &[
        // The second bytes of 亅 in GBK and of ポ in Shift JIS are the separator.
        ("gbk", b"label|\xb8\xdf\n\x81||1\n", ["高", "亅"]),
        ("shift_jis", b"label|\x8d\x82\n\x83||1\n", ["高", "ポ"]),
        ("iso-2022-jp", b"label|\x1b$B9b\x1b(B\n\x1b$BI=\x1b(B|1\n", ["高", "表"]),
        ("latin-1", b"label|\xb0C\ncaf\xe9|1\n", ["°C", "café"]),
        ("utf-16", &utf16(table, u16::to_le_bytes), ["高", "表"]),
        ("utf-16be", &utf16(table, u16::to_be_bytes), ["高", "表"]),
        ("utf-8", table.as_bytes(), ["高", "表"]),
    ];
    for &(encoding, bytes, [name, label]) in cases {
        let records = read(bytes, &plain().encoding(encoding).delimiter("|"));
        assert_eq!(names(&records), [name], "{encoding}");
        assert_eq!(labels(&records), [label], "{encoding}");
        assert_eq!(shown(&records), "[[1]]");
    }
}

#[test]
fn utf16_without_a_mark_is_detected_under_any_name_and_in_a_folder() {
    let little: fn(u16) -> [u8; 2] = u16::to_le_bytes;
    for (encoding, order) in [("utf-16le", little), ("utf-16be", u16::to_be_bytes)] {
        for text in ["1 2\n3 4\n", "x,y\n1,2\n3,4\n", "\n\n1\t2\r\n3\t4", "一 二\n1 2\n3 4\n"] {
            for name in ["a.csv", "a.out", "a"] {
                let folder = tempfile::tempdir().unwrap();
                let path = folder.path().join(name);
                std::fs::write(&path, utf16(text, order)).unwrap();
                std::fs::write(folder.path().join("README"), utf16("Some words\n", order)).unwrap();
                for input in [&path, folder.path()] {
                    let read = plain().encoding(encoding).read([input]);
                    let found = read.as_ref().map(shown).map_err(Error::to_string);
                    assert_eq!(found.as_deref(), Ok("[[1, 2], [3, 4]]"), "{encoding} {text:?}");
                }
            }
        }
    }
}

#[test]
fn a_binary_format_stays_what_it_is_whatever_the_encoding() {
    let npy = testing::write("a.npy", &[1, 2], &[1.0f32, 2.0], &[]);
    assert_eq!(shown(&testing::read_with("a", &npy, &plain().encoding("utf-16"))), "[[1, 2]]");
}

#[test]
fn a_byte_order_mark_outweighs_the_option() {
    let text = "\u{feff}label,x\n二,1\n";
    for bytes in [text.into(), utf16(text, u16::to_le_bytes), utf16(text, u16::to_be_bytes)] {
        for encoding in ["gbk", "latin1", "utf-8", "utf-16le"] {
            assert_eq!(labels(&read(&bytes, &plain().encoding(encoding))), ["二"], "{encoding}");
        }
    }
}

#[test]
fn characters_may_lie_across_any_buffer() {
    let rows = b"\xb6\xfe\xb8\xdf,15\n\xb6\xfe,7\n".repeat(7000);
    let options = in_small_pieces(labelled("0").encoding("gbk").skip_footer(1));
    let records = read([&rows[..], b"\xb8\xdf\n"].concat(), &options);
    assert_eq!(labels(&records), ["二高", "二"].repeat(7000));
}

#[test]
fn bytes_that_are_invalid_in_the_encoding_are_an_error_in_a_label_or_name() {
    let gbk = plain().encoding("gbk");
    refused(b"label,x\na,1\nb\xff,2\n", &gbk, "line 3, column 1.*not GBK\n.*--encoding");
    refused(b"x,label\n1,a\n2,\xb6", &gbk, "line 3, column 3.*not GBK");
    refused(b"a\xff,b\n1,2\n", &gbk, "line 1.*not GBK");
    refused(b"1,2\n3,4\xff\n", &gbk, "line 2, column 3.*not a number");
    let half_a_pair = [utf16("\u{feff}x,label\n1,", u16::to_le_bytes), b"\x00\xd8\n\0".into()];
    refused(half_a_pair.concat(), &plain(), "line 2.*not UTF-16LE");
    assert_eq!(shown(&read(b"Run \xff of today\n1,2 # \xff\n", &gbk)), "[[1, 2]]");
}

#[test]
fn labels_that_are_not_utf8_stay_apart_on_every_short_cut() {
    let cases: [(&[u8], &str); 5] = [
        (b"\xb6\xfe,1,2\n\xb8\xdf,3,4\n", "0"),
        (b"1,2,\xb6\xfe\n3,4,\xb8\xdf\n", "2"),
        (b"1,\xb6\xfe,2\n3,\xb8\xdf,4\n", "1"),
        (b"\"\xb6\xfe\",1,2\n\"\xb8\xdf\",3,4\n", "0"),
        (b"\xb6\xfe 1 2\n\xb8\xdf 3 4\n", "0"),
    ];
    let no_short_cuts = Limits { token: 1000, ..Limits::default() };
    for (rows, column) in cases {
        let options = in_small_pieces(labelled(column));
        for options in
            [options.clone().limits(no_short_cuts), options.clone().encoding("utf-8"), options]
        {
            let records = read_warned(rows.repeat(200), &options, ESCAPES);
            assert_eq!(labels(&records), ["\\xb6\\xfe", "\\xb8\\xdf"].repeat(200));
            assert_eq!(records.warnings().len(), 1);
        }
    }
}

#[test]
fn names_that_are_not_utf8_stay_apart_and_can_be_chosen() {
    for text in [&b"t\xe9,t\xe8\n1,2\n"[..], b"# t\xe9 t\xe8\n1 2\n"] {
        assert_eq!(names(&read_warned(text, &plain(), ESCAPES)), ["t\\xe9", "t\\xe8"]);
        assert_eq!(shown(&read_warned(text, &chosen("t\\xe8"), ESCAPES)), "[[2]]");
    }
}

#[test]
fn titles_and_comments_may_hold_any_bytes() {
    assert_eq!(names(&read(b"Mesur\xe9\nx,y\n1,2 # \xb0C\n", &plain())), ["x", "y"]);
}
