//! Writing ActivityNet's layout: a group for each video, holding `c3d_features`.

use std::fs::File;

use super::FEATURES;
use super::new_dataset::NewDataset;
use super::output::Output;
use crate::base::error::{Error, Result};
use crate::base::values::Dtype;
use crate::format::*;
use crate::records::{Annotations, RecordsView, product};

struct VideosEncoder {
    output: Output,
    dtype: Dtype,
    compress: bool,
    group_of: fn(&str, bool) -> &str,
    /// The name of a video whose source has none.
    lone: String,
    /// The video that is being written, with its name.
    current: Option<(String, NewDataset)>,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    setup.schema.sizes_for("ActivityNet's layout")?;
    Ok(Box::new(VideosEncoder {
        output: Output::new(file, setup.progress)?,
        dtype: setup.schema.dtype,
        compress: setup.options.compress,
        group_of: setup.group_of,
        lone: setup.root.to_owned(),
        current: None,
    }))
}

impl VideosEncoder {
    fn finish_video(&mut self) -> Result<()> {
        let Some((name, dataset)) = self.current.take() else { return Ok(()) };
        // A video's name is a file's path, in which these parts mean nothing.
        let parts = name.split('/').filter(|part| !matches!(*part, "" | "."));
        let path = Vec::from_iter(parts.chain([FEATURES])).join("/");
        if self.output.has(&path) {
            return Err(Error::unsupported(format!("the records of {path} are not consecutive")));
        }
        dataset.finish(&path, false, &mut self.output)
    }

    fn append(&mut self, name: &str, width: usize, bytes: &[u8]) -> Result<()> {
        if self.current.as_ref().is_none_or(|(own, _)| own != name) {
            self.finish_video()?;
        }
        let (_, dataset) = match &mut self.current {
            Some(video) => video,
            none => {
                let mut dataset = NewDataset::of_records(self.dtype, &[width], &self.output)?;
                if self.compress {
                    dataset = dataset.in_chunks(bytes.len(), true)?;
                }
                none.insert((name.to_owned(), dataset))
            }
        };
        dataset.push(bytes, &mut self.output)
    }
}

impl Encoder for VideosEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        let sizes = batch.schema.sizes().unwrap_or_default();
        let annotations = batch.annotations;
        let record_bytes = product(sizes) * self.dtype.size();
        // A pooled video is one record, whose segments become the rows.
        let width = match *sizes {
            [segments, dim] if segments > 0 => dim,
            _ => product(sizes),
        };
        let lone = self.lone.clone();
        let runs = annotations.sources.runs().map(|(source, run)| (source.name.as_str(), run));
        let runs = runs.chain(annotations.sources.is_empty().then_some(("", 0..batch.len())));
        for (source, run) in runs.filter(|(_, run)| !run.is_empty()) {
            let video = (self.group_of)(source, annotations.frames().is_some());
            let bytes = &batch.bytes[run.start * record_bytes..run.end * record_bytes];
            self.append(if video.is_empty() { &lone } else { video }, width, bytes)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: &Annotations) -> Result<()> {
        self.finish_video()?;
        self.output.finish()
    }
}
