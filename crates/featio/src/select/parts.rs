//! Folders of `part-I-of-N` files, which the shards of one run wrote, and of the `part-NNNNNNNN`
//! files of a writer that resumes.

use std::collections::{BTreeMap, BTreeSet};

use super::{PartRecord, Selection};
use crate::base::error::{Error, Result};
use crate::base::paths::{base_name, split_extension};
use crate::base::wording::listed;

/// The index and count in a name such as `part-3-of-8.npz`.
fn part_of(name: &str) -> Option<(u64, u64)> {
    let (index, count) =
        base_name(split_extension(name).0).strip_prefix("part-")?.split_once("-of-")?;
    Some((index.parse().ok()?, count.parse().ok()?))
}

impl Selection {
    /// The name of a writer's part, without its extension.
    pub fn name_of_part(number: u64) -> String {
        format!("part-{number:08}")
    }

    /// The number of the writer's part that has this name.
    pub fn number_of_part(name: &str) -> Option<u64> {
        let stem = base_name(split_extension(name).0);
        let number = stem.strip_prefix("part-")?.parse().ok()?;
        (stem == Self::name_of_part(number)).then_some(number)
    }

    /// Whether the files are the parts of one output, so that their stored sources are distinct.
    pub fn is_one_set_of_parts(&self) -> bool {
        let folder_of = |name: &str| name.len() - base_name(name).len();
        let first = &self.files[0].entry.name;
        let mut names = self.files.iter().map(|file| &file.entry.name);
        names.all(|name| {
            (part_of(name).is_some() || Self::number_of_part(name).is_some())
                && name[..folder_of(name)] == first[..folder_of(first)]
        })
    }

    /// Fails if a folder of `part-I-of-N` files is not one whole set from one run.
    pub fn require_all_parts(&self) -> Result<()> {
        let mut sets: BTreeMap<&str, BTreeMap<u64, BTreeSet<u64>>> = BTreeMap::new();
        let mut first_records = BTreeMap::new();
        let mut of_other_run = None;
        for entry in self.files.iter().map(|file| &file.entry).filter(|entry| !entry.explicit) {
            if let Some((index, count)) = part_of(&entry.name) {
                let folder = entry.shown.rsplit_once('/').map_or("", |(folder, _)| folder);
                sets.entry(folder).or_default().entry(count).or_default().insert(index);
                match (entry.plain_path().and_then(PartRecord::of), first_records.get(folder)) {
                    (Some(record), None) => drop(first_records.insert(folder, (entry, record))),
                    (Some(record), Some((first, expected))) => {
                        let found = record.difference(expected).map(|how| (entry, how, *first));
                        of_other_run = of_other_run.or(found);
                    }
                    (None, _) => {}
                }
            }
        }
        for (folder, splits) in sets {
            if splits.len() > 1 {
                let counts = listed(splits.keys(), 8);
                return Err(Error::corrupt(format!(
                    "holds parts of different splits, into {counts}"
                ))
                .in_file(folder)
                .with_hint("remove the parts of all but one"));
            }
            for (count, present) in splits {
                let missing = (0..count).filter(|index| !present.contains(index));
                let names =
                    listed(missing.take(1 << 16).map(|i| format!("part-{i}-of-{count}")), 20);
                if !names.is_empty() {
                    return Err(Error::corrupt(format!("missing {names}"))
                        .in_file(folder)
                        .with_hint("run those shards again; finished ones are skipped"));
                }
            }
        }
        of_other_run.map_or(Ok(()), |(entry, how, first)| {
            let cause = format!("this part was made {how} than {}", base_name(&first.name));
            Err(Error::corrupt(cause).in_file(&entry.shown).with_hint(
                "write the outdated parts again with --force; [--glob 'part-*'] reads them as they are",
            ))
        })
    }
}
