//! Telling what a file holds. Content decides, and the extension breaks ties.

use super::{FORMATS, Format, Match, Probe, text};
use crate::error::{Error, Place, Result};
use crate::source::{Reader, archive};

const HEAD: usize = 4096;

pub enum Content {
    /// A binary format, and whether no other file could change that verdict.
    Binary(&'static Format, bool),
    Text,
    Zip,
    /// Nothing that featio reads, and why.
    Unknown(Error),
}

fn unknown(probe: &Probe) -> Error {
    let head = probe.head;
    if let Some(archive) = archive::foreign_archive(head) {
        return archive;
    }
    let (cause, hint) = if head.starts_with(b"MATLAB ") {
        ("this is a MATLAB .mat file", "save it with -ascii or -v7.3")
    } else if probe.extension == "c3d" {
        (
            "this looks like a C3D motion-capture file, which is unrelated to C3D video features",
            "read it with a motion-capture library such as ezc3d",
        )
    } else if matches!(probe.extension, "xls" | "xlsx" | "ods") {
        ("this is a spreadsheet", "save it as CSV")
    } else {
        (
            "binary data of no format that featio knows",
            "name the format with --from; `featio formats` lists them",
        )
    };
    Error::unsupported(cause).at(Place::byte(0)).with_hint(hint)
}

/// `extension` is in lower case.
pub fn identify(reader: &mut Reader, extension: &str) -> Result<Content> {
    reader.peek(HEAD)?;
    let probe = Probe { size: reader.size(), head: reader.peek(HEAD)?, extension };
    let named = Format::for_extension(extension).map(|format| format.family);
    let score = |format: &Format| ((format.detect)(&probe), Some(format.family) == named);
    let best =
        FORMATS.iter().rev().map(|format| (score(format), format)).max_by_key(|(score, _)| *score);
    Ok(match best {
        Some(((Match::Maybe, _), _)) if extension == "c3d" => Content::Unknown(unknown(&probe)),
        Some(((found, _), format)) if found > Match::No => {
            Content::Binary(format, found == Match::Sure)
        }
        _ if archive::is_zip(probe.head) && !matches!(extension, "xlsx" | "ods") => Content::Zip,
        _ if text::is_text(probe.head) => Content::Text,
        _ => Content::Unknown(unknown(&probe)),
    })
}
