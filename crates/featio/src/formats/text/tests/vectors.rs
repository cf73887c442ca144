//! Vectors in cells.

use super::*;

const VALUES: &str = "[[0.5, -2.5, 3.25], [4.5, 5.5, 0.125]]";

#[test]
fn a_vector_may_be_spelt_in_many_ways() {
    for cell in [
        "\"[A, B, C]\"",
        "[ A  B C ]",
        "\"[A B\n C]\"",
        "\"array([A, B,\n       C], dtype=float32)\"",
        "\"tensor([A, B, C])\"",
        "\"[np.float32(A), np.float32(B), np.float32(C)]\"",
        "\"(A, B, C)\"",
        "\"{A,B,C}\"",
        "\"A,B,C\"",
        "A B C",
    ] {
        let spell = |[a, b, c]: [&str; 3]| cell.replace('A', a).replace('B', b).replace('C', c);
        let (first, second) = (spell(["0.5", "-2.5", "3.25"]), spell(["4.5", "5.5", "1.25e-01"]));
        for separator in [",", ";", "\t"] {
            let text =
                format!("id|v|label\n7|{first}|cat\n9|{second}|dog\n").replace('|', separator);
            for options in [plain(), chosen("v")] {
                let records = read(&text, &options);
                assert_eq!(shown(&records), VALUES, "{text:?}");
                assert_eq!(ids(&records), ["7", "9"]);
                assert_eq!(labels(&records), ["cat", "dog"]);
            }
        }
    }
}

#[test]
fn such_a_table_may_lack_a_header_other_columns_or_a_vector() {
    let by_first = plain().id_key("0");
    assert_eq!(shown(&read("1\t0.5,-2.5,3.25\n2\t4.5,5.5,0.125\n", &by_first)), VALUES);
    assert_eq!(shown(&read("v\n\"[0.5, -2.5, 3.25]\"\n\"[4.5, 5.5, 0.125]\"\n", &plain())), VALUES);
    assert_eq!(shown(&read(",0\n0,\"[[1, 2], [3, 4]]\"\n", &plain())), "[[[1, 2], [3, 4]]]");
    let records = read_warned("id,v\na,\nb,\"[1, 2]\"\n", &plain(), "2 missing values");
    assert_eq!(shown(&records), "[[NaN, NaN], [1, 2]]");
    read_warned("text,v\n\"a, b\",\"[1, 2]\"\n", &plain(), "left out the column \"text\"");
}

#[test]
fn vectors_of_several_lengths_keep_them() {
    let records = read("id,v\na,\"[1, 2]\"\nb,[]\nc,[3]\n", &plain());
    assert_eq!(records.as_slice::<f64>().unwrap(), [1.0, 2.0, 3.0]);
    assert_eq!(records.columns().shapes(), Some((1, &[2, 0, 1][..])));
}

#[test]
fn a_choice_among_columns_is_left_to_the_user() {
    let text = "id,u,v\na,[1 2],[3 4 5]\n";
    refused(text, &plain(), "each have vectors\n.*--columns 2");
    assert_eq!(shown(&read(text, &chosen("2"))), "[[3, 4, 5]]");
    refused(text, &chosen("1:"), "--columns 1,");
    refused("x,box\n0.5,[1 2 3 4]\n", &plain(), "--columns 1 .*--columns 0 ");
    assert_eq!(shown(&read_warned("x,y,tags\n1,2,[7]\n", &plain(), "\"tags\"")), "[[1, 2]]");
    refused("1\n2,[1 2]\n", &plain().header(false), "line 2");
    refused("n,v\n0,[1 2]\n", &labelled("v"), "holds the records");
}

#[test]
fn a_bad_cell_is_refused_with_its_line() {
    let top = format!("id,v\n{}", "a,\"[1, 2,\n 3]\"\n".repeat(100));
    for (cell, cause) in [
        ("\"[1, 2]\"", r"shape \(2,\)"),
        ("\"[1, ..., 3]\"", "elided"),
        ("\"[1,, 2, 3]\"", "3 commas"),
        ("\"[[1], [2, 3]]\"", "uneven"),
        ("\"[1, 2, 3\"", "no list"),
        ("\"[1, 2,", "no partner"),
    ] {
        refused(
            format!("{top}b,{cell}\n"),
            &in_small_pieces(plain()),
            &format!("line 202.*{cause}"),
        );
    }
}

#[test]
fn wrapped_vectors_are_whole_in_every_piece_however_long() {
    for (count, width) in [(300, 20), (3, 9000)] {
        let values = numbers(count * width);
        for start in ["", "a,"] {
            let cell = |row: &[f64]| {
                let lines: Vec<_> = row.chunks(4).map(|line| joined(line, " ")).collect();
                format!("{start}\"[{}]\"\n", lines.join("\n "))
            };
            let text = start.replace('a', "id")
                + "v\n"
                + &values.chunks(width).map(cell).collect::<String>();
            assert_values(&read(text, &in_small_pieces(plain())), &[count, width], &values);
        }
    }
}

#[test]
fn base64_needs_the_type_of_its_values() {
    // The f32 values 1, 2 and -2, then 0.5, 0 and 1.
    let (first, second) = ("AACAPwAAAEAAAADA", "AAAAPwAAAAAAAIA/");
    let as_f32 = plain().bytes_as(Dtype::F32);
    for text in [
        format!("id,features\nabcd,{first}\nefgh,{second}\n"),
        format!(
            "id\tx\n1\t{{\"n\": 3, \"features\": \"{first}\"}}\n2\t{{\"features\": \"{second}\"}}\n"
        ),
        format!("b'{first}'\nb'{second}'\n"),
    ] {
        assert_values(&read(text, &as_f32), &[2, 3], &[1f32, 2.0, -2.0, 0.5, 0.0, 1.0]);
    }
    let text = format!("7\t640\t{}\t{}\n", first.repeat(20), first.repeat(9000)).repeat(2);
    refused(&text, &plain(), "base64.*\n.*--bytes-as f32 --columns 3");
    let records = read(&text, &chosen("3").bytes_as(Dtype::F32).id_key("0"));
    assert_values(&records, &[2, 27_000], &[1f32, 2.0, -2.0].repeat(18_000));
    refused("1,2\n", &as_f32, "needs a column of base64");
}

#[test]
fn json_is_no_table() {
    refused("{\"id\": 1, \"v\": [1, 2, 3]}\n", &plain().format("csv"), "JSON\n.*--from json");
    let titled = "{\"unit\": \"m\"}\n1 2 3\n";
    let records = ReadOptions::new().read([crate::Input::from_reader("a.txt", titled.as_bytes())]);
    assert_values(&records.unwrap(), &[1, 3], &[1f64, 2.0, 3.0]);
}
