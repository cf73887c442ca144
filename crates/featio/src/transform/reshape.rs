//! `--shape`: all values as one run, cut into new records.

use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::wording::{counted, tuple};
use crate::records::{Chunk, Columns, Shape, product};

pub struct Reshape {
    wanted: Vec<i64>,
    sizes: Vec<usize>,
    sharded: bool,
    values: usize,
}

fn misfit(values: usize, wanted: &[i64]) -> Error {
    Error::corrupt(format!("{} cannot take the shape {}", counted(values, "value"), tuple(wanted)))
}

impl Reshape {
    /// `count_values` is called only if a size other than the first is left open.
    pub fn new(
        options: &ReadOptions,
        count_values: impl FnOnce() -> Result<usize>,
    ) -> Result<Option<Self>> {
        let Some(wanted) = &options.shape else { return Ok(None) };
        let open = wanted.iter().filter(|&&size| size == -1).count();
        if wanted.is_empty()
            || open > 1
            || wanted.iter().any(|&s| s < -1)
            || wanted[1..].contains(&0)
        {
            return Err(Error::option("--shape takes positive sizes, of which one may be -1"));
        }
        if options.shard.is_some() && wanted[0] != -1 {
            return Err(Error::option("with --shard, the first size of --shape must be -1"));
        }
        options.limits.check_rank(wanted.len())?;
        let mut sizes: Vec<_> = wanted.iter().map(|size| size.unsigned_abs() as usize).collect();
        if let Some(axis) = wanted.iter().position(|&size| size == -1).filter(|&axis| axis > 0) {
            let (values, known) = (count_values()?, product(&sizes));
            if values == 0 || known == 0 || values % known != 0 {
                return Err(misfit(values, wanted));
            }
            sizes[axis] = values / known;
        }
        let (sizes, sharded) = (sizes.split_off(1), options.shard.is_some());
        Ok(Some(Self { wanted: wanted.clone(), sizes, sharded, values: 0 }))
    }

    /// Gives the chunk the columns of the records that end in it.
    pub fn apply(&mut self, chunk: &mut Chunk) -> Result<()> {
        let width = product(&self.sizes);
        if chunk.schema.width() == Some(width) && self.values.is_multiple_of(width) {
            self.values += chunk.value_count();
        } else if chunk.schema.labelled {
            return Err(Error::corrupt(format!(
                "the shape {} would part {} from their labels",
                tuple(&self.wanted),
                chunk.schema
            ))
            .with_hint("with labels, the first axis must stay"));
        } else if self.sharded && !chunk.schema.width().is_some_and(|old| old.is_multiple_of(width))
        {
            return Err(Error::option(
                "with --shard, --shape cannot join values into larger records",
            ));
        } else {
            let mut columns = Columns::default();
            let mut runs: Vec<_> =
                chunk.columns.sources.runs().map(|(s, run)| (Some(s), run)).collect();
            if runs.is_empty() {
                runs.push((None, 0..chunk.columns.len));
            }
            for (source, records) in runs {
                let before = self.values / width;
                self.values += chunk.schema.values_in(&chunk.columns, records);
                columns.len += self.values / width - before;
                source.inspect(|source| columns.sources.push(source, self.values / width - before));
            }
            chunk.columns = columns;
        }
        chunk.columns.names.take_if(|names| self.sizes != [names.len()]);
        chunk.schema.shape = Shape::Fixed(self.sizes.clone());
        Ok(())
    }

    pub fn finish(&self) -> Result<()> {
        let width = product(&self.sizes);
        let records = usize::try_from(self.wanted[0]).unwrap_or(self.values / width);
        if records.checked_mul(width) == Some(self.values) {
            Ok(())
        } else {
            Err(misfit(self.values, &self.wanted))
        }
    }
}
