//! The library as a Rust program uses it.

use std::io::Cursor;

use featio::{Annotations, Dtype, ErrorKind, Input, ReadOptions, RecordsView, WriteOptions};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn text(content: impl Into<String>) -> [Input; 1] {
    [Input::from_reader("a.txt", Cursor::new(content.into()))]
}

#[test]
fn a_list_is_written_in_the_cuda_samples_layout() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("gold.dat");
    featio::write_list(&path, &[-128i8, 127], Some(0.5)).unwrap();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "# 0.5\n-128 127 \n");
    assert_eq!(featio::read_list::<i8>(&path).unwrap(), (vec![-128, 127], Some(0.5)));
    featio::write_list::<f64>(&path, &[], None).unwrap();
    assert_eq!(featio::read_list::<f64>(&path).unwrap(), (vec![], None));
}

#[test]
fn a_list_call_cannot_warn_so_it_refuses_lost_range() {
    let [input] = text("1 1e39");
    assert_eq!(featio::read_list::<f32>(input).unwrap_err().place().column, Some(3));
}

#[test]
fn errors_say_kind_file_and_place() {
    let error = ReadOptions::new().read(text("1 2\n3 x\n")).unwrap_err();
    let place = error.place();
    assert_eq!((error.kind(), error.file()), (ErrorKind::Corrupt, Some("a.txt")));
    assert_eq!((place.line, place.column, place.byte), (Some(2), Some(3), Some(6)));
}

#[test]
fn batches_stream_and_a_hook_can_stop_the_work() {
    let rows = "1 2\n".repeat(200_000);
    let sizes = ReadOptions::new()
        .batches(text(&*rows), 150_000)
        .unwrap()
        .map(|batch| batch.unwrap().shape());
    assert_eq!(Vec::from_iter(sizes), [[150_000, 2], [50_000, 2]]);
    let stopped = ReadOptions::new().on_progress(|_, _| false).read(text(rows));
    assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Interrupted);
}

#[test]
#[cfg(feature = "ndarray")]
fn records_are_an_ndarray_view() {
    let records = ReadOptions::new().read(text("1 2\n3 4\n")).unwrap();
    assert_eq!(records.as_array::<f64>().unwrap()[[1, 0]], 3.0);
    assert!(records.as_array::<f32>().is_none());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_table_reads_as_str_parse_reads_its_tokens(
        tokens in prop::collection::vec(r"-?[0-9]{1,12}(\.[0-9]{1,12})?(e-?1?[0-9])?", 3..90),
        separator in prop::sample::select(vec![" ", "\t", ", ", ";"]),
        end in prop::sample::select(vec!["\n", "\r\n", "\r", " # note\n\n"]),
    ) {
        let rows = tokens.chunks_exact(3);
        let expected: Vec<f32> = rows.clone().flatten().map(|token| token.parse().unwrap()).collect();
        let content: String = rows.map(|row| row.join(separator) + end).collect();
        let records = ReadOptions::new().dtype(Dtype::F32).read(text(content)).unwrap();
        prop_assert_eq!(records.as_slice::<f32>(), Some(&expected[..]));
    }

    #[test]
    fn any_labels_survive_csv(labels in prop::collection::vec(r#"[ \t"'=+@#%,;.0-2aé-]{0,4}"#, 1..6)) {
        let folder = tempfile::tempdir().unwrap();
        let (values, columns) = (vec![2.5; labels.len()], Annotations::new(labels.len()).with_labels(&labels).unwrap());
        for name in ["a.csv", "a.tsv"] {
            let records = RecordsView::new(&values, &[labels.len(), 1], &columns).unwrap();
            featio::write(folder.path().join(name), records, &WriteOptions::new()).unwrap();
            let found = featio::read(folder.path().join(name)).unwrap().columns().labels().unwrap();
            // A number is one label however it is spelt.
            let meant = |labels: &[String]| Vec::from_iter(labels.iter().map(|own| own.parse::<f64>().map_err(|_| own.clone())));
            prop_assert_eq!(meant(&found), meant(&labels));
        }
    }
}
