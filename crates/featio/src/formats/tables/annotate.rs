//! All that a table says about its records beside their values.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::cells::numbers;
use super::column::Column;
use super::file::Batch;
use super::form::{Form, lengths_of};
use super::lists::{misfit, unnest};
use super::table::Table;
use super::texts::{Texts, require_texts};
use super::{TARGET_TYPE_KEY, classes};
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::limits::Limits;
use crate::base::memory::MemoryBudget;
use crate::base::names::NameDecoder;
use crate::base::parallel::lock;
use crate::base::values::{Dtype, Element};
use crate::format::kit::container::Choice;
use crate::format::kit::layout::stored_source;
use crate::format::kit::stored::column::{BOX, FRAME, LABEL, SHAPE, SOURCE};
use crate::records::{self, *};

struct Field {
    name: String,
    column: Column,
    /// None for strings.
    numbers: Option<(Dtype, Form)>,
}

impl Field {
    /// A column of integers with gaps becomes one of f64, as in pandas.
    fn new(table: &Table, name: &str, column: &Column) -> Result<Self> {
        let numbers = match column.dtype() {
            Ok(own) if column.class_names.is_none() => {
                let dtype =
                    if own.is_float() || !table.has_gaps(column)? { own } else { Dtype::F64 };
                Some((dtype, Form::of(table, column)?))
            }
            _ => None,
        };
        Ok(Self { name: name.into(), column: column.clone(), numbers })
    }
}

pub struct Annotator {
    label: Option<Column>,
    classes: Option<Classes>,
    target_type: Option<Dtype>,
    id: Option<Column>,
    fields: Vec<Field>,
    /// The columns that featio writes beside `data`. The shapes come with their rank.
    pub shapes: Option<(Column, usize)>,
    source: Option<Column>,
    frame: Option<Column>,
    boxes: Option<Column>,
    source_prefix: Option<String>,
    sources: Mutex<(HashMap<String, Arc<Source>>, MemoryBudget)>,
    has_warned_of_gaps: AtomicBool,
    decoder: NameDecoder,
    limits: Limits,
}

impl Annotator {
    /// One that gives no more than the shapes, if the values are `data` and those vary.
    pub fn of_shapes(table: &Table, is_data: bool) -> Result<Self> {
        let with_rank = |column: &Column| match lengths_of(table, column)?[..] {
            [rank] if rank > 0 => Ok((column.clone(), rank)),
            _ => Err(misfit()),
        };
        Ok(Self {
            label: None,
            classes: None,
            target_type: None,
            id: None,
            fields: Vec::new(),
            shapes: table.implied(SHAPE).filter(|_| is_data).map(with_rank).transpose()?,
            source: None,
            frame: None,
            boxes: None,
            source_prefix: None,
            sources: Mutex::new((HashMap::new(), MemoryBudget::new(*table.limits()))),
            has_warned_of_gaps: AtomicBool::new(false),
            decoder: table.decoder.clone(),
            limits: *table.limits(),
        })
    }

    pub fn new(
        table: &Table,
        choice: &Choice,
        source_prefix: Option<&str>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        choice.describing().try_for_each(|name| require_texts(table.column(name)))?;
        let column = |name: &String| table.column(name).clone();
        let beside_data = |name| table.implied(name).filter(|_| choice.is_data()).cloned();
        let field = |(field, name): &(String, String)| {
            Field::new(table, field, table.column(name)).map_err(|error| error.within(name))
        };
        let mut annotator = Self {
            label: choice.label.as_ref().map(column),
            id: choice.id.as_ref().map(column),
            fields: choice.fields.iter().map(field).collect::<Result<_>>()?,
            source: beside_data(SOURCE),
            frame: beside_data(FRAME),
            boxes: beside_data(BOX),
            source_prefix: source_prefix.map(str::to_owned),
            ..Self::of_shapes(table, choice.is_data())?
        };
        if let Some(label) = &annotator.label {
            let classes = classes::stated(table, label, warnings);
            annotator.classes = classes.map_err(|error| error.within(&label.name))?;
            let stored = || table.metadata(TARGET_TYPE_KEY).filter(|_| label.name == LABEL);
            let own = label.dtype().ok().filter(|_| label.class_names.is_none());
            annotator.target_type = own.or_else(stored);
        }
        Ok(annotator)
    }

