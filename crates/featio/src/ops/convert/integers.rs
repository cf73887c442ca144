//! Whole numbers in a text that was parsed straight to `f32`, because the output holds no other type.
//!
//! An `f32` no longer shows whether it was rounded. So the text is parsed again, more widely, in the
//! rare case that it has a value large enough for that.

use std::sync::{Arc, OnceLock};

use crate::base::error::{Error, Result, Warning};
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::engine::Plan;
use crate::engine::classes::transform_for;
use crate::records::Chunk;

/// From here on an `f32` lacks some whole numbers.
const LEAST_DOUBTFUL: f32 = (1 << f32::MANTISSA_DIGITS) as f32;
/// From here on an `f64` does too, and the parser itself tells of lost digits.
const MOST_DOUBTFUL: f32 = (1u64 << f64::MANTISSA_DIGITS) as f32;

pub struct Integers<'a> {
    plan: &'a Plan,
    has_stream: bool,
    wide: OnceLock<Result<Arc<Plan>>>,
}

/// A number that ends in zero may have been spelt as a float of few digits, such as `3.4e+12`.
fn would_change(value: f64) -> bool {
    let is_doubtful = (f64::from(LEAST_DOUBTFUL)..f64::from(MOST_DOUBTFUL)).contains(&value.abs());
    is_doubtful && value.fract() == 0.0 && value % 10.0 != 0.0 && f64::from(value as f32) != value
}

fn refusal(change: &str) -> Error {
    Error::unsupported(format!("the output holds f32, which {change}"))
        .with_hint("accept that with [--dtype f32], or write npy")
}

fn check(mut chunk: Chunk) -> Result<()> {
    let values = chunk.take_values()?.into_vec::<f64>().unwrap_or_default();
    let changed = values.into_iter().find(|&value| would_change(value));
    changed.map_or(Ok(()), |value| Err(refusal(&format!("would change the integer {value}"))))
}

impl<'a> Integers<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let has_stream = plan.selection.files.iter().any(|file| file.entry.is_stream());
        Self { plan, has_stream, wide: OnceLock::new() }
    }

    pub fn may_be_rounded_in(&self, chunk: &Chunk) -> bool {
        let is_doubtful = |bytes: &[u8]| {
            (LEAST_DOUBTFUL..=MOST_DOUBTFUL)
                .contains(&bytemuck::pod_read_unaligned::<f32>(bytes).abs())
        };
        // Unlike `any`, this runs on vectors.
        let has_any =
            |part: &[u8]| part.chunks_exact(4).fold(false, |any, own| any | is_doubtful(own));
        self.plan.options.dtype_is_implied
            && chunk.schema.dtype == Dtype::F32
            && chunk.parts().any(has_any)
    }

    fn wide_plan(&self) -> Result<Arc<Plan>> {
        let options =
            ReadOptions { dtype_is_implied: false, ..self.plan.options.clone().dtype(Dtype::F64) };
        let plan =
            Plan::of_selection(self.plan.selection.clone(), transform_for(&options)?, &options)?;
        plan.measured().map(Arc::new)
    }

    /// Fails if the records that `read` hands over, of the plan that it gets, have a whole number that
    /// `f32` would change. A stream cannot be read again, so there the user must decide.
    pub fn require_unchanged(
        &self,
        read: impl FnOnce(&Arc<Plan>, fn(Chunk) -> Result<()>) -> Result<Vec<Warning>>,
    ) -> Result<()> {
        let checked = match self.has_stream {
            true => Err(refusal(&format!("may change integers from {LEAST_DOUBTFUL} on"))),
            false => read(&self.wide.get_or_init(|| self.wide_plan()).clone()?, check),
        };
        checked.map(drop).map_err(|error| error.in_file(&self.plan.selection.listing.first))
    }
}
