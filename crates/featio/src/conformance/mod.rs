//! What must hold for every format. Each row of the table gets all of it through its samples.
//!
//! `scripts/test idx` runs it for the formats of one module, which it names in `FEATIO_FORMAT`.

mod choosing;
mod damage;
mod layers;

use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use crate::base::values::with_vec;
use crate::format::{Format, LabelStorage, Sample};
use crate::*;

/// A sample, and a file that holds it.
struct Case {
    sample: Sample,
    format: &'static Format,
    folder: tempfile::TempDir,
    /// The file's name, with the format's extension.
    name: String,
    bytes: Vec<u8>,
}

fn format_of(sample: &Sample) -> &'static Format {
    formats()
        .iter()
        .find(|format| format.name == sample.format)
        .expect("the format is in the table")
}

fn samples() -> impl Iterator<Item = Sample> {
    let only = std::env::var("FEATIO_FORMAT").unwrap_or_default();
    formats::samples(&only).into_iter()
}

/// Writes a sample with its format's encoder, and gives the file that holds the records.
fn write_sample(
    sample: &Sample,
    path: &Path,
    options: WriteOptions,
    threads: usize,
) -> Result<PathBuf> {
    let mut annotations = Annotations::new(sample.shape[0]);
    if let Some(labels) = &sample.labels {
        annotations = annotations.with_labels(labels)?;
    }
    let view =
        with_vec!(&sample.values, values => RecordsView::new(values, &sample.shape, &annotations))?;
    ReadOptions::new().threads(threads).write(path, view, &options.to(sample.format))?;
    Ok(match format_of(sample).destination {
        Some(format::Destination::Folder { marker, .. }) => path.join(marker),
        _ => path.to_owned(),
    })
}

/// A case for each sample of a format that can be read.
fn cases() -> impl Iterator<Item = Case> {
    samples().filter(|sample| format_of(sample).readable()).map(|sample| {
        let format = format_of(&sample);
        let folder = tempfile::tempdir().unwrap();
        let bytes = sample.file.clone().unwrap_or_else(|| {
            let written =
                write_sample(&sample, &folder.path().join("written"), WriteOptions::new(), 1);
            fs::read(written.unwrap_or_else(|error| panic!("{}: {error}", format.name))).unwrap()
        });
        Case { name: format!("a.{}", format.extension()), sample, format, folder, bytes }
    })
}

impl Case {
    fn file(&self, name: &str, bytes: &[u8]) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    }

    fn path(&self) -> PathBuf {
        self.file(&self.name, &self.bytes)
    }

    /// The sample's options, with the format's name if detection cannot find it.
    fn options(&self) -> ReadOptions {
        let options = self.sample.options.clone();
        if self.sample.is_detected { options } else { options.format(self.format.name) }
    }

    /// Options under which each record is a piece of its own.
    fn tiny(&self) -> ReadOptions {
        ReadOptions { piece_bytes: Some(1), ..self.options() }
    }

    #[track_caller]
    fn unwrap<T>(&self, how: &str, result: Result<T>) -> T {
        result.unwrap_or_else(|error| panic!("{}, {how}: {error}", self.format.name))
    }

    /// Asserts that the parts, end to end, are the sample's records from `first` on.
    #[track_caller]
    fn assert_from(&self, how: &str, first: usize, parts: &[Records]) -> usize {
        let Sample { values, shape, labels, .. } = &self.sample;
        let how = format!("{}, {how}", self.format.name);
        let record_bytes = values.as_bytes().len() / shape[0];
        let mut start = first;
        for part in parts {
            let end = start + part.len();
            assert_eq!(part.dtype(), values.dtype(), "{how}");
            let expected = values.as_bytes().get(start * record_bytes..end * record_bytes);
            assert_eq!(Some(part.values().as_bytes()), expected, "{how}");
            assert!(part.extents().all(|(own, _)| own == shape[1..]), "{how}: {:?}", part.shape());
            assert_eq!(part.columns().shapes().is_some(), self.sample.varies, "{how}");
            let labels = labels.as_ref().map(|labels| labels[start..end].to_vec());
            assert_eq!(part.columns().labels(), labels, "{how}");
            start = end;
        }
        start
    }

    #[track_caller]
    fn assert_all(&self, how: &str, parts: &[Records]) {
        let records = self.assert_from(how, 0, parts);
        assert_eq!(records, self.sample.shape[0], "{}, {how}", self.format.name);
    }

    #[track_caller]
    fn assert_reads(&self, how: &str, options: &ReadOptions, input: impl Into<Input>) {
        self.assert_all(how, &[self.unwrap(how, options.read([input]))]);
    }
}

