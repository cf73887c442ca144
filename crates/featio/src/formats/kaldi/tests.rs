use std::fs;
use std::io::{Cursor, Write};
use std::path::PathBuf;

use crate::format::testing::*;
use crate::{
    ErrorKind, Input, Limits, OnError, ReadOptions, Records, Result, Rows, Shard, WriteOptions,
};

fn integers(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| [&[4], &value.to_le_bytes()[..]].concat()).collect()
}

/// An entry with a binary matrix. An empty `key` gives a lone object.
fn matrix(key: &[u8], [rows, columns]: [i32; 2], values: &[f32]) -> Vec<u8> {
    let space: &[u8] = if key.is_empty() { b"" } else { b" " };
    [key, space, b"\0BFM ", &integers(&[rows, columns]), &bytes_of(values)].concat()
}

/// The entry `a` with a `CM` matrix whose quartiles are such that each byte stands for itself.
fn by_column(rows: usize, columns: usize, level: impl Fn(usize, usize) -> u8) -> Vec<u8> {
    let mut file = b"a \0BCM ".to_vec();
    file.extend(bytes_of(&[0f32, 65535.0]));
    file.extend(bytes_of(&[rows as i32, columns as i32]));
    file.extend(bytes_of(&[0u16, 64, 192, 255]).repeat(columns));
    file.extend((0..rows * columns).map(|at| level(at % rows, at / rows)));
    file
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn save(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    }

    fn read_script(&self, lines: impl AsRef<[u8]>) -> Result<Records> {
        ReadOptions::new().read([self.save("a.scp", lines)])
    }

    #[track_caller]
    fn refusal(&self, lines: impl AsRef<[u8]>) -> String {
        let error = self.read_script(lines).expect_err("the script must be refused");
        error.to_string().replace(self.0.path().to_str().unwrap(), "")
    }
}

#[test]
fn integers_as_text_need_the_extension_or_the_format() {
    let text = b"a 1 2 3\nempty \nb 4\n";
    for records in [read("a.ark", text), read_with("a", text, &ReadOptions::new().format("kaldi"))]
    {
        assert_eq!(records.as_slice(), Some(&[1, 2, 3, 4][..]));
        assert_eq!(records.columns().shapes(), Some((1, &[3, 0, 1][..])));
    }
}

#[test]
fn a_lone_text_matrix_needs_no_key() {
    assert_values(&read("lda.mat", b" [\n  1 2 \n  3 4 ]\n"), &[2, 2], &[1f32, 2.0, 3.0, 4.0]);
}

#[test]
fn what_cannot_be_read_is_refused_by_name() {
    let binary = |parts: &[&[u8]]| [b"a \0B", &parts.concat()[..]].concat();
    let cases: [(&[u8], &str); 15] = [
        (b"a RIFF\0\0\0\0WAVE", "WAV"),
        (b"a \0B<Nnet3Eg> ", "training example"),
        (b"a \0BSM \x04", "sparse"),
        (b"a \0BFP \x04", "packed"),
        (b"a \0BXY \x04", "tagged \"XY\""),
        (&binary(&[&integers(&[1, 1, 7, 9])]), "posteriors"),
        (&binary(&[&integers(&[1]), b"b \0B", &integers(&[1])]), "lone integers"),
        (b"a [ 1 0.5 ] [ 2 0.5 ]\n", "posteriors"),
        (&binary(&[b"FM ", &integers(&[2, 2]), &[0; 15]]), "byte 2: \"a\": cut short"),
        (&binary(&[b"FM ", &integers(&[-1, 2])]), "cannot be -1"),
        (b"a  [\n  1 2\n  3 ]\n", "row 1 has 1 value"),
        (b"a  [\n  1 2\n  3 x ]\n", "\"x\" is not a number"),
        (b"a  [\n  1 2\n  3 4", "never closed"),
        (
            b"a  [\n  1 2 ]\nb  [\n  3 ]\n",
            "\"b\": its rows have 1 values, but those of \"a\" have 2",
        ),
        (b"a  [ 1 ]\nb 2\n", "--dtype"),
    ];
    for (content, says) in cases {
        assert_refused("a.ark", content, &ReadOptions::new(), &[says]);
    }
}

