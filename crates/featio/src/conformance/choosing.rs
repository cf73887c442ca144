//! Every container answers the options that choose in the same way.
//!
//! Each holds the arrays of [`ARRAYS`], and the answers are worked out by hand from those.

use std::fs;
use std::path::Path;

use crate::format::Reading;
use crate::*;

/// Each array's name, shape and values. All have three rows, so that a table can hold them.
const ARRAYS: [(&str, &[usize], &[f32]); 6] = [
    ("data", &[3, 2], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
    ("left_x", &[3, 2], &[11.0, 12.0, 13.0, 14.0, 15.0, 16.0]),
    ("left_y", &[3, 1], &[7.0, 8.0, 7.0]),
    ("right_x", &[3, 2], &[21.0, 22.0, 23.0, 24.0, 25.0, 26.0]),
    ("right_y", &[3, 1], &[9.0, 9.0, 8.0]),
    ("wide", &[3, 3], &[31.0, 32.0, 33.0, 34.0, 35.0, 36.0, 37.0, 38.0, 39.0]),
];

/// The containers that cannot hold those arrays. An LMDB's values have no shape, and a PyTorch file
/// is a pickle, which is tried. In a workbook, the options for ids and fields name columns of a sheet.
/// featio writes neither a structured npy nor one of several arrays.
const LEFT_OUT: [&str; 5] = ["lmdb", "torch", "spreadsheet", "npy-table", "npy-arrays"];

fn in_memory(arrays: &[(&str, &[usize], &[f32])]) -> Input {
    let held = |&(name, shape, values): &(&str, &[usize], &[f32])| {
        (name.to_owned(), MemoryArray::new(values.to_vec(), shape).unwrap())
    };
    Input::from_arrays("arrays", arrays.iter().map(held))
}

/// The arrays in a format of text. `spell` gets each one's name, shape and rows.
fn as_text(spell: impl Fn(&str, &[usize], Vec<Vec<String>>) -> String) -> String {
    let one = |(name, shape, values): (&str, &[usize], &[f32])| {
        let rows = values.chunks(shape[1]).map(|row| row.iter().map(f32::to_string).collect());
        spell(name, shape, rows.collect())
    };
    ARRAYS.map(one).concat()
}

/// A file of a format that featio does not write with named arrays, from the format's description.
fn by_hand(format: &str) -> Option<String> {
    let lines = |rows: Vec<Vec<String>>| {
        rows.iter().map(|row| format!(" {}\n", row.join(" "))).collect::<String>()
    };
    match format {
        "octave" => Some(as_text(|name, shape, rows| {
            format!(
                "# name: {name}\n# type: matrix\n# rows: 3\n# columns: {}\n{}\n",
                shape[1],
                lines(rows)
            )
        })),
        "kaldi" => {
            Some(as_text(|name, _, rows| format!("{name}  [\n{} ]\n", lines(rows).trim_end())))
        }
        "json" => {
            let members = as_text(|name, _, rows| {
                let lists: Vec<_> = rows.iter().map(|row| row.join(", ")).collect();
                format!(",\n\"{name}\": [[{}]]", lists.join("], ["))
            });
            Some(format!("{{{}}}", &members[1..]))
        }
        "jsonl" => Some(String::from_iter((0..3).map(|row| {
            let members =
                as_text(|name, _, rows| format!(",\"{name}\": [{}]", rows[row].join(", ")));
            format!("{{{}}}\n", &members[1..])
        }))),
        // Protocol 0: `(` starts a list or a dict, `l` or `d` ends it, `F` is a float, `V` a string.
        "pickle" => Some(format!(
            "({}d.",
            as_text(|name, _, rows| {
                let list = |row: &Vec<String>| format!("(F{}\nl", row.join("\nF"));
                format!("V{name}\n({}l", rows.iter().map(list).collect::<String>())
            })
        )),
        _ => None,
    }
}

fn write_as(format: &Format, path: &Path) {
    let options = WriteOptions::new().to(format.name);
    if let Some(text) = by_hand(format.name) {
        return fs::write(path, text).unwrap();
    } else if format.write_arrays.is_some() {
        return drop(ReadOptions::new().convert([in_memory(&ARRAYS)], path, &options).unwrap());
    }
    assert!(format.holds_fields, "{} needs a file for this test", format.name);
    let add = |all: Annotations, &(name, shape, values): &(&str, &[usize], &[f32])| {
        all.with_field(name, SmallArray::Numbers(shape.to_vec(), values.to_vec().into())).unwrap()
    };
    let fields = ARRAYS[1..].iter().fold(Annotations::new(3), add);
    write(path, RecordsView::new(ARRAYS[0].2, ARRAYS[0].1, &fields).unwrap(), &options).unwrap();
}

/// Runs `test` with the name of each kind of container, and one that holds the arrays.
fn for_each_container(test: impl Fn(&str, Input)) {
    let folder = tempfile::tempdir().unwrap();
    let is_container = |format: &&Format| matches!(format.reading, Some(Reading::Container(_)));
    let sampled: Vec<_> = super::samples().map(|sample| sample.format).collect();
    for format in formats()
        .iter()
        .filter(is_container)
        .filter(|own| sampled.contains(&own.name))
        .filter(|own| !LEFT_OUT.contains(&own.name))
    {
        let path = folder.path().join(format!("a.{}", format.extension()));
        write_as(format, &path);
        test(format.name, path.into());
    }
    let files = folder.path().join("files");
    fs::create_dir(&files).unwrap();
    for (name, shape, values) in ARRAYS {
        let rows = Annotations::new(3);
        let records = RecordsView::new(values, shape, &rows).unwrap();
        write(files.join(format!("{name}.npy")), records, &WriteOptions::new()).unwrap();
    }
    test("a folder", files.into());
    test("memory", in_memory(&ARRAYS));
}

/// Some options, and the records that they choose.
struct Answer {
    options: ReadOptions,
    shape: [usize; 2],
    values: &'static [u8],
    labels: &'static str,
    ids: &'static str,
    sources: &'static str,
}

fn answers() -> Vec<Answer> {
    let key = |key: &str| ReadOptions::new().key(key);
    let rows = |start, end| Rows::new(start, Some(end)).unwrap();
    let answer = |options, shape, values| Answer {
        options,
        shape,
        values,
        labels: "",
        ids: "",
        sources: "",
    };
    let both = &[11, 12, 13, 14, 15, 16, 21, 22, 23, 24, 25, 26];
    let stacked = |options| Answer { sources: "left right", ..answer(options, [6, 2], both) };
    let columns = vec![Column::Index(2), Column::Index(0)];
    vec![
        answer(key("left_x"), [3, 2], &both[..6]),
        answer(key("/left_x"), [3, 2], &both[..6]),
        answer(key("left_x").rows(rows(1, 3)), [2, 2], &both[2..6]),
        answer(key("left_x").transpose(true), [2, 3], &[11, 13, 15, 12, 14, 16]),
        answer(key("left_x").transpose(true).rows(rows(1, 2)), [1, 3], &[12, 14, 16]),
        answer(key("wide").columns(columns), [3, 2], &[33, 31, 36, 34, 39, 37]),
        Answer { labels: "7 8 7", ..answer(key("left_x").label_key("left_y"), [3, 2], &both[..6]) },
        Answer {
            labels: "8",
            ..answer(key("right_x").label_key("left_y").rows(rows(1, 2)), [1, 2], &[23, 24])
        },
        Answer {
            labels: "11,12 13,14 15,16",
            ..answer(key("left_y").label_key("left_x"), [3, 1], &[7, 8, 7])
        },
        Answer { ids: "9 9 8", ..answer(key("left_x").id_key("right_y"), [3, 2], &both[..6]) },
        Answer {
            labels: "7 8 7",
            ..answer(
                key("wide").transpose(true).label_key("left_y"),
                [3, 3],
                &[31, 34, 37, 32, 35, 38, 33, 36, 39],
            )
        },
        stacked(key("*_x")),
        Answer { labels: "7 8 7 9 9 8", ..stacked(key("*_x").label_key("*_y")) },
        Answer {
            sources: "left right",
            ..answer(key("*_x").rows(rows(2, 4)), [2, 2], &both[4..8])
        },
        Answer {
            sources: "left right",
            ..answer(
                key("*_x").transpose(true),
                [4, 3],
                &[11, 13, 15, 12, 14, 16, 21, 23, 25, 22, 24, 26],
            )
        },
    ]
}

#[test]
fn every_container_gives_the_same_records() {
    for_each_container(|container, input| {
        for (number, answer) in answers().into_iter().enumerate() {
            let how = format!("{container}, answer {number}");
            let read = answer.options.dtype(Dtype::U8).read([input.clone()]);
            let records = read.unwrap_or_else(|error| panic!("{how}: {error}"));
            let known = records.columns();
            assert_eq!(
                (&records.shape()[..], records.as_slice()),
                (&answer.shape[..], Some(answer.values)),
                "{how}"
            );
            assert_eq!(known.labels().unwrap_or_default().join(" "), answer.labels, "{how}");
            assert_eq!(known.ids().unwrap_or_default().join(" "), answer.ids, "{how}");
            assert!(
                answer.sources.is_empty() || known.sources().join(" ") == answer.sources,
                "{how}"
            );
        }
    });
}

#[test]
fn every_container_gives_the_same_fields() {
    for_each_container(|container, input| {
        for (key, with, field, expected) in [
            ("left_x", "right_y", "right_y", &[9, 9, 8][..]),
            ("*_x", "*_y", "y", &[7, 8, 7, 9, 9, 8]),
        ] {
            let read =
                ReadOptions::new().key(key).fields(vec![with.to_owned()]).read([input.clone()]);
            let records = read.unwrap_or_else(|error| panic!("{container}: {error}"));
            let Some(SmallArray::Numbers(shape, values)) = records.columns().field(field) else {
                panic!("{container}")
            };
            let found: Vec<i32> = (0..values.len())
                .map(|at| values.text(at).parse::<f64>().unwrap() as i32)
                .collect();
            assert_eq!(
                (&shape[..], &found[..]),
                (&[expected.len(), 1][..], expected),
                "{container}"
            );
        }
    });
}

#[test]
fn every_container_refuses_the_same_options() {
    let key = |key: &str| ReadOptions::new().key(key);
    for_each_container(|container, input| {
        for (options, words) in [
            (key("left_z"), "no array \"left_z\""),
            (key("*_z"), "no array \"*_z\""),
            (key("left_x").label_key("z"), "no array \"z\""),
            (key("left_x").transpose(true).label_key("left_y"), "3 labels for 2 records"),
            (key("left_*"), "pick arrays that are alike"),
        ] {
            let error = options.read([input.clone()]).map(drop).expect_err(container).to_string();
            assert!(error.contains(words), "{container}: {error}");
        }
    });
}

#[test]
fn every_container_opens_to_the_same_arrays() {
    for_each_container(|container, input| {
        let opened = open(input).unwrap();
        assert!(!opened.contains("left").unwrap(), "{container}");
        for (name, shape, values) in ARRAYS {
            assert!(opened.names().unwrap().contains(&name), "{container}");
            let Item::Numbers(array) = opened.get(name).unwrap() else { panic!("{container}") };
            let numbers = |read: Result<Values>| {
                let read = read.unwrap_or_else(|error| panic!("{container}: {error}"));
                Vec::from_iter((0..read.len()).map(|at| read.text(at).parse::<f32>().unwrap()))
            };
            let width = shape[1];
            assert_eq!(array.shape(), shape, "{container}");
            assert_eq!(numbers(array.read()), values, "{container}");
            assert_eq!(numbers(array.rows(1..3)), values[width..], "{container}");
            assert_eq!(
                numbers(array.take(&[2, 0])),
                [&values[2 * width..], &values[..width]].concat(),
                "{container}"
            );
        }
    });
}
