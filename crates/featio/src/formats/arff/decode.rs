//! The rows of one piece into records.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use featio_numbers::{Layout, parse, parse_lines};

use super::cells::{Cell, Cursor, Row};
use super::header::{Attribute, Kind, Top, is_content};
use super::roles::Roles;
use crate::base::error::{Error, Result, Warning};
use crate::base::limits::Limits;
use crate::base::memory::require_room;
use crate::base::names::NameDecoder;
use crate::base::values::{Dtype, Plain, with_type};
use crate::base::wording::{listed, quoted};
use crate::format::Context;
use crate::format::kit::fields::text::{Line, Lines, RecordLines, number, tolerate};
use crate::records::gb::UNLABELLED;
use crate::records::{
    Annotations, Chunk, Classes, Coding, Data, Event, Labels, Positions, Schema, SmallArray, Tally,
    canonical_label, intern,
};

pub struct Decoder {
    attributes: Vec<Attribute>,
    roles: Roles,
    /// Each attribute's positions among the values of a record.
    positions: Vec<Vec<usize>>,
    /// The attributes that give values, and are not zero where a sparse row leaves them out.
    nonzero: Vec<usize>,
    /// The attributes that give values, if those are numeric and stand side by side in order.
    run: Option<Range<usize>>,
    dtype: Dtype,
    is_sparse: bool,
    /// What `--missing` names, each with its value if it is a number.
    markers: Vec<(String, Option<f64>)>,
    lenient: bool,
    limits: Limits,
    names: NameDecoder,
    has_warned_of_weights: AtomicBool,
}

fn value_of(token: &[u8]) -> Option<f64> {
    parse(token, b'.').ok().map(|(value, _)| value)
}

impl Decoder {
    pub fn new(top: Top, roles: Roles, context: &Context) -> Self {
        let options = context.options;
        let attributes = top.attributes;
        let values = &roles.values;
        let mut positions = vec![Vec::new(); attributes.len()];
        values.iter().enumerate().for_each(|(position, &at)| positions[at].push(position));
        let is_nonzero = |&at: &usize| {
            let first = attributes[at].classes().and_then(|classes| classes.first());
            !positions[at].is_empty() && first.is_some_and(|own| own != "0")
        };
        let run = values[0]..values[0] + values.len();
        let is_sparse = top.is_sparse && options.sparse && !options.transpose;
        let is_run = values.iter().copied().eq(run.clone())
            && values.iter().all(|&at| matches!(attributes[at].kind, Kind::Numeric));
        let marker = |own: &String| (own.trim().to_owned(), value_of(own.trim().as_bytes()));
        Self {
            nonzero: (0..attributes.len()).filter(is_nonzero).collect(),
            run: (is_run && !is_sparse && options.missing.is_empty()).then_some(run),
            positions,
            attributes,
            roles,
            dtype: options.dtype.unwrap_or(Dtype::F64),
            is_sparse,
            markers: options.missing.iter().map(marker).collect(),
            lenient: context.lenient,
            limits: options.limits,
            names: context.names.clone(),
            has_warned_of_weights: AtomicBool::new(false),
        }
    }

    pub fn schema(&self) -> Schema {
        let width = self.roles.values.len();
        let schema = match self.is_sparse {
            true => Schema::sparse(self.dtype, width),
            false => Schema::fixed(self.dtype, [width]),
        };
        schema.labelled(self.roles.label.is_some())
    }

    fn is_marked(&self, cell: Cell) -> bool {
        self.markers.iter().any(|(word, value)| {
            cell.text.eq_ignore_ascii_case(word.as_bytes())
                || (value.is_some() && *value == value_of(cell.text))
        })
    }

    fn number<T: Plain>(&self, line: Line, cell: Cell, tally: &mut Tally) -> Result<T> {
        let place = || line.place_of(cell.text);
        self.limits.check_token(cell.text.len()).map_err(|error| error.at(place()))?;
        let is_marked = self.is_marked(cell);
        if !is_marked && !cell.is_missing() {
            return number(cell.text, tally, place);
        }
        let (nan, _) = parse(b"NaN", b'.').map_err(|_| {
            let cell = quoted(cell.text);
            Error::corrupt(format!("{cell} is a missing value, and {} has no NaN", T::DTYPE))
                .at(place())
                .with_hint("choose a float --dtype")
        })?;
        if !is_marked {
            tally.count(Event::Missing, 1, place());
        }
        Ok(nan)
    }

