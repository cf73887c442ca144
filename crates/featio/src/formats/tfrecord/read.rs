//! Decoding the chosen features piece by piece.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use super::example::{Content, Example, Feature};
use super::features::File;
use super::notes::Form;
use super::{LAYOUT, unwrap};
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::values::{Dtype, Values};
use crate::base::wording::{counted, tuple};
use crate::format::kit::array::{Array, region_of};
use crate::format::kit::container::{Choice, Chosen};
use crate::format::kit::layout::stored_source;
use crate::format::kit::stored::column::{FRAME, LABEL, LABEL_ID, SOURCE};
use crate::format::kit::stored::numbered_classes;
use crate::format::kit::strided::Strided;
use crate::format::*;
use crate::records::*;

/// The features that name a `SequenceExample`.
pub const SEQUENCE_IDS: [&str; 2] = ["video_id", "id"];
/// To look up more features than this in each example, sorting them pays.
const FEW: usize = 8;

fn lacks(name: &str) -> Error {
    Error::corrupt(format!("it has no feature \"{name}\""))
}

/// A feature that is read, and the form that it must keep. It has none if it is read as text.
struct Wanted {
    name: String,
    form: Option<Form>,
}

impl Wanted {
    fn as_text(name: &str) -> Self {
        Self { name: name.into(), form: None }
    }

    /// The first sequences may have no steps to show the form.
    fn as_numbers(file: &File, name: &str) -> Result<Self> {
        let form_in = |example: &Example| {
            let content = example.get(name)?.ok_or_else(|| lacks(name))?;
            let form = |own| file.numbers(example, name, own).map(|(form, _)| form);
            content.features().first().map(form).transpose().map_err(|error| error.within(name))
        };
        let found = match form_in(&file.first).map_err(|error| error.at(Place::record_at(0, 0)))? {
            None => file.examples.find_at_top(|example| form_in(&example))?,
            found => found,
        };
        Ok(Self { name: name.into(), form: found.or(Some((Dtype::F32, vec![0]))) })
    }

    fn as_field(file: &File, name: &str) -> Result<Self> {
        let is_text = |own: &Feature| file.notes.is_text(name, own, &file.examples.names);
        match file.first.get(name)?.is_some_and(|own| own.features().first().is_some_and(is_text)) {
            true => Ok(Self::as_text(name)),
            false => Self::as_numbers(file, name),
        }
    }

    fn no_rows(&self) -> SmallArray {
        match &self.form {
            Some((dtype, shape)) => {
                SmallArray::Numbers([&[0], &shape[..]].concat(), Values::new(*dtype))
            }
            None => SmallArray::Strings(Vec::new()),
        }
    }

    /// Adds its rows in one example, and gives their number. If the number of `records` is known,
    /// a feature that the example has once goes for all of them.
    fn add(
        &self,
        file: &File,
        example: &Example,
        records: Option<usize>,
        rows: &mut SmallArray,
    ) -> Result<usize> {
        let name = &self.name;
        let content = example.get(name)?.ok_or_else(|| lacks(name))?;
        let repeats = records.filter(|_| matches!(content, Content::Once(_))).unwrap_or(1);
        let count = content.features().len() * repeats;
        if let Some(records) = records.filter(|&records| records != count) {
            let (found, records) = (counted(count, "step"), counted(records, "record"));
            return Err(Error::corrupt(format!("\"{name}\" has {found} for {records}")));
        }
        for feature in content.features() {
            match rows {
                SmallArray::Strings(strings) => {
                    let text = feature.text(&file.examples.names)?;
                    if repeats > 1 {
                        file.examples
                            .options
                            .limits
                            .check_room(repeats.saturating_mul(text.len()))?;
                    }
                    strings.extend(std::iter::repeat_n(text, repeats));
                }
                SmallArray::Numbers(all, values) => {
                    let numbers = file.numbers(example, name, feature);
                    let ((dtype, shape), feature) = numbers.map_err(|error| error.within(name))?;
                    if dtype != values.dtype() || shape != all[1..] {
                        return Err(Error::corrupt(format!(
                            "\"{name}\" is {dtype} {}, but the file starts with {} {}",
                            tuple(shape),
                            values.dtype(),
                            tuple(&all[1..])
                        )));
                    }
                    (0..repeats).try_for_each(|_| feature.append_to(values))?;
                    all[0] += repeats;
                }
            }
        }
        Ok(count)
    }
}

/// What a wanted feature becomes.
enum Target {
    Values,
    Labels,
    Ids,
    Frames,
    Field(String),
}

