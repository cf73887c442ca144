//! Everything that the frame may ask about a format.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use super::kit::array::Array;
use super::kit::container;
use super::kit::picking::pick_columns;
use super::{ArrayWriter, Context, Destination, LabelStorage, Match, Probe, Reading, Scan};
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::source::{Entry, Reader};

type Surveyor = fn(&[&Entry], &ReadOptions) -> Result<Arc<dyn Any + Send + Sync>>;
type PathLister = fn(&Entry, &ReadOptions) -> Result<Vec<PathBuf>>;

/// How readily a file of a folder is taken for data. Only the files of the best standing are read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Data,
    /// It may only describe the files beside it, as a list of their labels does.
    MaybeMetadata,
    /// It may only hold the settings of the program that wrote the others.
    MaybeSettings,
    /// Its name shows that it holds settings, so it is passed over even if there is nothing else.
    Settings,
}

/// A file format that featio reads or writes.
#[derive(Clone, Copy)]
pub struct Format {
    /// The name for `--from` and `--to`.
    pub name: &'static str,
    /// Its usual extensions.
    pub extensions: &'static [&'static str],
    /// What it is, in a few words.
    pub about: &'static str,

    /// Files of one family can form one array.
    pub(crate) family: &'static str,
    /// The flags of the options that it takes, among those that only some formats do.
    pub(crate) takes: &'static [&'static str],
    /// Whether an extension in lower case is the format's, although it is not listed.
    pub(crate) claims_extension: fn(&str) -> bool,

    pub(crate) detect: fn(&Probe) -> Match,
    /// Says what a file is that no format detects, if it is one that users take for this format.
    pub(crate) explain: fn(&Probe) -> Option<Error>,
    pub(crate) reading: Option<Reading>,
    /// Looks at all of a call's files of the format first, if there are several, for what they must
    /// have in common, such as a width that no file states. Each then gets that in its [`Context`].
    pub(crate) survey_all: Option<Surveyor>,
    /// Whether a file, given its path within a folder or archive, is only the format's bookkeeping.
    pub(crate) is_companion: Option<fn(&str) -> bool>,
    /// The standing of a file that the user did not name, given its path within a folder or archive.
    pub(crate) standing: fn(&str) -> Standing,
    /// The files on disk that a file names. No output may replace one, even if `--rows`, `--shard`
    /// or an error keeps the run from reading it.
    pub(crate) named_files: Option<PathLister>,
    /// Whether a zip archive with these members is one file of the format, instead of a folder.
    pub(crate) claims_zip: Option<fn(&[&str]) -> bool>,
    /// Whether it stores no type, so that its numbers are parsed to the one that is asked for.
    pub(crate) parses: bool,
    /// Whether a small file may hold far more values than its size suggests, as a compressed or
    /// sparse one does. Such a file is never decoded whole by one thread.
    pub(crate) expands: bool,
    /// Whether any bit pattern after the header is a valid value, so that the values can be copied
    /// without decoding them.
    pub(crate) values_need_no_checks: bool,
    /// The frame at which a file's records start, given its name. Files that have one are the clips
    /// of the video that the rest of the name stands for.
    pub(crate) frame_in_name: fn(&str) -> Option<i64>,
    /// Whether a file's extension says what it holds, such as a network's layer. Files with
    /// different extensions then do not form one array.
    pub(crate) extension_is_layer: bool,
    /// Whether a record is a picture even if it has a single channel.
    pub(crate) is_picture: bool,

    pub(crate) destination: Option<Destination>,
    /// Writes a whole container, for a format that has named arrays.
    pub(crate) write_arrays: Option<ArrayWriter>,
    /// The only type that it can be written with.
    pub(crate) dtype: Option<Dtype>,
    /// Whether it can be written with a type. The frame widens `bool` and `bf16` for a format that
    /// lacks them, and refuses complex numbers.
    pub(crate) holds: fn(Dtype) -> bool,
    pub(crate) labels: LabelStorage,
    /// Whether its encoder stores the records' ids.
    pub(crate) holds_ids: bool,
    /// Whether its encoder stores the records' fields.
    pub(crate) holds_fields: bool,
    /// The fields that its encoder stores although it does not hold all.
    pub(crate) own_fields: &'static [&'static str],
    /// Whether its encoder takes sparse records.
    pub(crate) holds_sparse: bool,
    /// Bytes of values to gather for each call of the encoder, if they are in memory anyway.
    pub(crate) batch_bytes: usize,
}

