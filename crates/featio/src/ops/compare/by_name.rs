//! Comparing two containers array by array.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::report::{ArrayComparison, ByName, Comparison, Tolerance};
use super::{Operand, Pair, twins};
use crate::base::error::{Error, Result, Warning};
use crate::base::options::ReadOptions;
use crate::base::warning::merged;
use crate::base::wording::{counted, listed};
use crate::engine::Plan;
use crate::format::kit::container::{Container, Item, NameList};
use crate::ops::whole::{Contents, Named, Opened, Whole, not_by_name, survey, without_data};
use crate::source::Input;

/// One array as a container of its own, so that no other becomes its labels or fields.
struct Alone {
    container: Arc<dyn Container>,
    name: NameList,
}

impl Container for Alone {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.name)
    }

    fn open(&self, name: &str) -> Result<Item> {
        self.container.open(name)
    }
}

fn operand_of(whole: &Whole, array: &Named) -> Operand<'static> {
    let name = NameList::from_iter([array.stored.clone()]);
    let alone: Arc<dyn Container> =
        Arc::new(Alone { container: whole.container.arrays.clone(), name });
    let bytes = whole.container.plan.selection.files.iter().map(|file| file.entry.size).sum();
    Input::opened(whole.shown(), bytes, Arc::new(alone)).into()
}

/// The options with a `key` that is a pattern, and those that go with it, turned into patterns of
/// arrays. The result is `None` if they choose in any other way.
fn by_patterns(options: &ReadOptions) -> Option<ReadOptions> {
    let mut options = options.clone();
    if let Some(key) = options.key.take_if(|key| key.contains('*')) {
        let others = [options.label_key.take(), options.id_key.take()].into_iter().flatten();
        options
            .array_patterns
            .extend([key].into_iter().chain(others).chain(options.fields.drain(..)));
    }
    options.choosing_flag().is_none().then_some(options)
}

pub struct Containers {
    pub actual: Whole,
    pub expected: Whole,
    /// The options for each pair of arrays.
    each: ReadOptions,
}

impl Containers {
    fn new([actual, expected]: [Opened; 2], options: &ReadOptions) -> Result<Self> {
        let actual = Whole::new(actual, options)?;
        let expected = Whole::new(expected, &options.clone().rename(Vec::new()))?;
        if let Some(key) = actual.unmatched.iter().find(|key| expected.unmatched.contains(key)) {
            return Err(expected.no_match(key));
        }
        let mut each = ReadOptions::new()
            .dtype(options.dtype)
            .shape(options.shape.clone())
            .rows(options.rows)
            .flatten(options.flatten)
            .transpose(options.transpose)
            .resize(options.resize)
            .threads(options.threads)
            .limits(options.limits);
        each.progress.clone_from(&options.progress);
        Ok(Self { actual, expected, each })
    }

    /// Both sides, for options that [ask for that](ReadOptions::asks_for_whole).
    pub fn asked_for(sides: [&Operand; 2], options: &ReadOptions) -> Result<Self> {
        let refusal = || not_by_name(options.choosing_flag().unwrap_or_default());
        let options = by_patterns(options).ok_or_else(refusal)?;
        let opening = ReadOptions { drops_unused_options: true, ..options.for_opening() };
        let open = |side: &Operand| match side {
            Operand::Input(input) => {
                Opened::of_plan(&Arc::new(Plan::new([input.clone()], &opening)?))
            }
            Operand::Records(_) => {
                Err(Error::option("--arrays and --rename need names on both sides")
                    .with_hint("--key picks the array to compare with the one in memory"))
            }
        };
        Self::new([open(sides[0])?, open(sides[1])?], &options)
    }

