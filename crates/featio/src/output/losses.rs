//! What an output would lose of its records: refusing it where it matters, and else naming it.

use featio_numbers::Loss;
use indexmap::IndexSet;

use crate::base::error::{Error, Place, Result, Warning};
use crate::base::options::{ReadOptions, WriteOptions};
use crate::base::paths::{base_name, split_extension};
use crate::base::values::{Dtype, Values, with_vec};
use crate::base::wording::{listed, some_quoted};
use crate::format::kit::stored::is_known_field;
use crate::format::{Format, LabelStorage};
use crate::records::{Annotations, Event, Exact, Labels, RecordsView, Scalar, Tally, cast, gb};

/// A layout that other tools expect has no place for anything but the values.
fn drops_labels(format: &Format, options: &WriteOptions) -> bool {
    let has_no_place = matches!(format.labels, LabelStorage::Nothing) || options.layout.is_some();
    has_no_place && options.labels_out.is_none()
}

fn name_of(format: &Format, options: &WriteOptions) -> &'static str {
    if options.layout.is_some() { "this layout" } else { format.name }
}

/// Fails if the output would drop labels that the caller has gone out of their way to give.
pub fn refuse_dropping_labels(format: &Format, options: &WriteOptions) -> Result<()> {
    if !drops_labels(format, options) {
        return Ok(());
    }
    Err(Error::unsupported(format!("{} cannot hold the labels", name_of(format, options)))
        .with_hint("write them beside it with [--labels-out FILE], or write npz"))
}

/// Fails if an option gives the records labels, and the output has no place for them.
pub fn require_place_for_labels(
    reading: &ReadOptions,
    format: &Format,
    options: &WriteOptions,
) -> Result<()> {
    let names_labels = reading.label_key.is_some() || reading.label_column.is_some();
    match names_labels || reading.labels_by_name() {
        true => refuse_dropping_labels(format, options),
        false => Ok(()),
    }
}

/// Whether every id only spells the name of its record's source again.
fn ids_repeat_sources(annotations: &Annotations, ids: &[String]) -> bool {
    let repeats =
        |name: &str, id: &str| [name, split_extension(name).0, base_name(name)].contains(&id);
    let mut runs = annotations.sources.runs();
    !annotations.sources.is_empty()
        && runs.all(|(source, records)| ids[records].iter().all(|id| repeats(&source.name, id)))
}

/// What one output has lost so far.
pub struct Losses<'a> {
    format: &'static Format,
    options: &'a WriteOptions,
    has_ids: bool,
    fields: IndexSet<String>,
    /// The type of the floats that were rounded, if any was.
    rounded: Option<Dtype>,
}

impl<'a> Losses<'a> {
    pub fn new(format: &'static Format, options: &'a WriteOptions) -> Self {
        Self { format, options, has_ids: false, fields: IndexSet::new(), rounded: None }
    }

    /// Takes note of a batch, and fails if the output would spoil it. The user may have fixed the
    /// classes, and then knows what each id stands for.
    pub fn admit(&mut self, batch: &RecordsView, are_classes_fixed: bool) -> Result<()> {
        if batch.schema.sparse_width().is_some() && !self.format.holds_sparse {
            let able = crate::formats::formats().iter().filter(|format| format.holds_sparse);
            let able = listed(able.map(|format| format.name), usize::MAX);
            return Err(Error::unsupported(format!(
                "{} cannot hold sparse records",
                self.format.name
            ))
            .with_hint(phrase!("write one of {}, or go without --sparse", able)));
        }
        let annotations = batch.annotations;
        if let Some(labels) = annotations.labels.as_ref().filter(|_| !are_classes_fixed) {
            self.require_meaningful_ids(labels)?;
        }
        let says_more = |ids| !ids_repeat_sources(annotations, ids);
        self.has_ids = self.has_ids || annotations.ids().is_some_and(says_more);
        let names = annotations.fields.iter().map(|(name, _)| name);
        let names = names.filter(|name| !self.format.own_fields.contains(&name.as_str()));
        self.fields.extend(names.filter(|name| !is_known_field(annotations, name)).cloned());
        Ok(())
    }

    fn require_meaningful_ids(&self, labels: &Labels) -> Result<()> {
        let LabelStorage::IdsUnless(holds) = self.format.labels else { return Ok(()) };
        let mut present = labels.present();
        if holds(&present) {
            return Ok(());
        }
        let name = self.format.name;
        if std::sync::Arc::make_mut(&mut present).shift_remove(gb::UNLABELLED) && holds(&present) {
            return Err(Error::unsupported(format!("{name} cannot hold a missing label"))
                .with_hint("leave those records out with [--classes FILE], or write npz"));
        } else if self.options.classes_out.is_some() {
            return Ok(());
        }
        let cause = format!("{name} would hold an id for each label, but not what it stands for");
        Err(Error::unsupported(cause).with_hint(
            "fix the ids with [--classes FILE], or for a single output list them with [--classes-out FILE]",
        ))
    }

