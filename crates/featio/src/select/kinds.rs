//! Which files can form one array.

use indexmap::IndexMap;

use super::{DataFile, Reason, Selection};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::phrase::Phrase;
use crate::base::wording::{counted, listed};

/// Files of one kind can form one array.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FileKind {
    pub family: &'static str,
    /// Their [layer](DataFile::layer), in lower case.
    pub layer: Option<String>,
}

impl DataFile {
    pub fn kind(&self) -> FileKind {
        FileKind { family: self.format.family, layer: self.layer().map(str::to_lowercase) }
    }

    /// What the file holds, for a format that says so by the extension.
    pub fn layer(&self) -> Option<&str> {
        self.format.extension_is_layer.then(|| self.entry.extension())
    }

    /// The frame at which its records start, if it is a clip of a video.
    pub fn frame(&self) -> Option<i64> {
        (self.format.frame_in_name)(&self.entry.name)
    }
}

impl Selection {
    /// The files of each kind. Those that could not be listed belong to none.
    pub fn kinds(&self) -> IndexMap<FileKind, Vec<usize>> {
        let mut kinds: IndexMap<_, Vec<usize>> = IndexMap::new();
        for (index, file) in self.files.iter().enumerate() {
            if file.entry.broken().is_none() {
                kinds.entry(file.kind()).or_default().push(index);
            }
        }
        kinds
    }

    /// Fails if a file was passed over that is data, and only lacks the option to be read with.
    fn require_no_unread_data(&self) -> Result<()> {
        self.passed_over.iter().try_for_each(|(_, reason)| match reason {
            Reason::Unknown(error) if error.kind() == ErrorKind::Ambiguous => {
                Err(error.clone().with_first_hint("leave it out with --glob"))
            }
            _ => Ok(()),
        })
    }

    pub fn require_one_kind(&self) -> Result<()> {
        self.require_no_unread_data()?;
        let first = &self.files[0];
        let extension = first.entry.extension();
        // This usual case needs no key to be made for each of many files.
        let is_like_first = |file: &DataFile| {
            std::ptr::eq(file.format, first.format) && file.entry.extension() == extension
        };
        if self.files.iter().all(is_like_first) {
            return Ok(());
        }
        let kinds = self.kinds();
        if kinds.len() < 2 {
            return Ok(());
        }
        let describe = |(kind, files): (&FileKind, &Vec<usize>)| {
            format!(
                "{} ({})",
                kind.layer.as_deref().unwrap_or(kind.family),
                counted(files.len(), "file")
            )
        };
        let extension = self.files[kinds[0][0]].entry.extension();
        let (what, option) = match kinds.keys().all(|kind| kind.layer.is_some()) {
            true => ("layers", phrase!("[--layer {}]", extension)),
            false => ("kinds of file", phrase!("[--glob '*.{}']", extension)),
        };
        let found = listed(kinds.iter().map(describe), 20);
        let examples = listed(kinds.values().map(|files| &self.files[files[0]].entry.name), 3);
        Err(Error::corrupt(format!(
            "several {what} cannot form one array: {found}; see {examples}"
        ))
        .in_file(&self.listing.first)
        .with_hint(Phrase::from("pick one, as in ").then(option)))
    }
}