    /// Both sides, if they are containers whose arrays are to be paired although no option says so.
    pub fn of(pair: &Pair, options: &ReadOptions) -> Result<Option<Self>> {
        let (Some(options), Some(plans)) = (by_patterns(options), pair.shared_plans()) else {
            return Ok(None);
        };
        let look = |plan: &Arc<Plan>| {
            if plan.selection.is_one_file() { survey(plan, 0) } else { Ok(None) }
        };
        let sides = [look(plans[0])?, look(plans[1])?];
        let contents = sides.each_ref().map(|side| side.as_ref().map(|(_, contents)| *contents));
        let is_by_name = match contents {
            [Some(_), Some(_)] if !options.array_patterns.is_empty() => true,
            [Some(Contents::KnownLayout), Some(Contents::KnownLayout)] => {
                plans[0].file(0).format.family == plans[1].file(0).format.family
            }
            _ if !options.array_patterns.is_empty() => false,
            // A folder's files are named arrays too, but a lone array of a file has no name.
            _ => {
                let has_names =
                    |side: usize| contents[side].is_some() || !plans[side].selection.is_one_file();
                contents.contains(&Some(Contents::Arrays)) && has_names(0) && has_names(1)
            }
        };
        if !is_by_name {
            return Ok(None);
        }
        pair.check_options_apply()?;
        let [actual, expected] = sides;
        let opened = |side: Option<(Opened, _)>, plan| {
            side.map_or_else(|| Opened::of_plan(plan), |own| Ok(own.0))
        };
        Self::new([opened(actual, plans[0])?, opened(expected, plans[1])?], &options).map(Some)
    }

    pub fn plans(&self) -> [&Plan; 2] {
        [&self.actual.container.plan, &self.expected.container.plan]
    }

    /// Two arrays of numbers as records. Only if `are_sparse` are their zeros passed over.
    pub fn pair(
        &self,
        actual: &Named,
        expected: &Named,
        are_sparse: bool,
    ) -> Result<Pair<'static>> {
        let sides = [operand_of(&self.actual, actual), operand_of(&self.expected, expected)];
        // Progress is counted over all arrays, so the bytes of a single one are not passed on.
        let whole = self.each.clone();
        let options = self.each.clone().on_progress(move |_, _| whole.report(0, 0).is_ok());
        Pair::new(&sides[0], &sides[1], &options.sparse(are_sparse))
    }

    /// The report on two arrays, or `None` if neither holds any data.
    pub fn compare_arrays(
        &self,
        actual: &Named,
        expected: &Named,
        tolerance: &Tolerance,
    ) -> Result<Option<Comparison>> {
        let compare = || {
            let ours = self.actual.open(actual, &mut Vec::new())?;
            Ok(Some(match (ours, self.expected.open(expected, &mut Vec::new())?) {
                (Item::Numbers(ours), Item::Numbers(theirs)) => {
                    let keeps_shape = self.each.flag_for_records().is_none();
                    let are_sparse = ours.is_sparse && theirs.is_sparse && keeps_shape;
                    drop((ours, theirs));
                    let report = self.pair(actual, expected, are_sparse)?.compare(tolerance);
                    let report = self.expected.container.run(|| report);
                    self.actual
                        .container
                        .run(|| report)
                        .map_err(|own| own.within(&expected.name))?
                }
                (Item::Strings(ours), Item::Strings(theirs)) => of_strings(&ours, &theirs),
                (Item::Other(_), Item::Other(_)) => return Ok(None),
                (ours, theirs) => {
                    let reason = format!("it holds {}, expected {}", words(&ours), words(&theirs));
                    Comparison::failure(reason, None)
                }
            }))
        };
        compare().transpose().map(Comparison::unless_unreadable).transpose()
    }

    pub fn compare(&self, tolerance: &Tolerance) -> Result<Comparison> {
        let mut unpaired: HashMap<_, _> =
            self.actual.arrays.iter().map(|own| (&own.name, own)).collect();
        let mut found = ByName::default();
        let mut alone = [Vec::new(), Vec::new()];
        for expected in self.expected.in_turn() {
            let expected = expected?;
            let actual = unpaired.remove(&expected.name);
            let compare = |actual| self.compare_arrays(actual, expected, tolerance);
            match actual.map(compare).transpose()?.flatten() {
                Some(report) => {
                    found.arrays.push(ArrayComparison { name: expected.name.clone(), report })
                }
                None => alone[1].push(expected),
            }
        }
        alone[0].extend(self.actual.arrays.iter().filter(|own| unpaired.contains_key(&own.name)));
        let mut warnings = Vec::new();
        for (side, alone) in [&self.actual, &self.expected].into_iter().zip(&mut alone) {
            warnings.extend([side.container.plan.warnings(), side.warnings()].concat());
            warnings.extend(keep_only_data(side, alone));
        }
        [found.only_actual, found.only_expected] =
            alone.each_ref().map(|side| side.iter().map(|own| own.name.clone()).collect());
        let mut seen = HashSet::new();
        let left_out = self.expected.left_out.iter().chain(&self.actual.left_out);
        found.left_out = left_out.filter(|&name| seen.insert(name)).cloned().collect();
        let hint = twins::hint(self, [&alone[0], &alone[1]], tolerance)?;
        Ok(self.summed_up(found, hint, warnings, tolerance))
    }

    fn summed_up(
        &self,
        mut found: ByName,
        hint: Option<String>,
        mut warnings: Vec<Warning>,
        tolerance: &Tolerance,
    ) -> Comparison {
        let reports = || found.arrays.iter().map(|array| &array.report);
        let mut reasons = Vec::new();
        let first = found.arrays.iter().find(|array| !array.report.ok).map(|own| own.name.clone());
        if let Some(first) = &first {
            let failed = reports().filter(|report| !report.ok).count();
            let all = counted(found.arrays.len(), "array");
            reasons.push(format!("{failed} of {all}, of which the first is \"{first}\""));
        }
        for (names, side) in [(&found.only_actual, "result"), (&found.only_expected, "reference")] {
            reasons.extend(
                (!names.is_empty()).then(|| format!("only the {side} has {}", listed(names, 5))),
            );
        }
        for side in [&self.actual, &self.expected] {
            let unlisted = |(group, cause): &(String, Error)| {
                format!("unreadable: {}: \"{group}\": {}", side.shown(), cause.message())
            };
            reasons.extend(side.unlisted.iter().map(unlisted));
        }
        warnings.extend(reports().flat_map(|report| report.warnings.clone()));
        Comparison {
            ok: reasons.is_empty(),
            reasons,
            count: reports().map(|report| report.count).fold(0, usize::saturating_add),
            mismatches: reports().map(|report| report.mismatches).sum(),
            max_abs_error: reports().map(|report| report.max_abs_error).fold(0.0, f64::max),
            max_ulp: reports().filter_map(|report| report.max_ulp).max(),
            atol: tolerance.atol.unwrap_or(0.0),
            rtol: tolerance.rtol.unwrap_or(0.0),
            ulp: tolerance.ulp,
            tolerance: if tolerance.takes_epsilon() { "exact" } else { "options" },
            hint,
            warnings: merged(warnings),
            by_name: {
                found.first_different = first;
                Some(found)
            },
            ..Comparison::default()
        }
    }
}

