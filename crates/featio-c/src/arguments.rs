//! C's pointers as Rust's references. Whatever can be told from the pointer alone is an error; that
//! it leads to live memory of the stated size is the caller's promise, and why these are `unsafe`.

use std::ffi::{CStr, c_char, c_void};
use std::path::Path;

use featio::Dtype;
use featio_cli::embedded::{Array, Failure};

/// As many axes as NumPy allows. A greater rank is a mistake, such as a count in its place.
const MOST_AXES: usize = 64;

fn bad(name: &str, problem: &str) -> Failure {
    Failure::could_not_run(format!("the argument `{name}` {problem}"))
}

unsafe fn string<'a>(pointer: *const c_char, name: &str) -> Result<&'a CStr, Failure> {
    if pointer.is_null() {
        return Err(bad(name, "is NULL"));
    }
    Ok(unsafe { CStr::from_ptr(pointer) })
}

unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str, Failure> {
    unsafe { string(pointer, name) }?.to_str().map_err(|_| bad(name, "is not UTF-8"))
}

/// A Unix path is any bytes.
#[cfg(unix)]
pub unsafe fn path<'a>(pointer: *const c_char, name: &str) -> Result<&'a Path, Failure> {
    use std::os::unix::ffi::OsStrExt;

    let bytes = unsafe { string(pointer, name) }?.to_bytes();
    Ok(Path::new(std::ffi::OsStr::from_bytes(bytes)))
}

#[cfg(not(unix))]
pub unsafe fn path<'a>(pointer: *const c_char, name: &str) -> Result<&'a Path, Failure> {
    unsafe { text(pointer, name) }.map(Path::new)
}

pub unsafe fn options<'a>(pointer: *const c_char) -> Result<&'a str, Failure> {
    if pointer.is_null() { Ok("") } else { unsafe { text(pointer, "options") } }
}

/// No items may be at NULL, as those of an empty `std::vector` are.
unsafe fn slice<'a, T>(pointer: *const T, len: usize, name: &str) -> Result<&'a [T], Failure> {
    if len == 0 {
        return Ok(&[]);
    }
    if pointer.is_null() {
        return Err(bad(name, "is NULL"));
    }
    if !pointer.is_aligned() {
        return Err(bad(name, "is not aligned for its type"));
    }
    Ok(unsafe { std::slice::from_raw_parts(pointer, len) })
}

pub unsafe fn shape<'a>(pointer: *const usize, rank: usize) -> Result<&'a [usize], Failure> {
    if rank > MOST_AXES {
        return Err(bad("rank", &format!("is {rank}, and at most {MOST_AXES} is allowed")));
    }
    unsafe { slice(pointer, rank, "shape") }
}

pub unsafe fn array<'a>(
    data: *const c_void,
    dtype: *const c_char,
    shape: &'a [usize],
) -> Result<Array<'a>, Failure> {
    let dtype: Dtype = unsafe { text(dtype, "dtype") }?.parse()?;
    let len = shape
        .iter()
        .try_fold(dtype.size(), |len, &size| len.checked_mul(size))
        .filter(|&len| isize::try_from(len).is_ok())
        .ok_or_else(|| Failure::could_not_run(format!("no memory holds a shape of {shape:?}")))?;
    let bytes = unsafe { slice(data.cast::<u8>(), len, "data") }?;
    Ok(Array { dtype, bytes, shape })
}
