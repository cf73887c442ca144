//! What is compared: an input, or records in memory.

use std::sync::Arc;

use super::held::Held;
use super::memory::Slices;
use crate::base::error::{Result, Warning};
use crate::base::options::ReadOptions;
use crate::engine::Plan;
use crate::format::Reading;
use crate::ops::read::Chunks;
use crate::records::{Chunk, RecordsView, Schema};
use crate::source::Input;

/// One side of a comparison. Paths, [`Input`] and [`RecordsView`] convert to it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Operand<'a> {
    /// A file, a folder, an archive or a stream.
    Input(Input),
    /// Records in memory, which are compared where they lie. They have no epsilon.
    Records(RecordsView<'a>),
}

impl<T: Into<Input>> From<T> for Operand<'_> {
    fn from(input: T) -> Self {
        Self::Input(input.into())
    }
}

impl<'a> From<RecordsView<'a>> for Operand<'a> {
    fn from(records: RecordsView<'a>) -> Self {
        Self::Records(records)
    }
}

impl<'a> Operand<'a> {
    pub(super) fn prepare(&self, options: &ReadOptions) -> Result<Prepared<'a>> {
        match self {
            Self::Records(records) => Ok(Prepared::Memory(records.clone(), options.clone().into())),
            Self::Input(input) => {
                let options = ReadOptions {
                    drops_unused_options: true,
                    carries_other_columns: true,
                    ..options.clone()
                };
                let plan = Plan::for_one_array([input.clone()], &options)?;
                plan.keep_streams(&plan.files());
                Ok(Prepared::Files(Arc::new(plan)))
            }
        }
    }
}

/// An operand with its options, which can be read again and again.
pub enum Prepared<'a> {
    Files(Arc<Plan>),
    Memory(RecordsView<'a>, Box<ReadOptions>),
}

impl<'a> Prepared<'a> {
    pub fn plan(&self) -> Option<&Plan> {
        match self {
            Self::Files(plan) => Some(plan),
            Self::Memory(..) => None,
        }
    }

    pub fn options(&self) -> &ReadOptions {
        match self {
            Self::Files(plan) => &plan.options,
            Self::Memory(_, options) => options,
        }
    }

    pub fn is_text(&self) -> bool {
        self.plan().is_some_and(|plan| plan.file(0).format.parses)
    }

    /// Whether its sources are the arrays that a pattern matches in containers.
    pub fn is_keyed(&self) -> bool {
        let has_names =
            |plan: &Plan| matches!(plan.file(0).format.reading, Some(Reading::Container(_)));
        self.plan().is_some_and(has_names)
            && self.options().key.as_ref().is_some_and(|key| key.contains('*'))
    }

    pub fn file_count(&self) -> usize {
        self.plan().map_or(0, |plan| plan.selection.files.len())
    }

    /// The schema before any option changes it.
    pub fn stored_schema(&self) -> Option<Schema> {
        match self {
            Self::Files(plan) => plan.stored_schema(),
            Self::Memory(records, _) => Some(records.schema.clone()),
        }
    }

    /// The shape that the records had before `--shape -1` made them a list. A ragged gold file needs
    /// that option, and the result beside it should not lose its axes over that. The lines of a text
    /// are no such shape, as the option says that they mean nothing.
    pub fn shape_before_listing(&self) -> Option<Vec<usize>> {
        let listed = self.options().shape.as_deref() == Some(&[-1]);
        if !listed || self.is_text() || self.file_count() > 1 {
            return None;
        }
        self.stored_schema()?.sizes().map(<[_]>::to_vec)
    }

    pub fn open(&self) -> Result<Feed<'a>> {
        Ok(match self {
            Self::Files(plan) => Feed::Files(Box::new(Chunks::new(plan)?)),
            Self::Memory(records, options) => {
                Feed::Memory(Box::new(Slices::new(records.clone(), options)?))
            }
        })
    }
}

/// An operand's chunks, in order. There is at least one.
pub enum Feed<'a> {
    Files(Box<Chunks>),
    Memory(Box<Slices<'a>>),
}

impl<'a> Feed<'a> {
    /// The next chunk, and its values apart from it.
    pub fn next(&mut self) -> Result<Option<(Chunk, Held<'a>)>> {
        match self {
            Self::Files(chunks) => {
                let Some(mut chunk) = chunks.next()? else { return Ok(None) };
                Held::out_of(&mut chunk).map(|values| Some((chunk, values)))
            }
            Self::Memory(slices) => slices.next(),
        }
    }

    pub fn take_warnings(&mut self) -> Vec<Warning> {
        match self {
            Self::Files(chunks) => chunks.take_warnings(),
            Self::Memory(slices) => slices.take_warnings(),
        }
    }
}
