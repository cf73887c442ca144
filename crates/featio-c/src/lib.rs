//! The functions of `include/featio.h`, which documents them and what each asks of its caller.
#![allow(clippy::missing_safety_doc)]

mod arguments;
mod array;

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;

use featio_cli::embedded::{self, Actual, Failure};

use crate::array::OwnedArray;

thread_local! {
    static MESSAGE: RefCell<Option<CString>> = const { RefCell::new(None) };
}

fn set_message(text: &str) {
    let message = CString::new(text.replace('\0', "\\0")).ok().filter(|text| !text.is_empty());
    // The slot is gone in a call from `atexit` or a static destructor, which must still work.
    let _ = MESSAGE.try_with(|slot| slot.replace(message));
}

/// Runs a call that gives a value and a message. A failure leaves its message and gives its status.
fn call<T>(work: impl FnOnce() -> Result<(T, Vec<String>), Failure>) -> Result<T, c_int> {
    match embedded::catching_panics(work) {
        Ok((value, lines)) => {
            set_message(&lines.join("\n"));
            Ok(value)
        }
        Err(failure) => {
            set_message(&failure.message);
            Err(failure.status.into())
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn featio_read(
    path: *const c_char,
    options: *const c_char,
) -> *mut OwnedArray {
    let read = call(|| {
        // SAFETY: the header asks for strings or NULL.
        let path = unsafe { arguments::path(path, "path") }?;
        let options = unsafe { arguments::options(options) }?;
        let (records, warnings) = embedded::read(path, options)?;
        Ok((OwnedArray::new(records), warnings))
    });
    read.map_or(std::ptr::null_mut(), |array| Box::into_raw(Box::new(array)))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn featio_free(array: *mut OwnedArray) {
    if !array.is_null() {
        // SAFETY: the header asks for a pointer that `featio_read` gave, once.
        drop(unsafe { Box::from_raw(array) });
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn featio_write(
    path: *const c_char,
    data: *const c_void,
    dtype: *const c_char,
    rank: usize,
    shape: *const usize,
    options: *const c_char,
) -> c_int {
    let written = call(|| {
        // SAFETY: the header asks for strings, `rank` sizes and the values that they describe.
        let path = unsafe { arguments::path(path, "path") }?;
        let shape = unsafe { arguments::shape(shape, rank) }?;
        let array = unsafe { arguments::array(data, dtype, shape) }?;
        let options = unsafe { arguments::options(options) }?;
        Ok((0, embedded::write(path, array, options)?))
    });
    written.unwrap_or_else(|status| status)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn featio_compare(
    data: *const c_void,
    dtype: *const c_char,
    count: usize,
    expected: *const c_char,
    options: *const c_char,
) -> c_int {
    let compared = call(|| {
        let shape = [count];
        // SAFETY: the header asks for strings and `count` values.
        let array = unsafe { arguments::array(data, dtype, &shape) }?;
        let expected = unsafe { arguments::path(expected, "expected") }?;
        let options = unsafe { arguments::options(options) }?;
        compare(Actual::Array(array), expected, options)
    });
    compared.unwrap_or_else(|status| status)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn featio_compare_files(
    actual: *const c_char,
    expected: *const c_char,
    options: *const c_char,
) -> c_int {
    let compared = call(|| {
        // SAFETY: the header asks for strings or NULL.
        let actual = unsafe { arguments::path(actual, "actual") }?;
        let expected = unsafe { arguments::path(expected, "expected") }?;
        let options = unsafe { arguments::options(options) }?;
        compare(Actual::Path(actual), expected, options)
    });
    compared.unwrap_or_else(|status| status)
}

fn compare(
    actual: Actual,
    expected: &Path,
    options: &str,
) -> Result<(c_int, Vec<String>), Failure> {
    let verdict = embedded::compare(actual, expected, options)?;
    Ok((c_int::from(!verdict.ok), [vec![verdict.report], verdict.warnings].concat()))
}

#[unsafe(no_mangle)]
pub extern "C" fn featio_message() -> *const c_char {
    let message = MESSAGE.try_with(|slot| slot.borrow().as_ref().map(|text| text.as_ptr()));
    message.ok().flatten().unwrap_or(c"".as_ptr())
}