    /// The columns that it reads.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        let single = [&self.label, &self.id, &self.source, &self.frame, &self.boxes];
        let shapes = self.shapes.iter().map(|(column, _)| column);
        single.into_iter().flatten().chain(shapes).chain(self.fields.iter().map(|own| &own.column))
    }

    pub fn has_labels(&self) -> bool {
        self.label.is_some()
    }

    pub fn has_sources(&self) -> bool {
        self.source.is_some()
    }

    /// About what the fields of a record take.
    pub fn field_bytes(&self) -> usize {
        let bytes = |own: &Field| match &own.numbers {
            Some((dtype, form)) => product(&form.sizes).saturating_mul(dtype.size()),
            None => 2 * size_of::<String>(),
        };
        self.fields.iter().map(bytes).fold(0, usize::saturating_add)
    }

    /// Those of a batch, whose first row is the record `first` of the file.
    pub fn annotations(&self, batch: &Batch, first: u64, tally: &mut Tally) -> Result<Annotations> {
        let mut all = Annotations::new(batch.rows);
        if let Some(column) = &self.label {
            let texts = self.texts(column, batch, first)?;
            if let Some((count, row)) = texts.missing {
                tally.count(Event::MissingLabel, count, Place::record(first + row as u64));
            }
            let labels = Labels { coding: Coding::Table(texts.table), keys: texts.keys };
            // Another program may have changed the labels and kept the metadata.
            all.classes = self.classes.clone().filter(|own| !labels.ids(own).contains(&-1));
            all.labels = Some(labels);
            all.target_type = self.target_type;
        }
        all.ids = self.id.as_ref().map(|own| self.strings(own, batch, first, tally)).transpose()?;
        if let Some(column) = &self.source {
            all.sources = self.sources(&self.texts(column, batch, first)?)?;
        }
        if let Some((column, rank)) = &self.shapes {
            let cells = integers::<i64>(Some(column), batch, &[*rank])?;
            let cells = cells.filter(|all| all.iter().all(|&size| size >= 0)).ok_or_else(misfit)?;
            all.shapes = Some(records::Table { width: *rank, cells });
        }
        if let Some(frames) = integers::<i64>(self.frame.as_ref(), batch, &[])? {
            all.set_field(FRAMES, SmallArray::list(frames));
        }
        if let Some(cells) = integers::<i32>(self.boxes.as_ref(), batch, &[4])? {
            all.set_field(BOXES, SmallArray::Numbers(vec![batch.rows, 4], cells.into()));
        }
        for field in &self.fields {
            all.set_field(&field.name, self.field(field, batch, first, tally)?);
        }
        Ok(all)
    }

    fn texts(&self, column: &Column, batch: &Batch, first: u64) -> Result<Texts> {
        Texts::of(column, &column.array(batch, first), &self.decoder, self.limits)
            .map_err(|error| error.within(&column.name))
    }

    fn strings(
        &self,
        column: &Column,
        batch: &Batch,
        first: u64,
        tally: &mut Tally,
    ) -> Result<Vec<String>> {
        let texts = self.texts(column, batch, first)?;
        if texts.missing.is_some() && !self.has_warned_of_gaps.swap(true, Ordering::Relaxed) {
            let message = "where an id or a field's string is missing, it is read as U+FFFD";
            tally.warnings.push(Warning::new("missing-strings", message));
        }
        texts.strings(&self.limits)
    }

    fn field(
        &self,
        field: &Field,
        batch: &Batch,
        first: u64,
        tally: &mut Tally,
    ) -> Result<SmallArray> {
        let Field { column, numbers, .. } = field;
        let Some((dtype, form)) = numbers else {
            return self.strings(column, batch, first, tally).map(SmallArray::Strings);
        };
        let values = form.values(&column.array(batch, first), *dtype, first, tally);
        let values = values.and_then(|values| require_exact(tally).map(|()| values));
        let shape = [&[batch.rows], &form.sizes[..]].concat();
        Ok(SmallArray::Numbers(shape, values.map_err(|error| error.within(&column.name))?))
    }

    /// All pieces share one source of a name, so that their runs join.
    fn source(&self, name: &str) -> Result<Arc<Source>> {
        let (known, budget) = &mut *lock(&self.sources);
        if let Some(source) = known.get(name) {
            return Ok(source.clone());
        }
        budget.charge(2 * name.len() + size_of::<Source>() + 128)?;
        let source = stored_source(name, self.source_prefix.as_deref());
        known.insert(name.to_owned(), source.clone());
        Ok(source)
    }

    fn sources(&self, texts: &Texts) -> Result<Sources> {
        let named: Vec<_> =
            texts.table.iter().map(|name| self.source(name)).collect::<Result<_>>()?;
        let mut sources = Sources::default();
        for run in texts.keys.chunk_by(|a, b| a == b) {
            sources.push(&named[run[0] as usize], run.len());
        }
        Ok(sources)
    }
}

/// Fails if a whole number was rounded on its way to f64.
pub fn require_exact(tally: &Tally) -> Result<()> {
    match tally.events.iter().find(|(event, ..)| matches!(event, Event::Lost(_))) {
        Some(&(.., place)) => Err(Error::unsupported("f64 would round a whole number").at(place)),
        None => Ok(()),
    }
}

/// A column of integers in lists of `lengths`, unless any is missing.
fn integers<T: Element>(
    column: Option<&Column>,
    batch: &Batch,
    lengths: &[usize],
) -> Result<Option<Vec<T>>> {
    let Some(column) = column else { return Ok(None) };
    let cells = unnest(&column.array(batch, 0), lengths, 0);
    match cells.and_then(|cells| numbers(&cells, T::DTYPE, &mut Tally::default(), |_| 0)) {
        Ok(cells) => Ok(cells.into_vec()),
        Err(error) if error.stops_the_run() => Err(error),
        Err(_) => Ok(None),
    }
}
