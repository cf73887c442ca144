//! An open container, with what its errors and warnings need.

use std::sync::Arc;

use crate::base::error::{Result, Warning};
use crate::base::names::NameDecoder;
use crate::engine::Plan;
use crate::format::kit::container::Container;
use crate::source::OpenFile;

pub struct Opened {
    pub plan: Arc<Plan>,
    pub arrays: Arc<dyn Container>,
    shown: String,
    watched: Option<Arc<OpenFile>>,
    decoder: NameDecoder,
}

impl Opened {
    /// All of a plan's input, which may be a folder.
    pub fn of_plan(plan: &Arc<Plan>) -> Result<Self> {
        let decoder = NameDecoder::new(&plan.options);
        let (arrays, watched) = plan.container(&decoder)?;
        let shown = plan.selection.listing.first.clone();
        Ok(Self { plan: plan.clone(), arrays, shown, watched, decoder })
    }

    pub fn of_file(plan: &Arc<Plan>, file: usize) -> Result<Self> {
        let decoder = NameDecoder::new(&plan.options);
        let (arrays, watched) = plan.container_of(file, &decoder)?;
        let shown = plan.file(file).entry.shown.clone();
        Ok(Self { plan: plan.clone(), arrays, shown, watched, decoder })
    }

    pub fn shown(&self) -> &str {
        &self.shown
    }

    /// Runs `work`, and names the container in its error. A file that was changed meanwhile is an
    /// error too, which explains any other.
    pub fn run<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = work();
        let unchanged = self.watched.as_ref().map_or(Ok(()), |file| file.check_unchanged());
        unchanged.and(result).map_err(|error| error.in_file(&self.shown))
    }

    pub fn names(&self) -> Result<impl Iterator<Item = &str>> {
        self.run(|| Ok(self.arrays.names()?.iter().map(String::as_str)))
    }

    /// What there is to say about the names that were listed so far.
    pub fn warning(&self) -> Option<Warning> {
        self.decoder.warning().map(|own| own.in_file(&self.shown))
    }
}
