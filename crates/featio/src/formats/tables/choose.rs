//! Which columns hold the values, the labels and the rest.

use std::collections::HashSet;

use arrow_schema::{DataType, Schema};

use super::cells::is_text;
use super::column::{Column, names};
use super::folders::Partition;
use super::lists::innermost;
use crate::base::error::{Error, Result, Warning};
use crate::base::options::Column as Wanted;
use crate::base::wording::listed;
use crate::format::Context;
use crate::format::kit::columns::resolve;
use crate::format::kit::container::{ArrayInfo, Pattern, no_such_array, position};
use crate::format::kit::stored::DATA;

const LABEL: &str = "label";
/// Names that a note lists.
const MOST_LISTED: usize = 12;

#[derive(Clone)]
pub enum Features {
    /// A column whose rows are the records.
    One(Column),
    /// Columns of plain numbers, side by side.
    Matrix(Vec<Column>),
}

#[derive(Clone)]
pub enum Label {
    Column(Column),
    /// The key of a partition, and its value.
    Folder(String, Option<String>),
}

/// The columns that featio writes beside `data`.
#[derive(Clone, Default)]
pub struct Beside {
    pub shape: Option<Column>,
    pub source: Option<Column>,
    pub frame: Option<Column>,
    pub boxes: Option<Column>,
}

#[derive(Clone)]
pub struct Choice {
    pub features: Features,
    pub label: Option<Label>,
    pub beside: Beside,
    /// What a `*` in the key matched, which names the source of all rows.
    pub matched: Option<String>,
}

impl Choice {
    pub fn new(features: Features, label: Option<Label>, schema: &Schema) -> Self {
        let beside = match &features {
            Features::One(data) if data.name == DATA => Beside::of(data, schema),
            _ => Beside::default(),
        };
        Self { features, label, beside, matched: None }
    }

    pub fn feature_columns(&self) -> &[Column] {
        match &self.features {
            Features::One(column) => std::slice::from_ref(column),
            Features::Matrix(columns) => columns,
        }
    }

    /// The columns that describe the records.
    pub fn other_columns(&self) -> impl Iterator<Item = &Column> {
        let Beside { shape, source, frame, boxes } = &self.beside;
        let label = self.label.as_ref().and_then(Label::column);
        [shape, source, frame, boxes].into_iter().flatten().chain(label)
    }
}

impl Label {
    fn column(&self) -> Option<&Column> {
        if let Self::Column(column) = self { Some(column) } else { None }
    }

    pub fn is_usual(&self) -> bool {
        self.column().is_some_and(|column| column.name == LABEL)
    }
}

impl Beside {
    /// Columns of these names but of other types are another program's.
    fn of(data: &Column, schema: &Schema) -> Self {
        let roots = Column::roots(schema);
        let named = |name: &str| roots.iter().find(|column| column.name == name).cloned();
        let lists_of = |cells: DataType| {
            move |column: &Column| column.is_lists() && *innermost(column.data_type()) == cells
        };
        let may_vary =
            matches!(data.data_type(), DataType::LargeList(item) if !item.data_type().is_nested());
        Self {
            shape: named("shape").filter(lists_of(DataType::Int64)).filter(|_| may_vary),
            source: named("source").filter(Column::is_names),
            frame: named("frame").filter(|column| *column.data_type() == DataType::Int64),
            boxes: named("box").filter(lists_of(DataType::Int32)),
        }
    }
}

/// The names of the columns that pandas' metadata calls the index.
fn index_names(schema: &Schema) -> Option<Vec<String>> {
    #[derive(serde::Deserialize)]
    struct Pandas {
        index_columns: Vec<serde_json::Value>,
    }
    let pandas: Pandas = serde_json::from_str(schema.metadata().get("pandas")?).ok()?;
    // A range of row numbers is described by an object, and has no column.
    Some(pandas.index_columns.iter().filter_map(|name| Some(name.as_str()?.to_owned())).collect())
}

pub struct Chooser<'a> {
    schema: &'a Schema,
    context: &'a Context<'a>,
    /// The columns as a data frame shows and counts them, which is without its index.
    columns: Vec<Column>,
    index: Vec<Column>,
    /// Those that the file has no column for.
    partitions: Vec<Partition>,
    describe: &'a dyn Fn(&Column) -> ArrayInfo,
}

impl<'a> Chooser<'a> {
    pub fn new(
        schema: &'a Schema,
        context: &'a Context,
        describe: &'a dyn Fn(&Column) -> ArrayInfo,
    ) -> Self {
        let index_names = index_names(schema).unwrap_or_default();
        let is_index =
            |column: &Column| column.is_unnamed_index() || index_names.contains(&column.name);
        let (index, columns) = Column::roots(schema).into_iter().partition(is_index);
        let mut partitions = Partition::of(context.entry, context.names);
        partitions.retain(|partition| schema.column_with_name(&partition.key).is_none());
        Self { schema, context, columns, index, partitions, describe }
    }