#[test]
fn a_table_stays_one() {
    for top in ["", "time [ s ]\n", "# [ 0 1 ]\n", "data [\n", "x [ ]\n"] {
        for name in ["a.txt", "a.ark"] {
            let records = read(name, format!("{top}1 2\n3 4\n").as_bytes());
            assert_values(&records, &[2, 2], &[1.0, 2.0, 3.0, 4.0]);
        }
    }
}

#[test]
fn keys_that_are_not_utf8_stay_apart() {
    let keys = [b"\xb6\xfe", b"\xc8\xfd", b"\xcb\xc4"];
    let file = keys.map(|key| matrix(key, [1, 1], &[1.0])).concat();
    let records = read("a.ark", &file);
    assert_eq!(records.columns().sources(), ["\\xb6\\xfe", "\\xc8\\xfd", "\\xcb\\xc4"]);
    assert!(warnings(&records).contains("--encoding"));
    let records = read_with("a.ark", &file, &ReadOptions::new().encoding("gbk"));
    assert_eq!(records.columns().sources(), ["二", "三", "四"]);
    assert_eq!(warnings(&records), "");
}

#[test]
fn a_tall_compressed_matrix_is_read_a_part_at_a_time() {
    let level = |row: usize, column: usize| (row % 251 + column) as u8;
    let file = by_column(9000, 3, level);
    let expected: Vec<f32> = (0..27_000).map(|at| level(at / 3, at % 3).into()).collect();
    // No part may be over the record limit, which the whole matrix is.
    let limits = Limits { record: 20_000, ..Limits::default() };
    let small = ReadOptions { piece_bytes: Some(64), limits, ..ReadOptions::new() };
    assert_values(&read_with("a.ark", &file, &small), &[9000, 3], &expected);
    let folder = Folder::new();
    folder.save("a.ark", &file);
    let records = folder.read_script("x a.ark:2[8000:8001,1:2]").unwrap();
    assert_values(&records, &[2, 2], &[220f32, 221.0, 221.0, 222.0]);
}

#[test]
fn rows_without_values_are_counted_over_all_entries() {
    let file = matrix(b"a", [1 << 19, 0], &[]).repeat(3);
    assert_refused("a.ark", &file, &ReadOptions::new(), &["records that hold nothing"]);
}

#[test]
fn the_list_of_keys_counts_against_the_memory_limit() {
    let options = ReadOptions::new().limits(Limits { memory: Some(100_000), ..Limits::default() });
    assert_refused(
        "a.ark",
        &matrix(b"a", [1, 1], &[1.0]).repeat(1000),
        &options,
        &["memory limit"],
    );
}

#[test]
fn a_pipe_is_refused_and_not_run() {
    let folder = Folder::new();
    let ran = folder.0.path().join("ran");
    let touch = format!("touch {}", ran.display());
    for place in [format!("{touch} |"), format!("{touch}|"), format!("| {touch}"), "-".into()] {
        assert!(folder.refusal(format!("key {place}\n")).contains("never runs"));
    }
    assert!(!ran.exists());
}

#[test]
fn a_stale_script_is_refused() {
    let folder = Folder::new();
    folder.save("a.ark", matrix(b"spk1", [3, 4], &[0.5; 12]));
    assert!(folder.refusal("key gone.ark:4\n").contains("line 1: it names \"gone.ark\""));
    for offset in [0, 3, 40, 1_000_000_000] {
        assert!(folder.refusal(format!("key a.ark:{offset}\n")).starts_with("a.ark: byte"));
    }
}

#[test]
fn a_script_takes_text_objects_from_kaldi_s_files() {
    let folder = Folder::new();
    let long = format!("a  [ 1 2 ]\nb  [ {}]\n", "1e-05 ".repeat(1000));
    for (name, text, offset) in [
        ("feats.txt", "a  [\n  1 2 ]\nb  [ ]\n", 2),
        ("long.txt", &long, 2),
        ("loose.ark", "a [ 1 2 ]\n", 2),
        ("lone", " [ 1 2 ]\n", 0),
        ("loose.mat", "[\n1 2 ]", 0),
    ] {
        folder.save(name, text);
        let records = folder.read_script(format!("key {name}:{offset}")).unwrap();
        assert_values(&records, &[1, 2], &[1f32, 2.0]);
    }
    folder.save("ali.ark", "a 1 2\nb 3 4\n");
    assert_values(&folder.read_script("b ali.ark:8").unwrap(), &[1, 2], &[3, 4]);
    assert!(folder.refusal("b ali.ark:10").contains("stale"));
}

