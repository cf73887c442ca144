//! Plain code of the caller's, compiled for each instruction set.

use super::simd::{Job, Simd};

pub(super) struct Wide<'a, F>(pub &'a F);

impl<R, F: Fn() -> R> Job for Wide<'_, F> {
    type Output = R;

    #[inline(always)]
    fn run<V: Simd>(self) -> R {
        self.0()
    }
}
