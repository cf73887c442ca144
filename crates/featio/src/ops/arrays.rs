//! A container that stays open, so that its arrays can be read one by one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result, Warning};
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::engine::{Mode, Plan};
use crate::format::kit::array::Array;
use crate::format::kit::container::{ArrayInfo, Container, Item};
use crate::format::{Context, Reading};
use crate::records::{Annotations, Records, Schema, product};

/// An array of more bytes than this is worth opening the file anew for, to be read by all threads.
const MOST_ON_ONE_THREAD: usize = 16 << 20;

/// The named arrays of a container. Reading many small ones does not go through its index each time.
pub struct Arrays {
    path: PathBuf,
    options: ReadOptions,
    /// In the order of the container's names.
    listed: Vec<ArrayInfo>,
    positions: HashMap<String, usize>,
    /// A table lists its columns as arrays, but is no container and is read by key.
    container: Option<Box<dyn Container>>,
    warnings: Vec<Warning>,
}

/// What a name in a container holds.
#[non_exhaustive]
pub enum ArrayContent {
    /// An array of numbers, whose rows are the records.
    Numbers(Box<Records>),
    /// Strings, in C order.
    Strings(Vec<String>),
}

fn open_container(path: &Path, options: &ReadOptions) -> Result<Option<Box<dyn Container>>> {
    let plan = Plan::new([path], options)?;
    let file = plan.file(0);
    let Some(Reading::Container(open)) = file.format.reading else { return Ok(None) };
    let names = NameDecoder::new(options);
    let context = Context { piece: MOST_ON_ONE_THREAD, ..plan.context(0, Mode::Decode, &names) };
    open(&mut file.entry.open(&options.limits)?, &context).map(Some)
}

impl ReadOptions {
    /// Opens a container with these options' `format`, `allow_path`, `encoding`, `limits`,
    /// `threads` and progress hook.
    ///
    /// ```
    /// use featio::{ArrayContent, Annotations, ReadOptions, RecordsView, WriteOptions};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("pets.npz");
    /// let labels = Annotations::new(2).with_labels(["cat", "dog"])?;
    /// featio::write(&path, RecordsView::new(&[4u8, 30], &[2], &labels)?, &WriteOptions::new())?;
    /// let arrays = ReadOptions::new().open_arrays(&path)?;
    /// let ArrayContent::Strings(classes) = arrays.read("classes")? else { panic!() };
    /// assert_eq!(classes, ["cat", "dog"]);
    /// # Ok::<(), featio::Error>(())
    /// ```
    pub fn open_arrays(&self, path: impl AsRef<Path>) -> Result<Arrays> {
        let path = path.as_ref();
        let options = Self {
            format: self.format.clone(),
            allow_path: self.allow_path.clone(),
            encoding: self.encoding.clone(),
            limits: self.limits,
            threads: self.threads,
            progress: self.progress.clone(),
            ..Self::default()
        };
        let mut warnings = Vec::new();
        let listed = options.list_arrays(path.into(), &mut warnings)?;
        // The working directory may change before an array is read.
        let absolute = std::path::absolute(path)?;
        let container =
            open_container(&absolute, &options).map_err(|error| error.in_file(path.display()))?;
        let positions = listed.iter().map(|array| array.name.clone()).zip(0..).collect();
        Ok(Arrays { path: absolute, options, listed, positions, container, warnings })
    }
}

impl Arrays {
    /// Every name, with what it holds.
    pub fn list(&self) -> &[ArrayInfo] {
        &self.listed
    }

    /// What came up while the names were listed.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Reads one array. An item that is neither numbers nor strings is an error that says what it is.
    pub fn read(&self, name: &str) -> Result<ArrayContent> {
        let in_place = self.container.as_ref().zip(self.positions.get(name));
        let item = in_place.map(|(container, &position)| container.open(position)).transpose();
        let blame = |error: Error| error.within(name).in_file(self.path.display());
        let records = match item.map_err(blame)? {
            Some(Item::Strings(strings)) => return Ok(ArrayContent::Strings(strings)),
            Some(Item::Numbers(array)) if is_small(&array) => self.load(array).map_err(blame)?,
            _ => self.options.clone().key(name).read([&self.path])?,
        };
        Ok(ArrayContent::Numbers(Box::new(records)))
    }

    fn load(&self, mut array: Array) -> Result<Records> {
        let schema = Schema::fixed(array.dtype, &array.shape[1..]);
        let annotations = Annotations::new(array.shape[0]);
        let warnings = std::mem::take(&mut array.warnings);
        let values = array.load(&self.options.limits)?;
        Ok(Records { warnings, ..Records::from_parts(schema, values, annotations) })
    }
}

fn is_small(array: &Array) -> bool {
    product(&array.shape).saturating_mul(array.dtype.size()) <= MOST_ON_ONE_THREAD
}
