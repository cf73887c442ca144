//! Further arrays that have a row for each record, such as boxes or a mask beside the features.

use serde::{Deserialize, Serialize};

use super::product;
use crate::base::values::{Dtype, Element, Values, with_type, with_vec};

/// The field that has each clip's start frame, as `i64`.
pub const FRAMES: &str = "frames";
/// The field that has each text line's top, left, height and width on its page, as `i32`.
pub const BOXES: &str = "boxes";

/// An array that is held whole, such as a field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub enum SmallArray {
    /// A shape of at least one axis, and the values in C order.
    Numbers(Vec<usize>, Values),
    /// Strings, along one axis.
    Strings(Vec<String>),
}

impl SmallArray {
    /// A list of numbers.
    pub fn list<T: Element>(values: Vec<T>) -> Self {
        Self::Numbers(vec![values.len()], values.into())
    }

    /// The size of the first axis.
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(shape, _) => shape.first().copied().unwrap_or(0),
            Self::Strings(strings) => strings.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values, if they are of type `T` and each row has the shape `row`.
    pub(crate) fn rows_of<T: Element>(&self, row: &[usize]) -> Option<&[T]> {
        let Self::Numbers(shape, values) = self else { return None };
        values.as_slice().filter(|_| shape[1..] == *row)
    }

    /// Whether the shape has an axis, and accounts for the values.
    pub(crate) fn is_whole(&self) -> bool {
        match self {
            Self::Numbers(shape, values) => !shape.is_empty() && product(shape) == values.len(),
            Self::Strings(_) => true,
        }
    }

    pub(crate) fn take(&self, rows: impl ExactSizeIterator<Item = usize>) -> Self {
        match self {
            Self::Strings(strings) => Self::Strings(rows.map(|row| strings[row].clone()).collect()),
            Self::Numbers(shape, values) => {
                let width = product(&shape[1..]);
                let shape = [&[rows.len()], &shape[1..]].concat();
                let taken = with_vec!(values, vec => {
                    Vec::from_iter(rows.flat_map(|row| &vec[row * width..][..width]).copied()).into()
                });
                Self::Numbers(shape, taken)
            }
        }
    }

    /// Whether the rows of both have one type and shape.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Numbers(shape, ours), Self::Numbers(other_shape, theirs)) => {
                ours.dtype() == theirs.dtype() && shape[1..] == other_shape[1..]
            }
            _ => matches!((self, other), (Self::Strings(_), Self::Strings(_))),
        }
    }

    /// Adds the rows of an array that [is like](Self::is_like) this one.
    pub(crate) fn append(&mut self, other: &Self) {
        fn extend<T: Element>(ours: &mut Vec<T>, theirs: &Values) {
            ours.extend_from_slice(theirs.as_slice().expect("the arrays are of one type"));
        }
        match (self, other) {
            (Self::Numbers(shape, ours), Self::Numbers(_, theirs)) => {
                shape[0] += other.len();
                with_vec!(ours, vec => extend(vec, theirs));
            }
            (Self::Strings(ours), Self::Strings(theirs)) => ours.extend_from_slice(theirs),
            _ => unreachable!("the arrays are alike"),
        }
    }

    /// About how much memory it takes. The last string stands for the length of all.
    pub(crate) fn held_bytes(&self) -> usize {
        match self {
            Self::Numbers(_, values) => values.as_bytes().len(),
            Self::Strings(strings) => held_by(strings),
        }
    }
}

/// About how much memory strings take, if they are as long as the last.
pub fn held_by(strings: &[String]) -> usize {
    strings.len().saturating_mul(2 * size_of::<String>() + strings.last().map_or(0, String::len))
}

/// The form in a pickle. Numbers are little-endian bytes, since JSON has no NaN.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stored {
    Numbers(Dtype, Vec<usize>, Vec<u8>),
    Strings(Vec<String>),
}

impl From<SmallArray> for Stored {
    fn from(array: SmallArray) -> Self {
        match array {
            SmallArray::Numbers(shape, values) => {
                Self::Numbers(values.dtype(), shape, values.as_bytes().to_vec())
            }
            SmallArray::Strings(strings) => Self::Strings(strings),
        }
    }
}

impl TryFrom<Stored> for SmallArray {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let array = match stored {
            Stored::Numbers(dtype, shape, bytes) => {
                let values =
                    with_type!(dtype, T => bytemuck::pod_collect_to_vec::<u8, T>(&bytes).into());
                Self::Numbers(shape, values)
            }
            Stored::Strings(strings) => Self::Strings(strings),
        };
        array.is_whole().then_some(array).ok_or("an array's shape does not fit its values")
    }
}