    /// The text of an attribute in a row, unless it is missing.
    fn text(&self, line: Line, row: &Row, at: usize) -> Result<Option<Cow<'_, str>>> {
        let Attribute { name, kind } = &self.attributes[at];
        let Some(cell) = row.get(at) else {
            return Ok(match kind {
                Kind::Numeric => Some("0".into()),
                Kind::Nominal(classes) => classes.first().map(|first| first.as_str().into()),
                Kind::Text => None,
            });
        };
        if cell.is_missing() || self.is_marked(cell) {
            return Ok(None);
        }
        let bytes = cell.unescaped();
        let text = self.names.decode(&bytes);
        match kind {
            Kind::Numeric => Ok(Some(canonical_label(&text).into_owned().into())),
            Kind::Text => Ok(Some(text.into_owned().into())),
            Kind::Nominal(classes) => match classes.get(&*text) {
                Some(class) => Ok(Some(class.as_str().into())),
                None => Err(Error::corrupt(format!(
                    "{} is not among the classes of \"{name}\": {}",
                    quoted(cell.text),
                    listed(classes.iter(), 12)
                ))
                .at(line.place_of(cell.text))
                .with_hint("if it stands for a missing value, name it with --missing")),
            },
        }
    }
}

/// A field's cell in one row.
enum Carried {
    Number(f64),
    Text(String),
}

/// The records of a piece, as far as they are read.
struct Rows<'d, T> {
    decoder: &'d Decoder,
    count: usize,
    values: Vec<T>,
    positions: Positions,
    /// The values of the current row with their positions, unless the vector parser took them.
    pairs: Vec<(usize, T)>,
    classes: Classes,
    label_keys: Vec<u32>,
    ids: Vec<String>,
    /// The numbers or else the strings of each field.
    fields: Vec<(Vec<f64>, Vec<String>)>,
    weights: Vec<f64>,
    tally: Tally,
}

impl<'d, T: Plain> Rows<'d, T> {
    fn new(decoder: &'d Decoder) -> Self {
        let declared = decoder.roles.label.and_then(|at| decoder.attributes[at].classes());
        Self {
            decoder,
            count: 0,
            values: Vec::new(),
            positions: Positions::default(),
            pairs: Vec::new(),
            classes: declared.cloned().unwrap_or_default(),
            label_keys: Vec::new(),
            ids: Vec::new(),
            fields: vec![Default::default(); decoder.roles.fields.len()],
            weights: Vec::new(),
            tally: Tally::default(),
        }
    }