/// Takes the items that hold no data, such as pickled functions, out of `arrays`, and names them.
fn keep_only_data(side: &Whole, arrays: &mut Vec<&Named>) -> Option<Warning> {
    let mut others = Vec::new();
    arrays.retain(|&array| match side.container.arrays.open(&array.stored) {
        Ok(Item::Other(what)) => {
            others.push((array.stored.as_str(), what));
            false
        }
        _ => true,
    });
    without_data(&others, side.shown())
}

fn words(item: &Item) -> &str {
    match item {
        Item::Numbers(_) => "numbers",
        Item::Strings(_) => "strings",
        Item::Other(what) => what,
    }
}

fn of_strings(actual: &[String], expected: &[String]) -> Comparison {
    let mut different = actual.iter().zip(expected).enumerate().filter(|(_, (a, b))| a != b);
    let mismatches = different.clone().count();
    let reason = match different.next() {
        _ if actual.len() != expected.len() => {
            Some(format!("it has {}, expected {}", counted(actual.len(), "string"), expected.len()))
        }
        Some((at, (ours, theirs))) => {
            Some(format!("strings differ: [{at}] is \"{ours}\", expected \"{theirs}\""))
        }
        None => None,
    };
    Comparison {
        ok: reason.is_none(),
        reasons: reason.into_iter().collect(),
        count: actual.len().min(expected.len()),
        mismatches,
        tolerance: "exact",
        actual_shape: vec![actual.len()],
        expected_shape: vec![expected.len()],
        index_shape: vec![expected.len()],
        ..Comparison::default()
    }
}
