//! NumPy's `.npz`: a zip archive with one `.npy` member for each [named array](crate::format::kit::layout).
//!
//! A member may be a pickle with arrays of its own. SciPy saves a sparse matrix as the members
//! `format`, `shape` and its [parts](super::scipy).

mod write;

pub use self::write::begin;
use std::sync::Arc;

use super::scipy::{self, Part};
use super::{Description, holds_objects, npy};
use crate::base::error::{Error, ErrorKind, Result, Warning};
use crate::base::limits::Limits;
use crate::base::memory::MemoryBudget;
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::format::kit::array::Array;
use crate::format::kit::container::{Container, Item, NameList};
use crate::format::kit::stored::DATA;
use crate::format::*;
use crate::formats::pickle;
use crate::records::product;
use crate::source::archive::{self, Member};
use crate::source::{Reader, Region};

/// About what is held for each name, beside its text.
const FOR_A_NAME: usize = size_of::<Entry>() + 64;

pub fn detect(probe: &Probe) -> Match {
    let head = probe.head;
    let first_name =
        head.get(26..28).and_then(|len| head.get(30..30 + usize::from(le::<u16>(len, 0))));
    let of_arrays = first_name.is_some_and(|name| name.ends_with(b".npy"));
    Match::sure_if(archive::is_zip(head) && (of_arrays || probe.extension == "npz"))
}

/// What a name stands for.
enum Entry {
    Array(Member),
    /// One of the pickles, and a name in it.
    Pickled(usize, usize),
    Sparse(SparseMatrix),
    NoArray,
    Broken(Error),
}

struct SparseMatrix {
    layout: &'static str,
    shape: Vec<usize>,
    parts: Vec<(&'static str, Member)>,
    /// Whether the file leaves open if the matrix is compressed by row or by column.
    is_guessed: bool,
}

struct Npz {
    archive: Region,
    names: NameList,
    entries: Vec<Entry>,
    pickles: Vec<Arc<dyn Container>>,
    limits: Limits,
    decoder: NameDecoder,
    budget: MemoryBudget,
    /// The bytes that listing the pickles has taken.
    held_for_pickles: u64,
}

/// Whether a member only says where the values of a sparse matrix lie.
fn is_bookkeeping(name: &str) -> bool {
    name != DATA
        && (scipy::PARTS.contains(&name) || ["format", "shape", "_is_array"].contains(&name))
}

/// Whether the options may choose something within the member of this name. Only such a member is
/// searched for pickled arrays, since there may be thousands.
fn may_be_wanted(name: &str, options: &ReadOptions) -> bool {
    let name = name.trim_start_matches('/');
    let leads_here = |key: &str| {
        let key = key.trim_start_matches('/');
        key == DATA || key.contains('*') || key.starts_with(name)
    };
    options.key.as_deref().is_none_or(leads_here)
        || options.label_key.as_deref().is_some_and(leads_here)
}

impl Npz {
    fn push(&mut self, name: &str, entry: Entry) {
        self.names.push(name.to_owned());
        self.entries.push(entry);
    }

