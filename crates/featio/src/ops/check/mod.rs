//! Decoding every file whole, and listing all that is wrong.

mod clips;

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;

use crate::base::error::{Error, Place, Result, write_located};
use crate::base::options::ReadOptions;

use crate::base::values::with_vec;
use crate::base::wording::counted;
use crate::engine::{Decoding, Joiner, Mode, Outcome, Plan};
use crate::records::Scalar;
use crate::records::{Chunk, Coding, Schema, gb};
use crate::source::Input;

/// Findings of one type that are listed for one file. The rest are counted.
const MOST_LISTED: usize = 100;

/// One thing that is wrong, or doubtful.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// `error` or `warning`.
    pub severity: &'static str,
    /// The type of finding, such as `damaged` or `gap`.
    pub kind: &'static str,
    /// The file, folder or video.
    pub file: String,
    /// Where in the file.
    #[serde(flatten)]
    pub place: Place,
    /// What was found.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: ", self.severity)?;
        write_located(f, Some(&self.file), self.place, &self.message)
    }
}

/// The result of a check.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// Whether there are no errors.
    pub ok: bool,
    /// The data files that were checked.
    pub files: usize,
    /// The records that were decoded.
    pub records: usize,
    /// The files that are not data.
    pub passed_over: usize,
    /// The number of errors.
    pub errors: usize,
    /// The number of warnings.
    pub warnings: usize,
    /// Errors, then warnings.
    pub findings: Vec<Finding>,
}

const ERROR: &str = "error";
const WARNING: &str = "warning";
type Type = (&'static str, &'static str);

/// What is known of the file that is being read.
#[derive(Default)]
struct Current {
    file: usize,
    records: u64,
    failed: bool,
    nonzero: bool,
    hash: Xxh3,
}

struct Checker<'a> {
    plan: &'a Plan,
    report: Check,
    counts: IndexMap<(Type, String), usize>,
    current: Option<Current>,
    schemas: Vec<Option<Schema>>,
    clips: HashMap<(String, u128), usize>,
}

impl Checker<'_> {
    fn add(&mut self, of: Type, file: &str, place: Place, message: impl ToString) {
        let count = self.counts.entry((of, file.to_owned())).or_default();
        *count += 1;
        if *count <= MOST_LISTED || place == Place::default() {
            self.report.findings.push(Finding {
                severity: of.0,
                kind: of.1,
                file: file.into(),
                place,
                message: message.to_string(),
            });
            *count = (*count).min(MOST_LISTED);
        }
    }

    fn add_error(&mut self, kind: &'static str, error: &Error) {
        self.add(
            (ERROR, kind),
            error.file().unwrap_or_default(),
            error.place(),
            error.cause_and_hint(),
        );
    }

    fn close_file(&mut self) {
        let Some(done) = self.current.take() else { return };
        let (plan, file) = (self.plan, self.plan.file(done.file));
        if !file.format.is_clip || done.failed || done.records == 0 {
            return;
        } else if !done.nonzero {
            return self.add(
                (WARNING, "zero_clip"),
                &file.entry.shown,
                Place::default(),
                "the clip is all zeros",
            );
        }
        let first = *self
            .clips
            .entry((file.entry.extension().to_lowercase(), done.hash.digest128()))
            .or_insert(done.file);
        if first != done.file {
            let message = format!("the clip is identical to {}", plan.file(first).entry.shown);
            self.add((WARNING, "duplicate_clip"), &file.entry.shown, Place::default(), message);
        }
    }

    fn outcome(&mut self, Outcome { file, result, .. }: Outcome) -> Result<()> {
        if self.current.as_ref().is_some_and(|current| current.file != file) {
            self.close_file();
        }
        let mut current =
            self.current.take().unwrap_or_else(|| Current { file, ..Current::default() });
        match result {
            Err(error) if !error.is_about_one_file() => return Err(error),
            // After a piece that failed, line numbers would be wrong.
            _ if current.failed => {}
            Err(error) => {
                current.failed = true;
                self.add_error("damaged", &error);
            }
            Ok(chunk) => self.chunk(chunk, &mut current)?,
        }
        self.current = Some(current);
        Ok(())
    }

    fn chunk(&mut self, mut chunk: Chunk, current: &mut Current) -> Result<()> {
        let file = self.plan.file(current.file);
        let (shown, first) = (&file.entry.shown, current.records);
        chunk.tally.faults.iter().for_each(|fault| self.add_error("damaged", fault));
        self.schemas[current.file] = Some(chunk.schema.clone());
        if let Some(labels) = &chunk.columns.labels {
            let undecodable =
                |label: &str| matches!(labels.coding, Coding::Gb) && label.starts_with("0x");
            for (record, doubt) in labels
                .map(|label| (label.contains(gb::UNLABELLED), undecodable(label)))
                .into_iter()
                .enumerate()
            {
                let (place, label) = (Place::record(first + record as u64), || labels.text(record));
                match doubt {
                    (true, _) => self.add(
                        (WARNING, "unlabelled"),
                        shown,
                        place,
                        "the record is unlabelled, wholly or in part",
                    ),
                    (_, true) => self.add(
                        (WARNING, "bad_label"),
                        shown,
                        place,
                        format!("the label {} is not a GBK code", label()),
                    ),
                    _ => {}
                }
            }
        }
        let values = chunk.take_values()?;
        if file.format.is_clip {
            current.hash.update(values.as_bytes());
            current.nonzero |=
                with_vec!(&values, vec => vec.iter().any(|value| value.exact().to_f64() != 0.0));
        }
        let count_bad = |range: std::ops::Range<usize>| with_vec!(&values, vec => vec[range].iter().filter(|value| !value.exact().to_f64().is_finite()).count());
        if values.dtype().is_float() && !file.format.parses && count_bad(0..values.len()) > 0 {
            let view = crate::records::RecordsView {
                schema: chunk.schema.clone(),
                bytes: values.as_bytes(),
                columns: &chunk.columns,
            };
            for (record, (_, range)) in view.extents().enumerate() {
                if let bad @ 1.. = count_bad(range) {
                    let message = format!("NaN or infinity in {}", counted(bad, "value"));
                    self.add(
                        (ERROR, "not_finite"),
                        shown,
                        Place::record(first + record as u64),
                        message,
                    );
                }
            }
        }
        current.records += chunk.columns.len as u64;
        self.report.records += chunk.columns.len;
        Ok(())
    }

    /// Blames the files whose records differ from those of most.
    fn shapes(&mut self, files: &[usize]) {
        let mut by_schema: IndexMap<Schema, Vec<usize>> = IndexMap::new();
        for &file in files {
            self.schemas[file]
                .take()
                .into_iter()
                .for_each(|schema| by_schema.entry(schema).or_default().push(file));
        }
        by_schema.sort_by(|_, a, _, b| b.len().cmp(&a.len()));
        let Some((usual, most)) = by_schema.first() else { return };
        for (schema, files) in by_schema.iter().skip(1) {
            let message =
                format!("holds {schema}, unlike {} with {usual}", counted(most.len(), "file"));
            for &file in files {
                self.add(
                    (ERROR, "mixed_shapes"),
                    &self.plan.file(file).entry.shown,
                    Place::default(),
                    &message,
                );
            }
        }
    }
}

