//! The table of formats. A new format is one module and one row.

mod arff;
mod c3d;
mod casia;
mod fortran;
#[cfg(feature = "hdf5")]
mod hdf5;
mod htk;
mod idx;
mod json;
mod kaldi;
mod libsvm;
mod lmdb;
mod mat;
mod mtx;
mod numpy;
mod pickle;
mod png;
mod pnm;
mod raw;
mod safetensors;
#[cfg(feature = "spreadsheets")]
mod spreadsheet;
#[cfg(feature = "arrow")]
mod tables;
mod text;
mod tfrecord;
mod vecs;
mod word2vec;

use std::sync::LazyLock;

use crate::base::error::{Error, Result};
use crate::base::paths::split_extension;
use crate::base::wording::listed;
use crate::format::Format;
use crate::records::groups::video_of;

/// Each row is a module that has `FORMATS` and, for the conformance test, `samples()`.
macro_rules! table {
    ($($(#[$only:meta])* $($module:ident)::+,)*) => {
        static TABLE: LazyLock<Vec<Format>> =
            LazyLock::new(|| [$($(#[$only])* $($module)::+::FORMATS),*].concat());

        /// The samples of the modules whose paths begin with `start`.
        #[cfg(test)]
        pub(crate) fn samples(start: &str) -> Vec<crate::format::Sample> {
            let is_wanted = |path: &[&str]| path.join("::").starts_with(start);
            let each = [$(
                $(#[$only])*
                is_wanted(&[$(stringify!($module)),+]).then($($module)::+::samples)
            ),*];
            each.into_iter().flatten().flatten().collect()
        }
    };
}

table! {
    casia::mpf,
    casia::gnt,
    casia::pot,
    casia::dgrl,
    c3d::blob,
    c3d::mean,
    text,
    libsvm,
    numpy,
    safetensors,
    #[cfg(feature = "arrow")]
    tables,
    #[cfg(feature = "hdf5")]
    hdf5,
    png,
    idx,
    mat,
    pickle,
    lmdb,
    tfrecord,
    vecs,
    htk,
    kaldi,
    word2vec,
    mtx,
    pnm,
    raw,
    fortran,
    json,
    arff,
    #[cfg(feature = "spreadsheets")]
    spreadsheet,
}

/// The formats that are used where the user names none.
pub(crate) mod usual {
    /// For standard output, and for a named file that nothing else claims.
    pub const TEXT: &str = "txt";
    /// For an output that holds one plain array.
    pub const ARRAY: &str = "npy";
    /// For an output that must keep all columns.
    pub const COMPLETE: &str = "npz";
}

/// Every format of this build.
pub fn formats() -> &'static [Format] {
    &TABLE
}

/// The format that an extension in lower case stands for.
pub(crate) fn for_extension(extension: &str) -> Option<&'static Format> {
    let listed = formats().iter().find(|format| format.extensions.contains(&extension));
    listed.or_else(|| formats().iter().find(|format| (format.claims_extension)(extension)))
}

/// The format of this name or extension, which must be `able` to do what `verb` says.
fn find(name: &str, verb: &str, able: fn(&Format) -> bool) -> Result<&'static Format> {
    let name = name.to_lowercase();
    let found = formats().iter().find(|format| format.name == name);
    found.or_else(|| for_extension(&name)).filter(|format| able(format)).ok_or_else(|| {
        let names = formats().iter().filter(|format| able(format)).map(|format| format.name);
        let names = listed(names, usize::MAX);
        Error::option(format!("cannot {verb} the format \"{name}\": choose from {names}"))
    })
}

pub(crate) fn to_read(name: &str) -> Result<&'static Format> {
    find(name, "read", Format::readable)
}

pub(crate) fn to_write(name: &str) -> Result<&'static Format> {
    find(name, "write", Format::writable)
}

/// The group that a stored source belongs to. A name that came from a file loses its extension,
/// and a clip's its frame too. Any other name is a group's already, even if it has a dot in it.
pub(crate) fn group_of(source: &str, has_frames: bool) -> &str {
    let is_file = has_frames || for_extension(&split_extension(source).1.to_lowercase()).is_some();
    if is_file { video_of(source, has_frames).0 } else { source }
}
