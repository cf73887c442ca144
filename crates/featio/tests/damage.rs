//! Every format, cut at every length and with each byte changed: the result is an error that names
//! the file, or a valid read. It is never a panic or a huge allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{Cursor, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use featio::{
    Annotations, Element, ErrorKind, Input, ReadOptions, Records, RecordsView, WriteOptions,
};

/// Remembers the largest request.
struct Watching(AtomicUsize);

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_max(layout.size(), Ordering::Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_max(layout.size(), Ordering::Relaxed);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watching = Watching(AtomicUsize::new(0));

/// The files whose formats have no place for labels.
const WITHOUT_LABELS: [&str; 3] = ["a.fc6", "a.binaryproto", "a.npy"];

fn written<T: Element>(name: &str, values: &[T], shape: &[usize], compress: bool) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut annotations = Annotations::new(shape[0]);
    if !WITHOUT_LABELS.contains(&name) {
        annotations = annotations.with_labels(["扼", "!", "啊"].iter().take(shape[0])).unwrap();
    }
    let records = RecordsView::new(values, shape, &annotations).unwrap();
    featio::write(folder.path().join(name), records, &WriteOptions::new().compress(compress))
        .unwrap();
    std::fs::read(folder.path().join(name)).unwrap()
}

fn floats(name: &str, compress: bool) -> Vec<u8> {
    written(name, &Vec::from_iter((0..24).map(|n| n as f32 / 4.0)), &[3, 2, 2, 2], compress)
}

/// Reads the bytes as a stream, and checks whatever holds for any outcome.
fn read(name: &str, bytes: Vec<u8>, change: &str) -> Option<Records> {
    let result = ReadOptions::new().threads(1).read([Input::from_reader(name, Cursor::new(bytes))]);
    let largest = ALLOCATOR.0.load(Ordering::Relaxed);
    assert!(largest <= 128 << 20, "{name}, {change}: {largest} bytes were asked for at once");
    match result {
        Ok(records) => {
            assert_eq!(
                records.shape().iter().product::<usize>(),
                records.values().len(),
                "{name}, {change}"
            );
            assert!(records.columns().labels().is_none_or(|labels| labels.len() == records.len()));
            Some(records)
        }
        Err(error) => {
            // A changed byte in a name makes a sound file that lacks the array.
            let blames_data = matches!(
                error.kind(),
                ErrorKind::Corrupt
                    | ErrorKind::Unsupported
                    | ErrorKind::Limit
                    | ErrorKind::NotFound
                    | ErrorKind::Ambiguous
            );
            assert!(
                blames_data && error.file().is_some_and(|file| file.starts_with(name)),
                "{name}, {change}: {error}"
            );
            None
        }
    }
}

/// `whole_at` says at which lengths a cut leaves a valid file, which no reader could tell from a
/// whole one. With `checksums`, no changed byte may change a value.
fn survives(name: &str, good: &[u8], whole_at: impl Fn(usize) -> bool, checksums: bool) {
    let original = read(name, good.to_vec(), "unchanged").expect("the file is valid");
    for len in 0..good.len() {
        let cut = read(name, good[..len].to_vec(), &format!("cut to {len}"));
        assert!(cut.is_none() || whole_at(len), "{name} cut to {len} bytes was read");
    }
    for (at, mask) in (0..good.len()).flat_map(|at| [0x01, 0x40, 0xff].map(|mask| (at, mask))) {
        let mut bytes = good.to_vec();
        bytes[at] ^= mask;
        let change = format!("byte {at} xor {mask}");
        if let Some(records) = read(name, bytes, &change).filter(|_| checksums) {
            assert_eq!(records.values(), original.values(), "{name}, {change}");
        }
    }
}

#[test]
fn formats_with_a_header_reveal_every_cut() {
    for name in ["a.mpf", "a.fc6", "a.binaryproto", "a.npy", "a.safetensors"] {
        survives(name, &floats(name, false), |_| false, false);
    }
    let mut dgrl =
        [&40u32.to_le_bytes()[..], b"DGRL\0\0\0\0abc\0GB", &[0; 18], &[2, 0, 8, 0]].concat();
    dgrl.extend([60, 80, 1, 1].map(i32::to_le_bytes).concat().into_iter().chain(*b"\xb6\xf3"));
    dgrl.extend([-1, 4, 2, 3].map(i32::to_le_bytes).concat().into_iter().chain(1..=6));
    survives("a.dgrl", &dgrl, |_| false, false);
}

#[test]
fn formats_without_one_reveal_every_cut_inside_a_record() {
    survives("a.gnt", &written("a.gnt", &[7u8; 18], &[3, 2, 3], false), |len| len % 16 == 0, false);
    let points = [5i16, 6, 0, 7, 8, 1].repeat(3);
    survives("a.pot", &written("a.pot", &points, &[3, 2, 3], false), |len| len % 24 == 0, false);
}

#[test]
fn text_reveals_a_cut_before_a_rows_last_number() {
    let text = b"label,x,y\na,1.5,2\nb,3.5,4\n";
    // A cut after a separator leaves an empty field, which is read as NaN with a warning.
    survives("a.csv", text, |len| len <= 18 || len >= 24, false);
}

#[test]
fn archives_reveal_every_cut_and_every_changed_value() {
    let mpf = floats("a.mpf", false);
    for method in [zip::CompressionMethod::Stored, zip::CompressionMethod::Deflated] {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        zip.start_file(
            "a.mpf",
            zip::write::SimpleFileOptions::default().compression_method(method),
        )
        .unwrap();
        zip.write_all(&mpf).unwrap();
        survives("a.zip", &zip.finish().unwrap().into_inner(), |_| false, true);
    }
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(&mpf).unwrap();
    survives("a.mpf.gz", &gzip.finish().unwrap(), |_| false, true);
    for compress in [false, true] {
        survives("a.npz", &floats("a.npz", compress), |_| false, true);
    }
}

#[test]
#[cfg(feature = "parquet")]
fn tables_reveal_every_cut() {
    for name in ["a.parquet", "a.arrow"] {
        for compress in [false, true] {
            survives(name, &floats(name, compress), |_| false, false);
        }
    }
}

#[test]
#[cfg(feature = "hdf5")]
fn hdf5_reveals_every_cut() {
    survives("a.h5", &floats("a.h5", false), |_| false, false);
}

#[test]
#[cfg(feature = "hdf5")]
fn compressed_hdf5_reveals_every_cut() {
    survives("a.h5", &floats("a.h5", true), |_| false, false);
}
