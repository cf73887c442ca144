//! The attributes of a group or dataset, and what they say about its values.

use rust_hdf5::{H5Attribute, H5Dataset, H5Group};

use crate::base::error::{Result, Warning};
use crate::base::wording::listed;
use crate::format::kit::foreign::foreign;

/// Attributes by which netCDF, HDF-EOS and others say that values do not mean what they seem to,
/// each in lower case and with the number that changes nothing.
const MEANINGS: [(&str, f64); 14] = [
    ("scale_factor", 1.0),
    ("scalefactor", 1.0),
    ("scale", 1.0),
    ("slope", 1.0),
    ("add_offset", 0.0),
    ("offset", 0.0),
    ("intercept", 0.0),
    ("_fillvalue", f64::NAN),
    ("fillvalue", f64::NAN),
    ("missing_value", f64::NAN),
    ("valid_range", f64::NAN),
    ("valid_min", f64::NAN),
    ("valid_max", f64::NAN),
    ("_unsigned", f64::NAN),
];

/// Each name, with the attribute unless it is of a kind that the crate cannot read.
#[derive(Default)]
pub struct Attributes(Vec<(String, Option<H5Attribute>)>);

impl Attributes {
    fn new(
        names: rust_hdf5::Result<Vec<String>>,
        open: impl Fn(&str) -> rust_hdf5::Result<H5Attribute>,
    ) -> Result<Self> {
        let opened = |name: String| {
            let attribute = open(&name).ok();
            (name, attribute)
        };
        Ok(Self(names.map_err(foreign)?.into_iter().map(opened).collect()))
    }

    pub fn of_dataset(dataset: &H5Dataset) -> Result<Self> {
        Self::new(dataset.attr_names(), |name| dataset.attr(name))
    }

    pub fn of_group(group: &H5Group) -> Result<Self> {
        Self::new(group.attr_names(), |name| group.attr(name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(own, _)| own == name)
    }

    fn get(&self, name: &str) -> Option<&H5Attribute> {
        self.0.iter().find(|(own, _)| own == name)?.1.as_ref()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name)?.read_string().ok()
    }

    pub fn sizes(&self, name: &str) -> Option<Vec<usize>> {
        let sizes = self.get(name)?.read_numeric_as::<u64>().ok()?;
        Some(sizes.into_iter().map(|size| size as usize).collect())
    }

    fn numbers(&self, name: &str) -> Option<Vec<f64>> {
        let attribute = self.get(name)?;
        attribute.read_numeric_as::<f64>().ok().or_else(|| {
            let whole = attribute.read_numeric_as::<i128>().ok()?;
            Some(whole.into_iter().map(|number| number as f64).collect())
        })
    }

    /// `name = value`, if the attribute changes what values mean.
    fn meaning(&self, name: &str) -> Option<String> {
        let (_, neutral) = MEANINGS.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(name))?;
        let Some(numbers) = self.numbers(name) else { return Some(name.to_owned()) };
        let is_neutral = |&number: &f64| number == neutral || (number.is_nan() && neutral.is_nan());
        let values = listed(numbers.iter().map(|number| format!("{number:?}")), 2);
        (!numbers.iter().all(is_neutral)).then(|| format!("{name} = {values}"))
    }

    /// The warning about attributes that scale values or mark them as missing.
    pub fn unapplied(&self) -> Option<Warning> {
        let found: Vec<_> = self.0.iter().filter_map(|(name, _)| self.meaning(name)).collect();
        (!found.is_empty()).then(|| {
            let found = found.join(", ");
            Warning::new(
                "other",
                format!("values are as stored, without applying the attributes {found}"),
            )
        })
    }
}
