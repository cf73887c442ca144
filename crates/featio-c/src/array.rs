//! The array that `featio_read` hands out.

use std::ffi::{CString, c_char, c_void};

use featio::{Records, Values};

/// `featio_array`, followed by the owners of what it points to. C sees only the first five fields,
/// so `featio_free` works whatever the caller has done to them.
#[repr(C)]
pub struct OwnedArray {
    data: *mut c_void,
    dtype: *const c_char,
    count: usize,
    rank: usize,
    shape: *const usize,
    owners: Owners,
}

struct Owners {
    values: Values,
    dtype: CString,
    shape: Vec<usize>,
}

impl OwnedArray {
    pub fn new(records: Records) -> Self {
        let shape = records.shape();
        let dtype = CString::new(records.dtype().name()).expect("a type's name has no NUL");
        let (values, _) = records.into_parts();
        let mut owners = Owners { values, dtype, shape };
        // All three point into the heap, so they stay valid when `owners` moves.
        Self {
            data: owners.values.as_bytes_mut().as_mut_ptr().cast(),
            dtype: owners.dtype.as_ptr(),
            count: owners.values.len(),
            rank: owners.shape.len(),
            shape: owners.shape.as_ptr(),
            owners,
        }
    }
}
