//! The attributes by which netCDF packs values and marks the missing ones.
//!
//! | Attribute | Meaning |
//! | --- | --- |
//! | `_Unsigned` | if `true`, the bits of a signed type are an unsigned number |
//! | `_FillValue`, `missing_value` | stored numbers that stand for none |
//! | `valid_range`, `valid_min`, `valid_max` | stored numbers beyond these stand for none |
//! | `scale_factor`, `add_offset` | a value is the stored number times the one, plus the other |

use super::attributes::Attributes;
use crate::base::error::{Error, Result, Warning};
use crate::base::values::{Dtype, Values, with_vec};
use crate::base::wording::listed;
use crate::format::kit::array::converted;
use crate::format::kit::sparse::list_for;
use crate::format::kit::strided::{Block, Blocks};
use crate::records::{Exact, Scalar};

const UNSIGNED: &str = "_Unsigned";
const MARKERS: [&str; 2] = ["_FillValue", "missing_value"];
const RANGE: [&str; 3] = ["valid_range", "valid_min", "valid_max"];
const SCALING: [&str; 2] = ["scale_factor", "add_offset"];
const HINT: &str = "--as-stored gives the numbers as they are stored";

pub struct Packing {
    /// The type that the stored bits are meant as.
    meant: Dtype,
    /// The type of the values.
    pub dtype: Dtype,
    markers: Vec<Exact>,
    /// The lowest and the highest stored number that is valid.
    range: [f64; 2],
    scale: f64,
    offset: f64,
    /// The attributes that are applied.
    names: Vec<&'static str>,
}

fn as_float(number: Exact) -> f64 {
    number.parts().0
}

fn are_equal(one: Exact, other: Exact) -> bool {
    match (one, other) {
        (Exact::Int(one), Exact::Int(other)) => one == other,
        _ => as_float(one) == as_float(other),
    }
}

/// The one number of a scaling attribute.
fn factor(attributes: &Attributes, name: &str) -> Result<Option<f64>> {
    match attributes.numbers(name)[..] {
        [only] => Ok(Some(as_float(only))),
        _ if !attributes.has(name) => Ok(None),
        _ => Err(Error::unsupported(format!("its {name} is not one number")).with_hint(HINT)),
    }
}

impl Packing {
    /// `None` if the attributes change no value of a dataset of the type `stored`.
    pub fn of(attributes: &Attributes, stored: Dtype) -> Result<Option<Self>> {
        let mut names = [&[UNSIGNED][..], &MARKERS, &RANGE, &SCALING].concat();
        names.retain(|name| attributes.has(name));
        if names.is_empty() || stored == Dtype::Bool || stored.is_complex() {
            return Ok(None);
        }
        let is_unsigned =
            attributes.text(UNSIGNED).is_some_and(|own| own.eq_ignore_ascii_case("true"));
        let meant = Dtype::of('u', stored.size()).filter(|_| is_unsigned && !stored.is_float());
        let meant = meant.unwrap_or(stored);
        let scale = factor(attributes, SCALING[0])?.unwrap_or(1.0);
        let offset = factor(attributes, SCALING[1])?.unwrap_or(0.0);
        let is_scaled = scale != 1.0 || offset != 0.0;
        // An attribute is often of a wider type than its dataset, as -999.9 is for one of f32.
        let as_meant = |number: Exact| match number {
            Exact::Int(int) if int < 0 && meant != stored => {
                Exact::Int(int + (1 << (8 * meant.size())))
            }
            Exact::Float(float) if meant == Dtype::F32 => Exact::Float((float as f32).into()),
            other => other,
        };
        let numbers = |name: &str| attributes.numbers(name).into_iter().map(as_meant);
        let mut markers: Vec<_> = MARKERS.into_iter().flat_map(numbers).collect();
        markers.retain(|&marker| !as_float(marker).is_nan());
        // Floats beside packed integers give the range of the values, and not of what is stored.
        let is_stored =
            |own: &Exact| !is_scaled || meant.is_float() || matches!(own, Exact::Int(_));
        let [both, lowest, highest] =
            RANGE.map(|name| Vec::from_iter(numbers(name).filter(is_stored).map(as_float)));
        let range = both.try_into().unwrap_or([
            lowest.first().copied().unwrap_or(f64::NEG_INFINITY),
            highest.first().copied().unwrap_or(f64::INFINITY),
        ]);
        let has_gaps = !markers.is_empty() || range.iter().any(|bound| bound.is_finite());
        let is_double = |name: &&str| attributes.has(name) && !attributes.is_single(name);
        let dtype = match meant {
            _ if !is_scaled && (meant.is_float() || !has_gaps) => meant,
            _ if is_scaled && SCALING.iter().any(is_double) => Dtype::F64,
            _ if meant.size() <= 2 || meant == Dtype::F32 => Dtype::F32,
            _ => Dtype::F64,
        };
        let changes = is_scaled || has_gaps || meant != stored;
        Ok(changes.then_some(Self { meant, dtype, markers, range, scale, offset, names }))
    }

    pub fn note(&self) -> Warning {
        let message =
            phrase!("applied {}; --as-stored gives the stored numbers", listed(&self.names, 8));
        Warning::note("packed-values", message)
    }

    fn value_of(&self, stored: Exact) -> Result<f64> {
        let float = as_float(stored);
        let is_marker = self.markers.iter().any(|&marker| are_equal(marker, stored));
        if is_marker || float < self.range[0] || float > self.range[1] {
            return Ok(f64::NAN);
        }
        match stored {
            Exact::Int(int) if float as i128 != int => Err(Error::unsupported(format!(
                "its attributes make it floats, which cannot hold {int}"
            ))
            .with_hint(HINT)),
            _ if self.scale == 1.0 && self.offset == 0.0 => Ok(float),
            // Each step is rounded as netCDF's own readers round it.
            _ if self.dtype == Dtype::F32 => {
                Ok((float as f32 * self.scale as f32 + self.offset as f32).into())
            }
            _ => Ok(float * self.scale + self.offset),
        }
    }

    fn apply(&self, stored: &Values) -> Result<Values> {
        let meant = Values::from_bytes(self.meant, stored.as_bytes())?;
        if !self.dtype.is_float() {
            return Ok(meant);
        }
        let mut values = list_for(meant.len())?;
        with_vec!(&meant, all => for number in all {
            values.push(self.value_of(number.exact())?);
        });
        converted(values.into(), self.dtype)
    }
}

/// The values of a dataset, as its attributes mean them.
pub struct Unpacked {
    pub stored: Box<dyn Blocks>,
    pub packing: Option<Packing>,
}

impl Blocks for Unpacked {
    fn grain(&self) -> Vec<usize> {
        self.stored.grain()
    }

    fn read(&self, block: &Block) -> Result<Values> {
        let stored = self.stored.read(block)?;
        match &self.packing {
            Some(packing) => packing.apply(&stored),
            None => Ok(stored),
        }
    }

    fn reads_in_place(&self) -> bool {
        self.packing.is_none() && self.stored.reads_in_place()
    }

    fn read_into(&self, block: &Block, into: &mut [u8]) -> Result<()> {
        self.stored.read_into(block, into)
    }
}
