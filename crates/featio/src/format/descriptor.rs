//! Everything that the frame may ask about a format.

use std::path::PathBuf;

use super::kit::container::{self, ArrayInfo, Container};
use super::{Context, Destination, FormatOption, LabelStorage, Match, Probe, Reading, Scan};
use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::source::{Entry, Reader};

type Lister = fn(&mut Reader, &Context) -> Result<Vec<ArrayInfo>>;
type PathLister = fn(&Entry, &ReadOptions) -> Result<Vec<PathBuf>>;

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
    /// The options that it heeds, among those that only some formats do.
    pub(crate) takes: &'static [FormatOption],
    /// Whether an extension in lower case is the format's, although it is not listed.
    pub(crate) claims_extension: fn(&str) -> bool,

    pub(crate) detect: fn(&Probe) -> Match,
    /// Says what a file is that no format detects, if it is one that users take for this format.
    pub(crate) explain: fn(&Probe) -> Option<Error>,
    pub(crate) reading: Option<Reading>,
    /// Lists the arrays of a file that has several, if it is not read as a [`Container`].
    pub(crate) list: Option<Lister>,
    /// Whether a file, given its path within a folder or archive, is only the format's bookkeeping.
    pub(crate) is_companion: Option<fn(&str) -> bool>,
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
    /// Whether a file is a header and then values, any bytes of which are valid.
    pub(crate) values_need_no_checks: bool,
    /// Whether a file is one clip of a video. Its name then gives the video and the start frame,
    /// and its extension is a layer: files of different layers do not form one array.
    pub(crate) is_clip: bool,
    /// Whether a record is a picture even if it has a single channel.
    pub(crate) is_picture: bool,

    pub(crate) destination: Option<Destination>,
    /// The only type that it can be written with.
    pub(crate) dtype: Option<Dtype>,
    /// Whether it can be written with a type. The frame widens `bool` and `bf16` for a format that
    /// lacks them, and refuses complex numbers.
    pub(crate) holds: fn(Dtype) -> bool,
    pub(crate) labels: LabelStorage,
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
            list: None,
            is_companion: None,
            named_files: None,
            claims_zip: None,
            parses: false,
            expands: false,
            values_need_no_checks: false,
            is_clip: false,
            is_picture: false,
            destination: None,
            dtype: None,
            holds: Dtype::is_plain,
            labels: LabelStorage::Nothing,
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
    pub(crate) fn takes_option(&self, option: FormatOption) -> bool {
        let is_container = matches!(self.reading, Some(Reading::Container(_)));
        self.takes.contains(&option) || (is_container && container::OPTIONS.contains(&option))
    }

    /// Reads the top of a file.
    pub(crate) fn scan(&self, reader: &mut Reader, context: &Context) -> Result<Scan> {
        match self.reading {
            Some(Reading::Container(open)) => container::scan(open(reader, context)?, context),
            Some(Reading::Array(open)) => {
                open(reader, context)?.transposed_if(context.options.transpose).scan(context)
            }
            Some(Reading::Records(scan)) if context.options.transpose => {
                let stored = reader.size();
                let scan = scan(reader, context)?;
                let array = super::kit::array::Array::of_scan(scan, reader, stored, context)?;
                array.transposed_if(true).scan(context)
            }
            Some(Reading::Records(scan)) => scan(reader, context),
            None => Err(Error::unsupported(format!("featio does not read {}", self.name))),
        }
    }

    /// Whether a file may have several arrays.
    pub(crate) fn has_arrays(&self) -> bool {
        self.list.is_some() || matches!(self.reading, Some(Reading::Container(_)))
    }

    /// The arrays of a file, if it is of a format that may have several.
    pub(crate) fn arrays(
        &self,
        reader: &mut Reader,
        context: &Context,
    ) -> Result<Option<Vec<ArrayInfo>>> {
        match (self.list, self.reading) {
            (Some(list), _) => list(reader, context).map(Some),
            (None, Some(Reading::Container(open))) => {
                let opened: Box<dyn Container> = open(reader, context)?;
                container::list(&*opened, context.options).map(Some)
            }
            _ => Ok(None),
        }
    }
}