    /// A short cut for a dense row: the vector parser appends the run of values, and `row` gets only
    /// the cells on either side. It gives up on anything unusual.
    fn take_run<'a>(&mut self, line: Line<'a>, row: &mut Row<'a>) -> Option<()> {
        let run = self.decoder.run.as_ref()?;
        let after = self.decoder.attributes.len() - run.end;
        let text = line.text;
        let start = match run.start {
            0 => 0,
            before => memchr::memchr_iter(b',', text).nth(before - 1)? + 1,
        };
        let end = match after {
            0 => text.len(),
            _ => memchr::memrchr_iter(b',', text).nth(after - 1)?,
        };
        let numbers = text.get(start..end)?;
        row.cells.clear();
        (row.is_sparse, row.weight) = (false, None);
        for (attributes, part) in [
            (0..run.start, &text[..start.saturating_sub(1)]),
            (run.end..run.end + after, text.get(end + 1..).unwrap_or_default()),
        ] {
            for (at, part) in attributes.zip(part.split(|&byte| byte == b',')) {
                let mut cursor = Cursor::new(line, part);
                let cell = cursor.cell(|byte| b"{}".contains(&byte)).ok()?;
                if cell.text.is_empty() || cursor.peek().is_some() || part.contains(&b'%') {
                    return None;
                }
                row.cells.push((at, cell));
            }
        }
        let layout =
            Layout { separator: Some(b','), point: b'.', width: Some(run.len()), closing: false };
        let before = self.values.len();
        parse_lines(numbers, &layout, &mut self.values);
        (self.values.len() > before).then_some(())
    }

    fn take_values(&mut self, line: Line, row: &Row) -> Result<()> {
        let decoder = self.decoder;
        self.pairs.clear();
        for &(at, cell) in row.cells.iter().filter(|(at, _)| !decoder.positions[*at].is_empty()) {
            let value = decoder.number(line, cell, &mut self.tally)?;
            self.pairs.extend(decoder.positions[at].iter().map(|&position| (position, value)));
        }
        for &at in decoder.nonzero.iter().filter(|&&at| row.is_sparse && row.get(at).is_none()) {
            let first = decoder.text(line, row, at)?.unwrap_or_default();
            let value = number(first.as_bytes(), &mut self.tally, || line.place())?;
            self.pairs.extend(decoder.positions[at].iter().map(|&position| (position, value)));
        }
        if decoder.is_sparse {
            self.pairs.retain(|(_, value)| *value != T::default());
            self.pairs.sort_unstable_by_key(|&(position, _)| position);
            self.values.extend(self.pairs.iter().map(|&(_, value)| value));
        } else {
            let start = self.values.len();
            self.values.resize(start + decoder.roles.values.len(), T::default());
            self.pairs.iter().for_each(|&(position, value)| self.values[start + position] = value);
        }
        Ok(())
    }

    /// Adds all that a row has beside its values, or nothing if it fails.
    fn describe(&mut self, line: Line, row: &Row) -> Result<()> {
        let decoder = self.decoder;
        let Roles { label, id, fields, carries_weights, .. } = &decoder.roles;
        let text = |at: usize| decoder.text(line, row, at);
        let mut number = |cell: Option<Cell>, absent: f64| {
            cell.map_or(Ok(absent), |cell| decoder.number(line, cell, &mut self.tally))
        };
        let weight = number(row.weight, 1.0)?;
        let field = |&at: &usize| match decoder.attributes[at].kind {
            Kind::Numeric => number(row.get(at), 0.0).map(Carried::Number),
            _ => text(at).map(|text| Carried::Text(text.unwrap_or_default().into())),
        };
        let fields = fields.iter().map(field).collect::<Result<Vec<_>>>()?;
        let (label, id) = (label.map(text).transpose()?, id.map(text).transpose()?);

        if let Some(label) = label {
            if label.is_none() {
                self.tally.count(Event::MissingLabel, 1, line.place());
            }
            self.label_keys.push(intern(&mut self.classes, label.as_deref().unwrap_or(UNLABELLED)));
        }
        self.ids.extend(id.map(|id| id.unwrap_or_default().into_owned()));
        for ((numbers, strings), cell) in self.fields.iter_mut().zip(fields) {
            match cell {
                Carried::Number(number) => numbers.push(number),
                Carried::Text(text) => strings.push(text),
            }
        }
        if *carries_weights {
            self.weights.push(weight);
        } else if weight != 1.0 && !decoder.has_warned_of_weights.swap(true, Ordering::Relaxed) {
            let name = &decoder.roles.weight_name;
            let message = phrase!("left out the rows' weights; [--with {}] takes them along", name);
            self.tally.warnings.push(Warning::new("unused-columns", message));
        }
        Ok(())
    }

    fn add<'a>(&mut self, line: Line<'a>, row: &mut Row<'a>) -> Result<()> {
        if self.take_run(line, row).is_none() {
            row.split(line, self.decoder.attributes.len())?;
            self.take_values(line, row)?;
        }
        self.describe(line, row)?;
        if self.decoder.is_sparse {
            self.positions.push(self.pairs.iter().map(|&(position, _)| position as i64));
        }
        self.count += 1;
        Ok(())
    }

    fn read(mut self, lines: Lines) -> Result<Chunk> {
        let Decoder { attributes, roles, lenient, is_sparse, .. } = self.decoder;
        let mut row = Row::default();
        for line in lines.filter(|line| is_content(line.text)) {
            let before = self.values.len();
            if let Err(error) = self.add(line, &mut row) {
                self.values.truncate(before);
                tolerate(error, *lenient, &mut self.tally)?;
            }
        }
        let field = |(&at, (numbers, strings)): (&usize, (Vec<f64>, Vec<String>))| {
            let Attribute { name, kind } = &attributes[at];
            match kind {
                Kind::Numeric => (name.clone(), SmallArray::list(numbers)),
                _ => (name.clone(), SmallArray::Strings(strings)),
            }
        };
        let mut fields: Vec<_> = roles.fields.iter().zip(self.fields).map(field).collect();
        if roles.carries_weights {
            fields.push((roles.weight_name.clone(), SmallArray::list(self.weights)));
        }
        let is_nominal = roles.label.is_some_and(|at| attributes[at].classes().is_some());
        let annotations = Annotations {
            classes: is_nominal.then(|| Arc::clone(&self.classes)),
            labels: roles
                .label
                .map(|_| Labels { coding: Coding::Table(self.classes), keys: self.label_keys }),
            ids: roles.id.map(|_| self.ids),
            fields,
            positions: is_sparse.then_some(self.positions),
            ..Annotations::new(self.count)
        };
        let chunk = Chunk::new(self.decoder.schema(), Data::Owned(self.values.into()), annotations);
        Ok(Chunk { tally: self.tally, ..chunk })
    }
}

impl RecordLines for Decoder {
    fn is_record(line: &[u8]) -> bool {
        is_content(line)
    }

    /// A sparse row of two bytes stands for a value of each attribute, and a cell of each field.
    fn record_bytes(&self) -> usize {
        let values = if self.is_sparse { self.nonzero.len() } else { self.roles.values.len() };
        values * self.dtype.size() + self.roles.fields.len() * size_of::<String>()
    }

    fn decode(&self, lines: Lines) -> Result<Chunk> {
        const FOR_A_CELL: usize = 2 * (size_of::<(usize, Cell)>() + size_of::<[usize; 3]>());
        require_room(self.attributes.len() * FOR_A_CELL + 2 * lines.rest.len())?;
        with_type!(plain self.dtype, T => Rows::<T>::new(self).read(lines))
    }
}