struct Decoder {
    file: Arc<File>,
    /// Those of the values come first.
    wanted: Vec<(Wanted, Target)>,
    schema: Schema,
    classes: Option<Classes>,
    target_type: Option<Dtype>,
    /// Whether the records have the sources that featio writes.
    has_stored_sources: bool,
    source_prefix: Option<String>,
}

impl Decoder {
    fn source_name(&self, example: &Example, position: u64) -> Result<Option<String>> {
        let text =
            |name| example.once(name)?.map(|own| own.text(&self.file.examples.names)).transpose();
        if self.has_stored_sources {
            return text(SOURCE)?.ok_or_else(|| lacks(SOURCE)).map(Some);
        } else if !self.file.first.is_sequence() {
            return Ok(None);
        }
        let id = SEQUENCE_IDS.into_iter().find_map(|name| text(name).transpose()).transpose()?;
        Ok(Some(id.unwrap_or_else(|| position.to_string())))
    }

    fn add(
        &self,
        example: &Example,
        position: u64,
        rows: &mut [SmallArray],
        all: &mut Annotations,
    ) -> Result<()> {
        if !self.file.first.is_sequence() && example.is_list(&self.wanted[0].0.name) {
            return Err(Error::corrupt(
                "it is a SequenceExample, but the file starts with an Example",
            ));
        }
        let mut records = None;
        for ((wanted, _), rows) in self.wanted.iter().zip(rows) {
            records = Some(wanted.add(&self.file, example, records, rows)?);
        }
        let records = records.unwrap_or(0);
        if let Some(name) = self.source_name(example, position)? {
            let source = stored_source(&name, self.source_prefix.as_deref());
            // Records of one source form one run only if they share it.
            let last = all.len.checked_sub(1).and_then(|last| all.sources.of(last));
            let source = last.filter(|last| **last == source).cloned().unwrap_or(source);
            all.sources.push(&source, records);
        }
        all.len += records;
        Ok(())
    }

    /// Decodes whole records, given the index and the offset of the first.
    fn decode(&self, bytes: &Bytes, first: u64, start: u64) -> Result<Chunk> {
        let mut rows: Vec<_> = self.wanted.iter().map(|(own, _)| own.no_rows()).collect();
        let mut all = Annotations::new(0);
        for (found, record) in LAYOUT.split(bytes).zip(first..) {
            let (offset, whole) = found?;
            let example = unwrap(bytes.slice_ref(whole), &self.file.examples.names);
            let example = example.map(|own| if rows.len() > FEW { own.sorted() } else { own });
            let added = example.and_then(|own| self.add(&own, record, &mut rows, &mut all));
            added.map_err(|error| error.at(Place::record_at(record, start + offset as u64)))?;
        }
        let mut columns = Vec::new();
        for ((wanted, target), rows) in self.wanted.iter().zip(rows) {
            match (target, rows) {
                (Target::Field(name), rows) => all.set_field(name, rows),
                (Target::Frames, SmallArray::Numbers(_, frames)) => {
                    all.set_field(FRAMES, SmallArray::Numbers(vec![frames.len()], frames));
                }
                (_, SmallArray::Numbers(_, values)) => columns.push((wanted.name.clone(), values)),
                (Target::Ids, SmallArray::Strings(ids)) => all.ids = Some(ids),
                (_, SmallArray::Strings(texts)) => {
                    let labels = Labels::from_texts(texts);
                    // Another file with other labels may have been appended.
                    all.classes = self.classes.clone().filter(|own| !labels.ids(own).contains(&-1));
                    all.labels = Some(labels);
                    all.target_type = self.target_type;
                }
            }
        }
        let values = match columns.len() {
            1 => columns.remove(0).1,
            _ => self.side_by_side(columns).map_err(|error| counted_from(first, error))?,
        };
        Ok(Chunk::new(self.schema.clone(), Data::Owned(values), all))
    }

    fn side_by_side(&self, columns: Vec<(String, Values)>) -> Result<Values> {
        let array = |(name, values): (String, Values)| {
            let strided = Strided::c_order(values.dtype().into(), &[values.len()]);
            Ok((name, strided.array(region_of(values).into())?))
        };
        let options = &self.file.examples.options;
        let arrays = columns.into_iter().map(array).collect::<Result<_>>()?;
        Array::side_by_side(arrays, options.dtype)?.load(&options.limits)
    }
}

fn counted_from(first: u64, mut error: Error) -> Error {
    error.place_mut().record.iter_mut().for_each(|record| *record += first);
    error
}