#[test]
fn every_format_has_a_sample() {
    let samples = formats::samples("");
    for format in formats() {
        let has_one = samples.iter().any(|sample| sample.format == format.name);
        assert!(has_one, "{} has no sample", format.name);
        assert_eq!(formats().iter().filter(|other| other.name == format.name).count(), 1);
    }
}

#[test]
fn what_is_written_reads_back_and_does_not_depend_on_threads() {
    for sample in samples().filter(|sample| format_of(sample).writable()) {
        let format = format_of(&sample);
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, options: WriteOptions, threads| {
            let written = write_sample(&sample, &folder.path().join(name), options, threads);
            fs::read(written.unwrap_or_else(|error| panic!("{}: {error}", format.name))).unwrap()
        };
        let mut files = vec![write("one", WriteOptions::new(), 1)];
        assert_eq!(write("several", WriteOptions::new(), 3), files[0], "{}", format.name);
        if format.takes_option("compress") {
            files.push(write("compressed", WriteOptions::new().compress(true), 1));
        }
        // A sample with a file of its own may need options that featio's own layout does not.
        if !format.readable()
            || sample.file.is_some() && !sample.options.given_for_some_formats().is_empty()
        {
            continue;
        }
        let keeps_labels = !matches!(format.labels, LabelStorage::Nothing);
        let sample =
            Sample { labels: sample.labels.clone().filter(|_| keeps_labels), ..sample.clone() };
        let case = Case {
            name: format!("a.{}", format.extension()),
            sample,
            format,
            folder,
            bytes: Vec::new(),
        };
        for bytes in files {
            let options = case.options().format(format.name);
            case.assert_reads("round trip", &options, case.file(&case.name, &bytes));
        }
    }
}