    fn refusal(&self, change: &str, place: Place) -> Error {
        let only = self.format.dtype.map_or("", Dtype::name);
        Error::unsupported(format!("{} holds {only}, which {change}", self.format.name))
            .at(place)
            .with_hint(phrase!("accept that with [--dtype {}], or write npy", only))
    }

    /// Fails if numbers have overflowed, or integers have lost digits, on their way to the only type
    /// that the format holds.
    pub fn refuse_changes(&self, tally: &Tally) -> Result<()> {
        tally.events.iter().try_for_each(|&(event, _, place)| {
            // A piece of text counts its lines from its own start.
            let place = if place.line.is_some() { Place::default() } else { place };
            match event {
                Event::Lost(Loss::Overflow) => {
                    Err(self.refusal("would turn a number into infinity", place))
                }
                Event::Lost(Loss::Inexact) => Err(self.refusal("would change an integer", place)),
                _ => Ok(()),
            }
        })
    }

    /// The values in the `only` type that the format holds, which nobody has asked for. Floats may
    /// be rounded, but none may overflow, and no integer may change. `first` is the position of the
    /// batch's first record.
    pub fn narrow(&mut self, batch: &RecordsView, only: Dtype, first: usize) -> Result<Values> {
        let found = batch.schema.dtype;
        let values = Values::from_bytes(found, batch.bytes)?;
        let record_of = |index: usize| {
            let within = batch.extents().position(|(_, values)| values.contains(&index));
            (first + within.unwrap_or(0)) as u64
        };
        let name = self.format.name;
        let mut tally = Tally::default();
        let narrow = cast(&values, only, &mut tally, record_of)
            .map_err(|error| error.with_hint(format!("{name} holds only {only}: write npy")))?;
        self.refuse_changes(&tally)?;
        let is_exact = !only.is_float() || found.size() < only.size();
        if is_exact || (found.is_float() && self.rounded.is_some()) {
            return Ok(narrow);
        }
        match first_changed(&values, &narrow) {
            Some(index) if !found.is_float() && !found.is_complex() => {
                let change = format!("would change the integer {}", values.text(index));
                return Err(self.refusal(&change, Place::record(record_of(index))));
            }
            Some(_) => self.rounded = Some(found),
            None => {}
        }
        Ok(narrow)
    }

    /// Takes out of `all` what the encoder has no use for, so that it does not grow with the input.
    pub fn trim(&self, all: &mut Annotations) {
        all.positions = None;
        let is_usual = self.options.layout.is_none();
        all.ids.take_if(|_| !(self.format.holds_ids && is_usual));
        if !(self.format.holds_fields && is_usual) {
            all.fields.retain(|(name, _)| !self.fields.contains(name));
        }
    }

    /// `all` is what has been kept of all records.
    pub fn warnings(&self, all: &Annotations) -> Vec<Warning> {
        let name = name_of(self.format, self.options);
        let mut warnings = Vec::new();
        if all.labels.is_some() && drops_labels(self.format, self.options) {
            let message = phrase!(
                "{} holds no labels, so they were dropped; write npz, or add [--labels-out FILE]",
                name
            );
            warnings.push(Warning::new("dropped-labels", message));
        }
        let why = |holds: bool, what: &str| match holds && self.options.layout.is_none() {
            true => "since the records do not all have the same".to_owned(),
            false => format!("since {name} holds no {what}; npz and Parquet do"),
        };
        if self.has_ids && all.ids.is_none() {
            let message = format!("dropped the ids, {}", why(self.format.holds_ids, "ids"));
            warnings.push(Warning::new("dropped-ids", message));
        }
        let dropped = Vec::from_iter(self.fields.iter().filter(|own| all.field(own).is_none()));
        if !dropped.is_empty() {
            let why = why(self.format.holds_fields, "fields");
            let message = format!("dropped {}, {why}", some_quoted("field", dropped));
            warnings.push(Warning::new("dropped-fields", message));
        }
        if let Some((found, only)) = self.rounded.zip(self.format.dtype) {
            let message = format!("{name} holds {only}, so {found} values were rounded");
            warnings.push(Warning::new("rounded-floats", message));
        }
        warnings
    }
}

/// The first of `values` that differs from its counterpart among the `floats`.
fn first_changed(values: &Values, floats: &Values) -> Option<usize> {
    let wide: Vec<f64> =
        with_vec!(floats, vec => vec.iter().map(|value| value.exact().to_f64()).collect());
    let differs = |(value, float): (Exact, f64)| match value {
        Exact::Int(int) => int != float as i128,
        other => other.to_f64() != float && !float.is_nan(),
    };
    with_vec!(values, vec => vec.iter().map(|value| value.exact()).zip(wide).position(differs))
}
