//! Reading the arrays that featio [stores](crate::format::kit::stored) beside `data`.

use std::collections::HashMap;
use std::sync::Arc;

use super::annotate::{Use, load};
use super::{Container, Role, find};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::memory::require_room;
use crate::base::values::Dtype;
use crate::format::Context;
use crate::format::kit::layout::{RecordLayout, stored_source};
use crate::format::kit::stored::{DATA, array, column};
use crate::records::*;

/// The names that other programs give to the labels of `data`.
pub const USUAL_LABELS: [&str; 2] = ["label", "labels"];

/// Looks up the arrays beside `data`. Other programs use the same names for other things, so an
/// array of another form is passed over like any other that the options do not name.
pub struct OwnLayout<'a> {
    pub container: &'a dyn Container,
    pub context: &'a Context<'a>,
    /// The arrays that were made use of.
    pub used: Vec<String>,
}

fn misfit(name: &str) -> Error {
    Error::corrupt(format!("its array \"{name}\" does not fit \"{DATA}\""))
}

impl OwnLayout<'_> {
    fn fetch(&self, name: &str) -> Result<Option<SmallArray>> {
        let Some(name) = find(self.container, name)? else { return Ok(None) };
        match load(self.container, &name, &self.context.options.limits) {
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
            loaded => Ok(Some(loaded?.array)),
        }
    }

    /// The shape and values of an array of integers whose shape `fits`.
    fn integers(
        &mut self,
        name: &str,
        fits: impl Fn(&[usize]) -> bool,
    ) -> Result<Option<(Vec<usize>, Vec<i64>)>> {
        let Some(SmallArray::Numbers(shape, values)) = self.fetch(name)? else { return Ok(None) };
        if !fits(&shape) || values.dtype().is_float() || values.dtype().is_complex() {
            return Ok(None);
        }
        self.used.push(name.into());
        let wide = cast(&values, Dtype::I64, &mut Tally::default(), |index| index as u64)?;
        Ok(wide.into_vec().map(|wide| (shape, wide)))
    }

    /// A list of distinct strings, and an index into it for each of `count` records.
    fn indexed(
        &mut self,
        ids: &str,
        table: &str,
        count: usize,
    ) -> Result<Option<(Names, Vec<i64>)>> {
        if find(self.container, ids)?.is_none() {
            return Ok(None);
        }
        let strings = match self.fetch(table)? {
            Some(SmallArray::Strings(strings)) => strings,
            Some(SmallArray::Numbers(shape, values)) if shape.len() == 1 => {
                require_room(64 * values.len())?;
                label_texts(&values)
            }
            _ => return Ok(None),
        };
        let Some((shape, keys)) = self.integers(ids, |_| true)? else { return Ok(None) };
        self.used.push(table.into());
        let listed = strings.len();
        // Each string joins a table and may become a source, which holds a copy of it.
        let of_strings: usize = strings.iter().map(|text| 250 + text.len()).sum();
        require_room(of_strings + 40 * keys.len())?;
        let names: Names = strings.into_iter().collect();
        let is_listed = |key: &i64| (0..listed as i64).contains(key);
        if shape == [count] && names.len() == listed && keys.iter().all(is_listed) {
            Ok(Some((names, keys)))
        } else {
            Err(misfit(ids))
        }
    }

    /// Makes a flat list into records of the stored shapes.
    fn add_shapes(&mut self, layout: &mut RecordLayout) -> Result<()> {
        let is_flat = layout.schema.sizes().is_some_and(<[_]>::is_empty);
        let Some((shape, cells)) = self.integers(array::SHAPES, |own| is_flat && own.len() == 2)?
        else {
            return Ok(());
        };
        let (count, shapes) = (shape[0], Table { width: shape[1], cells });
        let limits = &self.context.options.limits;
        limits.check_rank(shapes.width)?;
        let sizes = || (0..count).map(|record| shapes.size(record));
        if shapes.width == 0
            || shapes.cells.iter().any(|&size| size < 0)
            || sizes().fold(0, usize::saturating_add) != layout.annotations.len
        {
            return Err(misfit(array::SHAPES));
        }
        let largest = sizes().max().unwrap_or(0);
        limits.check_record(largest.saturating_mul(layout.schema.dtype.size()) as u64)?;
        layout.schema.shape = Shape::Varying(shapes.width);
        layout.annotations = Annotations { shapes: Some(shapes), ..Annotations::new(count) };
        Ok(())
    }

    /// Gives the records the array of this name, if there is one with a row for each. Says whether
    /// there is.
    fn add_if_it_fits(&mut self, name: &str, to: Use, layout: &mut RecordLayout) -> Result<bool> {
        let limits = &self.context.options.limits;
        let Some(found) = find(self.container, name)? else { return Ok(false) };
        let count = layout.annotations.len;
        let loaded = match load(self.container, &found, limits) {
            Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(false),
            loaded => loaded?,
        };
        let has_enough = |array: &SmallArray| match array {
            SmallArray::Numbers(shape, values) => shape[0] == count || values.len() == count,
            SmallArray::Strings(strings) => strings.len() == count,
        };
        let fitted = has_enough(&loaded.array).then(|| loaded.fitted((name, to), &[count], limits));
        let Some(Ok(fitted)) = fitted else { return Ok(false) };
        self.used.push(name.into());
        fitted.apply(to, layout, limits).map(|()| true)
    }

    fn add_fields(&mut self, layout: &mut RecordLayout) -> Result<()> {
        let n = layout.annotations.len;
        let listed = match self.fetch(array::FIELDS)? {
            Some(SmallArray::Strings(names)) => names,
            _ => Vec::new(),
        };
        let is_listed = |name: &str| listed.iter().any(|own| own == name);
        if let Some((_, frames)) = self.integers(FRAMES, |own| own == [n] && !is_listed(FRAMES))? {
            layout.annotations.set_field(FRAMES, SmallArray::list(frames));
        }
        if let Some((shape, cells)) =
            self.integers(BOXES, |own| own == [n, 4] && !is_listed(BOXES))?
        {
            let narrow: Option<Vec<i32>> = cells.iter().map(|&cell| cell.try_into().ok()).collect();
            let values = narrow.map_or_else(|| cells.into(), Into::into);
            layout.annotations.set_field(BOXES, SmallArray::Numbers(shape, values));
        }
        for name in &listed {
            if self.add_if_it_fits(name, Use::Field(name), layout)? {
                self.used.push(array::FIELDS.into());
            }
        }
        Ok(())
    }

    /// Gives the rows of a table the sources that featio stored in its column.
    pub fn add_source_column(&self, layout: &mut RecordLayout) -> Result<()> {
        let columns = self.container.columns("")?.unwrap_or_default();
        if !columns.iter().any(|own| own.name == column::SOURCE && own.role == Role::Implied) {
            return Ok(());
        }
        let limits = &self.context.options.limits;
        let names = load(self.container, column::SOURCE, limits)?.texts(limits)?;
        let mut known = HashMap::new();
        for run in names.chunk_by(|one, next| one == next) {
            let new = || stored_source(&run[0], self.context.source_prefix);
            layout.annotations.sources.push(known.entry(&run[0]).or_insert_with(new), run.len());
        }
        Ok(())
    }

    /// Adds all that lies beside `data`. Another program's labels are taken only if `wants_labels`.
    pub fn add_to(&mut self, layout: &mut RecordLayout, wants_labels: bool) -> Result<()> {
        self.add_shapes(layout)?;
        let n = layout.annotations.len;
        if let Some((classes, keys)) = self.indexed(array::LABEL_IDS, array::CLASSES, n)? {
            let classes = Arc::new(classes);
            let keys = keys.into_iter().map(|key| key as u32).collect();
            layout.set_labels(Labels { coding: Coding::Table(classes.clone()), keys });
            layout.annotations.classes = Some(classes);
            if let Some(SmallArray::Strings(name)) = self.fetch(array::TARGET_TYPE)?
                && let Ok(dtype) = name.concat().parse()
            {
                self.used.push(array::TARGET_TYPE.into());
                layout.annotations.target_type = Some(dtype);
            }
        }
        if let Some((names, ids)) = self.indexed(array::SOURCE_IDS, array::SOURCES, n)? {
            let source = |name: &String| stored_source(name, self.context.source_prefix);
            let sources: Vec<_> = names.iter().map(source).collect();
            // Listing all first keeps their ids, whatever order the records are in.
            sources.iter().for_each(|source| layout.annotations.sources.push(source, 0));
            ids.into_iter()
                .for_each(|id| layout.annotations.sources.push(&sources[id as usize], 1));
        }
        self.add_if_it_fits(array::IDS, Use::Ids, layout)?;
        self.add_fields(layout)?;
        for name in USUAL_LABELS {
            if wants_labels && !layout.schema.labelled && layout.annotations.field(name).is_none() {
                self.add_if_it_fits(name, Use::Labels, layout)?;
            }
        }
        if let Some(SmallArray::Strings(names)) = self.fetch(array::COLUMNS)?
            && layout.schema.sizes() == Some(&[names.len()])
        {
            self.used.push(array::COLUMNS.into());
            layout.annotations.names = Some(names.into());
        }
        Ok(())
    }
}