impl Format {
    /// A format that does nothing. A descriptor names what differs from it.
    pub(crate) const fn named(
        name: &'static str,
        extensions: &'static [&'static str],
        about: &'static str,
    ) -> Self {
        Self {
            name,
            extensions,
            about,
            family: name,
            takes: &[],
            claims_extension: |_| false,
            detect: |_| Match::No,
            explain: |_| None,
            reading: None,
            survey_all: None,
            is_companion: None,
            standing: |_| Standing::Data,
            named_files: None,
            claims_zip: None,
            parses: false,
            expands: false,
            values_need_no_checks: false,
            frame_in_name: |_| None,
            extension_is_layer: false,
            is_picture: false,
            destination: None,
            write_arrays: None,
            dtype: None,
            holds: Dtype::is_plain,
            labels: LabelStorage::Nothing,
            holds_ids: false,
            holds_fields: false,
            own_fields: &[],
            holds_sparse: false,
            batch_bytes: 4 << 20,
        }
    }

    /// Whether featio reads it.
    pub fn readable(&self) -> bool {
        self.reading.is_some()
    }

    /// Whether featio writes it.
    pub fn writable(&self) -> bool {
        self.destination.is_some()
    }

    /// The extension to give an output.
    pub(crate) fn extension(&self) -> &'static str {
        self.extensions.first().unwrap_or(&self.name)
    }

    /// The type in which it stores values of `dtype`.
    pub(crate) fn stored_type(&self, dtype: Dtype) -> Result<Dtype> {
        let stored = if (self.holds)(dtype) { Some(dtype) } else { dtype.as_plain() };
        stored.ok_or_else(|| {
            Error::unsupported(format!("{} cannot hold complex numbers", self.name))
                .with_hint("write npy, npz, HDF5 or MAT")
        })
    }

    pub(crate) fn writes_folder(&self) -> bool {
        matches!(self.destination, Some(Destination::Folder { .. }))
    }

    /// Every container takes the options that choose among its arrays.
    pub(crate) fn takes_option(&self, flag: &str) -> bool {
        let is_container = matches!(self.reading, Some(Reading::Container(_)));
        self.takes.contains(&flag) || (is_container && container::OPTIONS.contains(&flag))
    }

    /// Reads the top of a file.
    pub(crate) fn scan(&self, reader: &mut Reader, context: &Context) -> Result<Scan> {
        let options = context.options;
        let scan = match self.reading {
            Some(Reading::Container(open)) => {
                return container::scan(open(reader, context)?, context);
            }
            Some(Reading::Array(open)) => {
                open(reader, context)?.transposed_if(options.transpose).scan(context)?
            }
            Some(Reading::Records(scan)) if options.transpose => {
                let stored = reader.size();
                let scan = scan(reader, context)?;
                if scan.schema.sizes().is_none() || scan.schema.labelled {
                    return Err(Error::unsupported(phrase!(
                        "--transpose cannot turn {}",
                        scan.schema
                    )));
                }
                Array::of_scan(scan, reader, stored, context)?.transposed_if(true).scan(context)?
            }
            Some(Reading::Records(scan)) => scan(reader, context)?,
            None => return Err(Error::unsupported(format!("featio does not read {}", self.name))),
        };
        match self.takes_option("columns") {
            true => Ok(scan),
            false => pick_columns(scan, options.columns.as_deref(), options.label_column.as_ref()),
        }
    }
}