#[test]
fn detection_works_with_and_without_the_extension() {
    for case in cases().filter(|case| case.sample.is_detected) {
        let info = case.unwrap("info", case.options().info([case.path()], false));
        assert_eq!(info.kinds[0].format, case.format.name);
        assert_eq!(info.kinds[0].records, case.sample.shape[0], "{}", case.format.name);
        if case.sample.is_detected_by_content {
            case.assert_reads("no extension", &case.options(), case.file("bare", &case.bytes));
        }
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zip(name: &str, bytes: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(bytes).unwrap();
    zip.finish().unwrap().into_inner()
}

fn tar(name: &str, bytes: &[u8]) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_size(bytes.len() as u64);
    let mut tar = tar::Builder::new(Vec::new());
    tar.append_data(&mut header, name, bytes).unwrap();
    tar.into_inner().unwrap()
}

#[test]
fn files_pipes_and_archives_give_the_same() {
    for case in cases() {
        let Case { name, bytes, .. } = &case;
        for options in [case.options(), case.tiny()] {
            case.assert_reads("file", &options, case.path());
            case.assert_reads(
                "pipe",
                &options,
                Input::from_reader(name, Cursor::new(bytes.clone())),
            );
            case.assert_reads("gzip", &options, case.file(&format!("{name}.gz"), &gzip(bytes)));
            case.assert_reads("misnamed gzip", &options, case.file(name, &gzip(bytes)));
            case.assert_reads("tar", &options, case.file("archive.tar", &tar(name, bytes)));
            // With the format named, an archive could be taken for a file of that format.
            if case.sample.is_detected || case.format.claims_zip.is_none() {
                case.assert_reads("zip", &options, case.file("archive.zip", &zip(name, bytes)));
            }
        }
    }
}

#[test]
fn threads_and_pieces_do_not_change_the_result() {
    for case in cases() {
        for (threads, piece) in [(1, 1), (3, 1), (3, 7), (2, 40)] {
            let options =
                ReadOptions { piece_bytes: Some(piece), ..case.options().threads(threads) };
            let how = format!("{threads} threads and pieces of {piece}");
            case.assert_reads(&how, &options, case.path());
            let batches = case.unwrap(&how, options.batches([case.path()], 2));
            case.assert_all(&how, &case.unwrap(&how, batches.collect::<Result<Vec<_>>>()));
        }
    }
}

#[test]
fn shards_join_to_the_whole() {
    for case in cases() {
        for count in [1, 2, 5] {
            let shard = |index| case.tiny().shard(Shard::new(index, count)?).read([case.path()]);
            let shards: Result<Vec<_>> = (0..count).map(shard).collect();
            case.assert_all("shards", &case.unwrap("shards", shards));
        }
    }
}

#[test]
fn a_range_of_rows_is_that_part_of_the_whole() {
    for case in cases() {
        let count = case.sample.shape[0];
        for (start, end) in [(0, 1), (1, 2), (1, count), (count - 1, count), (1, 1)] {
            for options in [case.options(), case.tiny()] {
                let rows = Rows::new(start as u64, Some(end as u64)).unwrap();
                let part = case.unwrap("rows", options.rows(rows).read([case.path()]));
                assert_eq!(case.assert_from("rows", start, &[part]), end, "{}", case.format.name);
            }
        }
    }
}

#[test]
fn a_file_that_changes_its_size_after_it_was_listed_is_an_error() {
    for case in cases() {
        for changed in [case.bytes[..case.bytes.len() - 1].to_vec(), case.bytes.repeat(2)] {
            // A lone small file would be read as it is listed.
            let paths = [case.file(&format!("first-{}", case.name), &case.bytes), case.path()];
            let mut batches = case.unwrap("listing", case.options().batches(&paths, 1));
            fs::write(&paths[1], changed).unwrap();
            let error = batches.find_map(Result::err).expect("the change is noticed");
            assert!(error.message().contains("while it was read"), "{}: {error}", case.format.name);
        }
    }
}

#[test]
fn a_dataset_gives_what_read_gives() {
    for case in cases() {
        let (dataset, _) = case.unwrap("dataset", case.tiny().dataset([case.path()], None));
        let whole = case.unwrap("read", case.options().read([case.path()]));
        assert_eq!(dataset.columns().labels(), whole.columns().labels(), "{}", case.format.name);
        assert_eq!(dataset.columns().sources(), whole.columns().sources(), "{}", case.format.name);
        let size = whole.dtype().size();
        for (record, (_, values)) in whole.extents().enumerate() {
            let expected = &whole.values().as_bytes()[values.start * size..values.end * size];
            let got = case.unwrap("dataset", dataset.get(&[record]));
            assert_eq!(got.values().as_bytes(), expected, "{}", case.format.name);
        }
    }
}

#[test]
fn an_open_file_gives_any_rows_of_what_read_gives() {
    for case in cases().filter(|case| !case.sample.varies) {
        let opened = case.unwrap("open", case.options().open(case.path()));
        // Some containers keep the records in several arrays, or under a name of the sample's own.
        let Ok(Item::Numbers(array)) = opened.get("data") else { continue };
        let Sample { values, shape, .. } = &case.sample;
        let row = |at: usize| {
            values.as_bytes().chunks(values.as_bytes().len() / shape[0]).nth(at).unwrap()
        };
        assert_eq!(
            case.unwrap("all rows", array.read()).as_bytes(),
            values.as_bytes(),
            "{}",
            case.format.name
        );
        let taken = case.unwrap("some rows", array.take(&[2, 0, 2]));
        assert_eq!(taken.as_bytes(), [row(2), row(0), row(2)].concat(), "{}", case.format.name);
    }
}

#[test]
fn check_passes_a_sound_file() {
    for case in cases() {
        let check = case.unwrap("check", case.options().check([case.path()], None));
        assert!(check.ok, "{}: {:?}", case.format.name, check.findings);
        assert_eq!(check.records, case.sample.shape[0], "{}", case.format.name);
    }
}
