//! The files that a script names.
//!
//! A script may name any file of the machine, so a downloaded one could copy a private file into an
//! output. Objects are therefore taken only from files whose top shows that they are Kaldi's.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::archive::{self, is_tagged, split_key, words};
use super::object::{foreign, not_features};
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::memory::MemoryBudget;
use crate::base::names::escaped;
use crate::format::Context;
use crate::format::kit::fields::text::{is_number, tokens};
use crate::format::kit::fields::window::Window;
use crate::format::kit::lines::first_line;
use crate::source::{Entry, FileFinder, FileIdentity, Region, Spool, split_extension};

/// The bytes at the top of a file that show whether it is Kaldi's.
const TOP: usize = 2 << 10;
const MOST_OPEN: usize = 16;
const MOST_UNPACKED_IN_MEMORY: usize = 8 << 20;
/// What is held for each path, beside the copies of its text.
const FOR_A_PATH: usize = 500;

pub struct NamedFile {
    pub entry: Entry,
    /// Counts the different files of one script.
    pub number: usize,
    /// Whether it is a text archive of integers. In any other file, a line of integers is a row of a
    /// matrix or no object at all.
    pub has_text_integers: bool,
    /// Where its bytes lie among the unpacked ones, if it is compressed.
    unpacked: Option<Range<u64>>,
}

/// Whether text has nothing but objects in brackets, spaced exactly as Kaldi spaces them. JSON, YAML
/// and printed arrays have brackets too.
fn is_spelt_as_kaldi_does(top: &[u8]) -> bool {
    // The top may end inside a key or a number, so its last entry, or else its last word, is left out.
    let after_last = |mark: u8| memchr::memrchr(mark, top).map(|at| at + 1);
    let end = if top.len() < TOP {
        top.len()
    } else {
        after_last(b']').or(after_last(b' ')).unwrap_or(0)
    };
    let text = top[..end].trim_ascii_end();
    let is_entry = |(index, entry): (usize, &[u8])| {
        let lone = entry.strip_prefix(b" [").filter(|_| index == 0);
        let numbers = lone.or(split_key(entry).1.strip_prefix(b"  ["));
        numbers.is_some_and(|numbers| words(numbers).all(|word| word == b"]" || is_number(word)))
    };
    !text.is_empty() && text.split_inclusive(|&byte| byte == b']').enumerate().all(is_entry)
}

/// The extension of the file itself. That of a link says nothing, since it may have come with the script.
fn real_extension(entry: &Entry) -> Result<String> {
    let real = entry.plain_path().map(|path| path.canonicalize()).transpose()?;
    let name = real.as_ref().map(|real| escaped(real.as_os_str().as_encoded_bytes()));
    Ok(split_extension(name.as_deref().unwrap_or(&entry.name)).1.to_lowercase())
}

/// Fails unless the file is Kaldi's, and says whether it is a text archive of integers.
fn judge(entry: &Entry, top: &[u8]) -> Result<bool> {
    let (key, rest) = split_key(top);
    let object = rest.strip_prefix(b" ").or(rest.strip_prefix(b"\t")).unwrap_or_default();
    if is_tagged(top) || is_tagged(object) || is_spelt_as_kaldi_does(top) {
        return Ok(false);
    }
    // Looser text, and integers without brackets, could be anything. They need Kaldi's extensions.
    let first = tokens(&rest[..first_line(rest).0]).next();
    match (&*real_extension(entry)?, key, first) {
        (archive::EXTENSION | "mat" | "vec", b"[", _) | (archive::EXTENSION, _, Some(b"[")) => {
            return Ok(false);
        }
        (archive::EXTENSION, [_, ..], _) if !is_number(key) && first.is_none_or(is_number) => {
            return Ok(true);
        }
        _ => {}
    }
    // Any XML starts as a model does.
    let other = [top, object].into_iter().filter(|own| !own.starts_with(b"<")).find_map(foreign);
    Err(other.map_or_else(
        || {
            Error::unsupported("a list names this file, which is no Kaldi archive or matrix")
                .with_hint("if it is an archive in text, give it the extension .ark")
        },
        not_features,
    ))
}

/// Finds and judges each file once, however often and in whatever order the lines name it.
pub struct Gathering<'a> {
    context: &'a Context<'a>,
    finder: FileFinder<'a>,
    by_path: HashMap<&'a [u8], Arc<NamedFile>>,
    by_identity: HashMap<FileIdentity, Arc<NamedFile>>,
    /// The compressed files, unpacked end to end. One temporary file for all keeps few files open.
    unpacked: Spool,
    /// The size of all files, once they are unpacked.
    bytes: u64,
    budget: MemoryBudget,
}

