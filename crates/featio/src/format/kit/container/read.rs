//! Making records of what was chosen from a container.

use std::sync::Arc;

use super::annotate::{Use, check_label_count, load};
use super::choose::{choose, is_pattern};
use super::own_layout::{OwnLayout, USUAL_LABELS};
use super::{Choice, Chosen, Container, Item, stack};
use crate::base::error::{Error, Result, Warning};
use crate::base::limits::Limits;
use crate::base::options::ReadOptions;
use crate::base::wording::some_quoted;
use crate::format::kit::array::Array;
use crate::format::kit::layout::RecordLayout;
use crate::format::kit::picking::pick_columns;
use crate::format::kit::stored;
use crate::format::{Context, Scan};
use crate::source::Reader;

/// What people call an array of labels.
const LABEL_NAMES: [&str; 6] = ["label", "labels", "fine_labels", "target", "targets", "y"];

impl Choice {
    /// The arrays that describe the records, each with what it becomes.
    pub(super) fn uses(&self) -> impl Iterator<Item = (&String, Use<'_>)> {
        let label = self.label.iter().map(|name| (name, Use::Labels));
        let fields = self.fields.iter().map(|(field, name)| (name, Use::Field(field)));
        label.chain(self.id.iter().map(|name| (name, Use::Ids))).chain(fields)
    }

    /// Gives their labels, ids and fields to records that a format has laid out itself.
    #[cfg_attr(not(feature = "hdf5"), allow(dead_code))]
    pub fn annotate(
        &self,
        container: &dyn Container,
        layout: &mut RecordLayout,
        limits: &Limits,
    ) -> Result<()> {
        let counts = [layout.annotations.len];
        self.uses().try_for_each(|(name, to)| {
            let fitted = load(container, name, limits)?.fitted((name, to), &counts, limits)?;
            fitted.apply(to, layout, limits)
        })
    }
}

/// Opens an array that is to give the records' values.
pub(super) fn open_numbers(container: &dyn Container, name: &str) -> Result<Array> {
    let refused = |what: &str| Error::unsupported(format!("\"{name}\" holds {what}, not numbers"));
    match container.open(name).map_err(|error| error.within(name))? {
        Item::Numbers(array) => Ok(array),
        Item::Strings(_) => Err(refused("strings").with_hint("they can serve as --label-key")),
        Item::Other(what) => Err(refused(&what)),
    }
}

/// The warning for the arrays that were passed over when no key chose among them.
fn unused_arrays(container: &dyn Container, used: &[String]) -> Result<Option<Warning>> {
    let is_used =
        |name: &str| used.iter().any(|own| own.trim_matches('/') == name.trim_matches('/'));
    let holds_data = |name: &&String| !is_used(name) && !container.is_setting(name);
    let unused: Vec<_> = container.names()?.iter().filter(holds_data).collect();
    let named =
        |usual| unused.iter().find(|name| name.trim_matches('/').eq_ignore_ascii_case(usual));
    let remedy = match LABEL_NAMES.into_iter().find_map(named) {
        Some(labels) => phrase!("[--label-key {}] takes it as the labels", labels),
        None => "--with takes one along, and --key reads one".into(),
    };
    Ok((!unused.is_empty()).then(|| {
        let message = phrase!("left out {}; ", some_quoted("array", &unused)).then(remedy);
        Warning::new("unused-arrays", message)
    }))
}

/// Whether `array` is a vector that stands for one record. It is a list of records instead if it is
/// a table's column, or if another array describes each of its values.
fn is_one_record(
    container: &dyn Container,
    choice: &Choice,
    array: &Array,
    context: &Context,
) -> Result<bool> {
    let &[len] = array.stored_shape() else { return Ok(false) };
    if context.vector_id.is_none() || choice.is_from_table {
        return Ok(false);
    }
    let own = [stored::array::SHAPES, stored::array::SOURCE_IDS, stored::array::LABEL_IDS];
    for name in own.into_iter().filter(|_| choice.is_data()) {
        if container.has(name)? {
            return Ok(false);
        }
    }
    let usual = USUAL_LABELS.into_iter().filter(|_| choice.is_data());
    let describes_each =
        |name: &str| match container.has(name).is_ok_and(|has| has).then(|| container.open(name)) {
            Some(Ok(Item::Numbers(other))) => other.shape[0] == len && len > 1,
            Some(Ok(Item::Strings(strings))) => strings.len() == len && len > 1,
            _ => false,
        };
    Ok(!choice
        .label
        .as_deref()
        .into_iter()
        .chain(choice.id.as_deref())
        .chain(usual)
        .any(describes_each))
}