#[test]
fn a_script_takes_and_quotes_nothing_from_other_files() {
    let folder = Folder::new();
    let planted = [&b"SQLite format 3\0"[..], &matrix(b"a", [1, 1], &[7351.0])].concat();
    let cases: [(&str, &[u8]); 10] = [
        ("pins.txt", b"7351 7351\n"),
        ("pins.ark", b"7351 7351\n"),
        ("named.txt", b"pin 7351\n"),
        ("words.txt", b"secret7351\n"),
        ("a.json", b"{\"pin\":  [ 7351 ]}\n"),
        ("b.json", b"[ 7351 ]\n"),
        ("a.yaml", b"pin:  [ 7351 ]\nuser: me\n"),
        ("b.yaml", b"pin: [ 7351 ]\n"),
        ("a.wav", b"RIFF\0\0\0\0WAVE 7351\n"),
        ("a.db", &planted),
    ];
    for (name, content) in cases {
        folder.save(name, content);
        for offset in 0..content.len() {
            let said = folder.refusal(format!("key {name}:{offset}"));
            assert!(said.starts_with(name) && !said.contains("351"), "{said}");
        }
    }
    assert!(folder.refusal("key a.wav").contains("WAV audio"));
}

#[test]
fn a_fault_in_a_named_archive_is_not_quoted() {
    let folder = Folder::new();
    folder.save("a.ark", b"a  [ 1 secret ]\nb \0Bsecret \x04");
    for (lines, start) in [("a a.ark:2", "a.ark: byte 7: \"a\""), ("b a.ark:18", "a.ark: byte 18")]
    {
        let said = folder.refusal(lines);
        assert!(said.starts_with(start) && !said.contains("secret"), "{said}");
    }
}

#[cfg(unix)]
#[test]
fn a_link_does_not_lend_a_file_its_extension() {
    let folder = Folder::new();
    let private = folder.save("pins.txt", "pin 7351\n");
    std::os::unix::fs::symlink(private, folder.0.path().join("a.ark")).unwrap();
    assert!(folder.refusal("key a.ark:4").contains("no Kaldi archive"));
}

