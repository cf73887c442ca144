//! NumPy's `.npz`: a zip archive with one `.npy` member for each [named array](crate::format::kit::stored).
//!
//! A member may be a pickle or a table, with arrays of its own. SciPy saves a sparse matrix as several members,
//! which [`sparse`] puts together.

mod members;
mod sparse;
mod write;
mod zipping;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use once_cell::race::OnceBox;

pub use self::members::write_arrays;
use self::sparse::SparseMatrix;
pub use self::write::begin;
use super::npy::NpyHeader;
use super::structured::StructuredArray;
use super::{Description, holds_objects, npy};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::memory::MemoryBudget;
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::format::kit::array::Array;
use crate::format::kit::container::{Container, Item, NameList, TableColumn};
use crate::format::kit::stored::DATA;
use crate::format::*;
use crate::formats::pickle;
use crate::source::archive::{self, Member};
use crate::source::{Reader, Region};

/// About what is held for each name, beside its text.
const FOR_A_NAME: usize = size_of::<File>() + 128;

pub fn detect(probe: &Probe) -> Match {
    let head = probe.head;
    let first_name =
        head.get(26..28).and_then(|len| head.get(30..30 + usize::from(le::<u16>(len, 0))));
    let of_arrays = first_name.is_some_and(|name| name.ends_with(b".npy"));
    Match::sure_if(archive::is_zip(head) && (of_arrays || probe.extension == "npz"))
}

/// A file in the archive.
struct File {
    member: Member,
    /// Whether its name ends in `.npy`.
    is_named_array: bool,
    /// Looked up when it is first needed, since there may be thousands of files.
    content: OnceBox<Content>,
}

enum Content {
    Array,
    /// An array of Python objects or of structures, whose names all begin with the file's.
    Nested(Box<dyn Container>),
    NoArray,
    Broken(Error),
}

/// What a name stands for: a file, and the name within it if that has names.
type Location = (usize, Option<String>);

/// Every name, and where each lies.
struct Listing(NameList, Vec<Location>);

struct Npz {
    archive: Region,
    /// The name of each file, without `.npy`.
    stems: NameList,
    files: Vec<File>,
    /// The matrix that `data` stands for, if the files are the parts of one.
    matrix: Option<Result<SparseMatrix>>,
    listing: OnceBox<Listing>,
    /// The bytes that listing the nested containers has taken.
    held: AtomicU64,
    options: ReadOptions,
    decoder: NameDecoder,
}

impl Npz {
    fn describe(&self, file: usize) -> Result<(Description, Reader)> {
        let mut reader = self.files[file].member.open(&self.archive)?;
        Ok((Description::read(&mut reader, &self.options.limits)?, reader))
    }

    fn item(&self, file: usize) -> Result<Item> {
        let (description, reader) = self.describe(file)?;
        description.item(reader, &self.options.limits, &self.decoder)
    }

    /// Each nested container keeps to the limits, but there may be any number of them.
    fn hold(&self, bytes: u64) -> Result<()> {
        let all = self.held.fetch_add(bytes, Ordering::Relaxed).saturating_add(bytes);
        self.options.limits.check_expansion(all, self.archive.len())?;
        self.options.limits.check_memory(all)
    }

    fn look_into(&self, file: usize) -> Result<Content> {
        let Self { archive, options, .. } = self;
        let File { member, is_named_array, .. } = &self.files[file];
        let mut reader = member.open(archive)?;
        let head = reader.peek(128)?;
        if npy::is_structured(head) {
            let header = NpyHeader::read(&mut reader, &options.limits)?;
            self.hold(header.len.saturating_mul(16))?;
            let (member, archive, start, run) =
                (member.clone(), archive.clone(), header.len, options.clone());
            let values = move || Ok(member.region(&archive, &run)?.slice(start, u64::MAX));
            let table =
                StructuredArray::new(&self.stems[file], header, options, &self.decoder, values)?;
            return Ok(Content::Nested(Box::new(table)));
        } else if !holds_objects(head) {
            let is_array = *is_named_array || head.starts_with(npy::MAGIC);
            return Ok(if is_array { Content::Array } else { Content::NoArray });
        }
        let bytes = member.region(archive, options)?;
        let pickle = pickle::open_objects(bytes, &self.stems[file], options, &self.decoder)?;
        self.hold(pickle.held as u64)?;
        Ok(Content::Nested(Box::new(pickle)))
    }

    /// What is wrong with one file is told when that file is asked for, unless it is over a limit.
    fn content(&self, file: usize) -> Result<&Content> {
        self.files[file].content.get_or_try_init(|| match self.look_into(file) {
            Err(error) if error.kind() == ErrorKind::Limit => Err(error.within(&self.stems[file])),
            Err(error) if error.is_about_one_file() => Ok(Box::new(Content::Broken(error))),
            content => content.map(Box::new),
        })
    }

    /// The file of this name, unless it has names of its own.
    fn plain_file(&self, name: &str) -> Result<Option<usize>> {
        let Some(file) = self.stems.get_index_of(name) else { return Ok(None) };
        Ok((!matches!(self.content(file)?, Content::Nested(_))).then_some(file))
    }

    fn list(&self) -> Result<Listing> {
        let mut budget = MemoryBudget::new(self.options.limits);
        let Listing(mut names, mut locations) = Listing(NameList::default(), Vec::new());
        let matrix = self.matrix.as_ref().and_then(|matrix| matrix.as_ref().ok());
        for (file, stem) in self.stems.iter().enumerate() {
            self.options.report(0, 0)?;
            if let Content::Nested(nested) = self.content(file)? {
                for own in nested.names()?.iter() {
                    budget.charge(FOR_A_NAME + 2 * own.len())?;
                    // A file keeps its name, even if it comes after a nested array that has the same.
                    let is_taken = self.plain_file(own)?.is_some();
                    names.push(if is_taken { format!("{own} (2)") } else { own.clone() });
                    locations.push((file, Some(own.clone())));
                }
            } else if !matrix.is_some_and(|matrix| matrix.hides(stem)) {
                names.push(stem.clone());
                locations.push((file, None));
            }
        }
        Ok(Listing(names, locations))
    }

