//! Decoding every file whole, and listing all that is wrong.

mod arrays;
mod clips;
mod report;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use xxhash_rust::xxh3::Xxh3;

pub use self::report::{Check, Finding, Unchecked};
use super::whole::Whole;
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::memory::require_room_to_grow;
use crate::base::options::ReadOptions;

use crate::base::values::{Values, with_vec};
use crate::base::wording::counted;
use crate::engine::{Decoding, Joiner, Mode, Outcome, Plan};
use crate::records::Scalar;
use crate::records::{Chunk, Coding, Labels, RecordsView, Schema, gb};
use crate::select::Reason;
use crate::source::{Entry, Input};

/// Findings of one type that are listed for one file. The rest are counted.
const MOST_LISTED: usize = 100;
/// About what a finding takes by the time that it has been printed.
const FOR_A_FINDING: usize = 600;

const ERROR: &str = "error";
const WARNING: &str = "warning";
type Type = (&'static str, &'static str);

/// What is known of the file that is being read.
#[derive(Default)]
struct Current {
    file: usize,
    family: &'static str,
    records: u64,
    failed: bool,
    nonzero: bool,
    hash: Xxh3,
}

struct Checker<'a> {
    plan: &'a Arc<Plan>,
    report: Check,
    counts: IndexMap<(Type, String), usize>,
    current: Option<Current>,
    /// Each file's family of formats and the schema of its records.
    schemas: Vec<Option<(&'static str, Schema)>>,
    clips: HashMap<(String, u128), usize>,
    /// The keys and ids that were seen, if a list says which to expect.
    present: Option<HashSet<String>>,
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
        let plan = self.plan;
        let file = plan.file(done.file);
        if file.layer().is_none() || done.failed || done.records == 0 {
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

    fn outcome(&mut self, Outcome { file, format, result, .. }: Outcome) -> Result<()> {
        if self.current.as_ref().is_some_and(|current| current.file != file) {
            self.close_file();
        }
        let mut current = self.current.take().unwrap_or_else(|| Current {
            file,
            family: format.family,
            ..Current::default()
        });
        let before = self.report.findings.len();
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
        require_room_to_grow(before * FOR_A_FINDING, self.report.findings.len() * FOR_A_FINDING)
    }

    fn chunk(&mut self, mut chunk: Chunk, current: &mut Current) -> Result<()> {
        let file = self.plan.file(current.file);
        chunk.tally.faults.iter().for_each(|fault| self.add_error("damaged", fault));
        let is_left_out =
            self.plan.options.labels.is_some() && chunk.annotations.sources.is_empty();
        if !is_left_out {
            self.schemas[current.file] = Some((current.family, chunk.schema.clone()));
        }
        if let Some(labels) = &chunk.annotations.labels {
            self.labels(labels, &file.entry.shown, current.records);
        }
        if let Some(present) = self.present.as_mut().filter(|_| file.layer().is_none()) {
            let prefix = format!("{}/", file.entry.name);
            let sources = chunk.annotations.sources.runs().map(|(source, _)| &source.name);
            present.extend(sources.map(|name| name.strip_prefix(&prefix).unwrap_or(name).into()));
            present.extend(chunk.annotations.ids.take().into_iter().flatten());
        }
        let values = chunk.take_values()?;
        if file.layer().is_some() {
            current.hash.update(values.as_bytes());
            current.nonzero |=
                with_vec!(&values, vec => vec.iter().any(|value| value.exact().to_f64() != 0.0));
        }
        // In text, NaN and infinity are spelt out and so were meant.
        if !file.format.parses {
            let records = RecordsView {
                schema: chunk.schema,
                bytes: values.as_bytes(),
                annotations: &chunk.annotations,
            };
            self.finite(&records, &values, &file.entry.shown, current.records);
        }
        current.records += chunk.annotations.len as u64;
        self.report.records += chunk.annotations.len;
        Ok(())
    }

    /// `first` is the index in the file of the first label's record.
    fn labels(&mut self, labels: &Labels, file: &str, first: u64) {
        let is_undecodable =
            |label: &str| matches!(labels.coding, Coding::Gb) && label.starts_with("0x");
        let doubts = labels.map(|label| (label.contains(gb::UNLABELLED), is_undecodable(label)));
        for (record, (is_unlabelled, is_undecodable)) in doubts.into_iter().enumerate() {
            let place = Place::record(first + record as u64);
            if is_unlabelled {
                self.add(
                    (WARNING, "unlabelled"),
                    file,
                    place,
                    "the record is unlabelled, wholly or in part",
                );
            } else if is_undecodable {
                let message = format!("the label {} is not a GBK code", labels.text(record));
                self.add((WARNING, "bad_label"), file, place, message);
            }
        }
    }

    fn finite(&mut self, records: &RecordsView, values: &Values, file: &str, first: u64) {
        let count_bad = |range: Range<usize>| {
            with_vec!(values, vec => {
                vec[range].iter().filter(|value| !value.exact().to_f64().is_finite()).count()
            })
        };
        let may_be_bad = values.dtype().is_float() || values.dtype().is_complex();
        if !may_be_bad || count_bad(0..values.len()) == 0 {
            return;
        }
        for (record, (_, range)) in (first..).zip(records.extents()) {
            if let bad @ 1.. = count_bad(range) {
                let message = format!("NaN or infinity in {}", counted(bad, "value"));
                self.add((ERROR, "not_finite"), file, Place::record(record), message);
            }
        }
    }

    /// Blames the files whose records differ from those of most.
    fn shapes(&mut self, files: &[usize]) {
        let mut by_schema: IndexMap<_, Vec<usize>> = IndexMap::new();
        for &file in files {
            self.schemas[file]
                .take()
                .into_iter()
                .for_each(|schema| by_schema.entry(schema).or_default().push(file));
        }
        by_schema.sort_by(|_, a, _, b| b.len().cmp(&a.len()));
        let Some(((usual_family, usual), most)) = by_schema.first() else { return };
        for ((family, schema), files) in by_schema.iter().skip(1) {
            let others = counted(most.len(), "file");
            let message = match family == usual_family {
                true => format!("holds {schema}, unlike {others} with {usual}"),
                false => format!("it is {family}, unlike {others} of {usual_family}"),
            };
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

impl<'a> Checker<'a> {
    fn new(plan: &'a Arc<Plan>, expect: Option<&Path>) -> Self {
        Self {
            plan,
            report: Check::default(),
            counts: IndexMap::new(),
            current: None,
            schemas: vec![None; plan.selection.files.len()],
            clips: HashMap::new(),
            present: expect.map(|_| HashSet::new()),
        }
    }

    fn decode(&mut self, files: &[usize]) -> Result<()> {
        let plan = self.plan;
        let options = &plan.options;
        if options.shape.is_some() {
            plan.keep_streams(files);
        }
        let decoding = Decoding::new(plan, files.to_vec(), Mode::Check);
        let mut warnings = decoding.run_all(|outcome| self.outcome(outcome))?;
        self.close_file();
        if options.shape.is_some() && self.report.findings.is_empty() {
            let joiner = Joiner::of(plan, files.to_vec(), Mode::Skim, options.threads);
            match joiner.and_then(|joiner| joiner.run_all(|_| Ok(()))) {
                Err(error) if error.is_about_one_file() => self.add_error("mixed_shapes", &error),
                other => drop(other?),
            }
        }
        match plan.closing_warnings() {
            Ok(closing) => warnings.extend(closing),
            Err(error) => self.add_error("missing", &error),
        }
        self.add_warnings(warnings);
        Ok(())
    }

    fn add_warnings(&mut self, warnings: Vec<Warning>) {
        let plan = self.plan;
        for warning in warnings.into_iter().filter(|warning| !warning.note) {
            let file = warning.file.as_deref().unwrap_or(&plan.selection.listing.first);
            self.add((WARNING, "values"), file, warning.place, &warning.message);
        }
    }

    /// Checks what no single file shows.
    fn compare_files(&mut self, expect: Option<&Path>) -> Result<()> {
        let plan = self.plan;
        let options = &plan.options;
        let kinds = plan.selection.kinds();
        let has_clips = kinds.keys().any(|kind| kind.layer.is_some());
        for (kind, files) in &kinds {
            if options.shape.is_none() {
                self.shapes(files);
            }
            if kind.layer.is_some() {
                self.gaps(&plan.videos(files));
            }
            if let Some(list) = expect.filter(|_| kind.layer.is_some()) {
                self.expected(list, files)?;
            }
        }
        if let Some(list) = expect.filter(|_| !has_clips) {
            self.expected(list, &plan.files())?;
        }
        if has_clips && options.globs.is_empty() {
            self.empty_folders();
        }
        plan.require_all_parts().unwrap_or_else(|error| self.add_error("missing", &error));
        Ok(())
    }

    fn into_report(self) -> Check {
        let Self { plan, mut report, counts, .. } = self;
        for (((severity, kind), file), count) in counts {
            if count > MOST_LISTED {
                let message = format!("and at least {} more of the same kind", count - MOST_LISTED);
                report.findings.push(Finding {
                    severity,
                    kind,
                    file,
                    place: Place::default(),
                    message,
                });
            }
        }
        report.findings.sort_by_key(|finding| finding.severity != ERROR);
        report.errors = report.findings.iter().filter(|finding| finding.severity == ERROR).count();
        report.warnings = report.findings.len() - report.errors;
        report.ok = report.errors == 0;
        report.passed_over = plan.selection.passed_over.len();
        report.unchecked = unchecked(plan);
        report
    }
}

/// The files that were passed over, but for the bookkeeping of those that were checked.
fn unchecked(plan: &Plan) -> Vec<Unchecked> {
    let passed_over = plan.selection.passed_over.iter();
    let describe = |(entry, reason): &(Entry, Reason)| Unchecked {
        file: entry.shown.clone(),
        reason: reason.error().cause_and_hint().text,
    };
    passed_over.filter(|(_, reason)| !matches!(reason, Reason::Companion)).map(describe).collect()
}

impl ReadOptions {
    /// Decodes every file and reports all that is wrong. A container of several arrays is decoded
    /// array by array. `expect` is a list of the files, keys or ids that should be there, one a line.
    ///
    /// ```
    /// let table = featio::Input::from_reader("table.txt", &b"1 2\n3 x\n5 6\n"[..]);
    /// let check = featio::ReadOptions::new().check([table], None)?;
    /// assert!(!check.ok);
    /// assert_eq!(check.findings[0].place.line, Some(2));
    /// # Ok::<(), featio::Error>(())
    /// ```
    pub fn check(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        expect: Option<&Path>,
    ) -> Result<Check> {
        if self.rows.is_some() {
            return Err(Error::option("check reads all records, so --rows does not apply"));
        } else if self.asks_for_whole() {
            let whole = Whole::asked_for(inputs, self)?;
            let plan = &whole.container.plan;
            let mut checker = Checker::new(plan, expect);
            checker.add_warnings(plan.warnings());
            checker.whole(&whole)?;
            expect.map_or(Ok(()), |list| checker.expected(list, &[]))?;
            return Ok(Check { files: plan.files().len(), ..checker.into_report() });
        }
        let plan = Arc::new(Plan::new(inputs, self)?);
        let mut checker = Checker::new(&plan, expect);
        checker.add_warnings(plan.warnings());
        let mut of_records = Vec::new();
        for file in plan.files() {
            match Whole::of_file(&plan, file, self)? {
                Some(whole) => checker.whole(&whole)?,
                None => of_records.push(file),
            }
        }
        if !of_records.is_empty() {
            checker.decode(&of_records)?;
        }
        checker.compare_files(expect)?;
        Ok(Check { files: plan.files().len(), ..checker.into_report() })
    }
}
