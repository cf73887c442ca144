//! Copying every array into an output that has named arrays.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::{Named, Whole, not_by_name, without_data};
use crate::base::error::{Error, ErrorKind, Result, Warning};
use crate::base::options::{OnError, ReadOptions};
use crate::base::parallel::lock;
use crate::base::values::Dtype;
use crate::base::warning::merged;
use crate::base::wording::listed;
use crate::format::kit::array::{Array, RowCutter, Storage};
use crate::format::kit::container::{Container, Item};
use crate::format::kit::sparse::too_large_to_be_dense;
use crate::format::{ArraySetup, Format, Piece};
use crate::ops::folder::Target;
use crate::output::{PendingFile, Written};
use crate::records::{Annotations, Chunk, Data, Schema, Tally, product};

/// The bytes to aim for in a piece.
const PIECE: usize = 256 << 10;

/// Fails unless the output can take a whole container, and the options allow that.
pub fn require_fit_for_copy(reading: &ReadOptions, to: Target) -> Result<()> {
    let Target { format, options, .. } = to;
    let flag = reading.flag_for_records().or(super::first_given([
        ("per", options.per.is_some()),
        ("layout", options.layout.is_some()),
        ("labels-out", options.labels_out.is_some()),
        ("classes-out", options.classes_out.is_some()),
    ]));
    flag.map_or(Ok(()), |flag| Err(not_by_name(flag)))?;
    format.write_arrays.map(drop).ok_or_else(|| {
        let able = crate::formats::formats().iter().filter(|own| own.write_arrays.is_some());
        let able = listed(able.map(|format| format.name), usize::MAX);
        Error::option(format!("{} has no named arrays", format.name))
            .in_file(to.output.shown())
            .with_hint(phrase!("write one of {}, or pick one array with --key", able))
    })
}

/// What the arrays of one copy share while the writer takes their values.
struct Copying {
    container: Arc<dyn Container>,
    shown: String,
    options: ReadOptions,
    /// The bytes of the arrays that have been begun, and those of all arrays.
    done: AtomicU64,
    total: AtomicU64,
    /// What the casts have lost.
    tally: Mutex<Tally>,
}

/// One array on its way to the writer. It is opened anew when its turn comes, so that only one holds
/// buffers at a time.
#[derive(Clone)]
struct Source {
    copying: Arc<Copying>,
    name: String,
    stored: Schema,
    wanted: Dtype,
}

impl Source {
    fn reopen(&self, shape: &[usize]) -> Result<Array> {
        let Copying { container, options, done, total, .. } = &*self.copying;
        let bytes = product(shape).saturating_mul(self.stored.dtype.size()) as u64;
        options.report(done.fetch_add(bytes, Ordering::Relaxed), total.load(Ordering::Relaxed))?;
        match container.open(&self.name)? {
            Item::Numbers(own) if own.dtype == self.stored.dtype && own.shape == shape => Ok(own),
            _ => Err(Error::corrupt("the file changed while it was read")),
        }
    }

    fn cast(&self, data: Data, rows: Range<usize>) -> Result<Data> {
        let mut chunk = Chunk::new(self.stored.clone(), data, Annotations::new(rows.len()));
        chunk.cast(self.wanted, rows.start as u64).map_err(|e| e.in_file(&self.copying.shown))?;
        lock(&self.copying.tally).absorb(&chunk.tally, true);
        Ok(chunk.data)
    }

    /// An array like `found`, in the wanted type.
    fn array(self, found: &Array) -> Array {
        let (shape, wanted) = (found.shape.clone(), self.wanted);
        let is_sparse = found.is_sparse && wanted == found.dtype;
        let open = move || {
            let opened = self.reopen(&shape).map_err(|error| error.in_file(&self.copying.shown))?;
            if opened.dtype == wanted {
                return Ok(opened);
            }
            let rows = Cast { rows: opened.into_rows(PIECE)?, source: self };
            Ok(Array::new(wanted, &shape, Storage::Other(Box::new(rows))))
        };
        let mut array = Array::deferred(wanted, found.stored_shape(), open);
        array.is_sparse = is_sparse;
        array
    }
}

/// An array's rows in another type.
struct Cast {
    rows: Box<dyn RowCutter>,
    source: Source,
}

impl RowCutter for Cast {
    fn piece_bytes(&self, _usual: usize) -> usize {
        let Source { stored, wanted, .. } = &self.source;
        (self.rows.piece_bytes(PIECE) / stored.dtype.size()).saturating_mul(wanted.size())
    }

    fn ahead(&mut self) -> Option<Piece<()>> {
        self.rows.ahead()
    }

    fn take(&mut self, rows: Range<usize>) -> Result<Piece<Data>> {
        let source = self.source.clone();
        Ok(self.rows.take(rows.clone())?.map(move |data| source.cast(data, rows)))
    }

    fn finish(&mut self) -> Result<()> {
        self.rows.finish()
    }
}

impl Whole {
    fn skips(&self) -> bool {
        self.options.on_error == OnError::Skip
    }