    /// Lists a member. What is wrong with one is told when it is asked for.
    fn add(&mut self, file_name: &str, member: Member, options: &ReadOptions) -> Result<()> {
        options.report(0, 0)?;
        let name = file_name.strip_suffix(".npy").unwrap_or(file_name);
        self.budget.charge(FOR_A_NAME + name.len())?;
        if name != file_name && !may_be_wanted(name, options) {
            self.push(name, Entry::Array(member));
            return Ok(());
        }
        let head = member.open(&self.archive).and_then(|mut own| Ok(own.peek(128)?.to_vec()));
        let head = match head {
            Err(error) if !error.is_about_one_file() => return Err(error),
            head => head.unwrap_or_default(),
        };
        if !holds_objects(&head) {
            let is_array = name != file_name || head.starts_with(npy::MAGIC);
            self.push(name, if is_array { Entry::Array(member) } else { Entry::NoArray });
            return Ok(());
        }
        let file = member.region(&self.archive, options);
        match file.and_then(|file| pickle::open_objects(file, name, options, &self.decoder)) {
            Ok(pickle) => {
                // Each pickle keeps to the limits, but there may be any number of them.
                self.held_for_pickles += pickle.held as u64;
                self.limits.check_expansion(self.held_for_pickles, self.archive.len())?;
                self.budget.charge(pickle.held)?;
                for (index, own) in pickle.names()?.iter().enumerate() {
                    self.budget.charge(FOR_A_NAME + own.len())?;
                    self.push(own, Entry::Pickled(self.pickles.len(), index));
                }
                self.pickles.push(Arc::new(pickle));
            }
            Err(error) if error.kind() == ErrorKind::Limit => return Err(error.within(name)),
            Err(error) if error.is_about_one_file() => self.push(name, Entry::Broken(error)),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn member(&self, name: &str) -> Option<&Member> {
        match &self.entries[self.names.get_index_of(name)?] {
            Entry::Array(member) => Some(member),
            _ => None,
        }
    }

    fn describe(&self, member: &Member) -> Result<(Description, Reader)> {
        let mut reader = member.open(&self.archive)?;
        Ok((Description::read(&mut reader, &self.limits)?, reader))
    }

    fn item(&self, member: &Member) -> Result<Item> {
        let (description, reader) = self.describe(member)?;
        description.item(reader, &self.limits, &self.decoder)
    }

    /// The layout of a matrix of `shape` that was saved part by part, without `format`.
    fn implied_layout(&self, shape: &[usize]) -> Result<Option<&'static str>> {
        let has = |name| self.member(name).is_some();
        let (Some(starts), &[rows, columns]) = (self.member("indptr"), shape) else {
            return Ok((has("row") && has("col")).then_some("coo"));
        };
        Ok(match self.describe(starts)?.0.shape[..] {
            [len] if has("indices") && len.checked_sub(1) == Some(rows) => Some("csr"),
            [len] if has("indices") && len.checked_sub(1) == Some(columns) => Some("csc"),
            _ => None,
        })
    }

    /// The matrix that the members make up, if they are the parts of one.
    fn find_sparse(&self) -> Result<Option<SparseMatrix>> {
        let part = |name| Some((name, self.member(name)?.clone()));
        let parts: Vec<_> = scipy::PARTS.into_iter().filter_map(part).collect();
        let shape = self.member("shape").filter(|_| self.member(DATA).is_some() && parts.len() > 1);
        let Some(Item::Numbers(shape)) = shape.map(|shape| self.item(shape)).transpose()? else {
            return Ok(None);
        };
        if product(&shape.shape) as u64 > self.limits.rank {
            return Ok(None);
        }
        let sizes = scipy::integers(shape, &self.limits)?.into_iter().map(usize::try_from);
        let Ok(shape) = sizes.collect::<Result<Vec<_>, _>>() else { return Ok(None) };
        let stated = match self.member("format").map(|own| self.item(own)).transpose()? {
            Some(Item::Strings(mut layout)) => layout.pop(),
            _ => None,
        };
        let is_square = matches!(shape[..], [rows, columns] if rows == columns);
        let is_guessed = stated.is_none() && is_square && self.member("indptr").is_some();
        let layout = match stated {
            Some(layout) => scipy::LAYOUTS.into_iter().find(|&known| known == layout),
            None => self.implied_layout(&shape)?,
        };
        Ok(layout.map(|layout| SparseMatrix { layout, shape, parts, is_guessed }))
    }

    /// Makes `data` stand for the matrix, and hides its other parts.
    fn fold(&mut self, matrix: SparseMatrix) {
        let all = Vec::from_iter(std::mem::take(&mut self.names).iter().cloned())
            .into_iter()
            .zip(std::mem::take(&mut self.entries));
        self.push(DATA, Entry::Sparse(matrix));
        for (name, entry) in all.filter(|(name, _)| name != DATA && !is_bookkeeping(name)) {
            self.push(&name, entry);
        }
    }

    fn open_sparse(&self, matrix: &SparseMatrix) -> Result<Array> {
        let mut parts = scipy::Parts::default();
        for (name, member) in &matrix.parts {
            let (description, reader) = self.describe(member)?;
            parts.insert(name, Part::new(&description, description.array(reader)?));
        }
        let mut array = scipy::matrix(matrix.layout, matrix.shape.clone(), parts, &self.limits)?;
        array.warnings.extend(matrix.is_guessed.then(|| {
            Warning::new(
                "other",
                "the sparse matrix was taken for CSR; if it is CSC, add --transpose",
            )
        }));
        Ok(array.expanding_from(self.archive.len()))
    }
}

impl Container for Npz {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn open(&self, name: &str) -> Result<Item> {
        let index = self.names.position(name);
        match &self.entries[index] {
            Entry::Array(member) => self.item(member),
            Entry::Pickled(pickle, index) => {
                self.pickles[*pickle].open(&self.pickles[*pickle].names()?[*index])
            }
            Entry::Sparse(matrix) => self.open_sparse(matrix).map(Item::Numbers),
            Entry::NoArray => Ok(Item::Other("a file that is no array".into())),
            Entry::Broken(error) => Err(error.clone()),
        }
    }

    fn is_setting(&self, name: &str) -> bool {
        let index = self.names.position(name);
        let Entry::Pickled(pickle, own) = self.entries[index] else { return false };
        self.pickles[pickle].names().is_ok_and(|names| self.pickles[pickle].is_setting(&names[own]))
    }
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn Container>> {
    header_bytes(reader, 1, context)?;
    let options = context.options;
    let archive = reader.rest_with_progress(options)?;
    let members = archive::members(&archive, context.names)?;
    if pickle::is_torch_zip(&Vec::from_iter(members.iter().map(|(name, _)| name.as_str()))) {
        return pickle::open(&mut archive.into(), context);
    }
    let mut npz = Npz {
        archive,
        names: NameList::default(),
        entries: Vec::new(),
        pickles: Vec::new(),
        limits: options.limits,
        decoder: context.names.clone(),
        budget: MemoryBudget::new(options.limits),
        held_for_pickles: 0,
    };
    // The second kind is what macOS adds to an archive.
    let is_file = |name: &str| !name.ends_with('/') && !name.starts_with("__MACOSX/");
    for (name, member) in members.into_iter().filter(|(name, _)| is_file(name)) {
        npz.add(&name, member, options)?;
    }
    let asks_for_part = options.key.as_deref().is_some_and(is_bookkeeping);
    if !asks_for_part && let Some(matrix) = npz.find_sparse()? {
        npz.fold(matrix);
    }
    Ok(Arc::new(npz))
}
