//! Ids, fields and columns of words.

use super::*;
use crate::SmallArray;

const VALUES: &str = "[[0.5, 7], [1.5, 8]]";

fn with(fields: &[&str]) -> ReadOptions {
    plain().fields(Vec::from_iter(fields.iter().map(|&field| field.to_owned())))
}

fn strings(texts: &[&str]) -> SmallArray {
    SmallArray::Strings(texts.iter().map(|&text| text.into()).collect())
}

#[test]
fn row_names_are_ids_and_neither_features_nor_labels() {
    for (text, options, expected) in [
        ("a b\n1 0.5 7\n2 1.5 8\n", plain(), ["1", "2"]),
        ("     a  b\n0  0.5  7\n2  1.5  8\n", plain(), ["0", "2"]),
        ("a,b\n17,0.5,7\n4,1.5,8\n", plain(), ["17", "4"]),
        ("\"a\" \"b\"\n\"x\" 0.5 7\n\"y\" 1.5 8\n", plain(), ["x", "y"]),
        ("V1\tV2\nTP53\t0.5\t7\nMYC\t1.5\t8\n", plain(), ["TP53", "MYC"]),
        ("a,id,b\n0.5,007,7\n1.5,1.0,8\n", plain(), ["007", "1.0"]),
        ("ID,a,b\n2,0.5,7\n0,1.5,8\n", plain(), ["2", "0"]),
        ("index,a,b\n2,0.5,7\n0,1.5,8\n", plain(), ["2", "0"]),
        ("Unnamed: 0,0,1\nx,0.5,7\ny,1.5,8\n", plain(), ["x", "y"]),
        (",id,a,b\n0,x,0.5,7\n1,y,1.5,8\n", plain(), ["x", "y"]),
        ("id,a,b,c\nx,0.5,7,0\ny,1.5,8,0\n", chosen("a,b"), ["x", "y"]),
        ("a,b,file\n0.5,7,x #1\n1.5,8,y\n", plain().id_key("file"), ["x #1", "y"]),
        ("0.5 x 7\n1.5 y 8\n", plain().id_key("1"), ["x", "y"]),
    ] {
        let records = read(text, &options);
        assert_eq!(shown(&records), VALUES, "{text:?}");
        assert_eq!(ids(&records), expected, "{text:?}");
        assert_eq!(records.columns().labels(), None, "{text:?}");
    }
}

#[test]
fn an_index_that_only_counts_gives_no_ids() {
    let records = read(",a,b\n0,0.5,7\n1,1.5,8\n", &plain());
    assert_eq!((&*shown(&records), records.columns().ids()), (VALUES, None));
}

#[test]
fn columns_can_claim_the_numbers_of_an_id_or_a_label() {
    let records = read("id,x,label\n1,2,3\n", &chosen("0:"));
    assert_eq!((&*shown(&records), ids(&records)), ("[[1, 2, 3]]", &[][..]));
    assert_eq!(shown(&read("id\n1\n", &plain())), "[[1]]");
    refused("id,label\n1,a\n", &plain(), "no column of numbers.*\n.*--columns");
}

#[test]
fn under_a_header_columns_of_words_are_named_and_left_out() {
    for (text, named) in [
        ("name,a,b\nbob,0.5,7\nal,1.5,8\n", "column \"name\""),
        ("a,day,b,note\n0.5,15.01.2024,7,NA\n1.5,16.01.2024,8,take #2\n", "\"day\", \"note\""),
        ("a,colour,b\n0.5,#f00,7\n1.5,#0f0,8\n", "\"colour\""),
        ("a\tb\ttags\n0.5\t7\t1;2\n1.5\t8\t3;4\n", "\"tags\""),
        ("a,b,tags\n0.5,7,x;2\n1.5,8,y;4\n", "\"tags\""),
        ("room,a,b\n3F,0.5,7\n3G,1.5,8\n", "\"room\""),
        (",Unnamed: 0,index,a,b\n0,9,3,0.5,7\n1,4,4,1.5,8\n", "\"index\""),
    ] {
        let records = read_warned(text, &plain(), &format!("left out .*{named}; --with"));
        assert_eq!(shown(&records), VALUES, "{text:?}");
    }
}

#[test]
fn other_words_are_refused_with_all_their_columns_and_the_rest_to_choose() {
    refused("a,1,2,b,3\nc,4,5,d,6\n", &plain(), "columns 0, 3 hold words.*--columns 1:3,4;");
    let mixed = "name,x,y,z,t\nbob,1,2,3,4\nal,n.d.,5,6,7\ncy,8,9,10,lost\n";
    refused(mixed, &plain(), r#"line 3.*\n.*columns 1 \("x"\), 4 \("t"\) hold.*--columns 2:4;"#);
}

#[test]
fn fields_are_numbers_or_strings() {
    let text = "a,age,b,name,zip\n0.5,31,7,bob,01234\n1.5,2.5,8,\"al, jr\",99999\n";
    let records = read(text, &with(&["age", "n*", "-1"]));
    assert_eq!(shown(&records), VALUES);
    let expected = [
        ("age".into(), SmallArray::list(vec![31.0, 2.5])),
        ("name".into(), strings(&["bob", "al, jr"])),
        ("zip".into(), strings(&["01234", "99999"])),
    ];
    assert_eq!(records.columns().fields(), expected);
    refused(text, &with(&["weight"]), "no column \"weight\"");
}

#[test]
fn a_conversion_carries_the_columns_of_words() {
    let options = ReadOptions { carries_other_columns: true, ..plain() };
    let records = read("a,name,b\n0.5,bob,7\n1.5,al,8\n", &options);
    assert_eq!(records.columns().fields(), [("name".into(), strings(&["bob", "al"]))]);
}

#[test]
fn ids_and_fields_stay_with_their_rows_in_every_piece() {
    let values = numbers(3 * 500);
    let names: Vec<_> = (0..500).map(|row| format!("row {row}")).collect();
    let rows = || values.chunks(3).zip(&names).enumerate();
    for (header, line) in
        [("id,x,y,z", "ID,XYZ"), ("x,y,z,id", "XYZ,\"ID\""), ("id,label,x,y,z,n", "ID,cat,XYZ,N")]
    {
        let line = |(number, (row, id)): (usize, (&[f64], &String))| {
            line.replace('N', &number.to_string())
                .replace("ID", id)
                .replace("XYZ", &joined(row, ","))
                + "\n"
        };
        let text = format!("{header}\n{}", rows().map(line).collect::<String>());
        let has_field = header.ends_with('n');
        let records =
            read(text, &in_small_pieces(with(&["n"][..usize::from(has_field)]).threads(3)));
        assert_values(&records, &[500, 3], &values);
        assert_eq!(ids(&records), names);
        let numbers = SmallArray::list(Vec::from_iter((0..500).map(f64::from)));
        assert_eq!(records.columns().field("n"), has_field.then_some(&numbers));
    }
}