impl<'a> Gathering<'a> {
    pub fn new(context: &'a Context<'a>) -> Result<Self> {
        Ok(Self {
            context,
            finder: FileFinder::new(context.entry, context.options)?,
            by_path: HashMap::new(),
            by_identity: HashMap::new(),
            unpacked: Spool::in_memory_up_to(MOST_UNPACKED_IN_MEMORY),
            bytes: 0,
            budget: MemoryBudget::new(context.options.limits),
        })
    }

    /// `line` is where the script names `path`.
    pub fn add(&mut self, path: &'a [u8], line: Place) -> Result<()> {
        if self.by_path.contains_key(path) {
            return Ok(());
        }
        self.context.options.report(0, 0)?;
        self.budget.charge(FOR_A_PATH + 3 * path.len())?;
        let (entry, identity) = self.finder.find(path).map_err(|error| error.at(line))?;
        let file = match self.by_identity.get(&identity) {
            Some(known) => known.clone(),
            None => Arc::new(self.admit(entry).map_err(|error| error.in_file(escaped(path)))?),
        };
        self.by_identity.insert(identity, file.clone());
        self.by_path.insert(path, file);
        Ok(())
    }

    fn admit(&mut self, entry: Entry) -> Result<NamedFile> {
        let options = self.context.options;
        let mut reader = entry.open(&options.limits)?;
        let has_text_integers = judge(&entry, reader.peek(TOP)?)?;
        let mut unpacked = None;
        if reader.is_stream() {
            let start = self.unpacked.len();
            self.unpacked.copy_from(reader.into_stream(), || options.report(0, 0))?;
            unpacked = Some(start..self.unpacked.len());
        }
        let size = unpacked.as_ref().map_or(entry.size, |range| range.end - range.start);
        self.context.neighbours.note_found(&entry, size);
        self.bytes += size;
        Ok(NamedFile { entry, number: self.by_identity.len(), has_text_integers, unpacked })
    }

    /// The file of each path, and the means to read them. `script` is the script's own bytes.
    pub fn finish(self, script: Region) -> (HashMap<&'a [u8], Arc<NamedFile>>, Files) {
        let mut files = Files::new(script, self.context.options.limits);
        files.bytes += self.bytes;
        files.unpacked = self.unpacked.into_region();
        (self.by_path, files)
    }
}

/// The file that is being read, and those that it names.
pub struct Files {
    own: Window,
    unpacked: Region,
    /// The named files that were used last, with their numbers. The latest comes last.
    open: Vec<(usize, Window)>,
    limits: Limits,
    /// The size of all files, once they are unpacked.
    pub bytes: u64,
}

impl Files {
    pub fn new(own: Region, limits: Limits) -> Self {
        let unpacked = bytes::Bytes::new().into();
        Self { bytes: own.len(), own: Window::new(own), unpacked, open: Vec::new(), limits }
    }

    /// The same files, none of which is open.
    pub fn anew(&self) -> Self {
        let own = self.own.region().clone();
        Self { bytes: self.bytes, unpacked: self.unpacked.clone(), ..Self::new(own, self.limits) }
    }

    pub fn window(&mut self, file: Option<&NamedFile>) -> Result<&mut Window> {
        let Some(file) = file else { return Ok(&mut self.own) };
        if self.open.last().is_none_or(|(number, _)| *number != file.number) {
            // A window may hold all the text of a large object.
            self.open.last_mut().into_iter().for_each(|(_, window)| window.forget_if_large());
            let window = match self.open.iter().position(|(number, _)| *number == file.number) {
                Some(at) => self.open.remove(at).1,
                None => Window::new(self.region(Some(file))?),
            };
            if self.open.len() == MOST_OPEN {
                self.open.remove(0);
            }
            self.open.push((file.number, window));
        }
        Ok(&mut self.open.last_mut().expect("the file was put last above").1)
    }

    pub fn region(&self, file: Option<&NamedFile>) -> Result<Region> {
        let Some(file) = file else { return Ok(self.own.region().clone()) };
        match &file.unpacked {
            Some(range) => Ok(self.unpacked.slice(range.start, range.end - range.start)),
            None => (file.entry.open(&self.limits).and_then(|mut reader| reader.rest()))
                .map_err(|error| error.in_file(&file.entry.shown)),
        }
    }
}
