//! The table of formats. A new format is one module and one row.

mod arrays;
pub(crate) mod c3d;
mod casia;
mod contract;
mod detect;
pub(crate) mod png;
pub(crate) mod text;

pub(crate) use self::contract::{Begin, Context, Cutter, Encoder, Piece, Scan, Start};
use self::contract::{Match, Probe};
pub(crate) use self::detect::{Content, identify};
use crate::error::{Error, Result};
use crate::source::Reader;
use crate::values::Dtype;
use crate::wording::listed;

/// What an output keeps of the labels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keeps {
    Nothing,
    Labels,
    Ids,
}

type Scanner = fn(&mut Reader, &Context) -> Result<Scan>;

/// A file format that featio reads or writes.
pub struct Format {
    /// The name for `--from` and `--to`.
    pub name: &'static str,
    /// Its usual extensions.
    pub extensions: &'static [&'static str],
    /// What it is, in a few words.
    pub about: &'static str,
    /// Files of one family can form one array.
    pub(crate) family: &'static str,
    detect: fn(&Probe) -> Match,
    pub(crate) scan: Option<Scanner>,
    pub(crate) begin: Option<Begin>,
    /// The only type that it holds.
    pub(crate) dtype: Option<Dtype>,
    pub(crate) keeps: Keeps,
    pub(crate) compresses: bool,
    /// Whether a file is a header and then values, any bytes of which are valid.
    pub(crate) bare: bool,
}

const fn row(
    name: &'static str,
    extensions: &'static [&'static str],
    about: &'static str,
) -> Format {
    Format {
        name,
        extensions,
        about,
        family: name,
        detect: |_| Match::No,
        scan: None,
        begin: None,
        dtype: None,
        keeps: Keeps::Nothing,
        compresses: false,
        bare: false,
    }
}

impl Format {
    const fn reads(self, detect: fn(&Probe) -> Match, scan: Scanner) -> Self {
        Self { detect, scan: Some(scan), ..self }
    }

    const fn writes(self, begin: Begin, keeps: Keeps) -> Self {
        Self { begin: Some(begin), keeps, ..self }
    }

    const fn only(self, dtype: Dtype) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    const fn compressed(self) -> Self {
        Self { compresses: true, ..self }
    }

    const fn bare(self) -> Self {
        Self { bare: true, ..self }
    }

    const fn text(self) -> Self {
        Self { family: "text", scan: Some(text::scan), ..self }
    }

    const fn blob(self, dtype: Dtype) -> Self {
        Self { family: "c3d", ..self }
            .writes(Begin::File(c3d::blob::begin), Keeps::Nothing)
            .only(dtype)
            .bare()
    }
}

use self::Begin::{File, Folder, Stream};
use self::Keeps::{Ids, Labels, Nothing};
use self::arrays::{npy, npz, safetensors};
use self::c3d::{blob, mean};
use self::casia::{dgrl, gnt, mpf, pot};

