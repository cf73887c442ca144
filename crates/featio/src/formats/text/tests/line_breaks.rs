//! Line breaks within quotes.

use super::*;

#[test]
fn a_cell_may_have_line_breaks_wherever_the_pieces_end() {
    let values = numbers(2 * 600);
    let cells = ["plain", "two\nlines", "a, 1\r\n\n# b \"c\"\n2,3", "\nlast\n"];
    let expected: Vec<_> = (0..600).map(|row| cells[row % 4]).collect();
    for separator in [",", ";", "\t"] {
        for place in 0..3 {
            let line = |mut row: Vec<String>, cell: String| {
                row.insert(place, cell);
                row.join(separator) + "\n"
            };
            let mut text = line(vec!["x".into(), "\"y\nz\"".into()], "label".into());
            for (row, cell) in values.chunks(2).zip(&expected) {
                let quoted = format!("\"{}\"", cell.replace('"', "\"\""));
                text += &line(row.iter().map(f64::to_string).collect(), quoted);
            }
            for options in [plain(), in_small_pieces(plain())] {
                let records = read(&text, &options);
                assert_values(&records, &[600, 2], &values);
                assert_eq!(labels(&records), expected);
                assert_eq!(names(&records), ["x", "y\nz"]);
                let lines = text.matches('\n').count();
                refused(format!("{text}1\n"), &options, &format!("line {}:", lines + 1));
            }
        }
    }
}

#[test]
fn the_first_line_break_may_come_far_below_the_top() {
    let text = format!("note,x\n{}\"a\nb\",2\n", "plain,1\n".repeat(9000));
    let records = read_warned(text, &in_small_pieces(plain()), "\"note\"");
    assert_eq!((records.len(), records.values().text(9000)), (9001, "2.0".into()));
}

#[test]
fn between_tabs_a_lone_quote_is_a_label() {
    assert_eq!(labels(&read("\"\t1\t2\na\t3\t4\n5\"\t5\t6\n", &labelled("0"))), ["\"", "a", "5\""]);
}