impl ReadOptions {
    /// Decodes every file and reports all that is wrong. `expect` is a list of the clips that
    /// should be there, one path a line, as the C3D extractor takes it.
    pub fn check(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        expect: Option<&Path>,
    ) -> Result<Check> {
        let plan = Arc::new(Plan::new(inputs, self)?);
        let files = plan.files();
        let report = Check {
            files: files.len(),
            passed_over: plan.selection.passed_over.len(),
            ..Check::default()
        };
        let schemas = vec![None; plan.selection.files.len()];
        let mut checker = Checker {
            plan: &plan,
            report,
            counts: IndexMap::new(),
            current: None,
            schemas,
            clips: HashMap::new(),
        };
        if self.shape.is_some() {
            plan.keep_streams(&files);
        }
        let warnings = Decoding::new(&plan, files.clone(), Mode::Check)
            .run_all(|outcome| checker.outcome(outcome))?;
        checker.close_file();
        if self.shape.is_some() && checker.report.findings.is_empty() {
            match Joiner::of(&plan, files, Mode::Skim, self.threads)
                .and_then(|joiner| joiner.run_all(|_| Ok(())))
            {
                Err(error) if error.is_about_one_file() => {
                    checker.add_error("mixed_shapes", &error)
                }
                other => drop(other?),
            }
        }
        for warning in warnings.into_iter().filter(|warning| !warning.note) {
            let file = warning.file.as_deref().unwrap_or(&plan.selection.listing.first);
            checker.add((WARNING, "values"), file, warning.place, &warning.message);
        }
        let kinds = plan.selection.kinds();
        for (kind, files) in &kinds {
            let layer = &kind.layer;
            if self.shape.is_none() {
                checker.shapes(files);
            }
            if layer.is_some() {
                checker.gaps(&plan.videos(files));
            }
            let has_clips = kinds.keys().any(|kind| kind.layer.is_some());
            if let Some(list) = expect.filter(|_| layer.is_some() || !has_clips) {
                checker.expected(list, files)?;
            }
        }
        if kinds.keys().any(|kind| kind.layer.is_some()) && self.glob.is_none() {
            checker.empty_folders();
        }
        plan.require_all_parts().unwrap_or_else(|error| checker.add_error("missing", &error));
        let Checker { mut report, counts, .. } = checker;
        for (((severity, kind), file), count) in
            counts.into_iter().filter(|(_, count)| *count > MOST_LISTED)
        {
            let message = format!("and at least {} more of the same kind", count - MOST_LISTED);
            report.findings.push(Finding {
                severity,
                kind,
                file,
                place: Place::default(),
                message,
            });
        }
        report.findings.sort_by_key(|finding| finding.severity != ERROR);
        report.errors = report.findings.iter().filter(|finding| finding.severity == ERROR).count();
        (report.warnings, report.ok) = (report.findings.len() - report.errors, report.errors == 0);
        Ok(report)
    }
}
