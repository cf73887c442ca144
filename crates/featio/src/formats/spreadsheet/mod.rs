//! Workbooks, whose sheets are tables under the rules for text.
//!
//! | Kind | The file is | Told by |
//! | --- | --- | --- |
//! | xlsx, xlsm | a zip of XML | the member `xl/workbook.xml` |
//! | xlsb | a zip of binary records | the member `xl/workbook.bin` |
//! | ods | a zip of XML | its first member, `mimetype`, which is not compressed |
//! | xls | a compound file of binary records | the stream `Workbook` or `Book` |
//!
//! [`book`] gets the cells from the crate `calamine`, once [`bounds`] has found that they fit the
//! limits. [`sheet`] makes CSV of them, in which [`spelling`] spells each. [`workbook`] has that
//! read as text, and turns the places in its messages back into cells.

mod book;
mod bounds;
#[cfg(test)]
mod samples;
mod sheet;
mod spelling;
#[cfg(test)]
mod tests;
mod workbook;

use std::sync::Arc;

use self::book::{COMPOUND_FILE, XLSB_MEMBER, XLSX_MEMBER};
#[cfg(test)]
pub use self::samples::samples;
use self::workbook::Workbook;
use crate::base::paths::split_extension;
use crate::format::*;
use crate::source::archive::is_zip;
use crate::source::base_name;

const EXTENSIONS: &[&str] = &["xlsx", "xlsm", "xlsb", "xls", "ods"];

pub const FORMATS: &[Format] = &[Format {
    takes: &[
        "columns",
        "label-column",
        "header",
        "skip-rows",
        "skip-footer",
        "missing",
        "decimal-comma",
        "bytes-as",
    ],
    detect,
    claims_zip: Some(|members| members.contains(&XLSX_MEMBER) || members.contains(&XLSB_MEMBER)),
    is_companion: Some(is_lock_file),
    standing: |_| Standing::MaybeMetadata,
    reading: Some(Reading::Container(|reader, context| {
        Ok(Arc::new(Workbook::open(reader, context)?))
    })),
    expands: true,
    ..Format::named("spreadsheet", EXTENSIONS, "workbooks of Excel and LibreOffice")
}];

/// Excel keeps `~$a.xlsx` beside `a.xlsx` for as long as that is open.
fn is_lock_file(path: &str) -> bool {
    let name = base_name(path);
    name.starts_with("~$") && EXTENSIONS.contains(&&*split_extension(name).1.to_lowercase())
}

fn detect(probe: &Probe) -> Match {
    const ODS: &[u8] = b"mimetypeapplication/vnd.oasis.opendocument.spreadsheet";
    let is_named = EXTENSIONS.contains(&probe.extension);
    let has = |name: &[u8]| memchr::memmem::find(probe.head, name).is_some();
    // Word's documents and Windows' thumbnails are compound files too.
    let has_stream = || has(b"W\0o\0r\0k\0b\0o\0o\0k\0\0\0") || has(b"B\0o\0o\0k\0\0\0");
    Match::sure_if(match is_zip(probe.head) {
        true => is_named || probe.head.get(30..).is_some_and(|own| own.starts_with(ODS)),
        false => probe.head.starts_with(COMPOUND_FILE) && (is_named || has_stream()),
    })
}
