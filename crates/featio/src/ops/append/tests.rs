use std::fs;
use std::io::ErrorKind;

use crate::{Annotations, Element, RecordsView, Result, SmallArray, WriteOptions, Writer};

fn add<T: Element>(writer: &mut Writer, id: &str, values: &[T]) -> Result<()> {
    let annotations = Annotations::new(1).with_ids([id])?;
    writer.add(RecordsView::new(values, &[1, values.len()], &annotations)?).map(drop)
}

#[test]
fn a_batch_unlike_the_earlier_ones_spoils_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (file, parts) = (folder.path().join("a.npz"), folder.path().join("parts"));
    let options = WriteOptions::new();
    let writers = [Writer::create(&file, &options), Writer::resume(&parts, &options)];
    for (path, writer) in [&file, &parts].into_iter().zip(writers) {
        let mut writer = writer.unwrap();
        add(&mut writer, "a", &[1u8, 2]).unwrap();
        assert!(add(&mut writer, "wider", &[1u8, 2, 3]).is_err());
        assert!(add(&mut writer, "float", &[1f32, 2.0]).is_err());
        let without_ids = Annotations::new(1);
        let with_ids = without_ids.clone().with_ids(["field"]).unwrap();
        let with_field = with_ids.with_field("score", SmallArray::list(vec![1f32])).unwrap();
        for annotations in [without_ids, with_field] {
            assert!(
                writer.add(RecordsView::new(&[1u8, 2], &[1, 2], &annotations).unwrap()).is_err()
            );
        }
        add(&mut writer, "b", &[3u8, 4]).unwrap();
        assert_eq!(Vec::from_iter(writer.ids()), ["a", "b"]);
        assert_eq!(writer.finish().unwrap().shape, Some(vec![2, 2]));
        let back = crate::read(path).unwrap();
        assert_eq!(back.as_slice::<u8>(), Some(&[1, 2, 3, 4][..]));
        assert_eq!(back.columns().ids().unwrap(), ["a", "b"]);
    }
}

#[test]
fn one_file_that_is_not_finished_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::create(folder.path().join("a.npz"), &WriteOptions::new()).unwrap();
    add(&mut writer, "a", &[1u8]).unwrap();
    writer.flush().unwrap();
    drop(writer);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_later_run_knows_the_ids_and_the_shape_and_waits_its_turn() {
    let folder = tempfile::tempdir().unwrap();
    let resume = || Writer::resume(folder.path(), &WriteOptions::new());
    let mut first = resume().unwrap();
    add(&mut first, "a", &[1u8, 2]).unwrap();
    add(&mut first, "b", &[3u8, 4]).unwrap();
    assert_eq!(resume().err().unwrap().io_kind(), Some(ErrorKind::ResourceBusy));
    drop(first);

    let leftover = folder.path().join(".part-00000002.npz.featio-x1y2z3");
    fs::write(&leftover, "half a part").unwrap();
    let mut second = resume().unwrap();
    assert!(second.contains("b") && !second.contains("c") && !leftover.exists());
    assert!(add(&mut second, "c", &[5u8]).is_err());
    add(&mut second, "c", &[5u8, 6]).unwrap();
    assert_eq!(second.finish().unwrap().records, 3);
    assert_eq!(crate::read(folder.path()).unwrap().as_slice::<u8>(), Some(&[1, 2, 3, 4, 5, 6][..]));
}

#[test]
fn a_folder_of_other_files_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("thesis.txt"), "mine").unwrap();
    assert!(Writer::resume(folder.path(), &WriteOptions::new()).is_err());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
