//! What each file is, for a folder about which nothing is known.

use std::sync::Arc;

use serde::Serialize;

use super::arrays::{Listed, has_named_arrays};
use crate::base::error::{Error, Result, Warning};
use crate::base::options::{OnError, ReadOptions};
use crate::base::parallel;
use crate::base::values::Dtype;
use crate::base::wording::natural_paths;
use crate::engine::{Joiner, Mode, Plan};
use crate::format::kit::container::ArrayInfo;
use crate::ops::whole::not_by_name;
use crate::records::Shape;
use crate::select::{Reason, list};
use crate::source::{Entry, Input, Listing, Neighbours};

/// A file, or one array of a container.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct FileInfo {
    /// The path below the inputs' common folder. An array's is its file's, a slash and its key.
    pub name: String,
    /// For an array, the key that picks it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The format's name, if there is no problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// The type of the values, if there is no problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dtype: Option<Dtype>,
    /// The shape of the array that reading it gives, if there is no problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<Vec<usize>>,
    /// For a file: the number of its records, if there is no problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub records: Option<usize>,
    /// Whether each record has its own shape. The array then has one axis.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub varying: bool,
    /// Why it cannot be read as it is, and the option that would help if one does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// Every file of some inputs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileList {
    /// The files in natural order, each container followed by its arrays.
    pub files: Vec<FileInfo>,
    /// What came up.
    pub warnings: Vec<Warning>,
}

fn with_problem(name: &str, error: &Error) -> FileInfo {
    let place = error.place().to_string();
    let problem =
        format!("{place}{}{}", if place.is_empty() { "" } else { ": " }, error.cause_and_hint());
    FileInfo { name: name.into(), problem: Some(problem), ..FileInfo::default() }
}

fn of_array(file: &str, format: &str, array: ArrayInfo) -> FileInfo {
    let is_readable = array.problem.is_none();
    FileInfo {
        name: format!("{file}/{}", array.name),
        key: Some(array.name),
        format: is_readable.then(|| format.into()),
        dtype: array.dtype,
        shape: array.shape.filter(|_| is_readable),
        problem: array.problem,
        ..FileInfo::default()
    }
}

/// The line of a plan's only file.
fn of_file(plan: &Arc<Plan>, name: &str) -> Result<FileInfo> {
    let mut schema = None;
    let mut records = 0;
    let mut values = 0;
    Joiner::of(plan, vec![0], Mode::Skim, plan.options.threads)?.run_all(|chunk| {
        records += chunk.annotations.len;
        values += chunk.value_count();
        schema = Some(chunk.schema);
        Ok(())
    })?;
    let schema = schema.expect("every file gives a chunk");
    Ok(FileInfo {
        name: name.into(),
        format: Some(plan.file(0).format.name.into()),
        dtype: Some(schema.dtype),
        shape: Some(schema.array_shape(records, values)),
        records: Some(records),
        varying: matches!(schema.shape, Shape::Varying(_)),
        ..FileInfo::default()
    })
}

/// Says what a text is, if each of its first lines has a name and at most a label. Such lists lie
/// beside the data in many a folder, and are no fault.
fn as_list_of_names(entry: &Entry, options: &ReadOptions) -> Option<Error> {
    const LOOKED_AT: usize = 8 << 10;
    let head =
        entry.inspect(&options.limits, |reader| Ok(reader.peek(LOOKED_AT)?.to_vec())).ok()?;
    let whole_lines = head
        .len()
        .checked_sub(LOOKED_AT)
        .map_or(Some(head.len()), |_| memchr::memrchr(b'\n', &head))?;
    let text = std::str::from_utf8(&head[..whole_lines]).ok()?;
    let fields_in = |line: &str| {
        let mut fields = line.split([',', '\t', ' ']).filter(|field| !field.is_empty());
        let is_name =
            |name: &str| name.parse::<f64>().is_err() && name.contains(char::is_alphabetic);
        fields.next().filter(|first| is_name(first)).map(|_| 1 + fields.count())
    };
    let counts: Vec<_> =
        text.lines().filter(|line| !line.trim().is_empty()).map(fields_in).collect();
    let is_list_of = |fields| counts.len() > 1 && counts.iter().all(|&own| own == Some(fields));
    match (is_list_of(1), is_list_of(2)) {
        (true, _) => Some(Error::unsupported("a list of names, such as --classes or --ids takes")),
        (_, true) => Some(Error::unsupported("a list of names and labels, such as --labels takes")),
        _ => None,
    }
}

/// The lines of one file, which is judged as if the user had named it alone.
fn lines_of(
    entry: &Entry,
    neighbours: &Arc<Neighbours>,
    options: &ReadOptions,
) -> Result<Vec<FileInfo>> {
    if let Some(reason) = Reason::by_name(entry) {
        return Err(reason.error());
    }
    let mut entry = entry.clone();
    entry.measure();
    entry.keep();
    let plan = Arc::new(Plan::new([Input::of_entry(entry.clone(), neighbours)], options)?);
    let own = match of_file(&plan, &entry.name) {
        Err(error) if error.is_undecided() => {
            Err(Error::unsupported("a container of several arrays, of which --key picks one"))
        }
        Err(error) if error.stops_the_run() => return Err(error),
        Err(error) if plan.file(0).format.parses => {
            Err(as_list_of_names(&entry, options).unwrap_or(error))
        }
        own => own,
    };
    let format = plan.file(0).format;
    let arrays =
        has_named_arrays(&plan, 0).then(|| Listed::of_file(&plan, 0).ok().map(|own| own.arrays));
    let mut lines = vec![own.unwrap_or_else(|error| with_problem(&entry.name, &error))];
    lines.extend(
        arrays
            .flatten()
            .into_iter()
            .flatten()
            .map(|array| of_array(&entry.name, format.name, array)),
    );
    Ok(lines)
}

impl ReadOptions {
    /// Says of every file, and of every array of a container, what it holds or why it cannot be
    /// read. No file stops it, and only headers are read where they suffice.
    pub fn info_files(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
    ) -> Result<FileList> {
        if self.asks_for_whole() {
            return Err(not_by_name("files"));
        }
        let Listing { mut entries, warnings, neighbours, .. } =
            list(inputs.into_iter().map(Into::into).collect(), self)?;
        entries.sort_by(|a, b| natural_paths(&a.name, &b.name));
        let is_alone = entries.len() == 1;
        // The options that choose files have done their work, and would refuse each single one.
        let each = Self {
            globs: Vec::new(),
            layer: None,
            files_from: None,
            labels: None,
            shard: None,
            drops_unused_options: true,
            on_error: OnError::Fail,
            threads: if is_alone { self.threads } else { Some(1) },
            ..self.clone()
        };
        let mut files = Vec::new();
        let work = |_, entry: Entry| match lines_of(&entry, &neighbours, &each) {
            Err(error) if !error.stops_the_run() => Ok(vec![with_problem(&entry.name, &error)]),
            lines => lines,
        };
        parallel::ordered(
            self.threads,
            entries.into_iter(),
            |_| 1 << 20,
            work,
            |lines| {
                files.extend(lines?);
                self.report(0, 0)
            },
        )?;
        Ok(FileList { files, warnings })
    }
}
