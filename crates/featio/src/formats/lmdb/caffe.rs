//! Caffe's database as the arrays `data`, `label` and `ids`, which are its keys.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::build::counting_key;
use super::datum::Datum;
use super::read::{Batch, blame, cutter, labels_of, schema};
use super::tree::{Entry, Leaves, Tree};
use crate::base::error::Result;
use crate::base::memory::MemoryBudget;
use crate::base::names::NameDecoder;
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::Array;
use crate::format::kit::container::{Choice, Container, Item, NameList};
use crate::format::kit::stored::DATA;
use crate::format::kit::stored::array::IDS;
use crate::format::kit::stored::column::LABEL;
use crate::format::{Context, Scan};
use crate::records::{Annotations, Chunk, Schema};

struct Database {
    tree: Tree,
    schema: Schema,
    names: NameList,
    options: ReadOptions,
    decoder: NameDecoder,
    leaves: OnceLock<Leaves>,
}

/// Whether the keys only count the records, as those that featio makes up do.
fn keys_only_count(tree: &Tree) -> Result<bool> {
    let ends = [(tree.walk(), 0), (tree.walk().backwards(), tree.entries.saturating_sub(1))];
    for (mut walk, position) in ends {
        if walk.next_entry()?.is_some_and(|entry| entry.key != counting_key(position)) {
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn open(tree: Tree, context: &Context) -> Result<Arc<dyn Container>> {
    let schema = schema(&tree, &context.options.limits)?;
    let names = [(DATA, true), (LABEL, schema.labelled), (IDS, !keys_only_count(&tree)?)];
    Ok(Arc::new(Arc::new(Database {
        names: names.into_iter().filter(|own| own.1).map(|own| own.0.to_owned()).collect(),
        options: context.options.clone(),
        decoder: context.names.clone(),
        leaves: OnceLock::new(),
        tree,
        schema,
    })))
}

impl Database {
    fn count(&self) -> usize {
        self.tree.entries as usize
    }

    fn entries(&self, rows: Range<usize>) -> Result<Vec<Entry>> {
        let leaves = match self.leaves.get() {
            Some(known) => known,
            None => {
                let found = self.tree.leaves()?;
                self.leaves.get_or_init(|| found)
            }
        };
        leaves.entries(&self.tree, rows)
    }

    fn records(&self, rows: Range<usize>) -> Result<Chunk> {
        let (first_record, schema) = (rows.start as u64, self.schema.clone());
        let entries = self.entries(rows)?;
        entries.iter().try_for_each(|entry| self.options.limits.check_record(entry.len))?;
        Batch { entries, first_record, schema, ids: None }.piece(&self.tree.file).run()
    }

    fn label(&self, entry: &Entry, record: usize) -> Result<i32> {
        let label = Datum::label_at(&self.tree.file.slice(entry.start, entry.len));
        label.map_err(|error| blame(error, entry, record as u64))
    }

    fn labels(&self, rows: Range<usize>) -> Result<Values> {
        let entries = self.entries(rows.clone())?;
        let labels = entries.iter().zip(rows).map(|(entry, record)| self.label(entry, record));
        Ok(labels.collect::<Result<Vec<_>>>()?.into())
    }

    /// The ids of all records, and their labels if those are wanted, from one walk.
    fn annotations(&self, wants_labels: bool) -> Result<Annotations> {
        let has_ids = self.names.contains(IDS);
        let (mut labels, mut ids) = (Vec::new(), Vec::new());
        let mut budget = MemoryBudget::new(self.options.limits);
        let mut walk = self.tree.walk();
        while (wants_labels || has_ids)
            && let Some(entry) = walk.next_entry()?
        {
            self.options.report(0, 0)?;
            budget.charge(2 * size_of::<String>() + entry.key.len())?;
            ids.extend(has_ids.then(|| self.decoder.decode(&entry.key).into_owned()));
            if wants_labels {
                labels.push(self.label(&entry, labels.len())?);
            }
        }
        Ok(Annotations {
            labels: wants_labels.then(|| labels_of(labels)),
            target_type: wants_labels.then_some(Dtype::I32),
            ids: has_ids.then_some(ids),
            ..Annotations::new(self.count())
        })
    }
}

impl Container for Arc<Database> {
    fn names(&self) -> Result<&NameList> {
        Ok(&self.names)
    }

    fn open(&self, name: &str) -> Result<Item> {
        let (own, count) = (self.clone(), self.count());
        Ok(match name {
            IDS => Item::Strings(self.annotations(false)?.ids.unwrap_or_default()),
            LABEL => {
                Item::Numbers(Array::by_rows(Dtype::I32, &[count], 1, move |rows| own.labels(rows)))
            }
            _ => {
                let shape = self.schema.array_shape(count, 0);
                let read = move |rows| own.records(rows)?.take_values();
                Item::Numbers(Array::by_rows(self.schema.dtype, &shape, 1, read))
            }
        })
    }

    fn count_strings(&self, name: &str) -> Option<usize> {
        (name == IDS).then(|| self.count())
    }

    fn default_key(&self) -> Result<Option<String>> {
        Ok(Some(DATA.into()))
    }

    fn scan(&self, choice: &Choice, context: &Context) -> Result<Option<Scan>> {
        let is_usual =
            |name: &Option<String>, usual| name.as_deref().is_none_or(|own| own == usual);
        if !(choice.is_data()
            && is_usual(&choice.label, LABEL)
            && is_usual(&choice.id, IDS)
            && choice.fields.is_empty())
        {
            return Ok(None);
        }
        let ids = self.names.contains(IDS).then(|| self.decoder.clone());
        let cutter = cutter(&self.tree, self.schema.clone(), ids, context);
        let mut scan = Scan::new(self.schema.clone(), Some(self.tree.entries), cutter);
        if context.options.wants_any_rows {
            let own = self.clone();
            scan.annotations = Some(self.annotations(self.schema.labelled)?);
            scan.any_rows = Some(Arc::new(move |rows| own.records(rows)));
        }
        Ok(Some(scan))
    }
}