    /// One choice, or with `*` in the key one for each column that matches.
    pub fn choose(&self) -> Result<Vec<Choice>> {
        let options = self.context.options;
        if let (None, Some(key)) = (&options.columns, &options.key)
            && self.is_pattern(key)
        {
            return self.matching(key);
        }
        let label = self.label()?;
        let label_column = label.as_ref().and_then(Label::column);
        let features = match (&options.columns, &options.key) {
            (Some(wanted), _) => {
                let columns = wanted.iter().map(|wanted| self.resolve(wanted));
                matrix(columns.collect::<Result<Vec<_>>>()?.concat())?
            }
            (None, Some(key)) => match self.keyed(key, "key")? {
                // Strings can only be labels, so this asks for records without values.
                column if Some(&column) == label_column && is_text(column.data_type()) => {
                    Features::Matrix(Vec::new())
                }
                column => Features::One(column),
            },
            (None, None) => self.obvious(label_column)?,
        };
        // The usual labels belong to the rows, which are then no longer the records.
        let is_asked_for = options.label_key.is_some() || options.label_column.is_some();
        let label = label.filter(|_| is_asked_for || !options.transpose);
        Ok(vec![Choice::new(features, label, self.schema)])
    }

    fn is_pattern(&self, key: &str) -> bool {
        key.contains('*') && position(&names(&Column::arrays(self.schema)), key).is_none()
    }

    fn none_of(&self, key: &str, option: &'static str, among: &[Column]) -> Error {
        no_such_array(key, option, &names(among), |index| (self.describe)(&among[index]))
    }

    fn keyed(&self, key: &str, option: &'static str) -> Result<Column> {
        let mut arrays = Column::arrays(self.schema);
        match position(&names(&arrays), key) {
            Some(index) => Ok(arrays.swap_remove(index)),
            None => Err(self.none_of(key, option, &arrays)),
        }
    }

    /// The columns of a name, number or range. The index can be named, but is not counted.
    fn resolve(&self, wanted: &Wanted) -> Result<Vec<Column>> {
        let is_named =
            |column: &&Column| matches!(wanted, Wanted::Name(name) if *name == column.name);
        if let Some(column) = self.columns.iter().chain(&self.index).find(is_named) {
            return Ok(vec![column.clone()]);
        }
        let positions = resolve(wanted, &names(&self.columns), self.columns.len())?;
        Ok(positions.into_iter().map(|position| self.columns[position].clone()).collect())
    }

    fn folder(&self, key: &str) -> Option<Label> {
        let found = self.partitions.iter().find(|own| own.key.eq_ignore_ascii_case(key))?;
        Some(Label::Folder(found.key.clone(), found.value.clone()))
    }

    fn label(&self) -> Result<Option<Label>> {
        let options = self.context.options;
        let (name, column) = match (&options.label_key, &options.label_column) {
            (Some(_), Some(_)) => {
                return Err(Error::option("--label-key and --label-column both name the labels"));
            }
            (Some(key), None) => (Some(key), self.keyed(key, "label-key")),
            (None, Some(wanted)) => {
                let name = if let Wanted::Name(name) = wanted { Some(name) } else { None };
                (name, self.resolve(wanted).map(|mut columns| columns.swap_remove(0)))
            }
            (None, None) => return Ok(self.usual_label()),
        };
        match name.and_then(|name| self.folder(name)) {
            Some(folder) if column.is_err() => Ok(Some(folder)),
            _ => column.map(|column| Some(Label::Column(column))),
        }
    }

    fn usual_label(&self) -> Option<Label> {
        let is_label = |column: &&Column| column.name == LABEL && column.is_names();
        let column = self.columns.iter().chain(&self.index).find(is_label);
        let label = column.cloned().map(Label::Column).or_else(|| self.folder(LABEL));
        label.filter(|_| self.context.options.key.as_deref() != Some(LABEL))
    }

    /// `data`, or the only column of lists, or else all columns side by side.
    fn obvious(&self, label: Option<&Column>) -> Result<Features> {
        let others = || self.columns.iter().filter(|&column| Some(column) != label);
        if let Some(data) = others().find(|column| column.name == DATA) {
            return Ok(Features::One(data.clone()));
        }
        let lists: Vec<_> = others().filter(|column| column.is_lists()).cloned().collect();
        match &lists[..] {
            [] => matrix(others().cloned().collect()),
            [only] => Ok(Features::One(only.clone())),
            _ => Err(self.none_of(DATA, "key", &lists)),
        }
    }

    /// The columns that a pattern matches, each with what its `*` stands for.
    fn matches(&self, key: &str) -> Result<Vec<(String, Column)>> {
        let pattern = Pattern::new(key)?;
        let is_index = |column: &Column| self.index.iter().any(|own| own.root == column.root);
        let arrays = Column::arrays(self.schema).into_iter().filter(|column| !is_index(column));
        Ok(arrays.filter_map(|column| Some((pattern.matched(&column.name)?, column))).collect())
    }