    fn listing(&self) -> Result<&Listing> {
        self.listing.get_or_try_init(|| self.list().map(Box::new))
    }

    /// The files whose names begin this one, in the archive's order.
    fn files_around(&self, name: &str) -> Vec<usize> {
        let ends = name.match_indices('/').map(|(end, _)| end).chain([name.len(), 0]);
        let mut files: Vec<_> =
            ends.filter_map(|end| self.stems.get_index_of(&name[..end])).collect();
        files.sort_unstable();
        files
    }

    /// The nested container that has an array, and the array's name there.
    fn nested_around(&self, name: &str) -> Option<(&dyn Container, String)> {
        let (file, within) = self.locate(name).ok()??;
        let Content::Nested(nested) = self.content(file).ok()? else { return None };
        Some((&**nested, within?))
    }

    /// Looks only into the files whose names begin this one.
    fn locate(&self, name: &str) -> Result<Option<Location>> {
        if let Some(file) = self.plain_file(name)? {
            return Ok(Some((file, None)));
        }
        for file in self.files_around(name) {
            match self.content(file)? {
                Content::Nested(nested) if nested.has(name)? => {
                    return Ok(Some((file, Some(name.into()))));
                }
                _ => {}
            }
        }
        // Only the list knows the names that were numbered to keep them apart.
        if !name.ends_with(')') {
            return Ok(None);
        }
        let Listing(names, locations) = self.listing()?;
        Ok(names.get_index_of(name).map(|index| locations[index].clone()))
    }

    /// The matrix and its layout, if the name stands for it.
    fn matrix_named(&self, name: &str) -> Option<(&SparseMatrix, Option<&'static str>)> {
        let matrix = self.matrix.as_ref()?.as_ref().ok()?;
        Some((matrix, matrix.layout_named(name)?))
    }
}

impl Container for Npz {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.listing()?.0)
    }

    fn has(&self, name: &str) -> Result<bool> {
        Ok(self.matrix_named(name).is_some() || self.locate(name)?.is_some())
    }

    fn open(&self, name: &str) -> Result<Item> {
        if let Some((matrix, layout)) = self.matrix_named(name) {
            return matrix.open(self, layout).map(Item::Numbers);
        } else if let (DATA, Some(Err(error))) = (name, &self.matrix) {
            return Err(error.clone());
        }
        let (file, within) = self.locate(name)?.expect("only a name that is there is opened");
        match self.content(file)? {
            Content::Array => self.item(file),
            Content::Nested(nested) => nested.open(&within.unwrap_or_default()),
            Content::NoArray => Ok(Item::Other("a file that is no array".into())),
            Content::Broken(error) => Err(error.clone()),
        }
    }

    fn count_strings(&self, name: &str) -> Option<usize> {
        let (nested, within) = self.nested_around(name)?;
        nested.count_strings(&within)
    }

    fn is_setting(&self, name: &str) -> bool {
        self.nested_around(name).is_some_and(|(nested, within)| nested.is_setting(&within))
    }

    /// An archive that has nothing but one table is that table.
    fn default_key(&self) -> Result<Option<String>> {
        let only = self.stems.first().filter(|_| self.stems.len() == 1);
        let Some(stem) = only.or(self.stems.get(DATA)) else { return Ok(None) };
        Ok(self.columns(stem)?.map(|_| stem.clone()))
    }

    fn columns(&self, name: &str) -> Result<Option<Vec<TableColumn>>> {
        for file in self.files_around(name) {
            if let Content::Nested(nested) = self.content(file)?
                && let Some(columns) = nested.columns(name)?
            {
                return Ok(Some(columns));
            }
        }
        Ok(None)
    }

    fn matrix_of(&self, columns: &[String]) -> Result<Option<Array>> {
        let Some((nested, _)) = columns.first().and_then(|first| self.nested_around(first)) else {
            return Ok(None);
        };
        for name in columns {
            if self.stems.contains(name) || !nested.has(name)? {
                return Ok(None);
            }
        }
        nested.matrix_of(columns)
    }
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    header_bytes(reader, 1, context)?;
    let options = context.options;
    let archive = reader.rest_with_progress(options)?;
    let members = archive::members_as_spelt(&archive, context.names)?;
    if pickle::is_torch_zip(&Vec::from_iter(members.iter().map(|(name, _)| name.as_str()))) {
        return pickle::open(&mut archive.into(), context);
    }
    let mut budget = MemoryBudget::new(options.limits);
    let (mut stems, mut files) = (NameList::default(), Vec::new());
    for (name, member) in members.into_iter().filter(|(name, _)| is_file(name)) {
        budget.charge(FOR_A_NAME + 2 * name.len())?;
        let stem = name.strip_suffix(".npy");
        stems.push(stem.unwrap_or(&name).to_owned());
        files.push(File { member, is_named_array: stem.is_some(), content: OnceBox::new() });
    }
    let mut npz = Npz {
        archive,
        stems,
        files,
        matrix: None,
        listing: OnceBox::new(),
        held: AtomicU64::new(0),
        options: options.clone(),
        decoder: context.names.clone(),
    };
    npz.matrix = SparseMatrix::find(&npz).transpose();
    Ok(Arc::new(npz))
}

/// Whether a member is neither a folder nor what macOS adds to an archive.
fn is_file(name: &str) -> bool {
    !name.ends_with('/') && !name.starts_with("__MACOSX/")
}
