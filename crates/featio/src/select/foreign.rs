//! Saying what a file really is, when it is not what its name says or featio does not read it.

use std::path::Path;

use infer::MatcherType;

use crate::base::error::Error;
use crate::base::options::ReadOptions;
use crate::format::Probe;
use crate::source::archive::foreign_archive;

/// The bytes that show a [`stand_in`].
pub const HEAD: usize = 512;

/// What a file is, and the way out. That is another program's command, whose options are not featio's.
fn refusal(what: &str, remedy: &str) -> Error {
    Error::unsupported(format!("this is {what}")).with_hint(remedy.to_owned())
}

/// The error for a file that stands where the data should be. No format's name makes data of it.
pub fn stand_in(head: &[u8], extension: &str, options: &ReadOptions) -> Option<Error> {
    let head = &head[..head.len().min(HEAD)];
    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii();
    let starts = |mark: &str| {
        text.get(..mark.len()).is_some_and(|own| own.eq_ignore_ascii_case(mark.as_bytes()))
    };
    if starts("version https://git-lfs.github.com/spec/") {
        let remedy = "fetch the file itself with `git lfs pull`, or by the site's download link";
        return Some(refusal("a Git LFS pointer, and not the file that it stands for", remedy));
    }
    let is_page = starts("<!doctype html") || starts("<html");
    let is_message = (starts("<?xml") && memchr::memmem::find(text, b"<Error><Code>").is_some())
        || matches!(text, b"404: Not Found" | b"Entry not found");
    // A page may be what the user means, with a table below its first lines.
    let is_meant = || {
        options.skip_rows > 0
            || ["html", "htm", "xml"].iter().any(|own| own.eq_ignore_ascii_case(extension))
    };
    ((is_page || is_message) && !is_meant()).then(|| {
        let remedy = "if a download failed or asked for a login, fetch the file again in a browser";
        refusal("a web page", remedy)
    })
}

const ZARR: &str = "convert an array of it with: python -c \"import numpy, zarr; \
    numpy.save('out.npy', zarr.open('STORE/ARRAY', mode='r')[...])\"";
const ZARR_MARKS: [&str; 3] = [".zarray", ".zgroup", "zarr.json"];

/// The error for a folder that is a Zarr store, whose files are its chunks.
pub fn store_in(folder: &Path) -> Option<Error> {
    ZARR_MARKS.iter().any(|mark| folder.join(mark).is_file()).then(|| refusal("a Zarr store", ZARR))
}

/// Members that show an archive to be one document of another program, whose other members are
/// that program's bookkeeping. Each comes with what the document is, and what to do about it.
const DOCUMENTS: &[(&str, &str, &str)] = &[
    ("xl/workbook.xml", "a spreadsheet", "save it as CSV"),
    ("xl/workbook.bin", "a spreadsheet", "save it as CSV"),
    ("Index/Document.iwa", "a spreadsheet or document", "save it as CSV"),
    ("mimetype", "a spreadsheet or document", "save it as CSV"),
    ("[Content_Types].xml", "an office document", "save its numbers as CSV"),
    ("META-INF/MANIFEST.MF", "a Java archive", "unpack the files that hold data"),
    ("model.weights.h5", "a Keras model", "unpack model.weights.h5, which holds its arrays"),
    (
        "sys_info",
        "a PyTorch file of the oldest, tar layout",
        "load it with PyTorch and save it again",
    ),
    (ZARR_MARKS[0], "a Zarr store", ZARR),
    (ZARR_MARKS[1], "a Zarr store", ZARR),
    (ZARR_MARKS[2], "a Zarr store", ZARR),
];

/// The error for an archive with these members, if it is another program's document.
pub fn document(members: &[&str]) -> Option<Error> {
    let (_, what, remedy) = DOCUMENTS.iter().find(|(mark, ..)| members.contains(mark))?;
    Some(refusal(what, remedy))
}

/// The error for another program's file of arrays or tables.
pub fn known(probe: &Probe) -> Option<Error> {
    let Probe { head, extension, .. } = *probe;
    let is_in_checkpoint = (extension.starts_with("data-") && extension.contains("-of-"))
        || (extension == "index" && head.ends_with(b"\x57\xfb\x80\x8b\x24\x75\x47\xdb"));
    let (what, command) = match head {
        _ if head.starts_with(b"SQLite format 3\0") => {
            ("an SQLite database", "sqlite3 -header -csv FILE 'select * from TABLE' > out.csv")
        }
        [b'R', b'D', b'X' | b'A' | b'B', b'2' | b'3', b'\n', ..] => (
            "an RData file",
            "Rscript -e 'write.csv(get(load(\"FILE\")[1]), \"out.csv\", row.names = FALSE)'",
        ),
        [b'X', b'\n', 0, 0, 0, 2 | 3, ..] => (
            "an RDS file of R",
            "Rscript -e 'write.csv(readRDS(\"FILE\"), \"out.csv\", row.names = FALSE)'",
        ),
        _ if extension == "t7" || head.starts_with(b"\x04\0\0\0\x01\0\0\0\x03\0\0\0V 1") => (
            "a Torch7 file",
            "python -c \"import numpy, torchfile; numpy.save('out.npy', torchfile.load('FILE'))\"",
        ),
        [0x08, ..] if extension == "onnx" => (
            "an ONNX model",
            "python -c \"import numpy, onnx; numpy.savez('out.npz', **{t.name: \
             onnx.numpy_helper.to_array(t) for t in onnx.load('FILE').graph.initializer})\"",
        ),
        _ if is_in_checkpoint => (
            "a part of a TensorFlow checkpoint",
            "python -c \"import numpy, tensorflow as tf; c = tf.train.load_checkpoint('PATH_WITHOUT_EXTENSION'); \
             numpy.savez('out.npz', **{k: c.get_tensor(k) for k in c.get_variable_to_shape_map()})\"",
        ),
        _ => return foreign_archive(head),
    };
    Some(refusal(what, &format!("convert it with: {command}")))
}

/// The error for any other file with a common signature. Some have only two bytes, so this is for
/// files that no format wants, and it leaves the way open for a dump.
pub fn common(head: &[u8]) -> Option<Error> {
    let kind = infer::get(head).filter(|kind| kind.matcher_type() != MatcherType::Text)?;
    let cause =
        format!("this starts like a file of type {}, which featio does not read", kind.mime_type());
    Some(
        Error::unsupported(cause).with_hint(
            "if it is bare values all the same, name their type, as in [--from raw-f32]",
        ),
    )
}