    /// Where any column of lists matches, plain columns are taken to describe the rows.
    fn matching(&self, key: &str) -> Result<Vec<Choice>> {
        let options = self.context.options;
        let label_pattern = options.label_key.as_deref().filter(|key| self.is_pattern(key));
        let labels = label_pattern.map(|key| self.matches(key)).transpose()?.unwrap_or_default();
        let shared = if label_pattern.is_none() { self.label()? } else { None };
        let gives_labels = |column: &Column| {
            Some(column) == shared.as_ref().and_then(Label::column)
                || labels.iter().any(|(_, own)| own == column)
        };
        let mut found = self.matches(key)?;
        found.retain(|(_, column)| column.dtype().is_ok() && !gives_labels(column));
        if found.iter().any(|(_, column)| column.is_lists()) {
            found.retain(|(_, column)| column.is_lists());
        }
        if found.is_empty() {
            return Err(self.none_of(key, "key", &Column::arrays(self.schema)));
        } else if options.transpose {
            return Err(Error::unsupported("--transpose turns one column of a table at a time")
                .with_hint(phrase!("name it without *, as in [--key {}]", found[0].1.name)));
        }
        let label_of = |source: &str| {
            let Some(key) = label_pattern else { return Ok(shared.clone()) };
            let missing = || Error::corrupt(format!("no \"{key}\" has the labels of \"{source}\""));
            let (_, column) = labels.iter().find(|(own, _)| own == source).ok_or_else(missing)?;
            Ok::<_, Error>(Some(Label::Column(column.clone())))
        };
        let choice = |(source, column): (String, Column)| {
            Ok(Choice {
                features: Features::One(column),
                label: label_of(&source)?,
                beside: Beside::default(),
                matched: Some(source),
            })
        };
        found.into_iter().map(choice).collect()
    }

    /// Names what is left out, unless the user has named all that is wanted.
    pub fn remarks(&self, choices: &[Choice]) -> Vec<Warning> {
        let options = self.context.options;
        let mut remarks = Vec::new();
        if options.key.is_some() && options.columns.is_some() {
            remarks.push(Warning::new(
                "other",
                "--key is not used, since --columns chooses the values",
            ));
        }
        let is_explicit = options.key.is_some() || options.columns.is_some();
        if let [first, _, ..] = choices
            && first.feature_columns().iter().all(Column::is_numbers)
        {
            remarks.push(Warning::note(
                "other",
                "--key puts its columns end to end; --columns puts them side by side",
            ));
        }
        let columns = self.unused_columns(choices);
        if !columns.is_empty() && (!is_explicit || choices[0].matched.is_some()) {
            remarks.push(Warning::note(
                "other",
                phrase!(
                    "left out {}; --key, --columns and --label-column choose others",
                    some("column", columns)
                ),
            ));
        }
        let is_label =
            |key: &str| matches!(&choices[0].label, Some(Label::Folder(own, _)) if own == key);
        let keys = self.partitions.iter().rev().map(|partition| partition.key.as_str());
        let keys: Vec<_> = keys.filter(|key| !is_label(key)).collect();
        if !keys.is_empty() {
            remarks.push(Warning::note("other", phrase!(
                "left out {} in the names of its folders; --label-column takes one as the labels",
                some("key", keys)
            )));
        }
        remarks
    }

    fn unused_columns(&self, choices: &[Choice]) -> Vec<&str> {
        let used =
            choices.iter().flat_map(|own| own.feature_columns().iter().chain(own.other_columns()));
        let used: HashSet<_> = used.map(|column| column.root).collect();
        // featio's `label_id` says nothing that the labels and the class list do not.
        let is_implied = |column: &Column| {
            column.name == "label_id" && choices[0].label.as_ref().is_some_and(Label::is_usual)
        };
        let named = self.columns.iter().chain(&self.index).filter(|own| !own.is_unnamed_index());
        let unused = named.filter(|column| !used.contains(&column.root) && !is_implied(column));
        unused.map(|column| column.name.as_str()).collect()
    }
}

/// `the column "id"`, `the columns "id", "image"`.
fn some(noun: &str, names: Vec<&str>) -> String {
    let ending = if names.len() == 1 { "" } else { "s" };
    let quoted = names.iter().map(|name| format!("\"{name}\""));
    format!("the {noun}{ending} {}", listed(quoted, MOST_LISTED))
}

fn matrix(columns: Vec<Column>) -> Result<Features> {
    match columns.iter().find(|column| !column.is_numbers()) {
        Some(lists) if lists.is_lists() => {
            Err(Error::corrupt(format!("the column \"{}\" holds lists", lists.name))
                .with_hint(phrase!("read it alone with [--key {}]", lists.name)))
        }
        Some(other) => {
            let name = &other.name;
            let held = other.content();
            Err(Error::corrupt(format!("the column \"{name}\" holds no numbers, but {held}"))
                .with_hint("use --label-column, --columns or --key")
                .undecided())
        }
        None if columns.is_empty() => Err(Error::corrupt("it has no column of numbers")),
        None => Ok(Features::Matrix(columns)),
    }
}