#[cfg(unix)]
#[test]
fn a_fifo_or_a_device_is_not_opened() {
    let folder = Folder::new();
    let made = std::process::Command::new("mkfifo").arg(folder.0.path().join("fifo")).status();
    assert!(made.unwrap().success());
    for place in ["fifo", "/dev/zero:4"] {
        assert!(folder.refusal(format!("key {place}")).contains("not a regular file"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_path_may_be_any_bytes() {
    use std::os::unix::ffi::OsStrExt;

    let folder = Folder::new();
    for (name, value) in [(b"\xb6\xfe", 1.0), (b"\xc8\xfd", 2.0)] {
        let path = folder.0.path().join(std::ffi::OsStr::from_bytes(name));
        fs::write(path, matrix(b"", [1, 1], &[value])).unwrap();
    }
    let records = folder.read_script(b"a \xb6\xfe\nb \xc8\xfd\n").unwrap();
    assert_values(&records, &[2, 1], &[1f32, 2.0]);
}

#[test]
fn a_script_may_name_more_files_than_can_be_open() {
    let folder = Folder::new();
    let values: Vec<f32> = (0..80).map(|line| (line % 40) as f32).collect();
    for &value in &values {
        folder.save(&format!("{value}.mat"), matrix(b"", [1, 1], &[value]));
    }
    let lines: String = values.iter().map(|value| format!("k{value} {value}.mat\n")).collect();
    assert_values(&folder.read_script(lines).unwrap(), &[80, 1], &values);
}

#[test]
fn compressed_archives_are_not_unpacked_again_for_their_values() {
    let folder = Folder::new();
    let values: Vec<f32> = (0..300).map(|line| (line * 37 % 100) as f32).collect();
    let save = |at| folder.save(&format!("{at}.ark.gz"), gzip(&matrix(b"a", [1, 1], &[at as f32])));
    let archives: Vec<_> = (0..100).map(save).collect();
    let lines: String = values.iter().map(|value| format!("k {value}.ark.gz:2\n")).collect();
    // Progress has a total once records are delivered. From then on the archives are gone.
    let options = ReadOptions::new().threads(1usize).on_progress(move |_, total| {
        archives.iter().filter(|_| total > 0).for_each(|path| drop(fs::remove_file(path)));
        true
    });
    assert_values(&options.read([folder.save("a.scp", lines)]).unwrap(), &[300, 1], &values);
    assert!(!folder.0.path().join("0.ark.gz").exists());
}

#[test]
fn a_script_in_a_zip_finds_the_nearest_member() {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let members = [
        ("a.ark", matrix(b"a", [1, 1], &[1.0])),
        ("b.ark", matrix(b"b", [1, 1], &[2.0])),
        ("train/a.ark", matrix(b"a", [1, 1], &[3.0])),
        ("train/feats.list", b"a ./a.ark:2\nb b.ark:2\nc train/a.ark:2\n".to_vec()),
    ];
    for (name, bytes) in members {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    // Under the extension .scp it would be passed over, as in a folder.
    let options = ReadOptions::new().format("kaldi").globs(vec!["*.list".to_owned()]);
    let records = read_with("data.zip", &zip.finish().unwrap().into_inner(), &options);
    assert_values(&records, &[3, 1], &[3f32, 2.0, 3.0]);
}

#[test]
fn a_script_that_repeats_one_large_object_names_the_limit() {
    let folder = Folder::new();
    folder.save("a.ark", format!("a  [\n  1 {}]\n", " ".repeat(200_000)));
    let script = folder.save("a.scp", "k a.ark:2[0:0]\n".repeat(6000));
    let options = ReadOptions::new();
    let error = options.read([&script]).unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.message().contains("expansion"), "{error}");
    let first = options.rows(Rows::new(0, Some(2)).unwrap()).read([&script]).unwrap();
    assert_values(&first, &[2, 1], &[1f32, 1.0]);
}

#[test]
fn no_output_replaces_an_archive_that_a_script_names() {
    let folder = Folder::new();
    let content = matrix(b"a", [1, 1], &[1.0]);
    folder.save("first.ark", &content);
    // The name is that of a shard's part.
    let last = folder.save("part-0-of-3.ark", &content);
    let line = format!("b {}:2\n", last.display());
    let first = folder.save("1.scp", "a first.ark:2\n".repeat(50));
    let sound = || Input::from(folder.save("2.scp", &line));
    let assert_kept = |options: ReadOptions, second: Input, output: &std::path::Path| {
        let writing = WriteOptions::new().to("kaldi").force(true);
        let error = options.convert([(&first).into(), second], output, &writing).unwrap_err();
        assert_eq!(error.message(), "the output is also an input");
        assert_eq!(fs::read(&last).unwrap(), content);
    };
    let one_row = || ReadOptions::new().rows(Rows::new(0, Some(1)).unwrap()).threads(1usize);
    assert_kept(ReadOptions::new(), sound(), &last);
    assert_kept(one_row(), sound(), &last);
    assert_kept(one_row(), Input::from_reader("2.scp", Cursor::new(line.clone())), &last);
    assert_kept(ReadOptions::new().shard(Shard::new(0, 3).unwrap()), sound(), folder.0.path());
    let stale = folder.save("3.scp", format!("a gone.ark:2\n{line}"));
    assert_kept(ReadOptions::new().on_error(OnError::Skip), stale.into(), &last);
}

#[test]
fn a_folder_s_script_does_not_double_its_archive() {
    let folder = Folder::new();
    folder.save("a.ark", matrix(b"a", [1, 2], &[1.0, 2.0]));
    folder.save("a.scp", "a a.ark:2\n");
    assert_values(&ReadOptions::new().read([folder.0.path()]).unwrap(), &[1, 2], &[1f32, 2.0]);
}
