//! Other programs' containers: calling the crates that parse them, bounding what they claim, and
//! applying their masks.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::array::{Array, converted, region_of};
use super::strided::Strided;
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::memory::MemoryBudget;
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, with_vec};
use crate::records::{Exact, Scalar, product};

/// Deflate gives at most this many bytes for one.
pub const MOST_INFLATION: usize = 1032;
/// Real files nest their names a few levels deep, and each level takes room on the stack.
pub const MOST_LEVELS: usize = 64;
/// About what a container holds for each name, beside its text.
const FOR_A_NAME: usize = 200;

/// Bounds the nested names of a container. With links or compression a small file can have any
/// number of them.
pub struct NameBudget {
    options: ReadOptions,
    bytes: u64,
    memory: MemoryBudget,
}

impl NameBudget {
    pub fn new(options: &ReadOptions) -> Self {
        Self { options: options.clone(), bytes: 0, memory: MemoryBudget::new(options.limits) }
    }

    /// Counts one more name, as a part of the file's header. It also fails if the caller has asked
    /// to stop.
    pub fn charge(&mut self, name: &str) -> Result<()> {
        if name.matches('/').count() >= MOST_LEVELS {
            return Err(Error::limit(format!(
                "its names nest more than {MOST_LEVELS} levels deep"
            )));
        }
        self.bytes += name.len() as u64 + 8;
        self.options.limits.check_header(self.bytes)?;
        self.memory.charge(2 * name.len() + FOR_A_NAME)?;
        self.options.report(0, 0)
    }
}

/// Runs another crate's parser, some of which panic on damaged input.
#[cfg_attr(not(feature = "arrow"), allow(dead_code))]
pub fn guarded<T>(parse: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(parse))
        .unwrap_or_else(|_| Err(Error::corrupt("the file's structure is damaged")))
}

/// Another crate's error: ours or the system's if it wraps one, and else the data's fault.
pub fn foreign(error: impl std::error::Error + 'static) -> Error {
    let mut cause: Option<&(dyn std::error::Error + 'static)> = Some(&error);
    while let Some(current) = cause {
        let io = current.downcast_ref::<std::io::Error>();
        if let Some(code) = io.and_then(std::io::Error::raw_os_error) {
            return std::io::Error::from_raw_os_error(code).into();
        }
        let wrapped = io.and_then(|io| io.get_ref()?.downcast_ref::<Error>());
        if let Some(ours) = wrapped.or(current.downcast_ref()) {
            return ours.clone();
        }
        cause = current.source();
    }
    // Some crates keep only the text of the system's error.
    let text = error.to_string();
    if let Some(code) =
        text.split_once("(os error ").and_then(|(_, rest)| rest.split_once(')')?.0.parse().ok())
    {
        return std::io::Error::from_raw_os_error(code).into();
    }
    Error::corrupt(format!("damaged, cut short or of a kind that featio cannot handle: {error}"))
}

/// The array with NaN wherever the byte of `mask` is not zero. Integers with gaps become f64.
pub fn with_gaps(array: Array, mask: &[u8], limits: &Limits) -> Result<Array> {
    if mask.len() != product(&array.shape) {
        return Err(Error::corrupt("its mask does not fit its values"));
    } else if mask.iter().all(|&byte| byte == 0) {
        return Ok(array);
    }
    let shape = array.stored_shape().to_vec();
    let dtype = Some(array.dtype).filter(|own| own.is_float()).unwrap_or(Dtype::F64);
    limits.check_room(mask.len().saturating_mul(24))?;
    let float = |(number, &is_masked): (Exact, &u8)| match f64::nearest(number) {
        _ if is_masked != 0 => Ok(f64::NAN),
        (float, true) => Ok(float),
        _ => Err(Error::unsupported("it has missing values, and others that f64 cannot hold")),
    };
    let values = array.load(limits)?;
    let floats: Result<Vec<f64>> =
        with_vec!(&values, all => all.iter().map(|own| own.exact()).zip(mask).map(float).collect());
    Strided::c_order(dtype.into(), &shape)
        .array(region_of(converted(floats?.into(), dtype)?).into())
}
