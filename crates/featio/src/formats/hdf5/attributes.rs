//! The attributes of a group or dataset.

use rust_hdf5::format::messages::datatype::ReferenceKind;
use rust_hdf5::{DatatypeMessage as Type, H5Attribute, H5Dataset, H5Group};

use crate::base::error::Result;
use crate::format::kit::foreign::foreign;
use crate::records::Exact;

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

    /// The bytes of a fixed string, which need not be text.
    pub fn bytes(&self, name: &str) -> Option<Vec<u8>> {
        self.get(name)?.read_raw().ok()
    }

    pub fn sizes(&self, name: &str) -> Option<Vec<usize>> {
        let sizes = self.get(name)?.read_numeric_as::<u64>().ok()?;
        Some(sizes.into_iter().map(|size| size as usize).collect())
    }

    /// The numbers of an attribute. One that is missing or holds anything else has none.
    pub fn numbers(&self, name: &str) -> Vec<Exact> {
        let Some(attribute) = self.get(name) else { return Vec::new() };
        match attribute.read_numeric_as::<i128>() {
            Ok(whole) => whole.into_iter().map(Exact::Int).collect(),
            Err(_) => attribute.read_numeric_as().into_iter().flatten().map(Exact::Float).collect(),
        }
    }

    /// The path of what an attribute refers to. The newer kinds of reference can name other files,
    /// which the crate would open, and so are not followed.
    pub fn reference(&self, name: &str) -> Option<String> {
        let attribute = self.get(name)?;
        let Ok(Type::Reference { kind: ReferenceKind::Object1, .. }) = attribute.datatype() else {
            return None;
        };
        Some(attribute.read_references().ok()?.first()?.path()?.to_owned())
    }

    /// Whether an attribute holds floats of 32 bits.
    pub fn is_single(&self, name: &str) -> bool {
        matches!(
            self.get(name).map(H5Attribute::datatype),
            Some(Ok(Type::FloatingPoint { size: 4, .. }))
        )
    }
}
