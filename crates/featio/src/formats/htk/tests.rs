//! The files are put together from the HTK Book's description.

use std::io::Cursor;

use crate::format::testing::*;
use crate::{Input, ReadOptions, Result, WriteOptions};

const MFCC_E_D: u16 = 6 | 0x40 | 0x100;
const COMPRESSED: u16 = 0x400;
const CHECKSUM: u16 = 0x1000;
/// Three frames of two values.
const FRAMES: [f32; 6] = [1.5, -2.0, 0.25, 7.0, -3.0, 0.5];

/// A file of `frames`, which have two values each.
fn htk(frames: &[f32], kind: u16, period: u32, is_big_endian: bool) -> Vec<u8> {
    let long = if is_big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
    let short = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
    let floats = |values: &[f32]| Vec::from_iter(values.iter().flat_map(|own| long(own.to_bits())));
    let (scales, offsets) = ([4.0, 8.0], [1.0, -3.0]);
    let level =
        |(at, value): (usize, &f32)| (value * scales[at % 2] - offsets[at % 2]) as i16 as u16;
    let (mut body, frame_bytes) = match kind & COMPRESSED {
        0 => (floats(frames), 8),
        _ => {
            let levels = frames.iter().enumerate().map(level).flat_map(short).collect();
            ([floats(&scales), floats(&offsets), levels].concat(), 4)
        }
    };
    let longs = [long(body.len() as u32 / u32::from(frame_bytes)), long(period)];
    if kind & CHECKSUM != 0 {
        let word = if is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let append = |sum: u64, &bytes: &[u8; 2]| (sum * 65536 + u64::from(word(bytes))) % 36897;
        body.extend(short(body.as_chunks().0.iter().fold(0, append) as u16));
    }
    [longs.as_flattened(), &short(frame_bytes), &short(kind), &body].concat()
}

/// What converting `files` to one HTK file gives.
fn converted(files: &[&[u8]]) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let output = folder.path().join("copy.htk");
    let input = |(at, file): (usize, &&[u8])| {
        Input::from_reader(format!("{at}.htk"), Cursor::new(file.to_vec()))
    };
    ReadOptions::new().convert(
        files.iter().enumerate().map(input),
        &output,
        &WriteOptions::new(),
    )?;
    Ok(std::fs::read(output)?)
}

#[test]
fn every_storage_is_read_and_a_copy_keeps_kind_and_period() {
    let plain = htk(&FRAMES, MFCC_E_D, 50_000, true);
    let options = ReadOptions { piece_bytes: Some(8), ..ReadOptions::new() };
    let folder = tempfile::tempdir().unwrap();
    let written = folder.path().join("written.htk");
    for is_big_endian in [true, false] {
        for storage in [0, COMPRESSED, CHECKSUM, COMPRESSED | CHECKSUM] {
            let file = htk(&FRAMES, MFCC_E_D | storage, 50_000, is_big_endian);
            let records = read_with("utterance", &file, &options);
            assert_values(&records, &[3, 2], &FRAMES);
            let meta = &records.columns().meta()[0];
            assert_eq!(
                (&meta["kind"], &meta["frame_period"]),
                (&"MFCC_E_D".into(), &50_000.into())
            );
            assert_eq!(converted(&[&file]).unwrap(), plain);
            crate::write(&written, records.view(), &WriteOptions::new().force(true)).unwrap();
            assert_eq!(std::fs::read(&written).unwrap(), plain);
        }
    }
}

#[test]
fn other_records_are_written_as_user_frames_of_10_ms() {
    assert_eq!(write("a.htk", &[3, 2], &FRAMES, &[]), htk(&FRAMES, 9, 100_000, true));
}

#[test]
fn a_waveform_stays_in_16_bits() {
    let file = b"\0\0\0\x03\0\0\x02\x71\0\x02\0\0\x80\0\0\0\x01\x02";
    assert_values(&read("a.htk", file), &[3, 1], &[-32768i16, 0, 258]);
    assert_eq!(converted(&[file]).unwrap(), file);
}

#[test]
fn third_differentials_make_the_kind_negative() {
    let records = read("a.plp", &htk(&FRAMES, 11 | 0x8300, 50_000, true));
    assert_eq!(records.columns().meta()[0]["kind"], "PLP_D_A_T");
}

#[test]
fn damage_is_refused_with_its_cause() {
    let options = ReadOptions::new();
    let file = htk(&FRAMES, MFCC_E_D | CHECKSUM, 50_000, true);
    let mut changed = file.clone();
    changed[20] ^= 1;
    assert_refused("a.mfc", &changed, &options, &["checksum"]);
    assert_refused("b", &file[..30], &options, &["cut short: the header promises 3 frames"]);
    assert_refused("c.htk", &[&file[..], b"\0"].concat(), &options, &["too long"]);
    assert_refused("d.htk", &htk(&FRAMES, 6 | 0x4000, 50_000, true), &options, &["_V"]);
}

#[test]
fn a_sphinx_file_is_named() {
    let file = [&6u32.to_be_bytes(), FRAMES.map(f32::to_be_bytes).as_flattened()].concat();
    assert_refused("a.mfc", &file, &ReadOptions::new(), &["--from raw-f32be --skip-bytes 4"]);
}

#[test]
fn files_of_different_periods_do_not_become_one() {
    let files = [50_000, 100_000].map(|period| htk(&FRAMES, 6, period, true));
    assert!(converted(&[&files[0], &files[1]]).unwrap_err().message().contains("100000"));
}