    /// The warning for an array that cannot be copied, if the options allow that.
    fn skip(&self, error: Error) -> Result<Warning> {
        match error.kind() {
            _ if !error.is_about_one_file() => Err(error),
            _ if self.skips() => Ok(Warning::skipped("an array", &error)),
            ErrorKind::Unsupported | ErrorKind::Corrupt => {
                Err(error.with_first_hint("leave it out with [--on-error skip]"))
            }
            _ => Err(error),
        }
    }

    /// The array that the writer gets in place of the one that was `found`.
    fn for_writer(
        &self,
        named: &Named,
        found: Array,
        format: &Format,
        copying: &Arc<Copying>,
    ) -> Result<Array> {
        let wanted = self.run(named, || {
            let wanted = format.stored_type(self.options.dtype.unwrap_or(found.dtype))?;
            match (found.is_sparse, self.options.sparse) {
                (true, true) if wanted != found.dtype => {
                    let cause = format!("a sparse matrix becomes {wanted} only by itself");
                    Err(Error::unsupported(cause).with_hint("pick it with --key"))
                }
                (true, true) => Ok(wanted),
                (true, false) => {
                    self.check_size(&found).map(|()| wanted).map_err(too_large_to_be_dense)
                }
                (false, _) => self.check_size(&found).map(|()| wanted),
            }
        })?;
        let stored = Schema::fixed(found.dtype, &found.shape[1..]);
        let source =
            Source { copying: copying.clone(), name: named.stored.clone(), stored, wanted };
        let array = source.array(&found);
        let bytes = product(&found.shape).saturating_mul(found.dtype.size()) as u64;
        // Nothing that the writer has got can be taken back, so damage must show before.
        if self.skips() {
            self.decode(named, found, |_| {})?;
        }
        copying.total.fetch_add(bytes, Ordering::Relaxed);
        Ok(array)
    }

    fn items(
        &self,
        format: &Format,
        copying: &Arc<Copying>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<(String, Item)>> {
        for (group, cause) in &self.unlisted {
            warnings.push(self.skip(cause.clone().within(group).in_file(self.shown()))?);
        }
        let (mut items, mut others) = (Vec::new(), Vec::new());
        for named in &self.arrays {
            let item = self.open(named, warnings).and_then(|item| match item {
                Item::Numbers(found) => {
                    self.for_writer(named, found, format, copying).map(Item::Numbers)
                }
                other => Ok(other),
            });
            match item {
                Ok(Item::Other(what)) => others.push((named.stored.as_str(), what)),
                Ok(item) => items.push((named.name.clone(), item)),
                Err(error) => warnings.push(self.skip(error)?),
            }
        }
        warnings.extend(without_data(&others, self.shown()));
        Ok(items)
    }

    /// Writes all arrays, each with its name, its type and its shape.
    pub fn copy(&self, Target { output, format, options }: Target) -> Result<Written> {
        let write = format.write_arrays.expect("the output was found fit for a copy");
        let plan = &self.container.plan;
        let guard = plan.guard(options.force);
        let named = |error: Error| error.in_file(output.shown());
        let (pending, file) = PendingFile::create(output, &guard, false).map_err(named)?;
        let copying = Arc::new(Copying {
            container: self.container.arrays.clone(),
            shown: self.shown().into(),
            options: self.options.clone(),
            done: AtomicU64::new(0),
            total: AtomicU64::new(0),
            tally: Mutex::default(),
        });
        let mut warnings = [plan.warnings(), self.warnings()].concat();
        let items = self.items(format, &copying, &mut warnings)?;

        // A lone string, such as a checkpoint's name of its network, is no reason to refuse the rest.
        let lone = items.iter().map(|(name, item)| {
            (name.clone(), matches!(item, Item::Strings(strings) if strings.len() == 1))
        });
        let is_lone_string: HashMap<_, _> = lone.collect();
        let refused = RefCell::new(Vec::new());
        let leave_out = |name: &str, error: Error| {
            let warning = match is_lone_string.get(name) {
                Some(true) => Warning::skipped("a setting", &named(error)),
                _ => self.skip(named(error))?,
            };
            refused.borrow_mut().push(warning);
            Ok(())
        };
        let setup = ArraySetup { options, progress: &self.options, leave_out: &leave_out };
        let offered = items.len();
        let outcome = write(file, items, &setup);
        // The writer reads the values too, and damage can only be the input's.
        let blame =
            |error: Error| if error.kind() == ErrorKind::Corrupt { error } else { named(error) };
        self.container.run(|| outcome.map_err(blame))?;
        let count = offered.saturating_sub(refused.borrow().len());
        if count == 0 && !self.arrays.is_empty() {
            return Err(
                Error::unsupported("none of its arrays can be copied").in_file(self.shown())
            );
        }
        warnings.append(&mut refused.borrow_mut());
        warnings.extend(lock(&copying.tally).summary().map(|own| own.in_file(self.shown())));
        let go_on = || self.options.report(0, 0);
        go_on()?;
        pending.into_commit_while(&go_on).map_err(named)?.run(&guard)?;
        Ok(Written {
            output: output.shown(),
            format: format.name.into(),
            files: 1,
            arrays: Some(count),
            warnings: merged(warnings),
            ..Written::default()
        })
    }
}
