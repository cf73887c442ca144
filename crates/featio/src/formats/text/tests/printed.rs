//! Arrays as programs print them. What NumPy prints is tested in Python.

use super::*;

#[test]
fn a_matrix_reads_in_other_languages() {
    for text in [
        "[1 2; 3 4]",
        "A = [1, 2;\r\n     3, 4];  % two rows\r\n",
        "A = [\n1 2\n3 4\n];",
        "[1, 2]\n[3, 4]\n",
        "Weights\n[(1, 2), (3, 4)]",
        "tensor([[1., 2.],\n        [3., 4.]], device='cuda:0', grad_fn=<AddBackward0>)",
        "// 2 rows\nfloat a[2][2] =\n{ {1.f, 2.f}, /* 5 */\n  {3.f, 0x4}, // 6\n};",
        "float[][] a = new float[][] {{1f, 2f}, {3f, 4f}};",
    ] {
        assert_eq!(shown(&read(text, &plain())), "[[1, 2], [3, 4]]", "{text:?}");
        assert_eq!(shown(&read(text, &chosen("-1"))), "[[2], [4]]", "{text:?}");
    }
}

#[test]
fn empty_brackets_are_an_empty_list() {
    assert_eq!(read("[]", &flat()).shape(), [0]);
}

#[test]
fn a_long_array_is_cut_between_its_records() {
    let values = numbers(7 * 600);
    let lists = |open: &str, separator: &str, close: &str| {
        let row = |row| format!("{open}{}{close}", joined(row, separator));
        values.chunks(7).map(row).collect::<Vec<_>>()
    };
    for text in [
        format!("[{}]", lists("[", ",", "]").join(",")),
        format!("[{}]", lists("[", " ", "]").join("\n ")),
        format!("[\n{}\n]", lists("  [\n    ", ",\n    ", "\n  ]").join(",\n")),
        format!("array([{}], dtype=float64)", lists("[", ", ", "]").join(",\n       ")),
        format!("[{}]", lists("array([", ", ", "])").join(", ")),
        format!("double a[][7] = {{{}}};", lists("{", ", ", "}").join(", ")),
    ] {
        assert_values(&read(&text, &in_small_pieces(plain())), &[600, 7], &values);
        assert_values(&read(&text, &in_small_pieces(flat())), &[7 * 600], &values);
    }
}

#[test]
fn an_array_that_is_not_whole_names_its_flaw() {
    for (text, pattern) in [
        ("[[1, 2], [3]]", "column 12.*1 item"),
        ("[[1, 2], 3]", "nested"),
        ("[[1, 2], [3, 4]", "cut short"),
        ("[1,, 2]", "out of place"),
        ("[1, 2}", "out of place"),
        ("[1] 5 6 7", "follows the end"),
        ("a = [1 2]\nb = [3 4]", "line 2.*follows the end"),
        ("[(1+2j), (3+0j)]", "complex"),
    ] {
        refused(text, &plain(), pattern);
    }
}

#[test]
fn a_flaw_in_a_later_piece_has_its_place_in_the_file() {
    let options = in_small_pieces(plain());
    refused(format!("[{}[1, x]]", "[1, 2], ".repeat(9000)), &options, "line 1, column 72006");
    refused(format!("[{}[1]]", "[1, 2],\n".repeat(9000)), &options, "line 9001, column 3");
}
