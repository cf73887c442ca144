//! Folders of clips. Alike files take a short cut, which must give what the general way does.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::*;
use crate::{Dtype, Limits, OnError, Records};

/// The name of a video's clip of this index, which starts at frame 1, 17, 33 and so on.
fn clip_name(index: usize) -> String {
    format!("{:06}.fc6-1", 1 + 16 * index)
}

/// Saves a clip for each `width` values, and returns the paths.
fn save_clips(video: &Path, values: &[f32], width: usize) -> Vec<PathBuf> {
    fs::create_dir_all(video).unwrap();
    let save = |(index, clip)| {
        let path = video.join(clip_name(index));
        fs::write(&path, blob(&[1, width as i32], clip)).unwrap();
        path
    };
    values.chunks(width).enumerate().map(save).collect()
}

fn flattening() -> ReadOptions {
    ReadOptions::new().flatten(true)
}

#[test]
fn clips_come_in_frame_order_without_padding() {
    let (folder, values) = (tempfile::tempdir().unwrap(), counting(12 * 4));
    let frames: Vec<i64> = (1..192).step_by(16).collect();
    for (frame, clip) in frames.iter().zip(values.chunks(4)) {
        fs::write(folder.path().join(format!("{frame}.fc6-1")), blob(&[1, 4], clip)).unwrap();
    }
    let records = flattening().read([folder.path()]).unwrap();
    assert_values(&records, &[12, 4], &values);
    assert_eq!(records.columns().frames().unwrap(), frames);
}

#[test]
fn many_alike_clips_give_what_a_zip_of_them_does() {
    let (scratch, values) = (tempfile::tempdir().unwrap(), counting(600 * 5));
    let (folder, archive) = (scratch.path().join("in"), scratch.path().join("all.zip"));
    let mut zip = zip::ZipWriter::new(fs::File::create(&archive).unwrap());
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (video, values) in [("a", &values[..333 * 5]), ("b", &values[333 * 5..])] {
        for (index, path) in save_clips(&folder.join(video), values, 5).iter().enumerate() {
            zip.start_file(format!("{video}/{}", clip_name(index)), stored).unwrap();
            zip.write_all(&fs::read(path).unwrap()).unwrap();
        }
    }
    zip.finish().unwrap();
    let frames: Vec<i64> = (0..333).chain(0..267).map(|index| 1 + 16 * index).collect();
    let described = |records: &Records| {
        let columns = records.columns();
        let sources = (columns.sources(), columns.source_ids(), columns.meta());
        let frames = columns.frames().map(<[i64]>::to_vec);
        (records.shape(), records.values().clone(), frames, columns.labels(), sources)
    };
    for options in [
        ReadOptions::new(),
        flattening().label_regex("^(.)"),
        ReadOptions::new().dtype(Dtype::F64),
        ReadOptions::new().threads(1),
    ] {
        let records = options.read([&folder]).unwrap();
        assert_eq!(records.view().cast(Dtype::F32).unwrap().as_slice::<f32>().unwrap(), values);
        assert_eq!(records.columns().frames().unwrap(), frames);
        assert_eq!(described(&records), described(&options.read([&archive]).unwrap()));
    }
}

#[test]
fn one_clip_that_is_not_alike_is_read_or_refused_as_if_it_were_alone() {
    let (folder, values) = (tempfile::tempdir().unwrap(), counting(300 * 6));
    let paths = save_clips(folder.path(), &values, 6);
    for index in [0, 1, 299] {
        let (before, after) = (&values[..6 * index], &values[6 * index + 6..]);
        let own = &values[6 * index..][..6];
        let whole = blob(&[1, 6], own);
        let read_with = |content: &[u8], options: ReadOptions| {
            fs::write(&paths[index], content).unwrap();
            options.read([folder.path()])
        };
        let cut = &whole[..whole.len() - 1];
        for other in [cut, &[&whole[..], &[0]].concat(), &[], &blob(&[1, 3, 2], own)] {
            let error = read_with(other, ReadOptions::new()).err().unwrap();
            assert!(error.to_string().contains(&clip_name(index)), "{error}");
        }
        let rest = read_with(cut, flattening().on_error(OnError::Skip)).unwrap();
        assert_values(&rest, &[299, 6], &[before, after].concat());
        assert!(warnings(&rest).contains(&clip_name(index)));
        let two = read_with(&blob(&[2, 6], &own.repeat(2)), flattening()).unwrap();
        assert_values(&two, &[301, 6], &[before, own, own, after].concat());
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(&whole).unwrap();
        let unpacked = read_with(&packer.finish().unwrap(), flattening()).unwrap();
        assert_values(&unpacked, &[300, 6], &values);
        fs::write(&paths[index], whole).unwrap();
    }
}

#[test]
fn alike_clips_obey_the_memory_limit() {
    let folder = tempfile::tempdir().unwrap();
    save_clips(folder.path(), &counting(20 * 100), 100);
    let within = |bytes| {
        let limits = Limits { memory: Some(bytes), ..Limits::default() };
        ReadOptions::new().limits(limits).read([folder.path()])
    };
    assert!(within(7999).err().unwrap().message().contains("memory"));
    assert_eq!(within(8000).unwrap().values().as_bytes().len(), 8000);
}