static FORMATS: &[Format] = &[
    row("mpf", &["mpf"], "CASIA feature vectors")
        .reads(mpf::detect, mpf::scan)
        .writes(File(mpf::begin), Labels),
    row("gnt", &["gnt"], "CASIA character bitmaps")
        .reads(gnt::detect, gnt::scan)
        .writes(Stream(gnt::begin), Labels)
        .only(Dtype::U8),
    row("pot", &["pot"], "CASIA pen traces")
        .reads(pot::detect, pot::scan)
        .writes(Stream(pot::begin), Labels)
        .only(Dtype::I16),
    row("dgrl", &["dgrl", "dgr"], "CASIA text lines").reads(dgrl::detect, dgrl::scan),
    row("c3d", &["blob"], "C3D blob of f32; a layer's name is an extension too")
        .reads(blob::detect_f32, blob::scan)
        .blob(Dtype::F32),
    row("c3d-f64", &["blob"], "C3D blob of f64")
        .reads(blob::detect_f64, blob::scan_f64)
        .blob(Dtype::F64),
    row("c3d-u8", &["blob"], "C3D blob of bytes")
        .reads(blob::detect_u8, blob::scan_u8)
        .blob(Dtype::U8),
    row("binaryproto", &["binaryproto"], "Caffe or C3D mean file")
        .reads(mean::detect, mean::scan)
        .writes(Stream(mean::begin), Nothing)
        .only(Dtype::F32),
    row("txt", &["txt", "dat"], "numbers as text: a table or a flat list")
        .text()
        .writes(Stream(text::begin_txt), Nothing),
    row("csv", &["csv"], "comma-separated table").text().writes(Stream(text::begin_csv), Labels),
    row("tsv", &["tsv"], "tab-separated table").text().writes(Stream(text::begin_tsv), Labels),
    row("libsvm", &["libsvm", "svm"], "sparse labelled rows")
        .writes(Stream(text::begin_libsvm), Ids),
    row("npy", &["npy"], "NumPy array")
        .reads(npy::detect, npy::scan)
        .writes(File(npy::begin), Nothing)
        .bare(),
    row("npz", &["npz"], "NumPy archive")
        .reads(npz::detect, npz::scan)
        .writes(File(npz::begin), Ids)
        .compressed(),
    row("safetensors", &["safetensors"], "safetensors")
        .reads(safetensors::detect, safetensors::scan)
        .writes(File(safetensors::begin), Ids),
    #[cfg(feature = "parquet")]
    row("parquet", &["parquet", "pq"], "Apache Parquet")
        .reads(arrays::parquet::detect, arrays::parquet::scan)
        .writes(Stream(arrays::parquet::begin), Labels)
        .compressed(),
    #[cfg(feature = "arrow")]
    row("arrow", &["arrow", "feather", "ipc"], "Arrow IPC file")
        .reads(arrays::ipc::detect, arrays::ipc::scan)
        .writes(Stream(arrays::ipc::begin), Labels)
        .compressed(),
    #[cfg(feature = "hdf5")]
    row("hdf5", &["h5", "hdf5"], "HDF5")
        .reads(arrays::hdf5::detect, arrays::hdf5::scan)
        .writes(File(arrays::hdf5::begin), Ids)
        .compressed(),
    row("png", &["png"], "a folder of images for each class").writes(Folder(png::begin), Ids),
];

/// Every format of this build.
pub fn formats() -> &'static [Format] {
    FORMATS
}

impl Format {
    /// Whether featio reads it.
    pub fn readable(&self) -> bool {
        self.scan.is_some()
    }

    /// Whether featio writes it.
    pub fn writable(&self) -> bool {
        self.begin.is_some()
    }

    pub(crate) fn is_text(&self) -> bool {
        self.family == "text"
    }

    pub(crate) fn is_folder(&self) -> bool {
        matches!(self.begin, Some(Folder(_)))
    }

    pub(crate) fn is_blob(&self) -> bool {
        self.family == "c3d"
    }

    pub(crate) fn txt() -> &'static Self {
        Self::for_extension("txt").expect("txt is in the table")
    }

    /// The format that an extension in lower case stands for.
    pub(crate) fn for_extension(extension: &str) -> Option<&'static Self> {
        let extension = if blob::is_layer(extension) { "blob" } else { extension };
        FORMATS.iter().find(|format| format.extensions.contains(&extension))
    }

    /// The format of this name or extension, which must be `able` to do what `verb` says.
    pub(crate) fn named(name: &str, verb: &str, able: fn(&Self) -> bool) -> Result<&'static Self> {
        let name = name.to_lowercase();
        let found = FORMATS.iter().find(|format| format.name == name);
        found.or_else(|| Self::for_extension(&name)).filter(|format| able(format)).ok_or_else(
            || {
                let names = listed(FORMATS.iter().filter(|f| able(f)).map(|f| f.name), usize::MAX);
                Error::option(format!("cannot {verb} the format \"{name}\": choose from {names}"))
            },
        )
    }
}
