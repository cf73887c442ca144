//! Writing labelled records as words with their vectors.

use std::borrow::Cow;
use std::fs::File;
use std::io::Write;
use std::ops::Range;

use featio_numbers::print_rows;

use crate::base::error::{Error, Place, Result};
use crate::base::wording::quoted;
use crate::format::kit::fields::deferred::Deferred;
use crate::format::kit::fields::text::is_number;
use crate::format::kit::printing::print_rows_in_parts;
use crate::format::{Encoder, Setup};
use crate::records::{Annotations, RecordsView, product};

struct WordEncoder {
    /// The entries wait here for the first line, which has their number.
    output: Deferred,
    is_text: bool,
    width: usize,
    decimals: Option<usize>,
    threads: Option<usize>,
    done: usize,
}

pub fn begin_binary(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    begin(file, setup, false)
}

pub fn begin_text(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    begin(file, setup, true)
}

fn begin(file: File, setup: &Setup, is_text: bool) -> Result<Box<dyn Encoder>> {
    let width = product(setup.schema.sizes_for("word2vec")?);
    if width == 0 {
        return Err(Error::unsupported("a vector needs at least one value"));
    }
    Ok(Box::new(WordEncoder {
        output: Deferred::new(file, setup)?,
        is_text,
        width,
        decimals: setup.options.decimals,
        threads: setup.threads,
        done: 0,
    }))
}

impl WordEncoder {
    /// Whether a label reads back as it is. Text allows spaces within it, unless a number follows.
    fn holds(&self, word: &str) -> bool {
        let has_sound_spaces = word.rsplit_once(' ').is_none_or(|(_, last)| {
            self.is_text
                && !word.starts_with(' ')
                && !last.is_empty()
                && !is_number(last.as_bytes())
        });
        !word.is_empty() && !word.contains(['\t', '\n', '\r']) && has_sound_spaces
    }

    fn words<'a>(&self, batch: &RecordsView<'a>) -> Result<Vec<Cow<'a, str>>> {
        let labels = batch.annotations.labels.as_ref().ok_or_else(|| {
            Error::unsupported("word2vec needs a label for each record, to be its word")
                .with_hint("give them with --label-column, --label-key, --label-regex or --labels")
        })?;
        let words: Vec<_> = (0..batch.len()).map(|record| labels.text(record)).collect();
        let Some(record) = words.iter().position(|word| !self.holds(word)) else {
            return Ok(words);
        };
        let label = quoted(words[record].as_bytes());
        Err(Error::unsupported(format!("the label {label} is no word: white space would end it"))
            .at(Place::record((self.done + record) as u64))
            .with_hint("write npz, which holds any label"))
    }
}

impl Encoder for WordEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        let Self { width, decimals, threads, .. } = *self;
        let words = self.words(batch)?;
        let vector = |record: usize| &batch.values::<f32>()[record * width..][..width];
        let body = &mut self.output.body;
        self.done += words.len();
        if self.is_text {
            let print = |record: usize, part: Range<usize>, text: &mut Vec<u8>| {
                if part.start == 0 {
                    text.extend(words[record].bytes().chain([b' ']));
                }
                let end = if part.end == width { b"\n" } else { b" " };
                print_rows(&vector(record)[part.clone()], part.len(), b' ', end, decimals, text);
            };
            return print_rows_in_parts(body.get_mut(), threads, (words.len(), width), print);
        }
        for (record, word) in words.iter().enumerate() {
            // The original tool's own readers need the LF.
            let parts: [&[u8]; 4] =
                [word.as_bytes(), b" ", bytemuck::cast_slice(vector(record)), b"\n"];
            parts.into_iter().try_for_each(|part| body.write_all(part))?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>, all: &Annotations) -> Result<()> {
        let counts = format!("{} {}\n", all.len, self.width);
        self.output.finish(&counts)
    }
}
