//! Which lines `parse_lines` takes, and what it reports.

use featio_numbers::{Layout, parse_lines};

const SPACES: Layout = Layout { separator: None, point: b'.', width: Some(2), closing: false };
const COMMAS: Layout = Layout { separator: Some(b','), ..SPACES };

/// The values, the text that is left, and the line ends consumed.
fn read(text: &str, layout: Layout) -> (Vec<f32>, &str, usize) {
    let mut values = Vec::new();
    let progress = parse_lines(text.as_bytes(), &layout, &mut values);
    (values, &text[progress.bytes..], progress.lines)
}

#[test]
fn each_kind_of_line_end_counts_once_and_the_last_is_optional() {
    assert_eq!(read("1 2\n3 4\r\n \t\r\r\n5\x0B6", SPACES), (vec![1., 2., 3., 4., 5., 6.], "", 4));
    assert_eq!(read("1 2\r", SPACES), (vec![1., 2.], "", 1));
    assert_eq!(read("", SPACES), (vec![], "", 0));
    assert_eq!(read("\n  ", SPACES), (vec![], "", 1));
}

#[test]
fn blanks_around_a_separator_are_clean() {
    assert_eq!(read("  1 ,\t2 \n", COMMAS), (vec![1., 2.], "", 1));
}

#[test]
fn nothing_of_an_unclean_line_is_kept() {
    for line in [
        "3",
        "3,4,5",
        "3,4,",
        ",3,4",
        "3,,4",
        "3 4",
        ",",
        "3,NA",
        "3,1e39",
        "\"3\",4",
        "3,4 # note",
    ] {
        let rest = format!("{line}\n7,8\n");
        assert_eq!(read(&format!("1,2\r\n{rest}"), COMMAS), (vec![1., 2.], &*rest, 1));
    }
}

#[test]
fn a_closing_separator_is_required_when_the_layout_has_one() {
    let layout = Layout { closing: true, ..COMMAS };
    assert_eq!(read("1,2, \n\n3,4\n", layout), (vec![1., 2.], "3,4\n", 2));
}

#[test]
fn a_tab_that_separates_is_not_a_blank() {
    let layout = Layout { separator: Some(b'\t'), point: b',', ..SPACES };
    assert_eq!(read("1,5\t 2\n\t\n", layout), (vec![1.5, 2.], "\t\n", 1));
}

#[test]
fn a_flat_list_has_lines_of_any_length() {
    let layout = Layout { width: None, ..SPACES };
    assert_eq!(read("1\n2 3 1.0D+01 \n", layout), (vec![1., 2., 3., 10.], "", 2));
}

#[test]
fn a_token_may_have_1024_bytes() {
    let longer = format!("3 {:01025}", 4);
    assert_eq!(read(&format!("1 {:01024}\n{longer}", 2), SPACES), (vec![1., 2.], &*longer, 1));
}