/// Reads one array, which may be made of `columns`, with those that describe it.
fn scan_one(
    container: &dyn Container,
    choice: &Choice,
    array: Array,
    columns: &[String],
    context: &Context,
) -> Result<Scan> {
    let options = context.options;
    let limits = &options.limits;
    let mut array = array.transposed_if(options.transpose);
    let is_one_record = is_one_record(container, choice, &array, context)?;
    let mut layout =
        if is_one_record { array.layout_in(context)? } else { array.layout(limits)? };
    let mut own = OwnLayout { container, context, used: columns.to_vec() };
    if choice.is_data() && !options.transpose {
        match choice.is_from_table {
            true => own.add_source_column(&mut layout)?,
            false => {
                own.add_to(&mut layout, choice.label.is_none() && options.label_column.is_none())?
            }
        }
    }
    if matches!(choice.values, Chosen::SideBySide(_)) && !options.transpose {
        // The columns of a table within a container all begin with its name.
        let group = options.key.as_ref().map(|key| format!("{}/", key.trim_matches('/')));
        let group = group.or(container.default_key()?.map(|key| key + "/")).unwrap_or_default();
        let short = |name: &String| name.strip_prefix(&group).unwrap_or(name).to_owned();
        layout.annotations.names = Some(columns.iter().map(short).collect());
    }
    let counts = [layout.annotations.len];
    for (name, to) in choice.uses() {
        check_label_count(counts[0], array.expands_from(), limits)?;
        let mut loaded = load(container, name, limits)?;
        if is_one_record {
            loaded.as_one_row();
        }
        loaded.fitted((name, to), &counts, limits)?.apply(to, &mut layout, limits)?;
        own.used.push(name.clone());
    }
    // The empty name stands for the whole container.
    if options.key.is_none() && !choice.is_from_table && columns != [""] {
        array.warnings.extend(unused_arrays(container, &own.used)?);
    }
    array.scan_as(layout, context)
}

fn scan_choice(container: Arc<dyn Container>, choice: &Choice, context: &Context) -> Result<Scan> {
    let mut is_plain = !context.options.transpose;
    for name in choice.describing() {
        is_plain &= !is_pattern(&*container, name)?;
    }
    let Some(own) = (if is_plain { container.scan(choice, context)? } else { None }) else {
        return scan_arrays(container, choice, context);
    };
    // A format's own way reads front to back, while its arrays may give their rows in any order.
    if context.options.wants_any_rows && own.annotations.is_none() {
        let is_same =
            |other: &Scan| other.schema == own.schema && other.has_sources == own.has_sources;
        match scan_arrays(container, choice, context) {
            Ok(other) if other.any_rows.is_some() && is_same(&other) => {
                return Ok(Scan {
                    any_rows: other.any_rows,
                    plain: other.plain,
                    annotations: other.annotations,
                    ..own
                });
            }
            Err(error) if error.stops_the_run() => return Err(error),
            _ => {}
        }
    }
    Ok(own)
}

/// The matrix of some columns, by the cheapest way that the container has.
fn side_by_side(container: &dyn Container, names: &[String], context: &Context) -> Result<Array> {
    if let Some(matrix) = container.matrix_of(names)? {
        return Ok(matrix);
    }
    // A transposed matrix goes through a cache anyway, which the format's own way fills best.
    let values = Choice { is_from_table: true, ..Choice::of(Chosen::SideBySide(names.to_vec())) };
    if context.options.transpose
        && let Some(scan) = container.scan(&values, context)?
    {
        return Array::of_scan(scan, &mut Reader::default(), None, context);
    }
    let columns = names.iter().map(|name| Ok((name.clone(), open_numbers(container, name)?)));
    Array::side_by_side(columns.collect::<Result<_>>()?, context.options.dtype)
}

/// Reads a choice through [`Container::open`].
fn scan_arrays(container: Arc<dyn Container>, choice: &Choice, context: &Context) -> Result<Scan> {
    match &choice.values {
        Chosen::EndToEnd(matches) => stack::scan(container, matches, choice, context),
        Chosen::One(name) => {
            let array = open_numbers(&*container, name)?;
            scan_one(&*container, choice, array, std::slice::from_ref(name), context)
        }
        Chosen::SideBySide(names) => {
            let array = side_by_side(&*container, names, context)?;
            scan_one(&*container, choice, array, names, context)
        }
    }
}

/// Reads tables of cells, in which `--id-key` and `--with` name columns instead of other arrays.
fn scan_cells(container: &dyn Container, context: &Context) -> Result<Option<Scan>> {
    let options = ReadOptions { id_key: None, fields: Vec::new(), ..context.options.clone() };
    let choice = choose(container, &options, &mut Vec::new())?;
    let Some(mut scan) = container.scan(&choice, context)? else { return Ok(None) };
    if let (None, Chosen::One(name)) = (&options.key, &choice.values) {
        let unused = container.names()?.iter().filter(|other| *other != name).collect::<Vec<_>>();
        scan.warnings.extend((!unused.is_empty()).then(|| {
            let message = phrase!("left out {}; --key reads one", some_quoted("table", unused));
            Warning::new("unused-arrays", message)
        }));
    }
    Ok(Some(scan))
}

/// Reads the records that the options choose.
pub fn scan(container: Arc<dyn Container>, context: &Context) -> Result<Scan> {
    if container.has_tables_of_cells()
        && let Some(scan) = scan_cells(&*container, context)?
    {
        return Ok(scan);
    }
    let options = context.options;
    let mut warnings = Vec::new();
    let choice = choose(&*container, options, &mut warnings)?;
    let mut scan = scan_choice(container, &choice, context)?;
    scan.warnings.extend(warnings);
    let label = options.label_column.as_ref().filter(|_| choice.label.is_none());
    pick_columns(scan, options.columns.as_deref().filter(|_| !choice.is_from_table), label)
}
