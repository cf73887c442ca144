//! The options that choose records and columns, over one file or many.

use super::*;
use crate::format::testing::{assert_values, read_with, warnings};
use crate::{Column, Dtype, Rows, Shard};

#[test]
fn any_array_can_be_transposed() {
    let names = [
        "a.npy",
        "a.csv",
        #[cfg(feature = "parquet")]
        "a.parquet",
    ];
    for name in names {
        let bytes = write(name, &[2, 3], &[1f32, 2.0, 3.0, 4.0, 5.0, 6.0], &[]);
        let turned = read_with(name, &bytes, &ReadOptions::new().dtype(Dtype::F32).transpose(true));
        assert_values(&turned, &[3, 2], &[1f32, 4.0, 2.0, 5.0, 3.0, 6.0]);
    }
}

#[test]
fn an_option_that_cannot_apply_is_named() {
    let npy = write("a.npy", &[1, 1], &[1u8], &[]);
    let missing = ReadOptions::new().missing(vec!["-999".to_owned()]);
    crate::format::testing::assert_refused(
        "a.npy",
        &npy,
        &missing,
        &["--missing does not apply to npy"],
    );
    let key = ReadOptions::new().key("x");
    crate::format::testing::assert_refused(
        "a.csv",
        b"1,2\n",
        &key,
        &["--key does not apply to csv", "--columns"],
    );
}

#[test]
fn the_one_array_of_a_file_is_called_data() {
    assert_values(
        &read_with("a.csv", b"1,2\n", &ReadOptions::new().key("data")),
        &[1, 2],
        &[1.0, 2.0],
    );
}

#[test]
fn columns_are_picked_from_a_matrix_of_any_format() {
    let npy = write("a.npy", &[2, 3], &[1u8, 2, 3, 4, 5, 6], &[]);
    let picked = read_with(
        "a.npy",
        &npy,
        &ReadOptions::new().columns(vec![Column::Index(2), Column::Index(0)]),
    );
    assert_values(&picked, &[2, 2], &[3u8, 1, 6, 4]);
    let labelled = read_with("a.npy", &npy, &ReadOptions::new().label_column(Column::Index(-1)));
    assert_values(&labelled, &[2, 2], &[1u8, 2, 4, 5]);
    assert_eq!(labelled.columns().targets(), Some(crate::SmallArray::list(vec![3u8, 6])));
}

#[test]
fn columns_are_aligned_by_name() {
    let tables = ["height,weight\n1,2\n", "Weight,height\n4,3\n", "size,mass\n5,6\n"];
    for extension in ["csv", "npz"] {
        let folder = Folder::new();
        let name = |index: usize| format!("in/{index}.{extension}");
        for (index, table) in tables.iter().enumerate() {
            folder.put("table.csv", table);
            folder.put(&name(index), "");
            folder.convert("table.csv", &name(index), &WriteOptions::new().force(true)).unwrap();
        }
        let refusal = folder.read("in", &ReadOptions::new()).map(drop).unwrap_err().to_string();
        assert!(refusal.contains("size, mass") && refusal.contains("height, weight"), "{refusal}");

        let both = [0, 1].map(|index| folder.path(&name(index)));
        let (dataset, _) = ReadOptions::new().dataset(&both, None).unwrap();
        assert_eq!(floats(&dataset.get(&[0, 1]).unwrap()), [1.0, 2.0, 3.0, 4.0]);
        let shard = |index| ReadOptions::new().shard(Shard::new(index, 9).unwrap()).read(&both);
        let joined = (0..9).flat_map(|index| floats(&shard(index).unwrap()).to_vec());
        assert_eq!(Vec::from_iter(joined), [1.0, 2.0, 3.0, 4.0]);
    }
}

#[test]
fn rows_count_through_all_files_and_after_shape() {
    let all: Vec<f64> = (0..6000).map(f64::from).collect();
    for extension in ["npy", "txt"] {
        let folder = Folder::new();
        for (index, part) in [&all[..60], &all[60..4200], &all[4200..]].into_iter().enumerate() {
            folder.put_array(&format!("in/{index}.{extension}"), &[part.len() / 6, 6], part, &[]);
        }
        let options = |start: usize, end: Option<usize>| {
            let rows = Rows::new(start as u64, end.map(|end| end as u64)).unwrap();
            ReadOptions { piece_bytes: Some(2000), ..ReadOptions::new().rows(rows) }
        };
        for (start, end) in [(0, Some(3)), (5, Some(20)), (690, Some(710)), (999, None)] {
            let part = |width: usize| &all[start * width..end.map_or(6000, |end| end * width)];
            let options = options(start, end);
            let count = part(6).len() / 6;
            assert_values(&folder.read("in", &options).unwrap(), &[count, 6], part(6));
            let reshaped = folder.read("in", &options.clone().shape(vec![-1, 5])).unwrap();
            assert_values(&reshaped, &[part(5).len() / 5, 5], part(5));
            assert_eq!(
                options.info([folder.path("in")], false).unwrap().kinds[0].shape,
                [count, 6]
            );
            let (dataset, _) = options.dataset([folder.path("in")], None).unwrap();
            assert_eq!(floats(&dataset.get(&Vec::from_iter(0..dataset.len())).unwrap()), part(6));
        }
        let beyond = folder.read("in", &options(998, Some(1005))).unwrap();
        assert_eq!(floats(&beyond), &all[998 * 6..]);
        assert_says(warnings(&beyond), &["past the end", "1000 records"]);
    }
}

#[test]
fn rows_do_not_decode_what_lies_before_them() {
    // Casting any of the halves would be an error.
    let bytes = write("a.npy", &[4, 1], &[0.5, 0.5, 3.0, 3.0], &[]);
    let options = ReadOptions::new().rows(Rows::new(2, None).unwrap()).dtype(Dtype::U8);
    let last = read_with("a.npy", &bytes, &ReadOptions { piece_bytes: Some(16), ..options });
    assert_values(&last, &[2, 1], &[3u8, 3]);
}
