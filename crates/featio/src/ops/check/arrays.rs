//! Checking a container array by array.

use super::{Checker, ERROR, WARNING};
use crate::base::error::{ErrorKind, Place, Result, Warning};
use crate::base::wording::counted;
use crate::format::kit::container::Item;
use crate::ops::stats::Stats;
use crate::ops::whole::{Named, Whole};

impl Checker<'_> {
    pub(super) fn whole(&mut self, whole: &Whole) -> Result<()> {
        let mut warnings = whole.warnings();
        for (group, cause) in &whole.unlisted {
            self.add_error("damaged", &cause.clone().within(group).in_file(whole.shown()));
        }
        for named in whole.in_turn() {
            let named = named?;
            match self.array(whole, named, &mut warnings) {
                // An array of a kind that featio cannot read says nothing against its file.
                Err(error)
                    if error.is_about_one_file() && error.kind() == ErrorKind::Unsupported =>
                {
                    let message = format!("not checked: {}", error.message());
                    self.add((WARNING, "unchecked_array"), whole.shown(), error.place(), message);
                }
                Err(error) if error.is_about_one_file() => self.add_error("damaged", &error),
                other => other?,
            }
            if let Some(present) = &mut self.present {
                let groups = named.name.match_indices('/').map(|(at, _)| &named.name[..at]);
                present.extend(groups.chain([&*named.name]).map(str::to_owned));
            }
        }
        self.add_warnings(warnings);
        Ok(())
    }

    fn array(&mut self, whole: &Whole, named: &Named, warnings: &mut Vec<Warning>) -> Result<()> {
        let item = whole.open(named, warnings)?;
        self.report.arrays += usize::from(!matches!(item, Item::Other(_)));
        let Item::Numbers(array) = item else { return Ok(()) };
        let mut stats = Stats::default();
        whole.decode(named, array, |values| stats.add(values))?;
        if let bad @ 1.. = stats.nan + stats.infinite {
            let message =
                format!("\"{}\": NaN or infinity in {}", named.name, counted(bad, "value"));
            self.add((ERROR, "not_finite"), whole.shown(), Place::default(), message);
        }
        Ok(())
    }
}