/// The classes of a file that has an id beside each label but no list, if each label has one id.
fn numbered(file: &File) -> Result<Option<Names>> {
    let mut labels = BTreeMap::new();
    let mut is_consistent = true;
    file.examples.for_each(|example| {
        let text = |name| example.once(name)?.map(|own| own.text(&file.examples.names)).transpose();
        is_consistent &= match (text(LABEL_ID)?.and_then(|id| id.parse().ok()), text(LABEL)?) {
            (Some(id), Some(label)) => *labels.entry(id).or_insert_with(|| label.clone()) == label,
            _ => false,
        };
        Ok(())
    })?;
    Ok(numbered_classes(labels).filter(|_| is_consistent))
}

fn classes(file: &File, warnings: &mut Vec<Warning>) -> Result<Option<Classes>> {
    if file.notes.classes.is_some() || !file.is_implied(LABEL_ID) {
        return Ok(file.notes.classes.clone());
    }
    let classes = numbered(file)?;
    if classes.is_none() {
        let message = phrase!(
            "left out the feature \"label_id\", which does not number the labels; --with takes it along"
        );
        warnings.push(Warning::new("unused-columns", message));
    }
    Ok(classes.map(Arc::new))
}

/// The schema of one feature, or of several single numbers side by side.
fn schema(values: &[(Wanted, Target)], asked: Option<Dtype>) -> Schema {
    let forms: Vec<_> = values.iter().filter_map(|(own, _)| own.form.as_ref()).collect();
    match forms[..] {
        [(dtype, shape)] => Schema::fixed(*dtype, &shape[..]),
        _ if forms.iter().all(|own| own.0 == forms[0].0) => {
            Schema::fixed(forms[0].0, [forms.len()])
        }
        _ => {
            Schema::fixed(asked.filter(|own| !own.is_float()).unwrap_or(Dtype::F64), [forms.len()])
        }
    }
}

/// `values` are the features that give the values.
pub fn scan(
    file: &Arc<File>,
    values: &[String],
    choice: &Choice,
    context: &Context,
) -> Result<Scan> {
    let as_values = |name: &String| Ok((Wanted::as_numbers(file, name)?, Target::Values));
    let mut wanted = values.iter().map(as_values).collect::<Result<Vec<_>>>()?;
    let schema = schema(&wanted, context.options.dtype).labelled(choice.label.is_some());
    wanted.extend(choice.label.iter().map(|name| (Wanted::as_text(name), Target::Labels)));
    wanted.extend(choice.id.iter().map(|name| (Wanted::as_text(name), Target::Ids)));
    if choice.is_data() && file.is_implied(FRAME) {
        wanted.push((Wanted::as_numbers(file, FRAME)?, Target::Frames));
    }
    for (field, name) in &choice.fields {
        wanted.push((Wanted::as_field(file, name)?, Target::Field(field.clone())));
    }
    let mut warnings = Vec::new();
    let has_usual_labels = choice.label.as_deref() == Some(LABEL);
    let label = choice.label.as_ref().map(|name| file.first.get(name)).transpose()?.flatten();
    let label_form = label.and_then(|own| own.features().first()?.form());
    let decoder = Decoder {
        file: file.clone(),
        wanted,
        schema: schema.clone(),
        classes: if has_usual_labels { classes(file, &mut warnings)? } else { None },
        target_type: label_form.map(|(dtype, _)| dtype).filter(|&dtype| dtype != Dtype::U8),
        has_stored_sources: choice.is_data() && file.is_implied(SOURCE),
        source_prefix: context.source_prefix.map(str::to_owned),
    };
    let is_sequence = file.first.is_sequence();
    let has_sources = is_sequence || decoder.has_stored_sources;
    let mut next =
        LAYOUT.cutter(context, move |bytes, first, start| decoder.decode(&bytes, first, start));
    let mut own = file.examples.for_last_pass()?;
    let cutter: Cutter = Box::new(move |watched| {
        let Some(piece) = next(&mut own)? else { return Ok(None) };
        // The frame tells the progress by its own reader.
        watched.take(piece.bytes.len() as usize)?;
        // The cutter counts examples, and the records of a sequence are its steps.
        Ok(Some(Piece { records: piece.records.filter(|_| !is_sequence), ..piece }))
    });
    let names = matches!(choice.values, Chosen::SideBySide(_)).then(|| values.into());
    // Without these the kit would sort the features into a temporary file, and call that in place.
    let annotations = Some(Annotations::default());
    Ok(Scan { has_sources, warnings, names, annotations, ..Scan::new(schema, None, cutter) })
}
